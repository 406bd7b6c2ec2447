//! An extractive reader: it points at the words of a passage that answer a question.

use anyhow::{Context, Result};
use candle_nn::{Linear, Module};
use ragwell_task::Span;
use ragwell_weights::hub::{Hub, OnDownload};
use tokenizers::Encoding;

use crate::bert::{Bert, EncoderOptions};

const MAX_ANSWER_TOKENS: usize = 30;

pub struct Reader {
    bert: Bert,
    head: Linear,
}

impl Reader {
    pub fn load(name: &str, hub: &Hub, options: EncoderOptions, progress: OnDownload) -> Result<Self> {
        let attempt = || -> Result<Self> {
            let bert = Bert::load(name, hub, options, progress)?;
            Ok(Self { head: bert.head("qa_outputs", 2).context("it was not trained to answer questions")?, bert })
        };
        attempt().with_context(|| format!("cannot use the reader `{name}`"))
    }

    /// The likeliest answer to each question in its passage.
    pub fn read(&self, pairs: &[(String, String)]) -> Result<Vec<Span>> {
        self.bert.map(pairs, |(question, passage)| {
            let windows = self.bert.windows([question, passage], 1)?;
            let spans = windows.iter().map(|window| self.best_span(window)).collect::<Result<Vec<_>>>()?;
            Ok(spans.into_iter().max_by(|a, b| a.confidence.total_cmp(&b.confidence)).unwrap_or_default())
        })
    }

    fn best_span(&self, encoding: &Encoding) -> Result<Span> {
        let segments = encoding.get_sequence_ids();
        let (Some(first), Some(last)) =
            (segments.iter().position(|&one| one == Some(1)), segments.iter().rposition(|&one| one == Some(1)))
        else {
            return Ok(Span::default());
        };
        let logits = self.head.forward(&self.bert.encode(encoding, last + 1)?)?.narrow(0, first, last + 1 - first)?;
        let chances = candle_nn::ops::softmax(&logits, 0)?.t()?.to_vec2::<f32>()?;
        let (offsets, mut best) = (&encoding.get_offsets()[first..=last], Span::default());
        for (start, starts_here) in chances[0].iter().enumerate() {
            for (end, ends_here) in chances[1].iter().enumerate().skip(start).take(MAX_ANSWER_TOKENS) {
                let confidence = f64::from(starts_here * ends_here);
                if confidence > best.confidence {
                    best = Span { bytes: offsets[start].0..offsets[end].1, confidence };
                }
            }
        }
        Ok(best)
    }
}
