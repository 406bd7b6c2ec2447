//! Writes base models and adapters in the form that llama.cpp loads.

use std::path::Path;

use anyhow::Result;
use candle_core::quantized::GgmlDType;
use candle_core::quantized::gguf_file::Value;
use candle_core::{Device, Tensor};
use ragwell_kernels::Bits;
use serde::{Deserialize, Serialize};

use crate::adapter::Adapter;
use crate::architecture::{Architecture, Family, Projection};
use crate::base::ModelFolder;
use crate::gguf_vocabulary;
use crate::gguf_writer::{self, Entry};
use crate::inventory::{self, Item, Role};
use crate::tensors::{Checkpoint, ROWS_AT_ONCE};

/// A model with this many weights gets 5 bits for each. Smaller ones lose more by it, and are fast enough in 8.
const LARGE: usize = 1_000_000_000;

/// For llama.cpp, only types with blocks of 32: the small models' rows are no multiple of the 256 that K-quants need.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Quantization {
    /// `Q8_0` for llama.cpp, and by the model's size for ragwell's kernels.
    Auto,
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
            Self::Auto | Self::Q8_0 if row_length.is_multiple_of(32) => GgmlDType::Q8_0,
            Self::Q5_0 if row_length.is_multiple_of(32) => GgmlDType::Q5_0,
            Self::Q4_0 if row_length.is_multiple_of(32) => GgmlDType::Q4_0,
            _ => GgmlDType::F16,
        }
    }

    /// What ragwell's kernels round a model's weights to.
    pub fn bits(self, shape: &Architecture) -> Bits {
        match self {
            Self::Auto if inventory::of(shape).iter().map(Item::values).sum::<usize>() >= LARGE => Bits::Five,
            Self::Q5_0 => Bits::Five,
            Self::Q4_0 => Bits::Four,
            _ => Bits::Eight,
        }
    }

    /// The type that it means in a GGUF file.
    pub fn in_gguf(self) -> Self {
        if self == Self::Auto { Self::Q8_0 } else { self }
    }

    /// For the embedding and the output head, which suffer most from rounding.
    pub fn at_least_8_bits(self) -> Self {
        if matches!(self, Self::Q5_0 | Self::Q4_0) { Self::Q8_0 } else { self }
    }
}

/// Told the tensors that are done and their total. An error from it stops the conversion.
pub type OnTensor<'a> = &'a (dyn Fn(usize, usize) -> Result<()> + Sync);

/// Holds a few hundred rows of one tensor at a time, whatever the model's size.
pub fn convert(model: &ModelFolder, quantization: Quantization, path: &Path, progress: OnTensor) -> Result<()> {
    convert_merged(model, None, quantization, path, progress)
}

/// The same, with an adapter added to the weights before they are rounded.
pub(crate) fn convert_merged(
    model: &ModelFolder,
    adapter: Option<&Adapter>,
    quantization: Quantization,
    path: &Path,
    progress: OnTensor,
) -> Result<()> {
    let (shape, checkpoint) = (&model.architecture, &Checkpoint::open(&model.path)?);
    let metadata = [shape_metadata(shape), gguf_vocabulary::metadata(model)?].concat();
    let items = inventory::of(shape);
    let total = items.len();
    let entry = |(index, item): (usize, Item)| Entry {
        name: item.gguf_name.clone(),
        shape: item.shape.clone(),
        dtype: item.dtype(quantization),
        rows: Box::new(move |rows| {
            if rows.start == 0 {
                progress(index, total)?;
            }
            let mut block = checkpoint.read_rows(&item.name, &item.shape, rows.clone())?;
            let Role::Weight(layer, projection) = item.role else { return Ok(block) };
            if let Some(adapter) = adapter {
                let [a, b] = adapter.tensors(layer, projection)?;
                block = (block + b.narrow(0, rows.start, rows.len())?.matmul(&a)? * f64::from(adapter.scale()))?;
            }
            in_rotary_order(block, shape, projection)
        }),
    };
    let mut entries: Vec<_> = items.into_iter().enumerate().map(entry).collect();
    if shape.rotary.scaling.is_some() {
        let slowdowns = (0..shape.head_size / 2).map(|pair| shape.rotary.slowdown(pair, shape.head_size) as f32);
        entries.push(unrounded("rope_freqs.weight".into(), Tensor::from_iter(slowdowns, &Device::Cpu)?));
    }
    // Rows are reordered within a head, so a block holds whole ones.
    gguf_writer::write(path, &metadata, &entries, ROWS_AT_ONCE.next_multiple_of(shape.head_size))
}

/// A file with no weights, from which llama.cpp reads only the vocabulary.
pub fn write_vocabulary(model: &ModelFolder, path: &Path) -> Result<()> {
    let metadata = [shape_metadata(&model.architecture), gguf_vocabulary::metadata(model)?].concat();
    gguf_writer::write(path, &metadata, &[], ROWS_AT_ONCE)
}

fn unrounded(name: String, tensor: Tensor) -> Entry<'static> {
    let shape = tensor.dims().into();
    let rows = move |rows: std::ops::Range<usize>| Ok(tensor.narrow(0, rows.start, rows.len())?.force_contiguous()?);
    Entry { name, shape, dtype: GgmlDType::F32, rows: Box::new(rows) }
}

pub fn write_adapter(adapter: &Adapter, path: &Path) -> Result<()> {
    let (shape, mut entries) = (adapter.architecture(), Vec::new());
    for (layer, projection) in shape.projections() {
        let (module, [a, b]) = (projection.gguf_module(layer), adapter.tensors(layer, projection)?);
        entries.push(unrounded(format!("{module}.weight.lora_a"), a));
        entries.push(unrounded(format!("{module}.weight.lora_b"), in_rotary_order(b, shape, projection)?));
    }
    let metadata = [
        ("general.type".into(), Value::String("adapter".into())),
        ("general.architecture".into(), Value::String(shape.family.name().into())),
        ("adapter.type".into(), Value::String("lora".into())),
        ("adapter.lora.alpha".into(), Value::F32(adapter.alpha())),
    ];
    gguf_writer::write(path, &metadata, &entries, ROWS_AT_ONCE)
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
        ("rope.freq_base", Value::F32(shape.rotary.theta)),
    ];
    let family = shape.family.name();
    let entries = entries.into_iter().map(|(key, value)| (format!("{family}.{key}"), value));
    std::iter::once(("general.architecture".into(), Value::String(family.into()))).chain(entries).collect()
}
