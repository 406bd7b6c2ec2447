//! The fast decoder against the plain one, and both against the long way round.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use ragwell_core::sampling::{Sampler, Sampling};
use ragwell_training::losses::CrossEntropy;
use ragwell_training::memory::{Needs, Room, plan};
use ragwell_training::rollout::Rollout;

use crate::*;

pub const SUM: CrossEntropy = CrossEntropy { weight: 1.0 };
/// Keys in other places are summed in another order, and a last bit can change how later values are rounded to 8.
const REROUNDED: f32 = 0.005;

pub fn groups() -> impl Strategy<Value = Group> {
    let tokens = |longest: usize| prop::collection::vec(0..256u32, 1..longest);
    (tokens(110), prop::collection::vec(tokens(24), 1..5)).prop_map(|(prompt, answers)| Group {
        prompt,
        images: Vec::new(),
        answers,
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 12, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_fast_decoder_agrees_with_the_plain_one(
        first in groups(), second in groups(), family in 0..FAMILIES.len(), threads in 1..18usize, rank in 1..20usize,
    ) {
        let mut fixture = Fixture::open(FAMILIES[family]);
        let mut adapter = Adapter::untrained(&fixture.model.architecture, rank, 4.0, 0);
        adapter.values_mut().iter_mut().zip(fixture.adapter.values().iter().cycle()).for_each(|(to, from)| *to = *from);
        fixture.adapter = adapter;
        let (loss, gradient) = fixture.gradient(&mut *fixture.decoder(PLAIN, &fixture.adapter), &second, &SUM);
        for backend in fast_backends() {
            let [kept, recomputed] = [2, 1].map(|kept_layers| {
                rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
                    let mut decoder = backend.load(&fixture.model, kept_layers, fixture.packing()).unwrap();
                    decoder.set_adapter(&fixture.adapter).unwrap();
                    // Buffers are reused, and nothing of one pass may reach the next.
                    fixture.gradient(&mut *decoder, &first, &SUM);
                    fixture.gradient(&mut *decoder, &second, &SUM)
                })
            });
            prop_assert!((kept.0 / loss - 1.0).abs() < 0.02 && distance(&kept.1, &gradient) < 0.12, "{}", distance(&kept.1, &gradient));
            prop_assert!(kept == recomputed);
        }
    }

    #[test]
    fn a_shared_prompt_gives_what_separate_sequences_give(group in groups()) {
        let fixture = Fixture::open("qwen2");
        for (backend, [for_scores, for_gradients]) in [(PLAIN, [1e-5, 1e-4]), (fast_backends()[0], [REROUNDED, 0.08])] {
            let mut decoder = fixture.decoder(backend, &fixture.adapter);
            let (mut log_probs, mut gradient) = (Vec::new(), vec![0.0; fixture.adapter.values().len()]);
            for answer in &group.answers {
                let alone = Group { prompt: group.prompt.clone(), images: Vec::new(), answers: vec![answer.clone()] };
                log_probs.extend(decoder.log_probs(&alone).unwrap().concat());
                decoder.add_gradient(&alone, &SUM, &mut gradient).unwrap();
            }
            prop_assert!(distance(&decoder.log_probs(&group).unwrap().concat(), &log_probs) < for_scores);
            prop_assert!(distance(&fixture.gradient(&mut *decoder, &group, &SUM).1, &gradient) < for_gradients);
        }
    }

    #[test]
    fn sampled_answers_score_the_same_in_training(group in groups(), seed: u64) {
        let fixture = Fixture::open("llama");
        let sampler = Sampler { sampling: Sampling { temperature: 1.0, top_p: 1.0 }, answers: 5, max_tokens: 40, end_token: 7 };
        for backend in fast_backends().into_iter().chain([PLAIN]) {
            let mut decoder = fixture.decoder(backend, &fixture.adapter);
            let tolerance = if backend == PLAIN { 1e-5 } else { REROUNDED };
            let rollout = Rollout::sample(&mut *decoder, &group.prompt, &[], sampler, &mut ragwell_core::random(seed, "", 0)).unwrap();
            prop_assert!(distance(&rollout.log_probs.concat(), &decoder.log_probs(&rollout.group).unwrap().concat()) < tolerance);
        }
    }
}

#[test]
fn a_tight_limit_keeps_fewer_layers_and_an_impossible_one_says_what_to_change() {
    let shape = ragwell_weights::architecture::Architecture { layers: 30, ..Fixture::open("llama").model.architecture };
    let needs = Needs { rows: 4096, answer_rows: 16, rank: 4, threads: 2 };
    let keep = |megabytes: usize| {
        plan(&fast_backends(), &shape, needs, Room { limit: megabytes << 20, used: 0 }, None)
            .map(|plan| plan.kept_layers)
    };
    assert_eq!(keep(1000).unwrap(), 30);
    assert!((2..30).contains(&keep(200).unwrap()));
    assert!(keep(50).unwrap_err().to_string().contains("train.memory_limit_mb"));
}
