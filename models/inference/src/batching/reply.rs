//! One reply: what was ordered, and what has been written.

use std::sync::Arc;

use llama_cpp_2::model::LlamaModel;
use llama_cpp_2::token::LlamaToken;
use ragwell_task::Random;
use ragwell_task::images::IMAGE_ROW;
use ragwell_task::sampling::{Sampling, greedy};
use ragwell_weights::features::{Features, ImageRow};
use serde::{Deserialize, Serialize};

use super::sequences::Lineage;
use super::text::Text;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Order {
    pub prompt: Vec<u32>,
    /// They are encoded where the order is carried out.
    #[serde(skip)]
    pub images: Vec<Arc<Features>>,
    /// A content id, so that the same name always means the same weights. `None` is the bare base.
    pub adapter: Option<String>,
    /// Only orders of one audience share cached prompts.
    pub audience: String,
    pub decoding: Decoding,
    /// It waits while there are others.
    pub background: bool,
}

/// How a reply is written. The default is greedy, and as long as the context allows.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Decoding {
    pub max_tokens: Option<usize>,
    /// With its seed.
    pub sampling: Option<(Sampling, u64)>,
    /// The reply ends before the first of these.
    pub stop: Vec<String>,
}

/// The tokens that a reply took.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Usage {
    /// Those that the model was given.
    pub prompt_tokens: usize,
    /// Of those, the ones that an earlier prompt had computed.
    pub cached_tokens: usize,
    /// Those that it wrote.
    pub generated_tokens: usize,
    /// Of those, the ones that were guessed from the prompt, and that it only had to confirm.
    pub drafted_tokens: usize,
}

impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.prompt_tokens += other.prompt_tokens;
        self.cached_tokens += other.cached_tokens;
        self.generated_tokens += other.generated_tokens;
        self.drafted_tokens += other.drafted_tokens;
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Generation {
    pub text: String,
    /// The token limit came before the model's own end.
    pub truncated: bool,
    pub usage: Usage,
    /// The one that wrote it.
    pub adapter: Option<String>,
}

pub enum Event {
    Text(String),
    Done(Generation),
    Failed(String),
}

/// Returns whether the reply is still wanted. It gets `None` before each step.
pub type Listener = Box<dyn FnMut(Option<Event>) -> bool + Send>;

pub(super) struct Reply {
    pub lineage: Lineage,
    pub background: bool,
    /// The prompt, and what has been written.
    pub tokens: Vec<u32>,
    pub limit: usize,
    pub sequence: Option<usize>,
    pub last_step: u64,
    pub usage: Usage,
    pub listener: Listener,
    pub has_ended: bool,
    sampling: Option<(Sampling, Random)>,
    text: Text,
    images: Vec<Arc<Features>>,
}

impl Reply {
    /// `limit` counts the prompt's tokens too.
    pub fn new(
        Order { prompt, images, adapter, audience, decoding, background }: Order,
        limit: usize,
        listener: Listener,
    ) -> Self {
        Self {
            lineage: Lineage { adapter, audience, images: images.iter().map(|image| image.id.clone()).collect() },
            images,
            background,
            usage: Usage { prompt_tokens: prompt.len(), ..Usage::default() },
            tokens: prompt,
            limit,
            sequence: None,
            last_step: 0,
            listener,
            has_ended: false,
            sampling: decoding.sampling.map(|(sampling, seed)| (sampling, ragwell_task::random(seed, "reply", 0))),
            text: Text::new(decoding.stop),
        }
    }

    /// The vectors for `part`, which begins at its token `start`.
    pub fn image_rows(&self, start: usize, part: &[u32]) -> Vec<ImageRow> {
        let count = |tokens: &[u32]| tokens.iter().filter(|&&token| token == IMAGE_ROW).count();
        match count(part) {
            0 => Vec::new(),
            wanted => self
                .images
                .iter()
                .flat_map(|image| image.rows())
                .skip(count(&self.tokens[..start]))
                .take(wanted)
                .collect(),
        }
    }

    /// Takes the logits after its last token and after each guess, and writes as far as the guesses were right.
    pub fn advance(&mut self, logits: &[Vec<f32>], guesses: &[u32], model: &LlamaModel) {
        let mut truncated = false;
        for (index, logits) in logits.iter().enumerate() {
            let next = match &mut self.sampling {
                Some((sampling, random)) => sampling.draw(logits, random),
                None => greedy(logits),
            };
            let (token, vocabulary) = (LlamaToken(next as i32), model.vocab());
            if vocabulary.is_eog(token) || self.tokens.len() == self.limit {
                (self.has_ended, truncated) = (true, !vocabulary.is_eog(token));
                break;
            }
            let was_guessed = guesses.get(index) == Some(&next);
            self.tokens.push(next);
            self.usage += Usage { generated_tokens: 1, drafted_tokens: was_guessed.into(), ..Usage::default() };
            self.has_ended = self.text.push(&vocabulary.token_to_piece(token, false, None));
            if self.has_ended || !was_guessed {
                break;
            }
        }
        let news = self.text.news(self.has_ended);
        if !news.is_empty() {
            (self.listener)(Some(Event::Text(news)));
        }
        if self.has_ended {
            let (text, adapter) = (std::mem::take(&mut self.text.whole), self.lineage.adapter.clone());
            (self.listener)(Some(Event::Done(Generation { text, truncated, usage: self.usage, adapter })));
        }
    }
}
