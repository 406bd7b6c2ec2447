//! All the ratings of one question make one example.

use ragwell_core::Passage;
use ragwell_core::example::Example;

use super::harbour::Harbour;
use super::script::{StoredRating, asked, crane, payslip, text_of};

const QUESTION: &str = "Who oils the hoist?";

fn liked(answer: &str) -> StoredRating {
    StoredRating::new(asked(QUESTION), answer, true)
}

fn disliked(answer: &str) -> StoredRating {
    StoredRating::new(asked(QUESTION), answer, false)
}

/// `ratings` are newest first. Only an example with a target may reach `sft`.
fn combined(ratings: Vec<StoredRating>) -> Vec<Example> {
    let dataset = Harbour { ratings, ..Harbour::with_questions() }.assemble(Vec::new());
    for prompt in &dataset.prompts {
        assert_eq!(prompt.preferred, !prompt.target.is_empty());
        assert_eq!(dataset.examples.contains(prompt), prompt.preferred);
    }
    dataset.prompts
}

#[track_caller]
fn assert_pair(ratings: Vec<StoredRating>, target: &str, turned_down: Option<&str>) {
    let examples = combined(ratings);
    assert_eq!(examples.len(), 1);
    assert_eq!(text_of(&examples[0].target), target);
    assert_eq!(examples[0].disliked.as_deref().map(text_of).as_deref(), turned_down);
}

#[test]
fn the_newest_liked_answer_is_paired_with_the_newest_disliked_one() {
    assert_pair(vec![disliked("Cy"), liked("Ana"), liked("Bo"), disliked("Di")], "Ana", Some("Cy"));
}

#[test]
fn a_correction_comes_before_a_newer_thumb() {
    assert_pair(vec![liked("Ana"), disliked("Bo").corrected_to("Cy")], "Cy", Some("Bo"));
    assert_pair(vec![disliked("Cy"), disliked("Bo").corrected_to("Cy")], "Cy", None);
}

#[test]
fn a_newer_thumb_overrules_an_older_one_on_the_same_answer() {
    assert_pair(vec![disliked("Ana"), liked("Ana")], "", Some("Ana"));
    assert_pair(vec![liked("Ana"), disliked("Ana"), disliked("Bo")], "Ana", Some("Bo"));
}

#[test]
fn the_same_words_in_another_collection_are_another_question() {
    let examples = combined(vec![liked("Ana"), liked("Bo").resting_on(payslip())]);
    let targets: Vec<String> = examples.iter().map(|one| text_of(&one.target)).collect();
    assert_eq!(targets, ["Ana", "Bo"]);
}

#[test]
fn the_basis_is_shown_once_with_the_first_of_the_other_passages() {
    let copy = Passage { title: "Copy".into(), ..crane(4) };
    let shown = vec![copy, crane(1), crane(2), crane(3), crane(4)];
    let examples = combined(vec![StoredRating { shown, ..liked("Ana").resting_on(crane(4)) }]);
    let mut texts: Vec<String> = examples[0].passages.iter().map(|passage| passage.text.clone()).collect();
    texts.sort();
    assert_eq!(texts, [1, 2, 4].map(|bay| crane(bay).text));
}
