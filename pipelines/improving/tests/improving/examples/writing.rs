//! Whether questions are written, for how long, and which of them count as new.

use std::time::Duration;

use ragwell_improving::examples;
use ragwell_improving::examples::holdout::Side;
use ragwell_improving::examples::orders::{Survey, Surveyed, TooLittleText, Write};
use ragwell_improving::examples::parts::Records;

use super::harbour::{Harbour, TEXTS_AT_ONCE};
use super::script::{StoredRating, asked, crane};

#[test]
fn writing_stops_after_half_of_the_time() {
    let harbour = Harbour { batch_time: Duration::from_secs(100), ..Harbour::with_bays(120) };
    harbour.write_for(600.0, 0.0);
    assert_eq!(harbour.batches.get(), 3);
    assert!(harbour.is_released.get());
}

#[test]
fn writing_stops_once_the_new_questions_take_the_rest_of_the_time_to_learn() {
    let harbour = Harbour::with_bays(120);
    harbour.write_for(3600.0, 360.0);
    let to_learn = harbour.pool().unwrap().usable(Side::Training).count();
    // Ten questions fill the time, and a batch has at most two questions for each text.
    assert!((10..10 + 2 * TEXTS_AT_ONCE).contains(&to_learn), "{to_learn}");
}

fn survey(harbour: &Harbour, excluded: &[&str]) -> anyhow::Result<Surveyed> {
    let order = Survey { excluded: excluded.iter().map(|question| question.to_string()).collect() };
    harbour.run(|parts, call| examples::survey(&order, parts, call))
}

#[test]
fn the_survey_turns_down_a_small_library_and_takes_a_larger_one() {
    let error = survey(&Harbour::with_bays(20), &[]).err().unwrap();
    assert!(error.is::<TooLittleText>(), "{error}");
    assert_eq!(survey(&Harbour::with_bays(160), &[]).unwrap().probes.len(), 4);
}

#[test]
fn the_survey_counts_every_rating_and_as_many_unrated_questions_as_cream_takes() {
    let mut harbour = Harbour::with_bays(160);
    harbour.ratings = vec![StoredRating::new(asked("Who oils the hoist?"), "Ana", true)];
    harbour.unrated = vec![asked("Who tests the winch?"); 20];
    assert_eq!(survey(&harbour, &[]).unwrap().prompts, 1 + 8);
    assert_eq!(survey(&harbour, &["Who tests the winch?"]).unwrap().prompts, 1);
}

#[test]
fn questions_that_the_starting_adapter_has_learned_are_replayed() {
    let mut harbour = Harbour::with_questions();
    let first = harbour.assemble(Vec::new());
    harbour.newest_learned = first.newest_example;
    let before = first.curation.unwrap();
    let after = harbour.assemble(Vec::new()).curation.unwrap();
    assert!(before.new > 0);
    assert_eq!([before.replayed, after.new, after.replayed], [0, 0, before.new]);
}

#[test]
fn a_full_gate_still_gets_questions_about_new_documents_and_asks_them_first() {
    let mut harbour = Harbour::with_questions();
    harbour.passages.extend((500..600).map(crane));
    let order = Write { seconds: 3600.0, least_gate_questions: 10, is_held_out_only: true, ..Write::default() };
    let written = harbour.run(|parts, call| examples::write(&order, parts, call)).unwrap();
    assert!((10..10 + TEXTS_AT_ONCE).contains(&written.accepted), "{written:?}");
    let gate = harbour.assemble(Vec::new()).gate;
    let is_new = |question: &str| (500..600).any(|bay| question.contains(&bay.to_string()));
    assert!(gate[..10].iter().all(|one| is_new(&one.question)) && !is_new(&gate[gate.len() - 1].question));
}
