//! Logits and gradients against Transformers and PEFT, and against finite differences.

use ragwell_training::losses::{AnswerMeans, CrossEntropy, Objective};

use crate::*;

const MEAN: CrossEntropy = CrossEntropy { weight: 1.0 / 8.0 };

#[test]
fn logits_loss_and_every_gradient_agree_with_transformers_and_peft() {
    for fixture in FAMILIES.map(Fixture::open) {
        let tokens = [&fixture.group.prompt[..], &fixture.group.answers[0][..7]].concat();
        let expected = fixture.in_adapter_layout("grad.");
        // Rounding to 8 bits moves the logits of a random model this narrow by 5 %, and its gradient by twice that. One
        // small matrix's gradient may move by three times as much as the whole.
        let fast = fast_backends().into_iter().map(|fast| (fast, [0.06, 0.01, 0.12, 0.36]));
        for (backend, [for_logits, for_loss, for_gradient, for_matrices]) in fast.chain([
            (PLAIN, [1e-4; 4]),
            (Backend::Gpu(GPU_IN_F32), [1e-4; 4]),
            (Backend::Gpu(GPU_IN_BF16), [0.04, 0.01, 0.05, 0.1]),
        ]) {
            let check = |found: &[f32], expected: &[f32], tolerance: f32, what: &str| {
                assert!(distance(found, expected) < tolerance, "{backend:?}, {what}: {}", distance(found, expected));
            };
            let mut base = fixture.decoder(backend, &fixture.adapter.scaled(0.0));
            check(&last_logits(&mut *base, &tokens, 8), &fixture.values("base_logits"), for_logits, "base logits");
            let mut decoder = fixture.decoder(backend, &fixture.adapter);
            check(&last_logits(&mut *decoder, &tokens, 8), &fixture.values("logits"), for_logits, "logits");
            let (loss, gradient) = fixture.gradient(&mut *decoder, &fixture.group, &MEAN);
            check(&[loss as f32], &fixture.values("loss"), for_loss, "loss");
            check(&gradient, &expected, for_gradient, "the gradient");
            // Rounding errors point every way, and a wrong factor would not.
            let along: f32 = gradient.iter().zip(&expected).map(|(found, expected)| found * expected).sum();
            check(
                &[along],
                &[expected.iter().map(|value| value * value).sum()],
                2.0 * for_loss,
                "the gradient's scale",
            );
            for (layer, projection) in fixture.model.architecture.projections() {
                for range in fixture.adapter.layout().ranges(layer, projection) {
                    check(&gradient[range.clone()], &expected[range], for_matrices, &projection.module(layer));
                }
            }
        }
    }
}

#[test]
fn label_smoothing_has_the_loss_of_transformers_logits_and_the_gradient_of_automatic_differentiation() {
    let (fixture, objective) =
        (Fixture::open("llama"), AnswerMeans { weights: vec![1.0], starts: vec![0], smoothing: 0.5 });
    let spread = -candle_nn::ops::log_softmax(&fixture.tensors["logits"], candle_core::D::Minus1)
        .unwrap()
        .mean_all()
        .unwrap()
        .to_scalar::<f32>()
        .unwrap();
    let (_, expected) = fixture.gradient(&mut *fixture.decoder(PLAIN, &fixture.adapter), &fixture.group, &objective);
    for (backend, tolerance) in [(PLAIN, 1e-4), (Backend::Gpu(GPU_IN_F32), 1e-4), (fast_backends()[0], 0.15)] {
        let (loss, gradient) =
            fixture.gradient(&mut *fixture.decoder(backend, &fixture.adapter), &fixture.group, &objective);
        assert!(
            distance(&[loss as f32], &[(fixture.values("loss")[0] + spread) / 2.0]) < tolerance / 10.0,
            "{backend:?}"
        );
        assert!(distance(&gradient, &expected) < tolerance, "{backend:?}: {}", distance(&gradient, &expected));
    }
}

#[test]
fn every_matrix_has_a_gradient_that_matches_finite_differences() {
    let fixture = Fixture::open("llama");
    let mut decoder = fixture.decoder(PLAIN, &fixture.adapter);
    let (_, gradient) = fixture.gradient(&mut *decoder, &fixture.group, &MEAN);
    for range in
        fixture.model.architecture.projections().flat_map(|(layer, one)| fixture.adapter.layout().ranges(layer, one))
    {
        let steepest = range.max_by(|&a, &b| gradient[a].abs().total_cmp(&gradient[b].abs())).unwrap();
        let [above, below] = [0.004, -0.004].map(|step| {
            let mut moved = fixture.adapter.clone();
            moved.values_mut()[steepest] += step;
            decoder.set_adapter(&moved).unwrap();
            MEAN.loss(&decoder.log_probs(&fixture.group).unwrap()).value as f32
        });
        let slope = (above - below) / 0.008;
        assert!(slope != 0.0 && (gradient[steepest] / slope - 1.0).abs() < 0.02, "{} for {slope}", gradient[steepest]);
    }
}
