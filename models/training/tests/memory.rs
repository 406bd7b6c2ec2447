//! The memory plan against what is really allocated. It is a program of its own, since it counts every allocation.

use std::sync::{Mutex, PoisonError};

use peak_alloc::PeakAlloc;
use ragwell_decoder::{Packing, Sizes, Weights};
use ragwell_inference::{Engine, GeneratorOptions, KernelEngine, Piece, Step};
use ragwell_kernels::{Bits, Isa};
use ragwell_training::decoder::{Backend, GpuOptions, Group};
use ragwell_training::learner::Term;
use ragwell_training::losses::{CrossEntropy, Goal};
use ragwell_training::memory::Needs;
use ragwell_weights::adapter::Adapter;
use ragwell_weights::base::ModelFolder;
use ragwell_weights::device::Device;
use ragwell_weights::gguf::{self, Quantization};
use ragwell_weights::random;
use serde_json::json;

#[global_allocator]
static ALLOCATOR: PeakAlloc = PeakAlloc;
/// The tests take turns, since they share the count.
static TURN: Mutex<()> = Mutex::new(());

fn peak_of(work: impl FnOnce()) -> usize {
    let before = ALLOCATOR.current_usage();
    ALLOCATOR.reset_peak_usage();
    work();
    ALLOCATOR.peak_usage() - before
}

/// One step on groups of these numbers of `rows`, of which `answers` are scored.
fn step_peak(model: &ModelFolder, backend: Backend, kept_layers: usize, rows: [usize; 2], answers: usize) -> usize {
    let adapter = Adapter::untrained(&model.architecture, 16, 32.0, 0);
    let terms = [0, 1].map(|token: u32| Term {
        group: Group {
            prompt: vec![token; rows[token as usize] - answers + 1],
            images: Vec::new(),
            answers: vec![vec![2; answers]],
        },
        goal: Goal::CrossEntropy(CrossEntropy { weight: 1.0 }),
    });
    let mut gradient = vec![0.0; adapter.values().len()];
    peak_of(|| {
        let mut decoder = backend.load(model, kept_layers, Packing::quietly(&model.path)).unwrap();
        decoder.set_adapter(&adapter).unwrap();
        decoder.add_gradients(&terms, &mut gradient).unwrap();
    })
}

#[test]
fn training_stays_within_its_plan_and_conversion_holds_no_whole_table() {
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    let folder = tempfile::tempdir().unwrap();
    let config = json!({
        "model_type": "qwen3", "vocab_size": 16384, "hidden_size": 256, "intermediate_size": 1280, "head_dim": 64,
        "num_hidden_layers": 3, "num_attention_heads": 4, "num_key_value_heads": 1, "max_position_embeddings": 4096,
    });
    random::write(&config, folder.path(), &|_, _, _| Ok(())).unwrap();
    let model = ModelFolder::open(folder.path()).unwrap();

    let converting =
        peak_of(|| gguf::convert(&model, Quantization::F32, &folder.path().join("base.gguf"), &|_, _| Ok(())).unwrap());
    assert!(converting < 4 * 16384 * 256 / 2, "{converting}");

    let bf16 = GpuOptions { packed_rows: 0, piece: 1 << 18, ..GpuOptions::new(Device::Cpu) };
    let f32 = GpuOptions { bf16: false, ..bf16 };
    // The products' own buffers are allocated once for each thread, on first use.
    step_peak(&model, Backend::Gpu(f32), 1, [512; 2], 16);
    for (options, kept_layers, rows, answers) in [
        (f32, 1, 1536, 16),
        (f32, 3, 512, 16),
        (f32, 1, 256, 250),
        (GpuOptions { packed_rows: 1024, ..f32 }, 2, 512, 16),
        (GpuOptions { piece: 1 << 24, ..f32 }, 1, 2048, 16),
        (GpuOptions { quantized: Some(Quantization::Q4_0), ..f32 }, 1, 512, 16),
        (bf16, 3, 1024, 16),
    ] {
        let needs = Needs { rows, answer_rows: answers, rank: 16, threads: 1 };
        let footprint = Backend::Gpu(options).footprint(&model.architecture, needs);
        let planned = footprint.least + (kept_layers - 1) * footprint.per_layer;
        let share = step_peak(&model, Backend::Gpu(options), kept_layers, [rows; 2], answers) as f64 / planned as f64;
        assert!((0.65..=1.0).contains(&share), "{options:?}, {rows} rows: {share} of the plan");
    }
}

#[test]
fn the_kernel_engine_with_a_full_cache_stays_within_its_footprint() {
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    let folder = tempfile::tempdir().unwrap();
    let config = json!({
        "model_type": "qwen3", "vocab_size": 16384, "hidden_size": 256, "intermediate_size": 512, "head_dim": 64,
        "num_hidden_layers": 4, "num_attention_heads": 4, "num_key_value_heads": 4, "max_position_embeddings": 4096,
    });
    random::write(&config, folder.path(), &|_, _, _| Ok(())).unwrap();
    let model = ModelFolder::open(folder.path()).unwrap();
    let weights = Weights::open(&model, Isa::available()[0], Bits::Five, Packing::quietly(folder.path())).unwrap();
    let shape = &model.architecture;
    let adapter = Adapter::untrained(shape, 16, 32.0, 0);
    let options =
        GeneratorOptions { device: Device::Cpu, threads: 2, context_tokens: 1024, replies: 4, cache_tokens: 4096 };
    let pool = || rayon::ThreadPoolBuilder::new().num_threads(options.threads).build().unwrap();

    let peak = peak_of(|| {
        let mut engine = KernelEngine::new(weights, [pool(), pool()]);
        engine.add_adapter("live", &adapter).unwrap();
        engine.add_adapter("candidate", &adapter).unwrap();
        for sequence in 0..options.replies {
            for start in (0..options.context_tokens).step_by(256) {
                let pieces = &[Piece { sequence, start, tokens: vec![2; 256], outputs: 32, ..Piece::default() }];
                engine.step(Step { adapter: Some("live"), pieces, background: false }).unwrap();
            }
        }
    });
    // The weights are mapped, not allocated.
    let mapped = Sizes { shape, rank: 16, threads: 2 }.weights(Bits::Five);
    let share = peak as f64 / (KernelEngine::footprint(shape, Bits::Five, options, 16) - mapped) as f64;
    assert!((0.75..=1.0).contains(&share), "{share} of the footprint");
}

#[test]
fn training_on_the_kernels_stays_within_its_plan() {
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    let folder = tempfile::tempdir().unwrap();
    let config = json!({
        "model_type": "qwen3", "vocab_size": 8192, "hidden_size": 512, "intermediate_size": 1280, "head_dim": 64,
        "num_hidden_layers": 4, "num_attention_heads": 8, "num_key_value_heads": 2, "max_position_embeddings": 4096,
    });
    random::write(&config, folder.path(), &|_, _, _| Ok(())).unwrap();
    let model = ModelFolder::open(folder.path()).unwrap();
    let shape = &model.architecture;
    let backend = Backend::Fast(Isa::available()[0], Quantization::Q5_0);
    backend.load(&model, 1, Packing::quietly(&model.path)).unwrap();
    let mapped = Sizes { shape, rank: 16, threads: 1 }.weights(Bits::Five);
    let file = std::fs::read_dir(folder.path().join("packed"))
        .unwrap()
        .map(Result::unwrap)
        .find(|file| file.path().extension().is_none())
        .unwrap();
    assert!((0.98..1.02).contains(&(file.metadata().unwrap().len() as f64 / mapped as f64)));

    // 288 rows make two high bands, and 300 make four low ones.
    for (threads, kept_layers, [shorter, rows], answers) in
        [(1, 4, [864, 1024], 16), (3, 1, [1296, 1536], 16), (2, 2, [256; 2], 250), (2, 4, [288, 300], 16)]
    {
        let footprint = backend.footprint(shape, Needs { rows, answer_rows: answers, rank: 16, threads });
        let planned = footprint.least + (kept_layers - 1) * footprint.per_layer - mapped;
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let share =
            pool.install(|| step_peak(&model, backend, kept_layers, [shorter, rows], answers)) as f64 / planned as f64;
        assert!((0.7..=1.0).contains(&share), "{rows} rows on {threads} threads: {share} of the plan");
    }
}
