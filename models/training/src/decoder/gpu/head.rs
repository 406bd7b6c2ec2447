//! From last hidden states to log-probabilities, a chunk of rows at a time.

use candle_core::{D, Result, Tensor};

use super::ops::{product, wide};
use super::weights::Weights;

pub struct Scored {
    pub log_probs: Vec<f32>,
    /// In chunks: each log-probability's gradient by its hidden state. A loss only scales these rows, so the logits
    /// are not needed again.
    pub directions: Vec<Tensor>,
}

impl Weights {
    pub fn logits(&self, hidden: &Tensor) -> Result<Tensor> {
        wide(&product(&self.final_norm.forward(hidden)?.to_dtype(self.dtype)?, &self.head.t()?)?)
    }

    /// A chunk has at most `piece` logits, or else one row. In training, each row comes with its `smoothing`.
    pub fn score(&self, hidden: &Tensor, tokens: &Tensor, piece: usize, smoothing: Option<&Tensor>) -> Result<Scored> {
        let (rows, at_once) = (hidden.dim(0)?, (piece / self.shape.vocabulary).max(1));
        let (mut chosen, mut directions) = (Vec::new(), Vec::new());
        for first in (0..rows).step_by(at_once) {
            let count = at_once.min(rows - first);
            let chunk = |tensor: &Tensor| tensor.narrow(0, first, count)?.force_contiguous();
            let (hidden, tokens) = (chunk(hidden)?, chunk(tokens)?.unsqueeze(1)?);
            let log_probs = candle_nn::ops::log_softmax(&self.logits(&hidden)?, D::Minus1)?;
            let own = log_probs.gather(&tokens, 1)?;
            let Some(smoothing) = smoothing else {
                chosen.push(own);
                continue;
            };
            let smoothing = chunk(smoothing)?.unsqueeze(1)?;
            let rest = smoothing.affine(-1.0, 1.0)?;
            chosen.push(((own * &rest)? + (log_probs.mean_keepdim(1)? * &smoothing)?)?);
            let spread = (smoothing / self.shape.vocabulary as f64)?.broadcast_sub(&log_probs.exp()?)?;
            let d_logits = spread.scatter_add(&tokens, &rest, 1)?.to_dtype(self.dtype)?;
            directions.push(self.final_norm.backward(&hidden, &product(&d_logits, &self.head)?)?);
        }
        Ok(Scored { log_probs: Tensor::cat(&chosen, 0)?.flatten_all()?.to_vec1()?, directions })
    }
}
