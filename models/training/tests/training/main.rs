//! The trainer against Transformers and PEFT, against llama.cpp, and against itself, on small random models.

mod added_tokens;
mod batching;
mod context;
mod cream;
mod dapo;
mod fast_path;
mod gpu_path;
mod image_stages;
mod lesson;
mod mixing;
mod packing;
mod reference;
mod rewards;
mod serving;
mod sft;
mod vision;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use candle_core::Tensor;
use ragwell_decoder::{Packing, Weights};
use ragwell_inference::KernelEngine;
use ragwell_kernels::{Bits, Isa};
use ragwell_training::decoder::{Backend, Decoder, GpuOptions, Group, Rows};
use ragwell_training::losses::Objective;
use ragwell_weights::adapter::Adapter;
use ragwell_weights::adapter_files::tensor_names;
use ragwell_weights::base::ModelFolder;
use ragwell_weights::device::Device;
use ragwell_weights::gguf::Quantization;
use tempfile::TempDir;

const FAMILIES: [&str; 4] = ["llama", "llama3", "qwen2", "qwen3"];
const PLAIN: Backend = Backend::Plain;
/// With pieces so small that attention and the loss both take many.
const GPU_IN_F32: GpuOptions =
    GpuOptions { device: Device::Cpu, bf16: false, quantized: None, packed_rows: 200, piece: 1500 };
const GPU_IN_BF16: GpuOptions = GpuOptions { bf16: true, ..GPU_IN_F32 };

fn fast_backends() -> Vec<Backend> {
    Isa::available().into_iter().map(|isa| Backend::Fast(isa, Quantization::Q8_0)).collect()
}

/// A model from `tests/reference`, with what Transformers and PEFT computed on it.
struct Fixture {
    model: ModelFolder,
    tensors: HashMap<String, Tensor>,
    /// A and B are both non-zero.
    adapter: Adapter,
    group: Group,
    cache: TempDir,
}

impl Fixture {
    fn open(family: &str) -> Self {
        let folder: PathBuf =
            Path::new(&std::env::var("CARGO_MANIFEST_DIR").unwrap()).join("../../tests/reference").join(family);
        let model = ModelFolder::open(&folder).unwrap();
        let tensors =
            candle_core::safetensors::load(folder.join("reference.safetensors"), &candle_core::Device::Cpu).unwrap();
        let ids: Vec<u32> = tensors["ids"].to_dtype(candle_core::DType::U32).unwrap().to_vec1().unwrap();
        let group = Group { prompt: ids[..16].into(), images: Vec::new(), answers: vec![ids[16..].into()] };
        let adapter = Adapter::untrained(&model.architecture, 4, 8.0, 0);
        let mut fixture = Self { adapter, model, tensors, group, cache: TempDir::new().unwrap() };
        let values = fixture.in_adapter_layout("");
        fixture.adapter.values_mut().copy_from_slice(&values);
        fixture
    }

    fn values(&self, name: &str) -> Vec<f32> {
        self.tensors[name].flatten_all().unwrap().to_vec1().unwrap()
    }

    fn in_adapter_layout(&self, prefix: &str) -> Vec<f32> {
        let names = self
            .model
            .architecture
            .projections()
            .flat_map(|(layer, projection)| tensor_names(&self.model.architecture, layer, projection));
        names.flat_map(|name| self.values(&format!("{prefix}{name}"))).collect()
    }

    fn packing(&self) -> Packing<'_> {
        Packing::quietly(self.cache.path())
    }

    fn kernels(&self, isa: Isa, bits: Bits, threads: usize) -> KernelEngine {
        let pool = || rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        KernelEngine::new(Weights::open(&self.model, isa, bits, self.packing()).unwrap(), [pool(), pool()])
    }

    fn decoder(&self, backend: Backend, adapter: &Adapter) -> Box<dyn Decoder> {
        let mut decoder = backend.load(&self.model, usize::MAX, self.packing()).unwrap();
        decoder.set_adapter(adapter).unwrap();
        decoder
    }

    fn gradient(&self, decoder: &mut dyn Decoder, group: &Group, objective: &dyn Objective) -> (f64, Vec<f32>) {
        let mut gradient = vec![0.0; self.adapter.values().len()];
        (decoder.add_gradient(group, objective, &mut gradient).unwrap(), gradient)
    }
}

/// The logits after each of the last `count` tokens.
fn last_logits(decoder: &mut dyn Decoder, tokens: &[u32], count: usize) -> Vec<f32> {
    let outputs: Vec<usize> = (tokens.len() - count..tokens.len()).collect();
    decoder.next_logits(&Rows::new(tokens, &[], 0).unwrap(), 0, &outputs).unwrap().concat()
}

/// The length of the difference, as a share of the expected vector's.
fn distance(found: &[f32], expected: &[f32]) -> f32 {
    assert_eq!(found.len(), expected.len());
    let difference: f32 = found.iter().zip(expected).map(|(a, b)| (a - b).powi(2)).sum();
    (difference / expected.iter().map(|value| value * value).sum::<f32>()).sqrt()
}
