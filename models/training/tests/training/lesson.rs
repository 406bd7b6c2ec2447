//! A few prompts for the toy model, and a way to take a stage through them.

use std::time::Duration;

use anyhow::ensure;
use ragwell_core::example::Example;
use ragwell_core::prompt::ChatEncoder;
use ragwell_improving::grader::WordGrader;
use ragwell_training::learner::Learner;
use ragwell_training::optimizer::OptimizerSettings;
use ragwell_training::policy::Local;
use ragwell_training::stages::Data;
use ragwell_training::stages::cream::{self, CreamSettings, SelfScore};
use ragwell_training::stages::dapo::{self, DapoSettings};
use ragwell_training::stages::sft::{Sft, SftSettings};
use ragwell_training::step_loop::{self, Allowance, Stage, Trained};
use ragwell_weights::tokenizer::ChatTokenizer;
use tempfile::TempDir;

use crate::*;

pub const SFT: SftSettings = SftSettings {
    align_weight: 0.5,
    modal_weight: 0.3,
    share: 1.0,
    learning_rate: 5e-3,
    warmup_steps: 3,
    batch: 4,
    epochs: 3,
    label_smoothing: 0.0,
    dropout: 0.0,
    patience: 2,
};
pub const CREAM: CreamSettings = CreamSettings {
    share: 1.0,
    method: cream::Method::Cream,
    self_score: SelfScore::Likelihood,
    rounds: 1,
    learning_rate: 1e-3,
    prompts: 24,
    batch: 2,
    samples: 5,
    sample_tokens: 6,
    temperature: 0.8,
    top_p: 0.95,
    beta: 0.1,
    kl_weight: 0.1,
};
pub const DAPO: DapoSettings = DapoSettings {
    share: 1.0,
    method: dapo::Method::DsDapo,
    learning_rate: 1e-3,
    epochs: 8,
    prompts: 8,
    batch: 4,
    samples: 8,
    sample_tokens: 6,
    reward_threshold: 0.3,
    clip_low: 0.8,
    clip_high: 1.28,
    kl_weight: 0.04,
};

/// A step's loss and its other facts.
pub type Record = HashMap<&'static str, f64>;

pub struct Lesson {
    pub fixture: Fixture,
    pub tokenizer: ChatTokenizer,
    pub examples: Vec<Example>,
    /// For `cream`.
    pub previous: Option<Adapter>,
}

impl Lesson {
    pub fn new(answers: &[impl AsRef<str>]) -> Self {
        let fixture = Fixture::open("llama");
        let tokenizer = ChatTokenizer::load(&fixture.model.path).unwrap();
        let example = |(letter, answer): (char, &str)| Example {
            prompt: tokenizer.encode_text(&format!("Bay {letter}")).unwrap(),
            target: tokenizer.encode_answer(answer).unwrap(),
            references: vec![answer.into()],
            ..Example::default()
        };
        let examples = ('A'..).zip(answers.iter().map(AsRef::as_ref)).map(example).collect();
        Self { examples, fixture, tokenizer, previous: None }
    }

    pub fn digits() -> Self {
        Self::new(&(0..24).map(|n| (n % 3).to_string()).collect::<Vec<_>>())
    }

    /// With an adapter that has learned them only a little.
    pub fn half_learned() -> (Self, Adapter) {
        let lesson = Self::digits();
        let (weak, _) = lesson.train(&lesson.sft(3), &lesson.untrained());
        (Self { previous: weak.halfway, ..lesson }, weak.adapter)
    }

    pub fn data(&self) -> Data<'_> {
        Data {
            examples: &self.examples,
            tokenizer: &self.tokenizer,
            grader: &WordGrader,
            reward: ragwell_core::grader::Reward::F1,
            seed: 3,
        }
    }

    pub fn untrained(&self) -> Adapter {
        Adapter::untrained(&self.fixture.model.architecture, 16, 32.0, 0)
    }

    pub fn learner(&self, adapter: &Adapter) -> Learner {
        let settings = OptimizerSettings { weight_decay: 0.01, max_gradient_norm: 1.0 };
        let local = Local::new(fast_backends()[0].load(&self.fixture.model, 2, self.fixture.packing()).unwrap(), None);
        let learner = Learner::new(Box::new(local), adapter.clone(), settings);
        self.previous.clone().into_iter().fold(learner.unwrap(), Learner::after)
    }

    pub fn sft(&self, epochs: usize) -> Sft<'_> {
        Sft::new(self.data(), &[], SftSettings { epochs, ..SFT }, usize::MAX)
    }

    pub fn train(&self, stage: &impl Stage, start: &Adapter) -> (Trained, Vec<Record>) {
        self.train_in_pieces(stage, start, usize::MAX)
    }

    /// Stops the stage after every `every` pieces of work and resumes it from its file.
    fn train_in_pieces(&self, stage: &impl Stage, start: &Adapter, every: usize) -> (Trained, Vec<Record>) {
        let (folder, mut records, mut pieces) = (TempDir::new().unwrap(), Vec::new(), 0);
        let checkpoint = folder.path().join("checkpoint");
        loop {
            let allowance = Allowance {
                seconds: 1e6,
                is_total: false,
                steps: usize::MAX,
                checkpoint: &checkpoint,
                checkpoint_every: Duration::MAX,
            };
            let result = step_loop::run(stage, self.learner(start), allowance, &mut |news| {
                let loss = news.summary.last_loss.map(|loss| ("loss", loss));
                records.extend(news.facts.map(|facts| facts.into_iter().chain(loss).collect()));
                pieces += 1;
                ensure!(pieces % every != 0, "stopped");
                Ok(())
            });
            match result {
                Ok(trained) => return (trained, records),
                Err(error) => assert_eq!(error.to_string(), "stopped"),
            }
        }
    }

    #[track_caller]
    pub fn assert_resumes(&self, stage: &impl Stage, start: &Adapter) {
        let ((unbroken, records), (resumed, resumed_records)) =
            (self.train(stage, start), self.train_in_pieces(stage, start, 7));
        assert!(unbroken.summary.steps > 7 && unbroken.adapter != *start, "{:?}", unbroken.summary);
        assert_eq!(records, resumed_records);
        assert!(unbroken.adapter == resumed.adapter && unbroken.halfway == resumed.halfway);
    }

    /// Each answer's mean probability.
    pub fn chance_of_being_right(&self, adapter: &Adapter) -> f32 {
        let mut decoder = self.fixture.decoder(PLAIN, adapter);
        let chance = |example: &Example| {
            let group =
                Group { prompt: example.prompt.clone(), images: Vec::new(), answers: vec![example.target.clone()] };
            decoder.log_probs(&group).unwrap()[0].iter().sum::<f32>().exp()
        };
        self.examples.iter().map(chance).sum::<f32>() / self.examples.len() as f32
    }
}
