//! Whole stages: what they learn, how they resume and how they fail.

use std::time::Duration;

use anyhow::ensure;
use ragwell_inference::{Decoding, Event, Order};
use ragwell_task::Passage;
use ragwell_task::examples::Example;
use ragwell_task::prompt::ChatEncoder;
use ragwell_training::learner::{Learner, Term};
use ragwell_training::losses::CrossEntropy;
use ragwell_training::optimizer::OptimizerSettings;
use ragwell_training::stages::Data;
use ragwell_training::stages::cream::{Cream, CreamSettings};
use ragwell_training::stages::dapo::{Dapo, DapoSettings};
use ragwell_training::stages::sft::{Sft, SftSettings};
use ragwell_training::step_loop::{self, Allowance, Stage, Trained, Work};
use ragwell_weights::tokenizer::ChatTokenizer;
use tempfile::TempDir;

use crate::*;

const CREAM: CreamSettings = CreamSettings {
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
const DAPO: DapoSettings = DapoSettings {
    learning_rate: 1e-3,
    epochs: 8,
    prompts: 8,
    batch: 4,
    samples: 8,
    sample_tokens: 6,
    reward_threshold: 0.3,
    clip_low: 0.8,
    clip_high: 1.28,
};

struct Lesson {
    fixture: Fixture,
    tokenizer: ChatTokenizer,
    examples: Vec<Example>,
}

impl Lesson {
    fn new(answers: &[impl AsRef<str>]) -> Self {
        let fixture = Fixture::open("llama");
        let tokenizer = ChatTokenizer::load(&fixture.model.path).unwrap();
        let example = |(letter, answer): (char, &str)| Example {
            prompt: tokenizer.encode_text(&format!("Bay {letter}")).unwrap(),
            target: tokenizer.encode_answer(answer).unwrap(),
            references: vec![answer.into()],
            ..Example::default()
        };
        Self { examples: ('A'..).zip(answers.iter().map(AsRef::as_ref)).map(example).collect(), fixture, tokenizer }
    }

    fn data(&self) -> Data<'_> {
        Data { examples: &self.examples, seed: 3 }
    }

    fn untrained(&self) -> Adapter {
        Adapter::untrained(&self.fixture.model.architecture, 16, 32.0, 0)
    }

    fn learner(&self, adapter: &Adapter) -> Learner {
        let settings = OptimizerSettings { weight_decay: 0.01, max_gradient_norm: 1.0 };
        Learner::new(fast_backends()[0].load(&self.fixture.model, 2).unwrap(), adapter.clone(), settings).unwrap()
    }

    fn sft(&self, epochs: usize) -> Sft<'_> {
        let settings = SftSettings { learning_rate: 5e-3, warmup_steps: 3, batch: 4, epochs };
        Sft::new(self.data(), settings, &self.tokenizer, usize::MAX)
    }

    /// Stops the stage after every `every` pieces of work and resumes it from its file. Returns the losses too.
    fn train(&self, stage: &impl Stage, start: &Adapter, every: usize) -> (Trained, Vec<Option<f64>>) {
        let (folder, mut losses) = (TempDir::new().unwrap(), Vec::new());
        let checkpoint = folder.path().join("checkpoint");
        loop {
            let allowance =
                Allowance { seconds: 1e6, steps: usize::MAX, checkpoint: &checkpoint, checkpoint_every: Duration::MAX };
            let result = step_loop::run(stage, self.learner(start), allowance, &mut |summary, _, _| {
                losses.push(summary.last_loss);
                ensure!(losses.len() % every != 0, "stopped");
                Ok(())
            });
            match result {
                Ok(trained) => return (trained, losses),
                Err(error) => assert_eq!(error.to_string(), "stopped"),
            }
        }
    }

    /// Each answer's mean probability.
    fn chance_of_being_right(&self, adapter: &Adapter) -> f32 {
        let mut decoder = self.fixture.decoder(PLAIN, adapter);
        let chance = |example: &Example| {
            let group = Group { prompt: example.prompt.clone(), answers: vec![example.target.clone()] };
            decoder.log_probs(&group).unwrap()[0].iter().sum::<f32>().exp()
        };
        self.examples.iter().map(chance).sum::<f32>() / self.examples.len() as f32
    }
}

fn digits() -> Lesson {
    Lesson::new(&(0..24).map(|n| (n % 3).to_string()).collect::<Vec<_>>())
}

#[test]
fn every_stage_resumes_to_the_same_losses_and_weights() {
    fn check(lesson: &Lesson, stage: &impl Stage, start: &Adapter) {
        let ((unbroken, losses), (resumed, resumed_losses)) =
            (lesson.train(stage, start, usize::MAX), lesson.train(stage, start, 7));
        assert!(unbroken.summary.steps > 7 && unbroken.adapter != *start, "{:?}", unbroken.summary);
        assert_eq!(losses, resumed_losses);
        assert!(unbroken.adapter == resumed.adapter && unbroken.halfway == resumed.halfway);
    }
    let lesson = digits();
    check(&lesson, &lesson.sft(3), &lesson.untrained());
    let (weak, _) = lesson.train(&lesson.sft(3), &lesson.untrained(), usize::MAX);
    let (data, tokenizer, previous) = (lesson.data(), &lesson.tokenizer, &weak.halfway.unwrap());
    check(&lesson, &Cream { data, settings: CREAM, tokenizer, previous }, &weak.adapter);
    check(&lesson, &Dapo { data, settings: DapoSettings { epochs: 3, ..DAPO }, tokenizer }, &weak.adapter);
}

#[test]
fn the_tuned_model_stops_by_itself_and_streams_whole_characters() {
    let mut answers: Vec<String> = (1..20).map(|n| format!("{}.", &"It shuts at five sharp"[..n])).collect();
    answers.push("Kühlraum 冷蔵庫 🧊".into());
    let lesson = Lesson::new(&answers);
    let (trained, _) = lesson.train(&lesson.sft(150), &lesson.untrained(), usize::MAX);
    // The padding id is the end token's, so a mask by id would have hidden every end token.
    let tokens: usize = lesson.examples.iter().map(|example| example.prompt.len() + example.target.len()).sum();
    assert_eq!(trained.summary.tokens, 150 * tokens);

    let mut batcher = lesson.fixture.batcher(false);
    let mut answer = |prompt: &[u32], limit| {
        let ((sender, events), mut pieces) = (std::sync::mpsc::channel(), String::new());
        let decoding = Decoding { max_tokens: Some(limit), ..Decoding::default() };
        let order = Order { prompt: prompt.into(), adapter: Some("trained".into()), decoding, ..Order::default() };
        batcher.add(order, Box::new(move |event| sender.send(event).is_ok()), |_| Ok(trained.adapter.clone())).unwrap();
        loop {
            batcher.step().unwrap();
            for event in events.try_iter().flatten() {
                match event {
                    Event::Text(piece) => pieces += &piece,
                    Event::Done(generation) => return (pieces, generation),
                    Event::Failed(cause) => panic!("{cause}"),
                }
            }
        }
    };
    assert!(lesson.examples.iter().all(|example| !answer(&example.prompt, 40).1.truncated));
    // This tokenizer has one token for each byte.
    for (limit, expected) in [(40, "Kühlraum 冷蔵庫 🧊"), (answers[19].len() - 2, "Kühlraum 冷蔵庫 ")] {
        let (pieces, generation) = answer(&lesson.examples[19].prompt, limit);
        assert_eq!((pieces.as_str(), generation.text.as_str(), generation.truncated), (expected, expected, limit < 40));
    }
}

#[test]
fn cream_starts_at_ln_2_from_a_trained_adapter_and_its_reference_stays_put() {
    let lesson = digits();
    let (start, _) = lesson.train(&lesson.sft(3), &lesson.untrained(), usize::MAX);
    let stage =
        Cream { data: lesson.data(), settings: CREAM, tokenizer: &lesson.tokenizer, previous: &start.halfway.unwrap() };
    let (mut learner, mut state, mut steps) = (lesson.learner(&start.adapter), Default::default(), Vec::new());
    while steps.len() < 10 {
        match stage.advance(&mut state, &mut learner, 0.0).unwrap() {
            Work::Stepped(step) => steps.push((step.loss, serde_json::to_value(&state).unwrap()["ranked"].clone())),
            Work::Prepared => {}
            Work::Finished => panic!("it stopped after {} steps", steps.len()),
        }
    }
    assert!((steps[0].0 - std::f64::consts::LN_2).abs() < 1e-6, "{}", steps[0].0);
    // A reference that followed the policy would hold every loss at ln 2.
    assert!((steps[9].0 - std::f64::consts::LN_2).abs() > 1e-3);
    assert!(steps[0].1[0]["reference"].is_array() && steps[0].1 == steps[9].1);
}

#[test]
fn dapo_makes_right_answers_likelier() {
    let lesson = digits();
    let (weak, _) = lesson.train(&lesson.sft(3), &lesson.untrained(), usize::MAX);
    let (trained, _) = lesson.train(
        &Dapo { data: lesson.data(), settings: DAPO, tokenizer: &lesson.tokenizer },
        &weak.adapter,
        usize::MAX,
    );
    let (before, after) = (lesson.chance_of_being_right(&weak.adapter), lesson.chance_of_being_right(&trained.adapter));
    assert!(after > before + 0.1, "{before} to {after}");
}

#[test]
fn cream_follows_a_person_s_pairs_whatever_the_model_prefers() {
    let mut lesson = digits();
    let (start, _) = lesson.train(&lesson.sft(3), &lesson.untrained(), usize::MAX);
    for example in &mut lesson.examples {
        let liked = lesson.tokenizer.encode_answer("7").unwrap();
        (example.disliked, example.preferred) = (Some(std::mem::replace(&mut example.target, liked)), true);
    }
    let stage = Cream { data: lesson.data(), settings: CREAM, tokenizer: &lesson.tokenizer, previous: &start.adapter };
    let (trained, _) = lesson.train(&stage, &start.adapter, usize::MAX);
    let [before, after] = [&start, &trained].map(|one| lesson.chance_of_being_right(&one.adapter));
    assert!(trained.summary.steps == 12 && after > 1.5 * before, "{before} to {after}");
}

#[test]
fn sft_trains_on_its_own_answer_only_if_the_passage_and_the_reader_agree() {
    let mut lesson = Lesson::new(&["aft"; 8]);
    let (start, _) = lesson.train(&lesson.sft(40), &lesson.untrained(), usize::MAX);
    for (passage, reader_s, steps) in [("It is aft.", "aft", 2), ("It is aft.", "It", 0), ("It is lost.", "aft", 0)] {
        for example in &mut lesson.examples {
            (example.target, example.references) = (Vec::new(), vec![reader_s.into()]);
            example.passages = vec![Passage { text: passage.into(), ..Passage::default() }];
        }
        let (trained, _) = lesson.train(&lesson.sft(1), &start.adapter, usize::MAX);
        assert_eq!(trained.summary.steps, steps, "{passage} {reader_s}");
    }
}

#[test]
fn examples_that_share_their_passages_have_the_same_loss_for_fewer_tokens() {
    let mut lesson = Lesson::new(&["aft", "on the bridge", "17:40", "no"]);
    let first_step = |lesson: &Lesson| {
        let (trained, _) = lesson.train(&lesson.sft(1), &lesson.fixture.adapter, usize::MAX);
        (trained.summary.first_loss.unwrap(), trained.summary.tokens, trained.summary.steps)
    };
    let (alone, tokens_alone, _) = first_step(&lesson);
    for (n, example) in lesson.examples.iter_mut().enumerate() {
        example.passages = vec![Passage { text: (n / 2).to_string(), ..Passage::default() }];
    }
    let (shared, tokens_shared, steps) = first_step(&lesson);
    assert!(steps == 1 && (alone - shared).abs() < 1e-4 && tokens_shared < tokens_alone, "{alone} and {shared}");
}

#[test]
fn a_loss_that_is_not_a_number_fails_and_names_the_step() {
    let lesson = digits();
    let mut learner = lesson.learner(&lesson.untrained());
    let mut step = |weight| {
        learner
            .step(&[Term { group: lesson.fixture.group.clone(), objective: Box::new(CrossEntropy { weight }) }], 1e-3)
    };
    assert!(step(1.0).is_ok() && step(1.0).is_ok());
    assert!(step(f64::NAN).unwrap_err().to_string().contains("at step 3"));
}
