//! AdamW with gradient clipping. Candle's keeps its state private, so a run could not resume from it.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

const BETAS: (f32, f32) = (0.9, 0.999);
const EPSILON: f32 = 1e-8;
const CHUNK: usize = 1 << 16;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct OptimizerSettings {
    pub weight_decay: f32,
    pub max_gradient_norm: f32,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct AdamW {
    settings: OptimizerSettings,
    pub steps: usize,
    pub means: Vec<f32>,
    pub squares: Vec<f32>,
}

impl AdamW {
    pub fn new(length: usize, settings: OptimizerSettings) -> Self {
        Self { settings, steps: 0, means: vec![0.0; length], squares: vec![0.0; length] }
    }

    /// `norm` is the gradient's.
    pub fn update(&mut self, values: &mut [f32], gradient: &[f32], norm: f64, learning_rate: f32) {
        self.steps += 1;
        let clip = (self.settings.max_gradient_norm / (norm as f32 + 1e-6)).min(1.0);
        let decay = 1.0 - learning_rate * self.settings.weight_decay;
        let [first, second] = [BETAS.0, BETAS.1].map(|beta| 1.0 - beta.powi(self.steps as i32));
        let moments = self.means.par_chunks_mut(CHUNK).zip(self.squares.par_chunks_mut(CHUNK));
        values.par_chunks_mut(CHUNK).zip(gradient.par_chunks(CHUNK)).zip(moments).for_each(
            |((values, gradient), (means, squares))| {
                for ((value, slope), (mean, square)) in
                    values.iter_mut().zip(gradient).zip(means.iter_mut().zip(squares))
                {
                    let slope = slope * clip;
                    *mean = BETAS.0 * *mean + (1.0 - BETAS.0) * slope;
                    *square = BETAS.1 * *square + (1.0 - BETAS.1) * slope * slope;
                    *value = *value * decay - learning_rate * (*mean / first) / ((*square / second).sqrt() + EPSILON);
                }
            },
        );
    }
}

pub(crate) fn norm(gradient: &[f32]) -> f64 {
    let squares = |chunk: &[f32]| chunk.iter().map(|&slope| f64::from(slope).powi(2)).sum::<f64>();
    // Collected first, so that the order of the sum is fixed.
    gradient.par_chunks(CHUNK).map(squares).collect::<Vec<_>>().iter().sum::<f64>().sqrt()
}

#[cfg(test)]
mod tests {
    use candle_core::{Device, Var};
    use candle_nn::Optimizer;

    use super::*;

    #[test]
    fn agrees_with_candle() -> candle_core::Result<()> {
        let mut values = vec![0.5f32, -2.0, 0.1];
        let theirs = Var::new(values.as_slice(), &Device::Cpu)?;
        let params = candle_nn::ParamsAdamW { lr: 0.05, weight_decay: 0.1, ..Default::default() };
        let mut reference = candle_nn::AdamW::new(vec![theirs.clone()], params)?;
        let mut ours = AdamW::new(3, OptimizerSettings { weight_decay: 0.1, max_gradient_norm: 100.0 });
        for _ in 0..10 {
            reference.backward_step(&theirs.sqr()?.sum_all()?)?;
            let gradient: Vec<f32> = values.iter().map(|value| 2.0 * value).collect();
            ours.update(&mut values, &gradient, norm(&gradient), 0.05);
        }
        assert!(values.iter().zip(theirs.to_vec1::<f32>()?).all(|(a, b)| (a - b).abs() < 1e-4), "{values:?}");
        Ok(())
    }

    #[test]
    fn a_long_gradient_is_clipped() {
        let mut optimizer = AdamW::new(2, OptimizerSettings { weight_decay: 0.0, max_gradient_norm: 1.0 });
        optimizer.update(&mut [0.0; 2], &[30.0, 40.0], norm(&[30.0, 40.0]), 0.1);
        assert!((optimizer.means[0] - 0.06).abs() < 1e-6 && (optimizer.means[1] - 0.08).abs() < 1e-6);
    }
}
