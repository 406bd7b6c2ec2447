//! The weights of a GGUF file that ragwell converted, packed for the kernels.

use std::fs::File;
use std::io::BufReader;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use candle_core::Device;
use candle_core::quantized::GgmlDType;
use candle_core::quantized::ggml_file::qtensor_from_ggml;
use candle_core::quantized::gguf_file::Content;
use half::f16;
use ragwell_kernels::{Isa, Matrix, Packed};
use ragwell_weights::architecture::{Architecture, Family, Projection};
use ragwell_weights::inventory::stored_bytes;
use rayon::prelude::*;

/// A Q8_0 block is an f16 scale and 32 bytes.
const BLOCK_BYTES: usize = 34;
/// Parts of a matrix are whole panels for every instruction set.
const PANEL: usize = 32;

/// Cut by its outputs, so that the cores share the product of even one row.
pub struct Linear {
    pub parts: Vec<(Range<usize>, Packed)>,
    pub bias: Option<Vec<f32>>,
}

pub struct Layer {
    pub norms: [Vec<f32>; 2],
    /// For queries and for keys, or none.
    pub head_norms: Vec<Vec<f32>>,
    pub projections: Vec<Linear>,
}

pub struct Weights {
    pub layers: Vec<Layer>,
    pub final_norm: Vec<f32>,
    embedding: Linear,
    head: Option<Linear>,
}

impl Weights {
    pub fn load(path: &Path, shape: &Architecture, isa: Isa) -> Result<Self> {
        let file = File::open(path)?;
        let source = Source { content: Content::read(&mut BufReader::new(&file))?, file, isa };
        let layer = |layer: usize| {
            let projection = |projection: Projection| {
                let (module, size) = (projection.gguf_module(layer), shape.shape(projection));
                let is_reordered =
                    shape.family == Family::Llama && matches!(projection, Projection::Query | Projection::Key);
                // The file has each pair that rotates together side by side; the kernels, half a head apart.
                let (head, half) = (shape.head_size, shape.head_size / 2);
                let stored_row =
                    |row| if is_reordered { row / head * head + row % half * 2 + row % head / half } else { row };
                let bias = shape.has_bias(projection).then(|| source.vector(&format!("{module}.bias"), size[0]));
                Ok(Linear { bias: bias.transpose()?, ..source.matrix(&format!("{module}.weight"), size, stored_row)? })
            };
            let norm = |name, length| source.vector(&format!("blk.{layer}.{name}_norm.weight"), length);
            let head_norms = ["attn_q", "attn_k"].into_iter().filter(|_| shape.has_head_norms());
            Ok(Layer {
                norms: [norm("attn", shape.hidden)?, norm("ffn", shape.hidden)?],
                head_norms: head_norms.map(|name| norm(name, shape.head_size)).collect::<Result<_>>()?,
                projections: Projection::ALL.into_iter().map(projection).collect::<Result<_>>()?,
            })
        };
        let table = |name| source.matrix(name, [shape.vocabulary, shape.hidden], |row| row);
        Ok(Self {
            embedding: table("token_embd.weight")?,
            head: (!shape.tied_embeddings).then(|| table("output.weight")).transpose()?,
            layers: (0..shape.layers).into_par_iter().map(layer).collect::<Result<_>>()?,
            final_norm: source.vector("output_norm.weight", shape.hidden)?,
        })
    }

    pub fn head(&self) -> &Linear {
        self.head.as_ref().unwrap_or(&self.embedding)
    }

    pub fn embed(&self, token: usize, row: &mut [f32]) -> Result<()> {
        let part = self.embedding.parts.iter().find(|(outputs, _)| outputs.contains(&token));
        let (outputs, packed) = part.context("the tokenizer gave an id that the model lacks")?;
        packed.read_row(token - outputs.start, row);
        Ok(())
    }
}

struct Source {
    file: File,
    content: Content,
    isa: Isa,
}

impl Source {
    fn bytes(&self, name: &str, size: &[usize]) -> Result<(GgmlDType, Vec<u8>)> {
        let tensor = self.content.tensor_infos.get(name).with_context(|| format!("it lacks `{name}`"))?;
        ensure!(tensor.shape.dims() == size, "`{name}` is {:?}, not {size:?}", tensor.shape);
        let mut bytes = vec![0; stored_bytes(size.iter().product(), tensor.ggml_dtype)];
        self.file.read_exact_at(&mut bytes, self.content.tensor_data_offset + tensor.offset)?;
        Ok((tensor.ggml_dtype, bytes))
    }

    fn vector(&self, name: &str, length: usize) -> Result<Vec<f32>> {
        let (dtype, bytes) = self.bytes(name, &[length])?;
        widened(dtype, &bytes, length)
    }

    fn matrix(&self, name: &str, size: [usize; 2], stored_row: impl Fn(usize) -> usize + Sync) -> Result<Linear> {
        let ([outputs, inputs], (dtype, bytes)) = (size, self.bytes(name, &size)?);
        let row_bytes = bytes.len() / outputs;
        let width = outputs.div_ceil(rayon::current_num_threads()).next_multiple_of(PANEL);
        let part = |first: usize| {
            let range = first..outputs.min(first + width);
            let mut packed = Packed::new(self.isa, range.len(), inputs);
            for (output, row) in range.clone().enumerate() {
                let row = &bytes[stored_row(row) * row_bytes..][..row_bytes];
                if dtype == GgmlDType::Q8_0 {
                    let block = |[low, high, values @ ..]: &[u8; BLOCK_BYTES]| {
                        (f16::from_le_bytes([*low, *high]).to_f32(), values.map(|value| value as i8))
                    };
                    packed.fill_rounded(output, row.as_chunks().0.iter().map(block));
                } else {
                    // Rows that are no whole number of blocks are stored in 16 bits.
                    packed.fill(output, 0, Matrix::new(&widened(dtype, row, inputs)?, inputs));
                }
            }
            Ok((range, packed))
        };
        Ok(Linear { parts: (0..outputs).into_par_iter().step_by(width).map(part).collect::<Result<_>>()?, bias: None })
    }
}

fn widened(dtype: GgmlDType, bytes: &[u8], length: usize) -> Result<Vec<f32>> {
    Ok(qtensor_from_ggml(dtype, bytes, vec![length], &Device::Cpu)?.dequantize(&Device::Cpu)?.to_vec1()?)
}
