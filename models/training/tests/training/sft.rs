//! Stage `sft`: what it learns, its regularisers, how it resumes and how it fails.

use ragwell_core::Passage;
use ragwell_core::generation::Decoding;
use ragwell_inference::{Event, Order};
use ragwell_training::dropout::Mask;
use ragwell_training::learner::Term;
use ragwell_training::losses::{CrossEntropy, Goal};
use ragwell_training::stages::sft::{Sft, SftSettings};

use crate::lesson::{Lesson, SFT};

#[test]
fn it_resumes_to_the_same_losses_and_weights_with_and_without_its_regularisers() {
    let lesson = Lesson::digits();
    let stages = [SFT, SftSettings { dropout: 0.2, ..SFT }, SftSettings { label_smoothing: 0.1, ..SFT }]
        .map(|settings| Sft::new(lesson.data(), &[], settings, usize::MAX));
    stages.iter().for_each(|stage| lesson.assert_resumes(stage, &lesson.untrained()));
    let [plain, others @ ..] = stages.map(|stage| lesson.train(&stage, &lesson.fixture.adapter).1[0]["loss"]);
    assert!(others.iter().all(|loss| (loss - plain).abs() > 1e-3), "{plain} and {others:?}");
}

#[test]
fn dropout_drops_whole_inputs_and_keeps_the_mean() {
    let adapter = Lesson::digits().untrained();
    let mut factors = vec![1.0; adapter.values().len()];
    Mask::draw(&adapter, 0.25, &mut ragwell_core::random(0, "", 0)).apply(&mut factors);
    let mut of_inputs = Vec::new();
    for (layer, projection) in adapter.architecture().projections() {
        let ([a, b], inputs) = (adapter.layout().ranges(layer, projection), adapter.shapes(projection)[0][1]);
        let first = &factors[a.start..][..inputs];
        assert!(factors[a].chunks(inputs).all(|row| row == first) && factors[b].iter().all(|&factor| factor == 1.0));
        of_inputs.extend(first);
    }
    let mean = of_inputs.iter().sum::<f32>() / of_inputs.len() as f32;
    assert!(of_inputs.contains(&0.0) && (mean - 1.0).abs() < 0.06, "{mean}");
}

#[test]
fn it_stops_early_and_goes_back_to_the_epoch_with_the_lowest_validation_loss() {
    // The validation examples contradict the lesson, so that learning it well costs them.
    let (lesson, other) = (Lesson::digits(), Lesson::new(&["1", "2", "0"]));
    let stage = Sft::new(lesson.data(), &other.examples, SftSettings { epochs: 100, ..SFT }, usize::MAX);
    let (trained, records) = lesson.train(&stage, &lesson.untrained());
    let losses = Vec::from_iter(records.iter().filter_map(|record| record.get("validation_loss")));
    assert!(
        losses.len() < 30 && trained.summary.notes[0].contains(&format!("epoch {}", losses.len() - 2)),
        "{losses:?}"
    );
    let (_, again) = other.train(&Sft::new(other.data(), &[], SftSettings { batch: 3, ..SFT }, 1), &trained.adapter);
    assert!((again[0]["loss"] - losses[losses.len() - 3]).abs() < 1e-4, "{again:?} and {losses:?}");
    lesson.assert_resumes(&stage, &lesson.untrained());
}

#[test]
fn the_tuned_model_stops_by_itself_and_streams_whole_characters() {
    let mut answers: Vec<String> = (1..20).map(|n| format!("{}.", &"It shuts at five sharp"[..n])).collect();
    answers.push("Kühlraum 冷蔵庫 🧊".into());
    let lesson = Lesson::new(&answers);
    let (trained, _) = lesson.train(&lesson.sft(150), &lesson.untrained());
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
fn sft_trains_on_its_own_answer_only_if_the_passage_and_the_reader_agree() {
    let mut lesson = Lesson::new(&["aft"; 8]);
    let (start, _) = lesson.train(&lesson.sft(40), &lesson.untrained());
    for (passage, reader_s, steps) in [("It is aft.", "aft", 2), ("It is aft.", "It", 0), ("It is lost.", "aft", 0)] {
        for example in &mut lesson.examples {
            (example.target, example.references) = (Vec::new(), vec![reader_s.into()]);
            example.passages = vec![Passage { text: passage.into(), ..Passage::default() }];
        }
        let (trained, _) = lesson.train(&lesson.sft(1), &start.adapter);
        assert_eq!(trained.summary.steps, steps, "{passage} {reader_s}");
    }
}

#[test]
fn examples_that_share_their_passages_have_the_same_loss_for_fewer_tokens() {
    let mut lesson = Lesson::new(&["aft", "on the bridge", "17:40", "no"]);
    let first_step = |lesson: &Lesson| {
        let (trained, _) = lesson.train(&lesson.sft(1), &lesson.fixture.adapter);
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
    let lesson = Lesson::digits();
    let mut learner = lesson.learner(&lesson.untrained());
    let mut step = |weight| {
        learner.step(
            &[Term { group: lesson.fixture.group.clone(), goal: Goal::CrossEntropy(CrossEntropy { weight }) }],
            1e-3,
        )
    };
    assert!(step(1.0).is_ok() && step(1.0).is_ok());
    assert!(step(f64::NAN).unwrap_err().to_string().contains("at step 3"));
}
