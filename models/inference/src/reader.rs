//! An extractive reader: it points at the words of a passage that answer a question.

use anyhow::{Context, Result};
use candle_core::Tensor;
use candle_nn::{Linear, Module};
use ragwell_core::{Reading, Span};
use ragwell_weights::hub::{Hub, OnDownload};
use tokenizers::Encoding;

use crate::bert::{Bert, EncoderOptions};

const MAX_ANSWER_TOKENS: usize = 30;
/// A question, and a passage that plainly does not answer it.
const UNANSWERABLE: [&str; 2] = ["In which year was the bridge built?", "Cats sleep for most of the day."];

pub struct Reader {
    bert: Bert,
    head: Linear,
    /// Whether it was trained to point at the first token for "no answer", as on SQuAD 2.0.
    can_abstain: bool,
}

impl Reader {
    pub fn load(name: &str, hub: &Hub, options: EncoderOptions, progress: OnDownload) -> Result<Self> {
        let attempt = || -> Result<Self> {
            let bert = Bert::load(name, hub, options, progress)?;
            let head = bert.head("qa_outputs", 2).context("it was not trained to answer questions")?;
            let mut reader = Self { bert, head, can_abstain: true };
            // No file says how a reader was trained, so it is tried. In one that always had to answer, the first
            // token's score means nothing.
            let [question, passage] = UNANSWERABLE;
            let answers = reader.read(&[(question.into(), passage.into())])?;
            reader.can_abstain = answers[0].bytes.is_empty();
            Ok(reader)
        };
        attempt().with_context(|| format!("cannot use the reader `{name}`"))
    }

    /// The likeliest answer to each question in its passage. "No answer" is an empty span with no confidence.
    pub fn read(&self, pairs: &[(String, String)]) -> Result<Vec<Span>> {
        Ok(self.readings(pairs)?.into_iter().map(Reading::answer).collect())
    }

    /// Like [`Self::read`], but keeps the best span even where "no answer" is likelier.
    pub fn readings(&self, pairs: &[(String, String)]) -> Result<Vec<Reading>> {
        self.bert.map(pairs, |(question, passage)| self.reading(question, passage))
    }

    fn reading(&self, question: &str, passage: &str) -> Result<Reading> {
        let mut best = Span::default();
        // Most windows of a long passage lack the answer, so the one that is least sure of that counts.
        let mut no_answer = f64::INFINITY;
        for window in self.bert.windows([question, passage], 1)? {
            let reading = self.read_window(&window)?;
            no_answer = no_answer.min(reading.no_answer);
            if reading.best.confidence >= best.confidence {
                best = reading.best;
            }
        }
        Ok(Reading { best, no_answer })
    }

    fn read_window(&self, encoding: &Encoding) -> Result<Reading> {
        let segments = encoding.get_sequence_ids();
        let Some(first) = segments.iter().position(|&segment| segment == Some(1)) else {
            return Ok(Reading { best: Span::default(), no_answer: 1.0 });
        };
        let length = segments[first..].iter().take_while(|&&segment| segment == Some(1)).count();
        let offsets = &encoding.get_offsets()[first..first + length];
        let logits = self.head.forward(&self.bert.encode(encoding, first + length)?)?;
        let mut candidates = logits.narrow(0, first, length)?;
        if self.can_abstain {
            // The first token competes with the passage's, and is placed after them.
            candidates = Tensor::cat(&[candidates, logits.narrow(0, 0, 1)?], 0)?;
        }
        let chances = candle_nn::ops::softmax(&candidates, 0)?.t()?.to_vec2::<f32>()?;
        let starts = &chances[0];
        let ends = &chances[1];
        let no_answer = if self.can_abstain { f64::from(starts[length] * ends[length]) } else { 0.0 };
        Ok(Reading { best: best_span(&starts[..length], &ends[..length], offsets), no_answer })
    }
}

/// From each token's chance of starting the answer and of ending it.
fn best_span(starts: &[f32], ends: &[f32], offsets: &[(usize, usize)]) -> Span {
    let mut best = Span::default();
    for (start, starts_here) in starts.iter().enumerate() {
        for (end, ends_here) in ends.iter().enumerate().skip(start).take(MAX_ANSWER_TOKENS) {
            let confidence = f64::from(starts_here * ends_here);
            if confidence > best.confidence {
                best = Span { bytes: offsets[start].0..offsets[end].1, confidence };
            }
        }
    }
    best
}
