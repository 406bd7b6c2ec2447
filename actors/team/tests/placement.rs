//! How Qwen2.5-7B and 32B share cards of several sizes.

use std::path::PathBuf;

use ragwell_inference::KernelEngine;
use ragwell_team::resources::memory::training_room;
use ragwell_team::resources::model_settings::ModelSettings;
use ragwell_team::settings::Settings;
use ragwell_team::wiring::Resources;
use ragwell_training::decoder::{Backend, GpuOptions};
use ragwell_training::memory::{Needs, Plan, Room, plan};
use ragwell_weights::architecture::Architecture;
use ragwell_weights::device::Device;
use ragwell_weights::gguf::Quantization;
use ragwell_weights::{inventory, random};

fn defaults() -> Settings {
    toml::from_str(include_str!("../../../configs/defaults.toml")).unwrap()
}

fn text_model(settings: Settings) -> ModelSettings {
    Resources::new(settings, PathBuf::new(), PathBuf::new(), false).models.text.settings.clone()
}

fn shape() -> Architecture {
    Architecture::from_config(&random::config("Qwen2.5-7B").unwrap()).unwrap()
}

fn plan_on(
    free_mb: usize,
    gpu_memory_mb: usize,
    quantization: Quantization,
    rows: usize,
) -> anyhow::Result<(GpuOptions, Plan)> {
    plan_for(&shape(), free_mb, gpu_memory_mb, quantization, rows)
}

fn plan_for(
    shape: &Architecture,
    free_mb: usize,
    gpu_memory_mb: usize,
    quantization: Quantization,
    rows: usize,
) -> anyhow::Result<(GpuOptions, Plan)> {
    let settings = text_model(Settings { context_tokens: 8192, gpu_memory_mb, quantization, ..defaults() });
    let needs = Needs { rows, answer_rows: 384, rank: 16, threads: 16 };
    let host = Room { limit: if shape.layers > 28 { 8 << 30 } else { 3 << 30 }, used: 0 };
    let card = training_room(&settings, shape, free_mb << 20, 1);
    let plan = plan(&Backend::candidates("auto", Device::Cuda(0), quantization)?, shape, needs, host, Some(card))?;
    let Backend::Gpu(options) = plan.backend else { panic!("{plan:?} is not on the GPU") };
    Ok((options, plan))
}

#[test]
fn the_built_in_shape_has_the_published_number_of_weights() {
    assert_eq!(inventory::of(&shape()).iter().map(|item| item.values()).sum::<usize>(), 7_615_616_512);
}

#[test]
fn a_smaller_card_gets_recomputation_and_then_a_quantized_base() {
    let (options, plan) = plan_on(80_000, 0, Quantization::Q8_0, 4480).unwrap();
    assert_eq!((options.quantized, plan.kept_layers), (None, 28));
    let (options, plan) = plan_on(32_000, 0, Quantization::Q8_0, 4480).unwrap();
    assert!(options.quantized.is_none() && plan.kept_layers < 28 && plan.bytes <= 32_000 << 20);
    // A card of 24 GB, and a larger one that is held to as much.
    for (free_mb, gpu_memory_mb) in [(23_500, 0), (80_000, 23_500)] {
        let (options, plan) = plan_on(free_mb, gpu_memory_mb, Quantization::Q8_0, 4480).unwrap();
        assert!(options.quantized == Some(Quantization::Q8_0) && plan.bytes <= 23_500 << 20);
    }
}

#[test]
fn a_card_that_is_too_small_is_refused_with_a_remedy_that_works() {
    let error = plan_on(15_800, 0, Quantization::Q8_0, 1024).unwrap_err().to_string();
    assert!(error.contains("15800 MB are allowed") && error.contains("quantization=q4_0"), "{error}");
    assert_eq!(plan_on(15_800, 0, Quantization::Q4_0, 1024).unwrap().0.quantized, Some(Quantization::Q4_0));
}

#[test]
fn the_32b_model_fits_the_cards_that_the_sizing_names() {
    let large = Architecture { hidden: 5120, intermediate: 27_648, layers: 64, heads: 40, kv_heads: 8, ..shape() };
    assert_eq!(inventory::of(&large).iter().map(|item| item.values()).sum::<usize>(), 32_763_876_352);
    let (options, plan) = plan_for(&large, 80_000, 0, Quantization::Q8_0, 4480).unwrap();
    assert!(options.quantized == Some(Quantization::Q8_0) && plan.kept_layers < 8);
    let (options, plan) = plan_for(&large, 140_000, 0, Quantization::Q8_0, 4480).unwrap();
    assert!(options.quantized.is_none() && plan.kept_layers > 40);
}

#[test]
fn on_a_cpu_the_7b_model_is_planned_to_answer_in_6_gb_and_to_train_in_10() {
    let settings = text_model(defaults());
    let bits = settings.quantization.bits(&shape());
    let answering = KernelEngine::footprint(&shape(), bits, settings.generator_options(), settings.rank);
    assert!((5000..6144).contains(&(answering >> 20)), "{} MB", answering >> 20);
    let needs = Needs { rows: 1024, answer_rows: 64, rank: settings.rank, threads: 8 };
    let host = Room { limit: 10_000_000_000, used: 200 << 20 };
    assert!(plan(&settings.backends().unwrap(), &shape(), needs, host, None).unwrap().kept_layers > 4);
}
