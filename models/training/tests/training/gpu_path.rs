//! The GPU decoder, run on the CPU, against the plain one.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use ragwell_training::learner::Term;
use ragwell_training::losses::{CrossEntropy, Goal};
use ragwell_weights::tensors::Checkpoint;

use crate::fast_path::{SUM, groups};
use crate::*;

impl Fixture {
    /// The loss and gradient of a step in which each group has another weight.
    fn step(&self, backend: Backend, kept_layers: usize, groups: &[Group]) -> (f64, Vec<f32>) {
        let term = |(index, group): (usize, &Group)| Term {
            group: group.clone(),
            goal: Goal::CrossEntropy(CrossEntropy { weight: 1.0 + index as f64 }),
        };
        let (terms, mut gradient) =
            (Vec::from_iter(groups.iter().enumerate().map(term)), vec![0.0; self.adapter.values().len()]);
        let mut decoder = backend.load(&self.model, kept_layers, self.packing()).unwrap();
        decoder.set_adapter(&self.adapter).unwrap();
        (decoder.add_gradients(&terms, &mut gradient).unwrap(), gradient)
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 16, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn packing_blocks_chunks_and_recomputation_change_nothing(
        groups in prop::collection::vec(groups(), 1..5),
        family in 0..FAMILIES.len(),
        packed_rows in 0..400usize,
        piece in (0..17u32).prop_map(|power| 3 << power),
    ) {
        let fixture = Fixture::open(FAMILIES[family]);
        let (loss, gradient) = fixture.step(PLAIN, 0, &groups);
        let backend = Backend::Gpu(GpuOptions { packed_rows, piece: piece as usize, ..GPU_IN_F32 });
        let kept = fixture.step(backend, 2, &groups);
        prop_assert!((kept.0 / loss - 1.0).abs() < 1e-5 && distance(&kept.1, &gradient) < 1e-4, "{}", distance(&kept.1, &gradient));
        prop_assert!(fixture.step(backend, 1, &groups) == kept);
        let [plain, found] = [PLAIN, backend].map(|one| fixture.decoder(one, &fixture.adapter).log_probs(&groups[0]).unwrap());
        prop_assert!(distance(&found.concat(), &plain.concat()) < 1e-5);
    }
}

#[test]
fn a_quantized_base_is_the_plain_decoder_on_the_served_weights() {
    for (family, quantization) in
        FAMILIES.into_iter().zip([Quantization::Q8_0, Quantization::Q5_0, Quantization::Q4_0, Quantization::Q4_0])
    {
        let (mut fixture, folder) = (Fixture::open(family), tempfile::tempdir().unwrap());
        let gradient = |fixture: &Fixture, backend| {
            fixture.gradient(&mut *fixture.decoder(backend, &fixture.adapter), &fixture.group, &SUM).1
        };
        let [exact, rounded] = [GPU_IN_F32, GPU_IN_BF16]
            .map(|options| gradient(&fixture, Backend::Gpu(GpuOptions { quantized: Some(quantization), ..options })));
        let unquantized = gradient(&fixture, PLAIN);

        let checkpoint = Checkpoint::open(&fixture.model.path).unwrap();
        let served = ragwell_weights::inventory::of(&fixture.model.architecture).into_iter().map(|item| {
            let mut tensor = checkpoint.read(&item.name, &item.shape).unwrap();
            if item.name.ends_with("proj.weight") {
                let blocks = candle_core::quantized::QTensor::quantize(&tensor, item.dtype(quantization)).unwrap();
                tensor = blocks.dequantize(tensor.device()).unwrap();
            }
            (item.name, tensor)
        });
        candle_core::safetensors::save(&served.collect(), folder.path().join("model.safetensors")).unwrap();
        fixture.model.path = folder.path().into();
        let expected = gradient(&fixture, PLAIN);
        assert!(distance(&exact, &expected) < 1e-4 && distance(&unquantized, &expected) > 0.01, "{family}");
        assert!(distance(&rounded, &expected) < 0.08, "{family}: {}", distance(&rounded, &expected));
    }
}
