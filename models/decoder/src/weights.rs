//! A decoder's frozen weights, mapped from its packed file.

use anyhow::{Result, ensure};
use ragwell_kernels::{Bits, Isa, Packed};
use ragwell_weights::architecture::{self, Architecture};
use ragwell_weights::base::ModelFolder;
use ragwell_weights::packed_file::PackedFile;
use ragwell_weights::tensors::Checkpoint;

use crate::linear::Linear;
use crate::packing::{self, EMBEDDING, HEAD, Packing};
use crate::stack::Stack;

pub struct LayerWeights {
    /// Before attention, and before the MLP.
    pub norms: [Vec<f32>; 2],
    /// For queries and for keys, or none.
    pub head_norms: Vec<Vec<f32>>,
    /// By their `Stack`.
    pub linears: Vec<Linear>,
}

impl LayerWeights {
    pub fn new(checkpoint: &Checkpoint, shape: &Architecture, layer: usize, linears: Vec<Linear>) -> Result<Self> {
        let [first, second] = architecture::layer_norms(layer).map(|name| checkpoint.vector(&name, shape.hidden));
        let head_norms = shape.head_norms(layer).into_iter().map(|name| checkpoint.vector(&name, shape.head_size));
        Ok(Self { norms: [first?, second?], head_norms: head_norms.collect::<Result<_>>()?, linears })
    }
}

pub struct Weights {
    pub isa: Isa,
    pub shape: Architecture,
    pub(crate) layers: Vec<LayerWeights>,
    pub(crate) final_norm: Vec<f32>,
    pub(crate) head: Linear,
    /// `None` when the head doubles as the embedding.
    embedding: Option<Packed>,
}

impl Weights {
    /// The first call for a model packs it, on the current rayon pool.
    pub fn open(model: &ModelFolder, isa: Isa, bits: Bits, packing: Packing) -> Result<Self> {
        let shape = &model.architecture;
        let checkpoint = Checkpoint::open(&model.path)?;
        let file = PackedFile::open(&model.path, &format!("decoder {bits:?}"), packing.cache, |file| {
            packing::pack(model, &checkpoint, bits, packing.progress, file)
        })?;
        let layer = |layer: usize| {
            let linear = |stack: Stack| Linear::read(&file, &stack.name(layer), bits, stack.shape(shape));
            LayerWeights::new(&checkpoint, shape, layer, Stack::ALL.into_iter().map(linear).collect::<Result<_>>()?)
        };
        let table = [shape.vocabulary, shape.hidden];
        Ok(Self {
            isa,
            shape: shape.clone(),
            layers: (0..shape.layers).map(layer).collect::<Result<_>>()?,
            final_norm: checkpoint.vector(architecture::FINAL_NORM, shape.hidden)?,
            head: Linear::read(&file, HEAD, Bits::Eight, table)?,
            embedding: (!shape.tied_embeddings).then(|| file.matrix(EMBEDDING, Bits::Eight, table)).transpose()?,
        })
    }

    pub fn embed(&self, token: u32, row: &mut [f32]) -> Result<()> {
        ensure!((token as usize) < self.shape.vocabulary, "the tokenizer gave the id {token}, which the model lacks");
        match &self.embedding {
            Some(embedding) => embedding.read_row(self.isa, token as usize, row),
            None => self.head.read_row(self.isa, token as usize, row),
        }
        Ok(())
    }
}
