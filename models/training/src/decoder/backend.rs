//! Which decoder runs, and on what.

use anyhow::{Context, Result};
use ragwell_decoder::{Packing, Weights};
use ragwell_kernels::Isa;
use ragwell_weights::architecture::Architecture;
use ragwell_weights::base::ModelFolder;
use ragwell_weights::device::Device;
use ragwell_weights::gguf::Quantization;

use super::{Decoder, GpuOptions, fast, gpu, plain};
use crate::memory::{Footprint, Needs};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Backend {
    /// Candle in f32 on the CPU: the reference.
    Plain,
    /// Ragwell's own CPU kernels, on the packed weights that also answer.
    Fast(Isa, Quantization),
    Gpu(GpuOptions),
}

impl Backend {
    /// What the setting `train.kernels` allows, from the fastest to the smallest.
    pub fn candidates(kernels: &str, device: Device, served_as: Quantization) -> Result<Vec<Self>> {
        let is_coarse = matches!(served_as, Quantization::Q5_0 | Quantization::Q4_0);
        let blocks = if is_coarse { served_as } else { Quantization::Q8_0 };
        let on_gpu = |bases: &[Option<Quantization>]| {
            let packed = bases.iter().map(|&quantized| GpuOptions { quantized, ..GpuOptions::new(device) });
            packed.flat_map(|options| [options, GpuOptions { packed_rows: 0, ..options }]).map(Self::Gpu).collect()
        };
        let available = Isa::available();
        Ok(match kernels.to_lowercase().as_str() {
            "f32" => vec![Self::Plain],
            "bf16" => on_gpu(&[None]),
            "bf16-quantized" => on_gpu(&[Some(blocks)]),
            "auto" if device != Device::Cpu => on_gpu(&[None, Some(blocks)]),
            "auto" => vec![available.first().map_or(Self::Plain, |&isa| Self::Fast(isa, served_as))],
            name => {
                let isa = available.iter().find(|isa| isa.name() == name).with_context(|| {
                    let names: String = available.iter().map(|isa| format!("{}, ", isa.name())).collect();
                    format!("`train.kernels` is `{name}`, which this CPU cannot run; use auto, {names}bf16, bf16-quantized or f32")
                })?;
                vec![Self::Fast(*isa, served_as)]
            }
        })
    }

    pub fn device(self) -> Device {
        if let Self::Gpu(options) = self { options.device } else { Device::Cpu }
    }

    /// On its device.
    pub fn footprint(self, shape: &Architecture, needs: Needs) -> Footprint {
        match self {
            Self::Plain => plain::footprint(shape, needs),
            Self::Fast(_, served_as) => fast::footprint(shape, served_as.bits(shape), needs),
            Self::Gpu(options) => gpu::footprint(shape, needs, options),
        }
    }

    /// What it needs on the host besides.
    pub(crate) fn loading_bytes(self, shape: &Architecture, needs: Needs) -> usize {
        if let Self::Gpu(_) = self { gpu::loading_bytes(shape, needs) } else { 0 }
    }

    /// The activations of `kept_layers` layers wait for the backward pass, and the others are computed again.
    /// A GPU's decoder must be loaded and used on one thread of one rayon pool.
    pub fn load(self, model: &ModelFolder, kept_layers: usize, packing: Packing) -> Result<Box<dyn Decoder>> {
        Ok(match self {
            Self::Plain => Box::new(plain::PlainDecoder::load(model)?),
            Self::Fast(isa, served_as) => {
                let weights = Weights::open(model, isa, served_as.bits(&model.architecture), packing)?;
                Box::new(fast::FastDecoder::new(weights, kept_layers))
            }
            Self::Gpu(options) => Box::new(gpu::GpuDecoder::load(model, options, kept_layers)?),
        })
    }
}
