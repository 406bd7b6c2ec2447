//! A frozen model with an adapter, as training sees it.

mod fast;
mod plain;
mod plain_ops;
mod rows;

use anyhow::{Context, Result};
use ragwell_kernels::Isa;
use ragwell_weights::adapter::Adapter;
use ragwell_weights::architecture::Architecture;
use ragwell_weights::base::ModelFolder;
use ragwell_weights::device::Device;
use ragwell_weights::gguf::Quantization;
use serde::{Deserialize, Serialize};

pub use rows::Rows;

use crate::losses::Objective;
use crate::memory::{Footprint, Needs};

/// One prompt and the answers that follow it. The prompt is computed once for all of them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Group {
    pub prompt: Vec<u32>,
    pub answers: Vec<Vec<u32>>,
}

impl Group {
    pub fn answer_tokens(&self) -> usize {
        self.answers.iter().map(Vec::len).sum()
    }

    pub fn tokens(&self) -> usize {
        self.prompt.len() + self.answer_tokens()
    }

    /// Splits a value for each answer token by answer.
    fn by_answer(&self, values: &[f32]) -> Vec<Vec<f32>> {
        let mut values = values.iter().copied();
        self.answers.iter().map(|answer| values.by_ref().take(answer.len()).collect()).collect()
    }
}

pub trait Decoder: Send {
    /// The kernels that it runs on.
    fn name(&self) -> &'static str;

    /// Must come before any other work.
    fn set_adapter(&mut self, adapter: &Adapter) -> Result<()>;

    /// For each answer, each token's log-probability.
    fn log_probs(&mut self, group: &Group) -> Result<Vec<Vec<f32>>>;

    /// Returns the loss, and adds its gradient to `gradient`, which has the adapter's layout.
    fn add_gradient(&mut self, group: &Group, objective: &dyn Objective, gradient: &mut [f32]) -> Result<f64>;

    /// The logits after each of the rows `outputs`. The first `known` rows are those of the last call, and are not
    /// computed again.
    fn next_logits(&mut self, rows: &Rows, known: usize, outputs: &[usize]) -> Result<Vec<Vec<f32>>>;
}

/// Which decoder runs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Backend {
    /// Candle in f32: the reference, and the way to a GPU.
    Plain(Device),
    /// 8-bit weights, rounded as the generator's are, and ragwell's own CPU kernels.
    Fast(Isa, Quantization),
}

impl Backend {
    /// `kernels` is `auto`, `f32` or the name of an instruction set.
    pub fn choose(kernels: &str, device: Device, served_as: Quantization) -> Result<Self> {
        let (available, kernels) = (Isa::available(), kernels.to_lowercase());
        let isa = match kernels.as_str() {
            "f32" => None,
            "auto" => available.first(),
            name => Some(available.iter().find(|isa| isa.name() == name).with_context(|| {
                let names: String = available.iter().map(|isa| format!("{}, ", isa.name())).collect();
                format!("`train.kernels` is `{name}`, which this CPU cannot run; use auto, {names}or f32")
            })?),
        };
        Ok(match isa {
            Some(&isa) if device == Device::Cpu => Self::Fast(isa, served_as),
            _ => Self::Plain(device),
        })
    }

    pub fn footprint(self, shape: &Architecture, needs: Needs) -> Footprint {
        match self {
            Self::Plain(device) => plain::footprint(shape, needs, device),
            Self::Fast(..) => fast::footprint(shape, needs),
        }
    }

    /// The activations of `kept_layers` layers wait for the backward pass, and the others are computed again.
    /// The decoder must be loaded and used within one rayon pool.
    pub fn load(self, model: &ModelFolder, kept_layers: usize) -> Result<Box<dyn Decoder>> {
        Ok(match self {
            Self::Plain(device) => Box::new(plain::PlainDecoder::load(model, &device.open()?)?),
            Self::Fast(isa, served_as) => Box::new(fast::FastDecoder::load(model, isa, served_as, kept_layers)?),
        })
    }
}
