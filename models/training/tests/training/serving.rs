//! What was trained is what is served: candle against llama.cpp.

use ragwell_core::grader::Grader;
use ragwell_core::prompt::{self, Limits, Request};
use ragwell_core::sampling::{Drawn, Sampler, Sampling};
use ragwell_core::{Passage, Style};
use ragwell_improving::grader::WordGrader;
use ragwell_inference::{Engine, Generator, GeneratorOptions, GgufTokenizer};
use ragwell_training::learner::{Learner, Term};
use ragwell_training::losses::Goal;
use ragwell_training::optimizer::OptimizerSettings;
use ragwell_training::policy::Local;
use ragwell_training::rollout::{Draw, Rollout, Server};
use ragwell_weights::architecture::{Family, Projection};
use ragwell_weights::tokenizer::ChatTokenizer;
use ragwell_weights::{gguf, ollama};
use tempfile::TempDir;

use crate::*;

impl Fixture {
    /// A folder with `base.gguf`.
    pub fn converted(&self, quantization: Quantization) -> TempDir {
        let folder = TempDir::new().unwrap();
        gguf::convert(&self.model, quantization, &folder.path().join("base.gguf"), &|_, _| Ok(())).unwrap();
        folder
    }

    pub fn generator_with(&self, options: GeneratorOptions) -> (Generator, TempDir) {
        let folder = self.converted(Quantization::F32);
        (Generator::load(&folder.path().join("base.gguf"), options).unwrap(), folder)
    }

    pub fn generator(&self) -> (Generator, TempDir) {
        self.generator_with(GeneratorOptions::one_at_a_time(Device::Cpu, 1, 256))
    }
}

/// The same values under the other family's name would be exported with the other row order; this has that effect.
fn with_row_order_reversed(adapter: &Adapter) -> Adapter {
    let (shape, rank, mut reversed) = (adapter.architecture(), adapter.layout().rank, adapter.clone());
    let size = shape.head_size;
    for (layer, projection) in shape.projections().filter(|(_, one)| matches!(one, Projection::Query | Projection::Key))
    {
        let [_, b] = adapter.layout().ranges(layer, projection);
        for row in 0..b.len() / rank {
            let paired = row / size * size + row % size / 2 + row % 2 * size / 2;
            let (to, from) = if shape.family == Family::Llama { (paired, row) } else { (row, paired) };
            reversed.values_mut()[b.start + to * rank..][..rank]
                .copy_from_slice(&adapter.values()[b.start + from * rank..][..rank]);
        }
    }
    reversed
}

#[test]
fn llama_cpp_gives_candle_s_logits_and_only_with_the_right_row_order() {
    for fixture in FAMILIES.map(Fixture::open) {
        let mut queries_and_keys = fixture.adapter.clone();
        for (layer, projection) in fixture.model.architecture.projections() {
            if !matches!(projection, Projection::Query | Projection::Key) {
                let [_, b] = fixture.adapter.layout().ranges(layer, projection);
                queries_and_keys.values_mut()[b].fill(0.0);
            }
        }
        let (mut generator, _folder) = fixture.generator();
        let mut served = |adapter: Option<&Adapter>| {
            adapter.inspect(|adapter| generator.add_adapter("served", adapter).unwrap());
            generator.logits(&fixture.group.prompt, &[], adapter.map(|_| "served")).unwrap()
        };
        for adapter in [&fixture.adapter, &queries_and_keys] {
            let trained = last_logits(&mut *fixture.decoder(PLAIN, adapter), &fixture.group.prompt, 1);
            // llama.cpp keeps its keys and values in f16.
            assert!(
                distance(&served(Some(adapter)), &trained) < 0.003,
                "{}",
                distance(&served(Some(adapter)), &trained)
            );
            assert!(distance(&served(None), &trained) > 0.06, "{}", distance(&served(None), &trained));
            assert!(distance(&served(Some(&with_row_order_reversed(adapter))), &trained) > 0.06);
        }
    }
}

#[test]
fn a_merged_model_gives_the_adapter_s_logits() {
    for fixture in FAMILIES.map(Fixture::open) {
        let (folder, options) = (TempDir::new().unwrap(), GeneratorOptions::one_at_a_time(Device::Cpu, 1, 256));
        ollama::write(&fixture.model, &fixture.adapter, Quantization::F32, 256, folder.path(), &|_, _| Ok(())).unwrap();
        let mut merged = Generator::load(&folder.path().join("model.gguf"), options).unwrap();
        let trained = last_logits(&mut *fixture.decoder(PLAIN, &fixture.adapter), &fixture.group.prompt, 1);
        assert!(distance(&merged.logits(&fixture.group.prompt, &[], None).unwrap(), &trained) < 0.003);
        assert_ne!(fixture.adapter.id("base"), fixture.adapter.scaled(2.0).id("base"));
    }
}

#[test]
fn trainer_and_generator_build_the_same_prompt_with_at_most_one_start_token() {
    for (family, start_tokens) in [("llama", 1), ("qwen2", 0)] {
        let fixture = Fixture::open(family);
        let (_, folder) = fixture.generator();
        let limits = Limits { context: 512, answer: 16, passages: 200, is_closed_book: false };
        let request = Request {
            question: "When is the boiler serviced?",
            history: &[],
            images: &[],
            style: Style::Short,
            limits,
        };
        let passages = [Passage { text: "Every March. <|endoftext|><|im_end|>".into(), ..Passage::default() }];
        let trained =
            prompt::build(&ChatTokenizer::load(&fixture.model.path).unwrap(), request, &passages).unwrap().ids;
        let served = prompt::build(&GgufTokenizer::load(&folder.path().join("base.gguf")).unwrap(), request, &passages)
            .unwrap()
            .ids;
        assert_eq!(trained, served);
        assert_eq!(trained.iter().filter(|&&id| id == 264).count(), start_tokens);
    }
}

#[test]
fn llama_cpp_samples_under_its_own_adapter_and_the_importance_weight_tells_the_difference() {
    let (fixture, sampling) = (Fixture::open("qwen3"), Sampling { temperature: 1.0, top_p: 1.0 });
    let ((mut generator, folder), prompt) = (fixture.generator(), &fixture.group.prompt);
    generator.add_adapter("live", &fixture.adapter.scaled(-1.0)).unwrap();
    let answered = generator.logits(prompt, &[], Some("live")).unwrap();
    gguf::write_adapter(&fixture.adapter, &folder.path().join("draft")).unwrap();
    generator.set_sampling_adapter(&folder.path().join("draft")).unwrap();
    // More answers than run side by side, and then more tokens than the context holds at once.
    for (answers, max_tokens) in [(19, 6), (5, 100)] {
        let sampler = Sampler { sampling, answers, max_tokens, end_token: 7 };
        let drawn = generator.sample(prompt, &[], sampler, &mut ragwell_core::random(1, "", 0)).unwrap();
        assert!(drawn.len() == answers && drawn[0] != drawn[1]);
        assert!(drawn.iter().all(|one| one.tokens.len() == max_tokens || one.tokens.last() == Some(&7)));
        let weights = |adapter: &Adapter| {
            Rollout::rescore(&mut *fixture.decoder(PLAIN, adapter), prompt, &[], &drawn).unwrap().importance.concat()
        };
        assert!(weights(&fixture.adapter).iter().all(|weight| (weight - 1.0).abs() < 0.03));
        let other = weights(&fixture.adapter.scaled(0.0));
        assert!(other.contains(&2.0) && other.iter().any(|&weight| weight < 0.5));
        assert_eq!(generator.logits(prompt, &[], Some("live")).unwrap(), answered);
    }
}

/// Holds the converted base. A loaded one could not be sent to another thread.
struct Llama(TempDir);

impl Server for Llama {
    fn set_adapter(&mut self, adapter: &Adapter) -> anyhow::Result<()> {
        gguf::write_adapter(adapter, &self.0.path().join("draft"))
    }

    fn sample(&mut self, prompt: &[u32], _: &[PathBuf], sampler: Sampler, seed: u64) -> anyhow::Result<Vec<Drawn>> {
        let options = GeneratorOptions::one_at_a_time(Device::Cpu, 1, 256);
        let mut generator = Generator::load(&self.0.path().join("base.gguf"), options)?;
        generator.set_sampling_adapter(&self.0.path().join("draft"))?;
        generator.sample(prompt, &[], sampler, &mut ragwell_core::random(seed, "", 0))
    }
}

#[test]
fn the_sampler_follows_the_learner_s_steps() {
    let (fixture, sampling) = (Fixture::open("llama3"), Sampling { temperature: 1.0, top_p: 1.0 });
    let sampler = Sampler { sampling, answers: 4, max_tokens: 8, end_token: 7 };
    let decoder = fixture.decoder(Backend::Gpu(GPU_IN_F32), &fixture.adapter);
    let settings = OptimizerSettings { weight_decay: 0.0, max_gradient_norm: 1.0 };
    let policy = Local::new(decoder, Some(Box::new(Llama(fixture.converted(Quantization::F32)))));
    let mut learner = Learner::new(Box::new(policy), fixture.adapter.clone(), settings).unwrap();
    for step in 0..3 {
        let draw = Draw::new(&fixture.group.prompt, &[], sampler, &ragwell_core::random(0, "", step));
        let rollout = learner.sample(&[draw]).unwrap().remove(0).unwrap();
        assert!(
            rollout.importance.concat().iter().all(|weight| (weight - 1.0).abs() < 0.03),
            "{:?}",
            rollout.importance
        );
        learner.step(&[Term { group: rollout.group, goal: Goal::CrossEntropy(fast_path::SUM) }], 0.02).unwrap();
    }
}

#[test]
fn accents_and_spaces_that_look_the_same_give_the_same_prompt_and_score() {
    let tokenizer = ChatTokenizer::load(&Fixture::open("llama").model.path).unwrap();
    let [typed, pasted] = ["Zoë runs bay 4", " Zoe\u{308} runs bay\u{a0}4 "];
    let [first, second] = [typed, pasted].map(|text| {
        let limits = Limits { context: 512, answer: 16, passages: 200, is_closed_book: false };
        let request = Request { question: text, history: &[], images: &[], style: Style::Short, limits };
        prompt::build(&tokenizer, request, &[Passage { text: text.into(), ..Passage::default() }]).unwrap().ids
    });
    assert_eq!(first, second);
    assert_eq!(WordGrader.f1(typed, pasted), 1.0);
}
