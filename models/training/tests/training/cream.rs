//! Stage `cream`: its rounds, its rivals, and people's pairs.

use std::f64::consts::LN_2;

use ragwell_training::stages::cream::{Cream, CreamSettings, Method, SelfScore};

use crate::lesson::{CREAM, Lesson};

#[test]
fn each_round_starts_at_ln_2_with_a_reference_that_then_stays_put() {
    let (lesson, start) = Lesson::half_learned();
    for (method, self_score) in [(Method::Cream, SelfScore::Likelihood), (Method::Dpo, SelfScore::Ratio)] {
        let stage = Cream::new(lesson.data(), CreamSettings { method, self_score, rounds: 3, ..CREAM });
        let (_, records) = lesson.train(&stage, &start);
        let rounds = Vec::from_iter(records.chunk_by(|a, b| a["round"] == b["round"]));
        assert_eq!(rounds.len(), 3, "{method:?}");
        for round in &rounds {
            assert!((round[0]["loss"] - LN_2).abs() < 1e-6, "{round:?}");
            // A reference that followed the policy would hold every loss there.
            assert!(round.iter().any(|step| (step["loss"] - LN_2).abs() > 1e-3), "{round:?}");
        }
        // A round that compared the model with itself would find 1.
        assert!(rounds.iter().all(|round| round[0]["consistency"] < 1.0), "{rounds:?}");
        lesson.assert_resumes(&stage, &start);
    }
}

#[test]
fn rankings_no_better_than_chance_stop_cream_but_not_plain_dpo() {
    let (mut lesson, start) = Lesson::half_learned();
    // Every ratio to the base is then a tie.
    lesson.previous = Some(lesson.untrained());
    let [cream, dpo] = [Method::Cream, Method::Dpo].map(|method| {
        let settings = CreamSettings { method, self_score: SelfScore::Ratio, ..CREAM };
        lesson.train(&Cream::new(lesson.data(), settings), &start).0
    });
    assert!(cream.adapter == start && cream.summary.notes[0].contains("consistency is 0.50"), "{:?}", cream.summary);
    assert!(dpo.summary.steps > 0 && dpo.summary.consistency == Some(0.5));
}

#[test]
fn an_answer_that_is_cut_off_is_never_preferred() {
    let lesson = Lesson::new(&["aft", "ahead", "below", "port"].repeat(4));
    let (start, _) = lesson.train(&lesson.sft(8), &lesson.untrained());
    let lesson = Lesson { previous: start.halfway, ..lesson };
    let settings = CreamSettings { method: Method::Dpo, sample_tokens: 1, ..CREAM };
    let (trained, _) = lesson.train(&Cream::new(lesson.data(), settings), &start.adapter);
    assert!(
        trained.adapter == start.adapter && trained.summary.notes[1].contains("of 80 answers were cut off"),
        "{:?}",
        trained.summary
    );
}

#[test]
fn it_follows_all_of_a_person_s_pairs_whatever_the_model_prefers() {
    let (mut lesson, start) = Lesson::half_learned();
    for example in &mut lesson.examples {
        let liked = lesson.tokenizer.encode_answer("7").unwrap();
        (example.disliked, example.preferred) = (Some(std::mem::replace(&mut example.target, liked)), true);
    }
    let (trained, _) = lesson.train(&Cream::new(lesson.data(), CreamSettings { prompts: 1, ..CREAM }), &start);
    let [before, after] = [&start, &trained.adapter].map(|one| lesson.chance_of_being_right(one));
    assert!(trained.summary.steps == 12 && after > 1.5 * before, "{before} to {after}");
}
