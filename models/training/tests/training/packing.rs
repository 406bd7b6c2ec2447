//! The packed file that answering and training share.

use std::sync::atomic::{AtomicUsize, Ordering};

use ragwell_inference::Engine;

use crate::batching::feed;
use crate::fast_path::SUM;
use crate::*;

const COARSE: [(Quantization, Bits); 2] = [(Quantization::Q5_0, Bits::Five), (Quantization::Q4_0, Bits::Four)];

#[test]
fn the_trainer_and_the_generator_give_the_same_bits() {
    let fixture = Fixture::open("qwen2");
    let prompt = Vec::from_iter((0..150).map(|n| n * 7 % 250));
    for (quantization, bits) in COARSE.into_iter().chain([(Quantization::Auto, Bits::Eight)]) {
        for isa in Isa::available() {
            let mut engine = fixture.kernels(isa, bits, 3);
            engine.add_adapter("a", &fixture.adapter).unwrap();
            let trained =
                last_logits(&mut *fixture.decoder(Backend::Fast(isa, quantization), &fixture.adapter), &prompt, 150);
            assert!(
                feed(&mut engine, Some("a"), &[(0, 0, &prompt)]).concat() == trained,
                "{bits:?} with {}",
                isa.name()
            );
        }
    }
}

#[test]
fn each_bit_fewer_about_doubles_the_error() {
    let fixture = Fixture::open("llama");
    let prompt = Vec::from_iter((0..150).map(|n| n * 7 % 250));
    let logits = |backend| last_logits(&mut *fixture.decoder(backend, &fixture.adapter), &prompt, 150);
    let expected = logits(PLAIN);
    let [five, four] =
        COARSE.map(|(coarse, _)| distance(&logits(Backend::Fast(Isa::available()[0], coarse)), &expected));
    assert!(five < 0.3 && (1.5..2.3).contains(&(four / five)), "{five} and {four}");
}

#[test]
fn the_gradient_through_coarse_weights_is_the_slope_of_their_own_loss() {
    let fixture = Fixture::open("qwen3");
    for (quantization, _) in COARSE {
        let step = |adapter: &Adapter| {
            fixture.gradient(
                &mut *fixture.decoder(Backend::Fast(Isa::available()[0], quantization), adapter),
                &fixture.group,
                &SUM,
            )
        };
        let (_, gradient) = step(&fixture.adapter);
        let length = gradient.iter().map(|slope| slope * slope).sum::<f32>().sqrt();
        let [up, down] = [0.03, -0.03].map(|size| {
            let mut moved = fixture.adapter.clone();
            moved.values_mut().iter_mut().zip(&gradient).for_each(|(value, slope)| *value += size * slope / length);
            step(&moved).0 as f32
        });
        assert!(((up - down) / 0.06 / length - 1.0).abs() < 0.1, "{} for {length}", (up - down) / 0.06);
    }
}

#[test]
fn a_model_is_packed_once_and_again_only_if_its_file_is_damaged() {
    let fixture = Fixture::open("llama");
    let packings = AtomicUsize::new(0);
    let progress = |done, _| {
        packings.fetch_add(usize::from(done == 0), Ordering::Relaxed);
        Ok(())
    };
    let open = || {
        let packing = Packing { progress: &progress, ..fixture.packing() };
        Weights::open(&fixture.model, Isa::available()[0], Bits::Five, packing).unwrap();
        packings.load(Ordering::Relaxed)
    };
    assert_eq!([open(), open()], [1, 1]);
    let file = std::fs::read_dir(fixture.cache.path().join("packed"))
        .unwrap()
        .map(Result::unwrap)
        .find(|file| file.path().extension().is_none())
        .unwrap()
        .path();
    let whole = std::fs::read(&file).unwrap();
    for (count, length) in [(2, whole.len() / 2), (3, 0)] {
        std::fs::write(&file, &whole[..length]).unwrap();
        assert_eq!(open(), count);
        assert!(std::fs::read(&file).unwrap() == whole);
    }
}

#[test]
fn only_large_models_get_five_bits() {
    let large = ragwell_weights::random::config("qwen2.5-1.5b").unwrap();
    let large = ragwell_weights::architecture::Architecture::from_config(&large).unwrap();
    let small = Fixture::open("llama").model.architecture;
    assert_eq!([&large, &small].map(|shape| Quantization::Auto.bits(shape)), [Bits::Five, Bits::Eight]);
    assert_eq!(Quantization::Q8_0.bits(&large), Bits::Eight);
}

#[test]
fn a_fault_in_packing_names_the_tensor_or_the_remedy() {
    let mut fixture = Fixture::open("llama");
    let error = |fixture: &Fixture| {
        format!(
            "{:#}",
            Weights::open(&fixture.model, Isa::available()[0], Bits::Five, fixture.packing()).err().unwrap()
        )
    };
    fixture.model.architecture.intermediate += 1;
    assert!(error(&fixture).contains("gate_proj.weight` has the shape") && !error(&fixture).contains("cannot write"));
    std::fs::remove_dir_all(fixture.cache.path().join("packed")).unwrap();
    std::fs::write(fixture.cache.path().join("packed"), "").unwrap();
    assert!(error(&fixture).ends_with("RAGWELL_CACHE_DIR to a folder that can be written"), "{}", error(&fixture));
}
