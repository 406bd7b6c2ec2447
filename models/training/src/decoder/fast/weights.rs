//! The frozen weights, packed once for each direction, and the adapter in both orientations.

use anyhow::Result;
use candle_core::quantized::QTensor;
use ragwell_kernels::{Aligned, Isa, Matrix, MatrixMut, Packed, zeros};
use ragwell_weights::adapter::{Adapter, Layout};
use ragwell_weights::architecture::{self, Architecture, Projection};
use ragwell_weights::base::ModelFolder;
use ragwell_weights::gguf::Quantization;
use ragwell_weights::tensors::{Checkpoint, ROWS_AT_ONCE};
use rayon::prelude::*;

pub struct Linear {
    pub forward: Packed,
    /// The transpose.
    pub backward: Packed,
    pub bias: Option<Vec<f32>>,
}

pub struct LayerWeights {
    pub norms: [Vec<f32>; 2],
    /// For queries and for keys, or none.
    pub head_norms: Vec<Vec<f32>>,
    pub projections: Vec<Linear>,
}

pub struct Weights {
    pub isa: Isa,
    pub shape: Architecture,
    pub layers: Vec<LayerWeights>,
    pub final_norm: Vec<f32>,
    pub head: Linear,
    /// `None` when the head doubles as the embedding.
    pub embedding: Option<Packed>,
}

impl Weights {
    pub fn load(model: &ModelFolder, isa: Isa, served_as: Quantization) -> Result<Self> {
        let (shape, checkpoint) = (model.architecture.clone(), Checkpoint::open(&model.path)?);
        let vector = |name: &str, length| anyhow::Ok(checkpoint.read(name, &[length])?.to_vec1::<f32>()?);
        let layer = |layer| {
            let projection = |projection: Projection| {
                let (module, size) = (projection.module(layer), shape.shape(projection));
                let bias =
                    shape.has_bias(projection).then(|| vector(&format!("{module}.bias"), size[0])).transpose()?;
                Ok(Linear { bias, ..pack(&checkpoint, &format!("{module}.weight"), size, isa, served_as)? })
            };
            let [first, second] = architecture::layer_norms(layer).map(|name| vector(&name, shape.hidden));
            let projections = Projection::ALL.into_iter().map(projection).collect::<Result<_>>()?;
            let head_norms =
                shape.head_norms(layer).iter().map(|name| vector(name, shape.head_size)).collect::<Result<_>>()?;
            Ok(LayerWeights { norms: [first?, second?], head_norms, projections })
        };
        let table = |name| pack(&checkpoint, name, [shape.vocabulary, shape.hidden], isa, served_as.at_least_8_bits());
        let embedding = if shape.tied_embeddings { None } else { Some(table(architecture::EMBEDDING)?.forward) };
        let (head, layers) =
            rayon::join(|| table(shape.head()), || (0..shape.layers).into_par_iter().map(layer).collect::<Result<_>>());
        let final_norm = vector(architecture::FINAL_NORM, shape.hidden)?;
        Ok(Self { isa, layers: layers?, final_norm, head: head?, embedding, shape })
    }

    pub fn embed(&self, token: u32, row: &mut [f32]) {
        self.embedding.as_ref().unwrap_or(&self.head.forward).read_row(token as usize, row);
    }
}

fn pack(checkpoint: &Checkpoint, name: &str, size: [usize; 2], isa: Isa, served_as: Quantization) -> Result<Linear> {
    let [outputs, inputs] = size;
    let (mut forward, mut backward) = (Packed::new(isa, outputs, inputs), Packed::new(isa, inputs, outputs));
    for first in (0..outputs).step_by(ROWS_AT_ONCE) {
        let rows = checkpoint.read_rows(name, &size, first..outputs.min(first + ROWS_AT_ONCE))?;
        // The adapter should learn to correct the weights that the generator really has.
        let served = QTensor::quantize(&rows, served_as.dtype(inputs))?.dequantize(rows.device())?;
        let served: Vec<f32> = served.flatten_all()?.to_vec1()?;
        forward.fill(first, 0, Matrix::new(&served, inputs));
        backward.fill(0, first, Matrix::new(&served, inputs).transposed());
    }
    Ok(Linear { forward, backward, bias: None })
}

/// The f32 product needs its right side in rows, and the two passes need opposite orientations.
pub struct LoadedAdapter {
    pub layout: Layout,
    pub scale: f32,
    pub values: Aligned<f32>,
    pub transposed: Aligned<f32>,
}

impl LoadedAdapter {
    pub fn empty(shape: &Architecture) -> Self {
        Self { layout: Layout::new(shape, 0), scale: 0.0, values: zeros(0), transposed: zeros(0) }
    }

    pub fn set(&mut self, adapter: &Adapter) {
        (self.layout, self.scale) = (adapter.layout().clone(), adapter.scale());
        self.values.clear();
        self.values.extend_from_slice(adapter.values());
        self.transposed.resize(self.values.len(), 0.0);
        let length = self.layout.layer_length();
        self.transposed.par_chunks_mut(length).zip(self.values.par_chunks(length)).for_each(|(to, from)| {
            for projection in Projection::ALL {
                for (range, [rows, columns]) in
                    self.layout.ranges(0, projection).into_iter().zip(adapter.shapes(projection))
                {
                    MatrixMut::new(&mut to[range.clone()], rows)
                        .copy_from(Matrix::new(&from[range], columns).transposed());
                }
            }
        });
    }
}
