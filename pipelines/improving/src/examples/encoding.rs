//! Turns a question, its passages and its answer into tokens.

use anyhow::Result;
use ragwell_answering::english::style;
use ragwell_core::example::Example;
use ragwell_core::images::PromptImage;
use ragwell_core::prompt::{self, ChatEncoder};
use ragwell_core::{Call, Modality, Passage, Question};

use super::parts::{Parts, Tokenizer};

pub struct ExampleEncoder {
    tokenizer: Box<dyn Tokenizer>,
    settings: ragwell_answering::settings::Settings,
    context_tokens: usize,
    /// The most tokens in an example's prompt and answer together.
    pub max_tokens: usize,
}

impl ExampleEncoder {
    /// The limits are the text model's for either modality.
    pub fn load(modality: Modality, parts: &Parts, call: &Call) -> Result<Self> {
        let context_tokens = parts.answering.model.context_tokens(Modality::Text);
        Ok(Self {
            tokenizer: parts.student.tokenizer(modality, call)?,
            settings: parts.answering.settings,
            context_tokens,
            max_tokens: parts.settings.max_tokens.min(context_tokens),
        })
    }

    pub fn chat_encoder(&self) -> &dyn ChatEncoder {
        &*self.tokenizer
    }

    pub fn answer(&self, answer: Option<&str>) -> Result<Option<Vec<u32>>> {
        answer.map(|answer| self.tokenizer.encode_answer(answer)).transpose()
    }

    pub fn has_room_for_passages(&self, question: &Question, images: &[PromptImage]) -> bool {
        prompt::room_for_passages(self.chat_encoder(), self.prompt_request(question, images)).is_ok()
    }

    /// `None` if the example is too long to train on.
    pub fn example(
        &self,
        question: &Question,
        shown: &[Passage],
        images: &[PromptImage],
        target: Option<&str>,
    ) -> Result<Option<Example>> {
        if !self.has_room_for_passages(question, images) {
            return Ok(None);
        }
        let request = self.prompt_request(question, images);
        let prompt = prompt::build(self.chat_encoder(), request, shown)?;
        let target = self.answer(target)?.unwrap_or_default();
        if prompt.ids.len() + target.len() > self.max_tokens {
            return Ok(None);
        }
        Ok(Some(Example {
            question: question.question.clone(),
            prompt: prompt.ids,
            images: images.into(),
            target,
            references: question.answers.clone(),
            passages: if request.limits.is_closed_book { Vec::new() } else { prompt.passages },
            history: question.history.clone(),
            style: request.style,
            ..Example::default()
        }))
    }

    /// A chat as it stands, with no passages and no instructions. `None` if it is too long to train on.
    pub fn chat(&self, chat: &Question, images: &[PromptImage]) -> Result<Option<Example>> {
        let prompt = self.chat_encoder().encode_chat(&chat.turns(), images)?;
        let target = self.tokenizer.encode_answer(&chat.answers.concat())?;
        if prompt.len() + target.len() > self.max_tokens {
            return Ok(None);
        }
        Ok(Some(Example {
            question: chat.question.clone(),
            prompt,
            images: images.into(),
            target,
            references: chat.answers.clone(),
            history: chat.history.clone(),
            ..Example::default()
        }))
    }

    fn prompt_request<'a>(&self, question: &'a Question, images: &'a [PromptImage]) -> prompt::Request<'a> {
        let style = style::for_question(question.style, &question.question);
        let limits = self.settings.limits(style, self.context_tokens);
        prompt::Request { question: &question.question, history: &question.history, images, style, limits }
    }
}
