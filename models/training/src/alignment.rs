//! The two image losses, which teach the decoder's states for an image and for its text to lie together.

use std::iter::zip;
use std::path::PathBuf;

use anyhow::{Context, Result};
use candle_core::{D, Device, Tensor, Var};
use candle_nn::loss::cross_entropy;
use ragwell_core::example::Example;
use ragwell_core::images::IMAGE_ROW;
use ragwell_core::prompt::ChatEncoder;
use serde::{Deserialize, Serialize};

use crate::decoder::Pooling;
use crate::optimizer::{self, AdamW, OptimizerSettings};
use crate::policy::Policy;
use crate::stages::Data;

const TEMPERATURE: f64 = 0.07;
const HEAD_RATE: f32 = 1e-2;
const HEAD_OPTIMIZER: OptimizerSettings = OptimizerSettings { weight_decay: 0.0, max_gradient_norm: 1.0 };

/// Tells a matched pair from a mismatched one: `σ(w·(u ⊙ v) / τ + b)`, for their unit vectors. It serves only its stage.
#[derive(Default, Serialize, Deserialize)]
pub struct Head {
    /// `w`, and then `b`.
    values: Vec<f32>,
    optimizer: Option<AdamW>,
}

/// A step's images, each with what is asked and said about it.
pub struct Alignment {
    /// The text is computed apart from its image, which it could otherwise simply attend to.
    pairs: Vec<[Pooling; 2]>,
    /// Of `L_align` and of `L_modal`.
    weights: [f64; 2],
    /// Their values, once the gradient has been taken.
    pub losses: Option<[f64; 2]>,
}

impl Alignment {
    pub fn of<'a>(examples: impl IntoIterator<Item = &'a Example>, data: Data, weights: [f64; 2]) -> Result<Self> {
        let mut pairs: Vec<[Pooling; 2]> = Vec::new();
        for example in examples.into_iter().filter(|example| weights != [0.0; 2] && !example.is_refusal()) {
            let rows = Vec::from_iter((0..example.prompt.len()).filter(|&row| example.prompt[row] == IMAGE_ROW));
            let (Some(&last), images): (_, Vec<PathBuf>) = (rows.last(), example.features()) else { continue };
            let place = pairs.iter().position(|[image, _]| image.images == images).unwrap_or(pairs.len());
            if place == pairs.len() {
                // A sequence's first token draws attention whatever it is, and its state would drown the others.
                let opening = Pooling { prompt: example.prompt[..1].into(), ..Pooling::default() };
                pairs.push([Pooling { prompt: example.prompt[..=last].into(), images, rows }, opening]);
            }
            let (text, said) = (&mut pairs[place][1], example.references.first().map_or("", String::as_str));
            text.prompt.extend(data.tokenizer.encode_text(&format!("{} {said}\n", example.question))?);
            // No pass is then longer than the one that the stage's memory was planned for.
            text.prompt.truncate(example.prompt.len());
            text.rows = (1..text.prompt.len()).collect();
        }
        Ok(Self { pairs, weights, losses: None })
    }

    /// Returns the weighted loss, adds its gradient to `gradient`, and updates the head. One image has no other to be told
    /// from, and gives nothing.
    pub fn add_gradient(&mut self, policy: &mut dyn Policy, head: &mut Head, gradient: &mut [f32]) -> Result<f64> {
        if self.pairs.len() < 2 {
            return Ok(0.0);
        }
        let mut pooled = |side: usize| {
            let states = policy.pool(&Vec::from_iter(self.pairs.iter().map(|pair| pair[side].clone())))?;
            anyhow::Ok(Var::from_tensor(&Tensor::new(states, &Device::Cpu)?)?)
        };
        let sides = [pooled(0)?, pooled(1)?];
        if head.values.is_empty() {
            head.values = [vec![1.0; sides[0].dim(1)?], vec![0.0]].concat();
        }
        let weights = Var::new(&head.values[..], &Device::Cpu)?;
        let [align, modal] = losses(&sides[0], &sides[1], &weights)?;
        let total = ((&align * self.weights[0])? + (&modal * self.weights[1])?)?;
        let gradients = total.backward()?;
        let of = |variable: &Var| gradients.get(variable).context("a gradient was lost");
        for (side, states) in sides.iter().enumerate() {
            let sloped = zip(self.pairs.iter().map(|pair| pair[side].clone()), of(states)?.to_vec2()?);
            policy.add_pooled_gradients(&Vec::from_iter(sloped), gradient)?;
        }
        if self.weights[1] > 0.0 {
            let slopes = of(&weights)?.to_vec1()?;
            let optimizer = head.optimizer.get_or_insert_with(|| AdamW::new(slopes.len(), HEAD_OPTIMIZER));
            optimizer.update(&mut head.values, &slopes, optimizer::norm(&slopes), HEAD_RATE);
        }
        self.losses = Some([align.to_scalar::<f32>()?.into(), modal.to_scalar::<f32>()?.into()]);
        Ok(total.to_scalar::<f32>()?.into())
    }
}

/// `L_align` and `L_modal`. Row `i` of the images goes with row `i` of the texts, and is mismatched with the next.
fn losses(images: &Tensor, texts: &Tensor, head: &Tensor) -> candle_core::Result<[Tensor; 2]> {
    let unit = |rows: &Tensor| rows.broadcast_div(&rows.sqr()?.sum_keepdim(D::Minus1)?.sqrt()?);
    let (images, texts, (count, width)) = (unit(images)?, unit(texts)?, images.dims2()?);
    let (scores, own) = ((images.matmul(&texts.t()?)? / TEMPERATURE)?, Tensor::arange(0, count as u32, &Device::Cpu)?);
    let align = (cross_entropy(&scores, &own)? + cross_entropy(&scores.t()?.contiguous()?, &own)?)?;

    let logits = |texts: &Tensor| {
        let weighted = (&images * texts)?.broadcast_mul(&head.narrow(0, 0, width)?)?;
        (weighted.sum(1)? / TEMPERATURE)?.broadcast_add(&head.narrow(0, width, 1)?)
    };
    let wrong = Tensor::cat(&[logits(&texts)?.neg()?, logits(&texts.roll(-1, 0)?)?], 0)?;
    let softplus = (wrong.relu()? + (wrong.abs()?.neg()?.exp()? + 1.0)?.log()?)?;
    Ok([align, softplus.mean_all()?])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn worked_values() -> candle_core::Result<()> {
        let rows = |rows: [[f32; 2]; 2]| Tensor::new(&rows, &Device::Cpu);
        let head = Tensor::new(&[0.07f32, 0.07, -0.5], &Device::Cpu)?;
        let [align, modal] = losses(&rows([[2.0, 0.0], [0.0, 3.0]])?, &rows([[3.0, 4.0], [0.0, 1.0]])?, &head)?;
        // The cosines are 0.6 and 0 for the first image, and 0.8 and 1 for the second.
        let softplus = crate::losses::softplus;
        let expected = [-0.6, -0.2, 0.2, -1.0].map(|lead| softplus(lead / 0.07)).iter().sum::<f64>() / 2.0;
        assert!((f64::from(align.to_scalar::<f32>()?) - expected).abs() < 1e-5);
        let expected = [-0.1, -0.5, -0.5, 0.3].map(softplus).iter().sum::<f64>() / 4.0;
        assert!((f64::from(modal.to_scalar::<f32>()?) - expected).abs() < 1e-5);
        Ok(())
    }
}
