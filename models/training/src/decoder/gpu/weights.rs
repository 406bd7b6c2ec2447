//! The frozen weights and the adapter on the device. The host holds at most one quantized matrix on the way.

use std::ops::Range;

use anyhow::Result;
use candle_core::quantized::{GgmlDType, QStorage, QTensor};
use candle_core::{DType, Device, Tensor};
use ragwell_weights::adapter::Adapter;
use ragwell_weights::architecture::{self, Architecture, Projection};
use ragwell_weights::base::ModelFolder;
use ragwell_weights::tensors::{Checkpoint, ROWS_AT_ONCE};
use rayon::prelude::*;

use super::GpuOptions;
use super::ops::Norm;

pub enum Frozen {
    Full(Tensor),
    Quantized(Box<QTensor>),
}

impl Frozen {
    pub fn expanded(&self, Weights { device, dtype, .. }: &Weights) -> candle_core::Result<Tensor> {
        match self {
            Self::Full(matrix) => Ok(matrix.clone()),
            Self::Quantized(matrix) if *dtype == DType::F32 => matrix.dequantize(device),
            Self::Quantized(matrix) => matrix.dequantize_f16(device)?.to_dtype(*dtype),
        }
    }
}

pub struct Linear {
    pub weight: Frozen,
    pub bias: Option<Tensor>,
}

pub struct LayerWeights {
    pub norms: Vec<Norm>,
    /// For queries and for keys, or none.
    pub head_norms: Vec<Norm>,
    pub projections: Vec<Linear>,
}

pub struct Weights {
    pub shape: Architecture,
    pub device: Device,
    pub dtype: DType,
    pub embedding: Tensor,
    pub layers: Vec<LayerWeights>,
    pub final_norm: Norm,
    pub head: Tensor,
}

/// The block type of a quantized matrix with rows of this length, if one suits it.
pub fn block_type(options: GpuOptions, inputs: usize) -> Option<GgmlDType> {
    options.quantized.map(|quantization| quantization.dtype(inputs)).filter(|dtype| dtype.block_size() > 1)
}

impl Weights {
    pub fn load(model: &ModelFolder, options: GpuOptions) -> Result<Self> {
        let (shape, device, dtype) = (model.architecture.clone(), options.device.open()?, options.dtype());
        let loader = Loader { checkpoint: Checkpoint::open(&model.path)?, device: &device, dtype };
        let norm = |name: &str, length| {
            let weight = loader.checkpoint.read(name, &[length])?.to_device(&device)?;
            anyhow::Ok(Norm { weight, epsilon: shape.norm_epsilon })
        };
        let norms = |names: &[String], length| names.iter().map(|name| norm(name, length)).collect::<Result<_>>();
        let layer = |layer| {
            let projection = |projection: Projection| {
                let (module, size) = (projection.module(layer), shape.shape(projection));
                let bias = shape.has_bias(projection).then(|| loader.full(&format!("{module}.bias"), &size[..1]));
                let weight = match block_type(options, size[1]) {
                    Some(blocks) => {
                        Frozen::Quantized(loader.quantized(&format!("{module}.weight"), &size, blocks)?.into())
                    }
                    None => Frozen::Full(loader.full(&format!("{module}.weight"), &size)?),
                };
                Ok(Linear { weight, bias: bias.transpose()? })
            };
            Ok(LayerWeights {
                norms: norms(&architecture::layer_norms(layer), shape.hidden)?,
                head_norms: norms(&shape.head_norms(layer), shape.head_size)?,
                projections: Projection::ALL.into_iter().map(projection).collect::<Result<_>>()?,
            })
        };
        let table = [shape.vocabulary, shape.hidden];
        let embedding = loader.full(architecture::EMBEDDING, &table)?;
        let head = if shape.tied_embeddings { embedding.clone() } else { loader.full(shape.head(), &table)? };
        let layers = (0..shape.layers).map(layer).collect::<Result<_>>()?;
        let final_norm = norm(architecture::FINAL_NORM, shape.hidden)?;
        Ok(Self { shape, device, dtype, embedding, layers, final_norm, head })
    }
}

struct Loader<'a> {
    checkpoint: Checkpoint,
    device: &'a Device,
    dtype: DType,
}

fn blocks(rows: usize) -> Vec<Range<usize>> {
    (0..rows).step_by(ROWS_AT_ONCE).map(|first| first..rows.min(first + ROWS_AT_ONCE)).collect()
}

impl Loader<'_> {
    fn full(&self, name: &str, size: &[usize]) -> Result<Tensor> {
        let whole = Tensor::zeros(size, self.dtype, self.device)?;
        for rows in blocks(size[0]) {
            let block = self.checkpoint.read_stored(name, size, rows.clone())?.to_dtype(self.dtype)?;
            whole.slice_set(&block.to_device(self.device)?, 0, rows.start)?;
        }
        Ok(whole)
    }

    /// Only the calling thread touches the device, since each thread has a CUDA stream of its own.
    fn quantized(&self, name: &str, size: &[usize], dtype: GgmlDType) -> Result<QTensor> {
        let round =
            |rows| Ok(QTensor::quantize(&self.checkpoint.read_rows(name, size, rows)?, dtype)?.data()?.into_owned());
        let bytes = blocks(size[0]).into_par_iter().map(round).collect::<Result<Vec<_>>>()?.concat();
        Ok(QTensor::new(QStorage::from_data(bytes.into(), self.device, dtype)?, size)?)
    }
}

/// A working copy, rounded for the products. The optimizer's f32 values stay on the host.
pub struct LoadedAdapter {
    pub scale: f64,
    matrices: Vec<[Tensor; 2]>,
}

impl LoadedAdapter {
    pub fn new(adapter: &Adapter, weights: &Weights) -> Result<Self> {
        let values =
            Tensor::from_slice(adapter.values(), adapter.values().len(), &weights.device)?.to_dtype(weights.dtype)?;
        let views = |(layer, projection)| {
            let ([a, b], [a_shape, b_shape]) = (adapter.layout().ranges(layer, projection), adapter.shapes(projection));
            let view =
                |range: Range<usize>, shape: [usize; 2]| values.narrow(0, range.start, range.len())?.reshape(&shape);
            Ok([view(a, a_shape)?, view(b, b_shape)?])
        };
        Ok(Self {
            scale: adapter.scale().into(),
            matrices: weights.shape.projections().map(views).collect::<Result<_>>()?,
        })
    }

    pub fn matrices(&self, layer: usize, projection: Projection) -> &[Tensor; 2] {
        &self.matrices[layer * Projection::ALL.len() + projection as usize]
    }
}
