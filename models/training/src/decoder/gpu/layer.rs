//! One layer, forward and backward.

use candle_core::{Result, Tensor};
use ragwell_weights::architecture::Projection::{self, Down, Gate, Key, Output, Query, Up, Value};

use super::attention::Attention;
use super::ops::{product, wide};
use super::pass::Pass;
use super::weights::{LayerWeights, LoadedAdapter, Weights};

pub struct Layer<'a> {
    pub weights: &'a Weights,
    pub adapter: &'a LoadedAdapter,
    pub index: usize,
    pub pass: &'a Pass,
}

/// What the backward pass needs from the forward pass.
pub struct Kept {
    /// The queries and the keys before their heads' norms, if there are such.
    unnormed: Vec<Tensor>,
    attention: Attention,
    attended: Tensor,
    /// The hidden state between attention and the MLP.
    middle: Tensor,
    gate: Tensor,
    up: Tensor,
}

/// The gradients of each projection's A and B.
type Gradients = [Vec<Tensor>; 7];

impl Layer<'_> {
    fn own(&self) -> &LayerWeights {
        &self.weights.layers[self.index]
    }

    fn norm(&self, which: usize, input: &Tensor) -> Result<Tensor> {
        self.own().norms[which].forward(input)?.to_dtype(self.weights.dtype)
    }

    fn in_heads(&self, rows: &Tensor) -> Result<Tensor> {
        rows.reshape((self.pass.rows(), (), self.weights.shape.head_size))
    }

    fn in_rows(&self, heads: &Tensor) -> Result<Tensor> {
        heads.flatten_from(1)?.to_dtype(self.weights.dtype)
    }

    pub fn forward(&self, input: &Tensor) -> Result<(Tensor, Kept)> {
        let (normed, mut unnormed) = (self.norm(0, input)?, Vec::new());
        let mut rotated = |projection: Projection| {
            let mut heads = self.in_heads(&self.project(projection, &normed)?)?;
            if let Some(norm) = self.own().head_norms.get(projection as usize) {
                unnormed.push(heads.clone());
                heads = norm.forward(&heads)?;
            }
            self.pass.rotate(&wide(&heads)?, 1.0)
        };
        let values = wide(&self.in_heads(&self.project(Value, &normed)?)?)?;
        let attention = Attention::new([rotated(Query)?, rotated(Key)?, values])?;
        let attended = self.in_rows(&attention.forward(self.pass)?)?;
        let middle = (input + self.project(Output, &attended)?)?;

        let normed = self.norm(1, &middle)?;
        let (gate, up) = (self.project(Gate, &normed)?, self.project(Up, &normed)?);
        let gated = (gate.silu()? * &up)?;
        Ok(((&middle + self.project(Down, &gated)?)?, Kept { unnormed, attention, attended, middle, gate, up }))
    }

    /// `d_out` is in f32. Returns the input's gradient, and the adapter's in its layout, both in f32.
    pub fn backward(&self, input: &Tensor, kept: Kept, d_out: Tensor) -> Result<(Tensor, Tensor)> {
        let (Kept { unnormed, attention, attended, middle, gate, up }, mut gradients) = (kept, Gradients::default());
        let d_normed = self.mlp_backward(&self.norm(1, &middle)?, [gate, up], &d_out, &mut gradients)?;
        let d_middle = (d_out + self.own().norms[1].backward(&middle, &d_normed)?)?;

        let d_attended = self.project_backward(Output, &attended, &d_middle, &mut gradients)?;
        let d_heads = attention.backward(&wide(&self.in_heads(&d_attended)?)?, self.pass)?;
        let (normed, mut d_normed) = (self.norm(0, input)?, d_normed.zeros_like()?);
        for (projection, mut d_heads) in [Query, Key, Value].into_iter().zip(d_heads) {
            if projection != Value {
                d_heads = self.pass.rotate(&d_heads, -1.0)?;
            }
            if let Some(norm) = self.own().head_norms.get(projection as usize) {
                d_heads = norm.backward(&unnormed[projection as usize], &d_heads)?;
            }
            d_normed =
                (d_normed + self.project_backward(projection, &normed, &self.in_rows(&d_heads)?, &mut gradients)?)?;
        }
        let d_input = (d_middle + self.own().norms[0].backward(input, &d_normed)?)?;
        Ok((d_input, wide(&Tensor::cat(&gradients.concat(), 0)?)?))
    }

    /// These are a pass's widest tensors, so each is dropped as soon as it has been used.
    fn mlp_backward(
        &self,
        normed: &Tensor,
        [gate, up]: [Tensor; 2],
        d_out: &Tensor,
        gradients: &mut Gradients,
    ) -> Result<Tensor> {
        let sigmoid = candle_nn::ops::sigmoid(&gate)?;
        let silu = (gate * &sigmoid)?;
        let d_gated = self.project_backward(Down, &(&silu * &up)?, d_out, gradients)?;
        let through_up = self.project_backward(Up, normed, &(&d_gated * &silu)?, gradients)?;
        let d_silu = (d_gated * up)?;
        let slope = (silu * sigmoid.affine(-1.0, 1.0)?)?;
        let slope = (slope + sigmoid)?;
        let d_gate = (d_silu * slope)?;
        through_up + self.project_backward(Gate, normed, &d_gate, gradients)?
    }

    /// `W·input + bias + scale·B·A·input`
    fn project(&self, projection: Projection, input: &Tensor) -> Result<Tensor> {
        let (linear, [a, b]) =
            (&self.own().projections[projection as usize], self.adapter.matrices(self.index, projection));
        let frozen = product(input, &linear.weight.expanded(self.weights)?.t()?)?;
        let out = (frozen + product(&self.low(input, a)?, &b.t()?)?)?;
        linear.bias.as_ref().map_or(Ok(out.clone()), |bias| out.broadcast_add(bias))
    }

    fn low(&self, input: &Tensor, a: &Tensor) -> Result<Tensor> {
        product(input, &a.t()?)? * self.adapter.scale
    }

    /// Returns the input's gradient.
    fn project_backward(
        &self,
        projection: Projection,
        input: &Tensor,
        d_out: &Tensor,
        gradients: &mut Gradients,
    ) -> Result<Tensor> {
        let (linear, [a, b]) =
            (&self.own().projections[projection as usize], self.adapter.matrices(self.index, projection));
        let d_out = d_out.to_dtype(self.weights.dtype)?;
        let d_low = (product(&d_out, b)? * self.adapter.scale)?;
        let (d_a, d_b) = (product(&d_low.t()?, input)?, product(&d_out.t()?, &self.low(input, a)?)?);
        gradients[projection as usize] = vec![d_a.flatten_all()?, d_b.flatten_all()?];
        let frozen = product(&d_out, &linear.weight.expanded(self.weights)?)?;
        frozen + product(&d_low, a)?
    }
}
