//! Turns a labelled question and its retrieved passages into something to train on.

use std::path::Path;

use ragwell_answering::citations;
use ragwell_answering::english::style;
use ragwell_answering::english::words::is_yes_or_no;
use ragwell_answering::text::sentences;
use ragwell_core::context_gate::Choice;
use ragwell_core::prompt::REFUSAL;
use ragwell_core::text::{holds_phrase, one_line, words};
use ragwell_core::{Passage, Priority, Question, Random, Style};
use rand::RngExt;
use rand::seq::SliceRandom;

const MAX_SENTENCE_WORDS: usize = 50;

/// How examples are varied.
#[derive(Clone, Copy, Debug)]
pub struct Mix {
    /// The most passages in a prompt.
    pub passages: usize,
    /// The chance that the right passage is withheld, to teach a refusal.
    pub refusals: f64,
    /// The chance that a short answer is replaced by its sentence, to keep the full style alive.
    pub full_answers: f64,
}

/// An example before it is tokenized.
#[derive(Clone, Debug, PartialEq)]
pub struct Draft {
    /// The passages, in the order that they are shown.
    pub passages: Vec<Passage>,
    pub style: Style,
    pub target: String,
    pub references: Vec<String>,
}

impl Draft {
    /// The passage that the draft is about, if that is a single one.
    pub fn subject(&self) -> Option<&Passage> {
        self.passages.iter().find(|passage| passage.priority == Priority::Subject)
    }

    /// A refusal about the first of the passages, which goes to a random place as a right passage does.
    fn refusal_of(style: Style, mut passages: Vec<Passage>, random: &mut Random) -> Self {
        if let Some(first) = passages.first_mut() {
            first.priority = Priority::Subject;
        }
        passages.shuffle(random);
        Self { passages, ..Self::refusal(style) }
    }

    fn refusal(style: Style) -> Self {
        Self { passages: Vec::new(), style, target: REFUSAL.into(), references: Vec::new() }
    }

    fn answer(question: &Question, answer: &str, passages: Vec<Passage>) -> Self {
        let style = style::for_answer(question.style, answer);
        Self { passages, style, target: answer.into(), references: question.answers.clone() }
    }

    /// The answer that `right` holds, or now and then its sentence. The draft has no passages yet.
    fn read_from(right: &Passage, question: &Question, mix: Mix, random: &mut Random) -> Self {
        let answer = question.answers.iter().find(|answer| holds_phrase(&right.text, answer));
        let mut draft = Self::answer(question, answer.unwrap_or(&question.answers[0]), Vec::new());
        if question.style == Style::Auto
            && draft.style == Style::Short
            && random.random_bool(mix.full_answers)
            && let Some(sentence) = sentence_holding(&question.question, &draft.target, right)
        {
            draft.style = Style::Full;
            draft.references = vec![sentence.clone()];
            draft.target = sentence;
        }
        draft
    }
}

/// The index of the best-ranked candidate that holds an answer, preferring the question's own source.
pub fn right_passage(question: &Question, candidates: &[Passage]) -> Option<usize> {
    let is_from_source =
        |passage: &Passage| question.source.as_ref().is_some_and(|source| Path::new(&passage.source).ends_with(source));
    let holding: Vec<usize> = (0..candidates.len()).filter(|&n| holds_answer(question, &candidates[n])).collect();
    holding.iter().find(|&&n| is_from_source(&candidates[n])).or(holding.first()).copied()
}

/// The index of the best-ranked candidate among those that share the most words with the first answer.
pub fn closest_passage(question: &Question, candidates: &[Passage]) -> Option<usize> {
    let answer = question.answers.first().map_or("", String::as_str);
    let support = |&n: &usize| citations::overlap(&question.question, answer, &candidates[n..=n]);
    (0..candidates.len()).rev().max_by(|a, b| support(a).total_cmp(&support(b)))
}

fn holds_answer(question: &Question, passage: &Passage) -> bool {
    holds_any(&question.answers, passage)
}

/// Whether one of the answers can be read off the passage. A yes or a no never can.
pub fn holds_any(answers: &[String], passage: &Passage) -> bool {
    let text = passage.titled();
    let is_verdict = |answer: &str| matches!(&words(answer)[..], [word] if is_yes_or_no(word));
    answers.iter().any(|answer| !is_verdict(answer) && holds_phrase(&text, answer))
}

/// `candidates` are ranked, best first.
pub fn draft(question: &Question, candidates: &[Passage], mix: Mix, random: &mut Random) -> Draft {
    // The answer may be in the image whatever the passages say, so nothing is withheld.
    if !question.images.is_empty() {
        return match question.answers.first() {
            Some(answer) => Draft::answer(question, answer, candidates.into()),
            None => Draft { passages: candidates.into(), ..Draft::refusal(question.style) },
        };
    }
    let Some(first_answer) = question.answers.first() else {
        // A refusal has as many passages as an answer, so that their number is no hint.
        let passages = candidates.iter().take(random.random_range(1..=mix.passages)).cloned().collect();
        return Draft::refusal_of(question.style, passages, random);
    };
    if let Some(count) = question.supporting {
        let mut passages = with_supporting(question, count, candidates, mix);
        passages.shuffle(random);
        return Draft::answer(question, first_answer, passages);
    }
    match right_passage(question, candidates) {
        Some(right) => with_distractors(question, &candidates[right], candidates, mix, random),
        // An answer in the labeller's own words is trained as it stands.
        None => Draft::answer(question, first_answer, closest_first(question, candidates, mix)),
    }
}

/// The passages for a question whose first `count` contexts support its answer. The label alone ranks them.
fn with_supporting(question: &Question, count: usize, candidates: &[Passage], mix: Mix) -> Vec<Passage> {
    let supports = |passage: &Passage| question.contexts.iter().take(count).any(|one| one.title == passage.title);
    let wanted = mix.passages.max(candidates.iter().filter(|passage| supports(passage)).count());
    let mut passages = Vec::new();
    for passage in candidates.iter().take(wanted) {
        let priority = if !supports(passage) {
            Priority::Ranked
        } else if holds_answer(question, passage) {
            Priority::HoldsAnswer
        } else {
            Priority::Supporting
        };
        passages.push(Passage { priority, relevance: None, fused_score: None, ..passage.clone() });
    }
    passages
}

/// The best candidates, led by the one that the answer is closest to.
fn closest_first(question: &Question, candidates: &[Passage], mix: Mix) -> Vec<Passage> {
    let mut passages = candidates.to_vec();
    if let Some(closest) = closest_passage(question, candidates) {
        passages[..=closest].rotate_right(1);
        passages[0].priority = Priority::Subject;
    }
    passages.truncate(mix.passages);
    passages
}

/// The right passage among distractors or, to teach a refusal, distractors alone.
fn with_distractors(
    question: &Question,
    right: &Passage,
    candidates: &[Passage],
    mix: Mix,
    random: &mut Random,
) -> Draft {
    let distractors: Vec<&Passage> = candidates.iter().filter(|passage| !holds_answer(question, passage)).collect();
    let count = random.random_range(1..=mix.passages);
    // A refusal has the style that its answer would have had, so that the style is no hint.
    let mut draft = Draft::read_from(right, question, mix, random);
    if random.random_bool(mix.refusals) && !distractors.is_empty() {
        // The closest distractors often hold the answer in other words.
        let farthest = distractors.into_iter().rev().take(count).cloned().collect();
        return Draft::refusal_of(draft.style, farthest, random);
    }
    draft.passages = distractors.into_iter().take(count - 1).cloned().collect();
    draft.passages.push(Passage { priority: Priority::Subject, ..right.clone() });
    draft.passages.shuffle(random);
    draft
}

/// Varies like [`draft`], but the passages are the gate's to choose. To teach a refusal, it takes the right ones away.
pub fn draft_for_gate(question: &Question, choice: &mut Choice, mix: Mix, random: &mut Random) -> Draft {
    let Some(first_answer) = question.answers.first() else {
        return Draft { passages: choice.shown(None), ..Draft::refusal(question.style) };
    };
    let right = choice.offered().find(|passage| holds_answer(question, passage));
    let Some(right) = right.filter(|_| question.supporting.is_none()) else {
        return Draft::answer(question, first_answer, choice.shown(None));
    };
    let mut draft = Draft::read_from(right, question, mix, random);
    let has_distractors = choice.offered().any(|passage| !holds_answer(question, passage));
    if random.random_bool(mix.refusals) && has_distractors {
        choice.passages.retain(|one| !holds_answer(question, &one.passage));
        draft = Draft::refusal(draft.style);
    }
    Draft { passages: choice.shown(None), ..draft }
}

fn sentence_holding(question: &str, answer: &str, passage: &Passage) -> Option<String> {
    let quote = citations::cite(question, answer, std::slice::from_ref(passage)).into_iter().next()?.quote;
    if is_fit_to_answer(&quote) && holds_phrase(&quote, answer) { Some(one_line(&quote)) } else { None }
}

/// Whether the text is a whole sentence of moderate length.
pub(crate) fn is_fit_to_answer(text: &str) -> bool {
    let is_whole = text.ends_with(['.', '!']) && !text.starts_with(char::is_lowercase) && sentences(text).len() == 1;
    is_whole && text.split_whitespace().count() <= MAX_SENTENCE_WORDS
}

#[cfg(test)]
mod tests {
    use ragwell_core::context_gate::{CutOff, Offered};

    use super::*;

    #[test]
    fn drafts_vary_position_and_style_and_refusals_lack_the_answer() {
        let passage = |text: &str| Passage { text: text.into(), ..Passage::default() };
        let candidates = [passage("Bay 2 is wet."), passage("It is long. Bay 4 closes at 17:40."), passage("Tea.")];
        let question = Question {
            question: "When does bay 4 close?".into(),
            answers: vec!["17:40".into()],
            ..Question::default()
        };
        let mix = Mix { passages: 2, refusals: 0.15, full_answers: 0.2 };
        let mut drafts =
            Vec::from_iter((0..400).map(|n| draft(&question, &candidates, mix, &mut ragwell_core::random(0, "", n))));
        let position = |draft: &Draft| draft.passages.iter().position(|passage| passage.text.contains("17:40"));
        assert!([0, 1].iter().all(|&place| drafts.iter().any(|draft| position(draft) == Some(place))));

        let passages = candidates.map(|one| Offered::new(one, Vec::new())).into();
        let choice = Choice { embedder: String::new(), query: Vec::new(), passages, cut_off: CutOff::NONE };
        drafts.extend(
            (0..400).map(|n| draft_for_gate(&question, &mut choice.clone(), mix, &mut ragwell_core::random(0, "", n))),
        );
        assert!(drafts.iter().all(|draft| position(draft).is_none() == (draft.target == REFUSAL)));
        for of_one_kind in drafts.chunks(400) {
            let count =
                |style, target| of_one_kind.iter().filter(|one| one.style == style && one.target == target).count();
            let short = count(Style::Short, REFUSAL);
            let full = count(Style::Full, REFUSAL);
            assert!((40..80).contains(&(short + full)) && (1..short).contains(&full), "{short} and {full}");
            let sentences = count(Style::Full, "Bay 4 closes at 17:40.");
            assert!((45..95).contains(&sentences) && short + full + sentences + count(Style::Short, "17:40") == 400);
        }
    }

    #[test]
    fn a_question_over_two_paragraphs_is_shown_both_and_no_stray_no() {
        let row = r#"{"question": "Same?", "answer": "no", "supporting_facts": [["B", 0], ["C", 0]],
            "context": [["A", ["There is no tea."]], ["B", ["It is red."]], ["C", ["It is blue."]]]}"#;
        let question = ragwell_datasets::questions::parse_json(row).unwrap().remove(0);
        let candidates = question.given_passages();
        let mix = Mix { passages: 2, refusals: 0.1, full_answers: 0.1 };
        let shown =
            (0..20).flat_map(|n| draft(&question, &candidates, mix, &mut ragwell_core::random(0, "", n)).passages);
        assert_eq!(shown.filter(|passage| passage.title != "A").count(), 40);
        assert_eq!(right_passage(&question, &candidates), None);
    }

    #[test]
    fn an_answer_in_other_words_is_shown_the_passage_that_it_is_closest_to() {
        let candidates = ["Tea.", "Cake.", "The ramp is greased each Monday."]
            .map(|text| Passage { text: text.into(), ..Passage::default() });
        let question = Question { answers: vec!["They grease the ramp on Mondays".into()], ..Question::default() };
        let mix = Mix { passages: 2, refusals: 0.0, full_answers: 0.0 };
        let shown = draft(&question, &candidates, mix, &mut ragwell_core::random(0, "", 0)).passages;
        assert_eq!([&shown[0].text, &shown[1].text], [&candidates[2].text, &candidates[0].text]);
    }
}
