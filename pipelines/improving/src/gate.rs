//! The questions that a candidate adapter is judged on. `scoring/looks.rs` asks them, and `verdict.rs` decides.

use ragwell_answering::text::stems;
use ragwell_core::Question;
use ragwell_datasets::questions;

/// The numbers of held-out questions after which the gate looks at the gain.
pub const LOOKS: [usize; 3] = [50, 150, 300];
/// Fewer questions than this prove nothing, however they fall.
pub const MIN_QUESTIONS: usize = 10;

/// Built-in, model-labelled questions that are never trained on, because a run's own labels may be wrong.
pub fn anchors() -> Vec<Question> {
    questions::parse_json(include_str!("anchors.jsonl")).expect("a test parses the built-in anchors")
}

/// Ordinary text for timing a model: the anchors' first contexts, each followed by a space.
pub fn prose() -> String {
    let mut text = String::new();
    for anchor in anchors() {
        text.push_str(&anchor.contexts[0].text);
        text.push(' ');
    }
    text
}

/// A question that no adapter may get worse on. The words of its answer that the question lacks count as right too,
/// so that "17:40" is as good as "Bay 4 closes at 17:40."
pub fn pinned(question: &str, answer: Option<&str>) -> Question {
    let mut answers = Vec::new();
    if let Some(answer) = answer {
        answers.push(answer.to_string());
        answers.extend(new_words(question, answer));
    }
    Question { id: question.into(), question: question.into(), answers, ..Question::default() }
}

/// The answer from its first to its last word that the question lacks.
fn new_words(question: &str, answer: &str) -> Option<String> {
    let asked = stems(question);
    let words: Vec<&str> = answer.split_whitespace().collect();
    let is_new = |word: &&str| !stems(word).is_subset(&asked);
    let first = words.iter().position(is_new)?;
    let last = words.iter().rposition(is_new)?;
    Some(words[first..=last].join(" "))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::grade::{Grade, QuestionKind};

    #[test]
    fn the_anchors_have_every_kind_and_each_holds_its_answer() {
        let anchors = anchors();
        for kind in QuestionKind::ALL {
            assert!(anchors.iter().filter(|anchor| QuestionKind::of(anchor) == kind).count() >= 5, "{kind:?}");
        }
        for anchor in anchors.iter().filter(|anchor| !anchor.answers.is_empty()) {
            let is_there = anchor.answers.iter().any(|answer| anchor.contexts[0].text.contains(answer));
            assert!(is_there || QuestionKind::of(anchor) == QuestionKind::YesOrNo, "{}", anchor.id);
            assert!(Grade::of(anchor, &anchor.answers[0], false).is_right(), "{}", anchor.id);
        }
    }
}
