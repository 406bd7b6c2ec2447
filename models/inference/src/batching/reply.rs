//! One reply: what was ordered, and what has been written.

use std::mem::take;
use std::sync::Arc;

use llama_cpp_2::model::LlamaModel;
use llama_cpp_2::token::LlamaToken;
use ragwell_core::Random;
use ragwell_core::generation::{Decoding, Generation, Usage};
use ragwell_core::images::IMAGE_ROW;
use ragwell_core::sampling::{Sampling, greedy, log_sum_exp};
use ragwell_weights::features::{Features, ImageRow};
use serde::{Deserialize, Serialize};

use super::sequences::Lineage;
use super::text::Text;

/// The lowest log-probability that is reported, since JSON has no infinity.
const LEAST: f32 = -100.0;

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
    /// Tokens whose chances of opening the reply are wanted.
    pub watched: Vec<u32>,
    /// A token that may not open the reply.
    pub barred: Option<u32>,
    /// It waits while there are others.
    pub background: bool,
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
    watched: Vec<u32>,
    /// Until the first token is written.
    barred: Option<u32>,
    openings: Vec<f32>,
    log_probabilities: Vec<f32>,
    images: Vec<Arc<Features>>,
}

impl Reply {
    /// `limit` counts the prompt's tokens too.
    pub fn new(
        Order { prompt, images, adapter, audience, decoding, watched, barred, background }: Order,
        limit: usize,
        listener: Listener,
    ) -> Self {
        let mut usage = Usage::default();
        usage.prompt_tokens = prompt.len();
        Self {
            lineage: Lineage { adapter, audience, images: images.iter().map(|image| image.id.clone()).collect() },
            images,
            background,
            usage,
            tokens: prompt,
            limit,
            sequence: None,
            last_step: 0,
            listener,
            has_ended: false,
            sampling: decoding.sampling.map(|(sampling, seed)| (sampling, ragwell_core::random(seed, "reply", 0))),
            text: Text::new(decoding.stop),
            watched,
            barred,
            openings: Vec::new(),
            log_probabilities: Vec::new(),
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
            let masked = self.barred.take().map(|token| without(token, logits));
            let logits = masked.as_ref().unwrap_or(logits);
            let next = match &mut self.sampling {
                Some((sampling, random)) => sampling.draw(logits, random),
                None => greedy(logits),
            };
            self.note_probabilities(logits, next);
            let (token, vocabulary) = (LlamaToken(next as i32), model.vocab());
            if vocabulary.is_eog(token) || self.tokens.len() == self.limit {
                (self.has_ended, truncated) = (true, !vocabulary.is_eog(token));
                break;
            }
            let was_guessed = guesses.get(index) == Some(&next);
            self.tokens.push(next);
            self.usage.generated_tokens += 1;
            self.usage.drafted_tokens += usize::from(was_guessed);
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
            let generation = Generation {
                text: take(&mut self.text.whole),
                truncated,
                usage: self.usage,
                adapter: self.lineage.adapter.clone(),
                log_probabilities: take(&mut self.log_probabilities),
                openings: take(&mut self.openings),
            };
            (self.listener)(Some(Event::Done(generation)));
        }
    }

    fn note_probabilities(&mut self, logits: &[f32], chosen: u32) {
        let total = log_sum_exp(logits);
        let of = |token: u32| logits.get(token as usize).map_or(LEAST, |logit| (logit - total).max(LEAST));
        if self.log_probabilities.is_empty() {
            self.openings = self.watched.iter().copied().map(of).collect();
        }
        self.log_probabilities.push(of(chosen));
    }
}

fn without(token: u32, logits: &[f32]) -> Vec<f32> {
    (0..).zip(logits).map(|(own, &logit)| if own == token { f32::MIN } else { logit }).collect()
}
