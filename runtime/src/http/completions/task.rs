//! What a chat completion asks the library to do, by its model's name.

use super::ending::{ending_of, without_ending};
use super::housekeeping::is_housekeeping;
use super::request::ChatRequest;
use super::response::{Completed, Grounding, Provenance};
use crate::http::asking::question_within;
use crate::http::failure::{Failure, Reply};
use crate::http::models::{BASE, CHAT_MODELS, RETRIEVING, TUNED, WITH_SOURCES, no_such_model};
use crate::http::parameters::image_urls;
use crate::models::{Chat, Generation};
use crate::{Answer, Question, Ragwell};

pub enum Task {
    /// A question to the documents.
    Answer { question: Box<Question>, shows_sources: bool },
    /// A conversation with the model alone.
    Chat { chat: Chat, has_images: bool },
    /// A client's own prompt, which the base model answers with no documents. Nothing of it is recorded.
    Housekeeping(Chat),
}

impl Task {
    pub fn of(request: ChatRequest) -> Reply<Self> {
        let mut turns = request.turns()?;
        let decoding = request.decoding()?;
        let images = image_urls(request.image_urls(), "messages")?;
        let ChatRequest { model, collection, source, style, .. } = request;
        if model == TUNED || model == BASE {
            let has_images = !images.is_empty();
            let chat = Chat::new(turns).image_urls(images).decoding(decoding);
            let chat = if model == BASE { chat.adapter("base") } else { chat };
            return Ok(Self::Chat { chat, has_images });
        }
        if model != RETRIEVING && model != WITH_SOURCES {
            return Err(no_such_model(&model, &CHAT_MODELS));
        }
        // An answer is stored without its ending. `ragwell` gets endings too, when a person changes model in mid-chat.
        for turn in turns.iter_mut().filter(|turn| turn.role == "assistant") {
            turn.content = without_ending(&turn.content).to_owned();
        }
        if turns.last().is_some_and(|turn| is_housekeeping(&turn.content)) {
            let chat = Chat::new(turns).image_urls(images).decoding(decoding);
            return Ok(Self::Housekeeping(chat.without_adapter().brief()));
        }
        let Some(last) = turns.pop_if(|turn| turn.role == "user") else {
            return Err(Failure::parameter("messages", "must end with the user's question"));
        };
        let question = question_within(last.content, style, collection, source);
        let question = question.after_turns(turns).image_urls(images).decoding(decoding);
        Ok(Self::Answer { question: Box::new(question), shows_sources: model == WITH_SOURCES })
    }

    /// Whether the reply starts without the space that the model may write first. Only a chat without images keeps it.
    pub fn is_trimmed(&self) -> bool {
        !matches!(self, Self::Chat { has_images: false, .. })
    }

    pub fn run(self, ragwell: &Ragwell) -> crate::Result<Completed> {
        let is_trimmed = self.is_trimmed();
        Ok(match self {
            Self::Answer { question, shows_sources } => answered(ragwell.ask(&question)?, shows_sources),
            Self::Chat { chat, .. } => generated(ragwell.chat(chat)?, is_trimmed, None),
            Self::Housekeeping(chat) => generated(ragwell.chat(chat)?, is_trimmed, Some(Grounding::default())),
        })
    }
}

fn answered(answer: Answer, shows_sources: bool) -> Completed {
    let ending = if shows_sources { ending_of(&answer) } else { String::new() };
    let grounding = Grounding {
        citations: answer.citations,
        closest: answer.closest,
        answer_id: Some(answer.id),
        refused: answer.refused,
        quoted: answer.quoted,
        read_as: answer.read_as,
        support: answer.support,
        withheld: answer.withheld,
        passages_left_out: answer.passages_left_out,
        turns_left_out: answer.turns_left_out,
    };
    let provenance = Provenance { adapter: answer.adapter, grounding: Some(grounding) };
    Completed { text: answer.answer, ending, truncated: answer.truncated, usage: answer.usage, provenance }
}

fn generated(generation: Generation, is_trimmed: bool, grounding: Option<Grounding>) -> Completed {
    let Generation { text, truncated, usage, adapter, .. } = generation;
    let text = if is_trimmed { text.trim_start().to_owned() } else { text };
    Completed { text, ending: String::new(), truncated, usage, provenance: Provenance { adapter, grounding } }
}
