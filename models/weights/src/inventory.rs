//! Every tensor that a model of some shape has, under its names in both formats.

use candle_core::quantized::GgmlDType;

use crate::architecture::{self, Architecture, Projection};
use crate::gguf::Quantization;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// The embedding or the output head.
    Table,
    Norm,
    Bias,
    /// With its layer.
    Weight(usize, Projection),
}

#[derive(Clone, Debug)]
pub struct Item {
    pub name: String,
    pub gguf_name: String,
    pub shape: Vec<usize>,
    pub role: Role,
}

impl Item {
    pub fn values(&self) -> usize {
        self.shape.iter().product()
    }

    /// How it is stored for answering.
    pub fn dtype(&self, quantization: Quantization) -> GgmlDType {
        match self.role {
            Role::Table => quantization.at_least_8_bits().dtype(self.shape[1]),
            Role::Weight(..) => quantization.dtype(self.shape[1]),
            Role::Norm | Role::Bias => GgmlDType::F32,
        }
    }

    pub fn bytes(&self, quantization: Quantization) -> usize {
        stored_bytes(self.values(), self.dtype(quantization))
    }
}

pub fn stored_bytes(values: usize, dtype: GgmlDType) -> usize {
    values / dtype.block_size() * dtype.type_size()
}

pub fn of(shape: &Architecture) -> Vec<Item> {
    let mut items = Vec::new();
    let mut add = |name: &str, gguf_name: &str, size: &[usize], role| {
        items.push(Item { name: name.into(), gguf_name: gguf_name.into(), shape: size.into(), role });
    };
    let table = [shape.vocabulary, shape.hidden];
    add(architecture::EMBEDDING, "token_embd.weight", &table, Role::Table);
    if !shape.tied_embeddings {
        add(shape.head(), "output.weight", &table, Role::Table);
    }
    add(architecture::FINAL_NORM, "output_norm.weight", &[shape.hidden], Role::Norm);
    for layer in 0..shape.layers {
        for (name, to) in architecture::layer_norms(layer).iter().zip(["attn_norm", "ffn_norm"]) {
            add(name, &format!("blk.{layer}.{to}.weight"), &[shape.hidden], Role::Norm);
        }
        for (name, to) in shape.head_norms(layer).iter().zip(["attn_q_norm", "attn_k_norm"]) {
            add(name, &format!("blk.{layer}.{to}.weight"), &[shape.head_size], Role::Norm);
        }
        for projection in Projection::ALL {
            let (from, to, size) = (projection.module(layer), projection.gguf_module(layer), shape.shape(projection));
            add(&format!("{from}.weight"), &format!("{to}.weight"), &size, Role::Weight(layer, projection));
            if shape.has_bias(projection) {
                add(&format!("{from}.bias"), &format!("{to}.bias"), &size[..1], Role::Bias);
            }
        }
    }
    items
}
