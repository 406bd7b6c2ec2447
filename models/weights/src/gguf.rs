//! Writes base models and adapters in the form that llama.cpp loads.

use std::path::Path;

use anyhow::Result;
use candle_core::Tensor;
use candle_core::quantized::gguf_file::{self, Value};
use candle_core::quantized::{GgmlDType, QTensor};
use serde::{Deserialize, Serialize};

use crate::adapter::Adapter;
use crate::architecture::{self, Architecture, Family, Projection};
use crate::base::ModelFolder;
use crate::tensors::Checkpoint;
use crate::{files, gguf_vocabulary};

/// Only types with blocks of 32: the small models' rows are no multiple of the 256 that K-quants need.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Quantization {
    F32,
    F16,
    Q8_0,
    Q5_0,
    Q4_0,
}

impl Quantization {
    pub fn dtype(self, row_length: usize) -> GgmlDType {
        match self {
            Self::F32 => GgmlDType::F32,
            Self::Q8_0 if row_length.is_multiple_of(32) => GgmlDType::Q8_0,
            Self::Q5_0 if row_length.is_multiple_of(32) => GgmlDType::Q5_0,
            Self::Q4_0 if row_length.is_multiple_of(32) => GgmlDType::Q4_0,
            _ => GgmlDType::F16,
        }
    }

    /// For the embedding and the output head, which suffer most from rounding.
    pub fn at_least_8_bits(self) -> Self {
        if matches!(self, Self::Q5_0 | Self::Q4_0) { Self::Q8_0 } else { self }
    }
}

pub fn convert(model: &ModelFolder, quantization: Quantization, path: &Path) -> Result<()> {
    let (shape, checkpoint) = (&model.architecture, Checkpoint::open(&model.path)?);
    let metadata = [shape_metadata(shape), gguf_vocabulary::metadata(model)?].concat();
    let mut tensors = Tensors::default();

    let table = |name| checkpoint.read(name, &[shape.vocabulary, shape.hidden]);
    tensors.push("token_embd.weight".into(), &table(architecture::EMBEDDING)?, quantization.at_least_8_bits())?;
    if !shape.tied_embeddings {
        tensors.push("output.weight".into(), &table(shape.head())?, quantization.at_least_8_bits())?;
    }
    let norm = |name: &str| checkpoint.read(name, &[shape.hidden]);
    tensors.push("output_norm.weight".into(), &norm(architecture::FINAL_NORM)?, Quantization::F32)?;
    for layer in 0..shape.layers {
        for (from, to) in architecture::layer_norms(layer).iter().zip(["attn_norm", "ffn_norm"]) {
            tensors.push(format!("blk.{layer}.{to}.weight"), &norm(from)?, Quantization::F32)?;
        }
    }
    for (layer, projection) in shape.projections() {
        let (from, to, size) = (projection.module(layer), projection.gguf_module(layer), shape.shape(projection));
        let weight = in_rotary_order(checkpoint.read(&format!("{from}.weight"), &size)?, shape, projection)?;
        tensors.push(format!("{to}.weight"), &weight, quantization)?;
        if shape.has_bias(projection) {
            tensors.push(
                format!("{to}.bias"),
                &checkpoint.read(&format!("{from}.bias"), &size[..1])?,
                Quantization::F32,
            )?;
        }
    }
    tensors.write(&metadata, path)
}

pub fn write_adapter(adapter: &Adapter, path: &Path) -> Result<()> {
    let shape = adapter.architecture();
    let mut tensors = Tensors::default();
    for (layer, projection) in shape.projections() {
        let (module, [a, b]) = (projection.gguf_module(layer), adapter.tensors(layer, projection)?);
        tensors.push(format!("{module}.weight.lora_a"), &a, Quantization::F32)?;
        tensors.push(format!("{module}.weight.lora_b"), &in_rotary_order(b, shape, projection)?, Quantization::F32)?;
    }
    let metadata = [
        ("general.type".into(), Value::String("adapter".into())),
        ("general.architecture".into(), Value::String(shape.family.name().into())),
        ("adapter.type".into(), Value::String("lora".into())),
        ("adapter.lora.alpha".into(), Value::F32(adapter.alpha())),
    ];
    tensors.write(&metadata, path)
}

/// For `llama`, llama.cpp rotates neighbouring rows of a head, where transformers pairs row i with row i + d/2.
fn in_rotary_order(matrix: Tensor, shape: &Architecture, projection: Projection) -> Result<Tensor> {
    if shape.family != Family::Llama || !matches!(projection, Projection::Query | Projection::Key) {
        return Ok(matrix);
    }
    let (rows, columns) = matrix.dims2()?;
    let halves = matrix.reshape((rows / shape.head_size, 2, shape.head_size / 2, columns))?;
    Ok(halves.transpose(1, 2)?.reshape((rows, columns))?)
}

fn shape_metadata(shape: &Architecture) -> Vec<(String, Value)> {
    let count = |count: usize| Value::U32(count as u32);
    let entries = [
        ("vocab_size", count(shape.vocabulary)),
        ("context_length", count(shape.max_positions)),
        ("embedding_length", count(shape.hidden)),
        ("feed_forward_length", count(shape.intermediate)),
        ("block_count", count(shape.layers)),
        ("attention.head_count", count(shape.heads)),
        ("attention.head_count_kv", count(shape.kv_heads)),
        ("attention.key_length", count(shape.head_size)),
        ("attention.value_length", count(shape.head_size)),
        ("attention.layer_norm_rms_epsilon", Value::F32(shape.norm_epsilon)),
        ("rope.dimension_count", count(shape.head_size)),
        ("rope.freq_base", Value::F32(shape.rope_theta)),
    ];
    let family = shape.family.name();
    let entries = entries.into_iter().map(|(key, value)| (format!("{family}.{key}"), value));
    std::iter::once(("general.architecture".into(), Value::String(family.into()))).chain(entries).collect()
}

#[derive(Default)]
struct Tensors(Vec<(String, QTensor)>);

impl Tensors {
    fn push(&mut self, name: String, tensor: &Tensor, quantization: Quantization) -> Result<()> {
        let dtype = quantization.dtype(tensor.dim(candle_core::D::Minus1)?);
        self.0.push((name, QTensor::quantize(tensor, dtype)?));
        Ok(())
    }

    fn write(&self, metadata: &[(String, Value)], path: &Path) -> Result<()> {
        let metadata: Vec<_> = metadata.iter().map(|(key, value)| (key.as_str(), value)).collect();
        let tensors: Vec<_> = self.0.iter().map(|(name, tensor)| (name.as_str(), tensor)).collect();
        files::write_whole(path, |file| Ok(gguf_file::write(file, &metadata, &tensors)?))
    }
}
