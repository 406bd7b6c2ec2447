//! From last hidden states to logits, a tile at a time, so that no more than a tile's logits ever exist.

use ragwell_kernels::Write;

use super::buffers::Worker;
use super::weights::Weights;

impl Weights {
    pub fn logits<'a>(&self, hidden: &[f32], worker: &'a mut Worker) -> &'a mut [f32] {
        let count = hidden.len() / self.shape.hidden;
        let (normed, logits) = (worker.normed.rows_mut(count), worker.logits.rows_mut(count));
        self.isa.rms_norm(hidden, &self.final_norm, self.shape.norm_epsilon, normed);
        worker.linear.quantized.fill(self.isa, normed, self.shape.hidden);
        self.head.forward.multiply(&worker.linear.quantized, Write::Replace, logits);
        logits
    }

    /// Replaces the logits with the gradient of what it returns.
    fn smoothed(&self, logits: &mut [f32], token: usize, smoothing: f32) -> f32 {
        if smoothing == 0.0 {
            return self.isa.log_prob(logits, token);
        }
        let count = logits.len() as f32;
        let lead = logits[token] - logits.iter().sum::<f32>() / count;
        let log_prob = self.isa.log_prob(logits, token);
        logits.iter_mut().for_each(|slope| *slope += smoothing / count);
        logits[token] -= smoothing;
        log_prob - smoothing * lead
    }

    /// The tokens' log-probabilities and, if wanted, the gradient of each by its hidden state. Any loss is a
    /// function of the former, so its gradient is a multiple of the latter.
    pub fn score(
        &self,
        hidden: &[f32],
        tokens: &[u32],
        smoothing: f32,
        with_gradient: bool,
        worker: &mut Worker,
    ) -> (Vec<f32>, Vec<f32>) {
        let logits = self.logits(hidden, worker).chunks_exact_mut(self.shape.vocabulary);
        let log_probs =
            logits.zip(tokens).map(|(logits, &token)| self.smoothed(logits, token as usize, smoothing)).collect();
        if !with_gradient {
            return (log_probs, Vec::new());
        }
        let (d_normed, mut d_hidden) = (worker.d_normed.rows_mut(tokens.len()), vec![0.0; hidden.len()]);
        worker.linear.quantized.fill(self.isa, worker.logits.rows(tokens.len()), self.shape.vocabulary);
        self.head.backward.multiply(&worker.linear.quantized, Write::Replace, d_normed);
        self.isa.rms_norm_backward(hidden, &self.final_norm, self.shape.norm_epsilon, d_normed, &mut d_hidden);
        (log_probs, d_hidden)
    }
}
