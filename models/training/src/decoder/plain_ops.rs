//! Differentiable pieces for the candle decoder. Candle's fused norm, softmax and rotation cut the gradient silently.

use candle_core::backend::BackendStorage;
use candle_core::{CpuStorage, CustomOp2, D, Layout, Result, Shape, Tensor};

/// `input · weightᵀ`. Candle's own product would also compute, and keep, the weight's gradient.
pub fn frozen_product(input: &Tensor, weight: &Tensor) -> Result<Tensor> {
    let product = input.detach().matmul(&weight.t()?)?;
    if input.track_op() { input.apply_op2(&product, Frozen(weight.clone())) } else { Ok(product) }
}

/// Passes a finished product on, and ties it to the input.
struct Frozen(Tensor);

impl CustomOp2 for Frozen {
    fn name(&self) -> &'static str {
        "frozen-product"
    }

    fn cpu_fwd(&self, _: &CpuStorage, _: &Layout, product: &CpuStorage, at: &Layout) -> Result<(CpuStorage, Shape)> {
        Ok((product.try_clone(at)?, at.shape().clone()))
    }

    fn bwd(&self, _: &Tensor, _: &Tensor, _: &Tensor, d_out: &Tensor) -> Result<(Option<Tensor>, Option<Tensor>)> {
        Ok((Some(d_out.matmul(&self.0)?), None))
    }
}

pub fn rms_norm(input: &Tensor, weight: &Tensor, epsilon: f32) -> Result<Tensor> {
    let inverse = (input.sqr()?.mean_keepdim(D::Minus1)? + f64::from(epsilon))?.sqrt()?.recip()?;
    input.broadcast_mul(&inverse)?.broadcast_mul(weight)
}

/// `heads` is `[heads, rows, size]`, and the angles are `[rows, size / 2]`.
pub fn rotate(heads: &Tensor, cos: &Tensor, sin: &Tensor) -> Result<Tensor> {
    let half = cos.dim(1)?;
    let (a, b) = (heads.narrow(2, 0, half)?, heads.narrow(2, half, half)?);
    let first = (a.broadcast_mul(cos)? - b.broadcast_mul(sin)?)?;
    Tensor::cat(&[first, (b.broadcast_mul(cos)? + a.broadcast_mul(sin)?)?], 2)?.contiguous()
}

/// Over the last dimension, with the derivative written out: candle's own would keep five copies of the scores.
pub fn softmax(scores: &Tensor) -> Result<Tensor> {
    let weights = candle_nn::ops::softmax_last_dim(&scores.detach())?;
    if scores.track_op() { scores.apply_op2(&weights, Softmax) } else { Ok(weights) }
}

struct Softmax;

impl CustomOp2 for Softmax {
    fn name(&self) -> &'static str {
        "softmax"
    }

    fn cpu_fwd(&self, _: &CpuStorage, _: &Layout, weights: &CpuStorage, at: &Layout) -> Result<(CpuStorage, Shape)> {
        Ok((weights.try_clone(at)?, at.shape().clone()))
    }

    fn bwd(
        &self,
        _: &Tensor,
        weights: &Tensor,
        _: &Tensor,
        d_out: &Tensor,
    ) -> Result<(Option<Tensor>, Option<Tensor>)> {
        let mean = (d_out * weights)?.sum_keepdim(D::Minus1)?;
        Ok((Some((d_out.broadcast_sub(&mean)? * weights)?), None))
    }
}
