//! Products and norms, with their backward passes. Only ops that candle has CUDA kernels for are used.

use candle_core::{D, DType, Result, Tensor};

/// Both sides must be in whole rows or in whole columns, as cuBLAS demands.
pub fn product(left: &Tensor, right: &Tensor) -> Result<Tensor> {
    if left.device().is_cpu() && left.dtype() == DType::BF16 {
        // Candle has no bf16 product on a CPU. Tensor cores too sum in f32 and round once.
        return wide(left)?.matmul(&wide(&right.t()?)?.t()?)?.to_dtype(DType::BF16);
    }
    left.matmul(right)
}

pub fn wide(tensor: &Tensor) -> Result<Tensor> {
    tensor.to_dtype(DType::F32)
}

/// Over the last dimension, in f32.
pub struct Norm {
    pub weight: Tensor,
    pub epsilon: f32,
}

impl Norm {
    pub fn forward(&self, input: &Tensor) -> Result<Tensor> {
        candle_nn::ops::rms_norm(&wide(input)?, &self.weight, self.epsilon)
    }

    pub fn backward(&self, input: &Tensor, d_out: &Tensor) -> Result<Tensor> {
        let (input, d_normed) = (wide(input)?, wide(d_out)?.broadcast_mul(&self.weight)?);
        let mean_square = (input.sqr()?.mean_keepdim(D::Minus1)? + f64::from(self.epsilon))?;
        let along = ((&d_normed * &input)?.mean_keepdim(D::Minus1)? / &mean_square)?;
        (d_normed - input.broadcast_mul(&along)?)?.broadcast_div(&mean_square.sqrt()?)
    }
}
