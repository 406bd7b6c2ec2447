//! Turns a labelled question and its retrieved passages into something to train on.

use std::path::PathBuf;

use rand::RngExt;
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

use crate::context_gate::Choice;
use crate::images::Sight;
use crate::prompt::REFUSAL;
use crate::questions::Question;
use crate::style::{self, Style};
use crate::text::{holds_phrase, one_line, sentences, share, stems, words};
use crate::{Passage, Random, Turn, citations};

/// A tokenized example.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Example {
    pub question: String,
    pub prompt: Vec<u32>,
    pub images: Vec<Sight>,
    /// The right answer and the end token; empty for a person's question that has no label.
    pub target: Vec<u32>,
    /// Whether a person gave or approved the target.
    pub preferred: bool,
    /// An answer that a person turned down.
    pub disliked: Option<Vec<u32>>,
    /// Every right answer; none when the right reply is a refusal. Without a label: the reader's answer, if it has one.
    pub references: Vec<String>,
    pub passages: Vec<Passage>,
    pub history: Vec<Turn>,
    pub style: Style,
    pub origin: Origin,
    /// For the `context` stage, which builds the prompt anew from what its gate chooses.
    pub choice: Option<Choice>,
    /// The titles of the passages that the answer needs, whether they hold its words or not.
    pub supporting: Vec<String>,
}

/// The file that an example came from.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    /// Its place among the run's files.
    pub file: usize,
    pub weight: f64,
    /// `None` is `dapo.reward_threshold`.
    pub reward_threshold: Option<f64>,
}

impl Default for Origin {
    fn default() -> Self {
        Self { file: 0, weight: 1.0, reward_threshold: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Difficulty {
    /// A passage has the answer, and most of the question's words.
    Literal,
    Reworded,
    Unanswerable,
}

impl Example {
    /// The files with its images' vectors.
    pub fn features(&self) -> Vec<PathBuf> {
        self.images.iter().map(|sight| sight.features.clone()).collect()
    }

    pub fn is_rated(&self) -> bool {
        self.preferred || self.disliked.is_some()
    }

    pub fn is_refusal(&self) -> bool {
        self.references.is_empty() && !self.target.is_empty() && !self.is_rated()
    }

    pub fn difficulty(&self) -> Difficulty {
        let is_literal = |passage: &Passage| {
            holds_any(&self.references, passage) && share(&stems(&self.question), &stems(&passage.titled())) > 0.7
        };
        match self.passages.iter().any(is_literal) {
            _ if self.is_refusal() => Difficulty::Unanswerable,
            true => Difficulty::Literal,
            false => Difficulty::Reworded,
        }
    }
}

/// An example's weight is spread over its tokens, and the first of them decides whether the model refuses. A refusal
/// is about a quarter as long as a full answer, so at equal weight it would count four times in that decision.
pub fn refusal_weight(style: Style) -> f64 {
    if style == Style::Full { 0.25 } else { 1.0 }
}

/// The score of the passage that an example is about, so that it is dropped last.
const SUBJECT: f32 = f32::MAX;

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
    /// In the order they are shown.
    pub passages: Vec<Passage>,
    pub style: Style,
    pub target: String,
    pub references: Vec<String>,
}

impl Draft {
    /// The passage that it is about, if that is a single one.
    pub fn subject(&self) -> Option<&Passage> {
        self.passages.iter().find(|passage| passage.score == SUBJECT)
    }

    /// About the first of the passages, which is at a random place as the right one is.
    fn refusal_of(style: Style, mut passages: Vec<Passage>, random: &mut Random) -> Self {
        passages.iter_mut().take(1).for_each(|first| first.score = SUBJECT);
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

    /// The answer that `right` holds, or now and then its sentence; with no passages yet.
    fn read_from(right: &Passage, question: &Question, mix: Mix, random: &mut Random) -> Self {
        let answer = question.answers.iter().find(|answer| holds_phrase(&right.text, answer));
        let mut draft = Self::answer(question, answer.unwrap_or(&question.answers[0]), Vec::new());
        if question.style == Style::Auto
            && draft.style == Style::Short
            && random.random_bool(mix.full_answers)
            && let Some(sentence) = sentence_holding(&question.question, &draft.target, right)
        {
            (draft.style, draft.references, draft.target) = (Style::Full, vec![sentence.clone()], sentence);
        }
        draft
    }
}

/// The index of the best-ranked candidate that holds an answer, preferring the question's own source.
pub fn right_passage(question: &Question, candidates: &[Passage]) -> Option<usize> {
    let from_source = |passage: &Passage| {
        question.source.as_ref().is_some_and(|source| std::path::Path::new(&passage.source).ends_with(source))
    };
    let holding: Vec<usize> = (0..candidates.len()).filter(|&n| holds_answer(question, &candidates[n])).collect();
    holding.iter().find(|&&n| from_source(&candidates[n])).or(holding.first()).copied()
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

/// A yes or a no is not read off the passage.
pub fn holds_any(answers: &[String], passage: &Passage) -> bool {
    let text = passage.titled();
    let is_verdict = |answer: &str| matches!(&words(answer)[..], [word] if word == "yes" || word == "no");
    answers.iter().any(|answer| !is_verdict(answer) && holds_phrase(&text, answer))
}

/// `candidates` are ranked, best first.
pub fn draft(question: &Question, candidates: &[Passage], mix: Mix, random: &mut Random) -> Draft {
    // The answer may be in the image whatever the passages say, so nothing is withheld.
    if !question.images.is_empty() {
        let labelled = question.answers.first().map(|answer| Draft::answer(question, answer, Vec::new()));
        return Draft { passages: candidates.into(), ..labelled.unwrap_or(Draft::refusal(question.style)) };
    }
    let Some(first_answer) = question.answers.first() else {
        // As many as beside an answer, so that their number is no hint.
        let passages = candidates.iter().take(random.random_range(1..=mix.passages)).cloned().collect();
        return Draft::refusal_of(question.style, passages, random);
    };
    if let Some(count) = question.supporting {
        let supports = |passage: &Passage| question.contexts.iter().take(count).any(|one| one.title == passage.title);
        let scored = |passage: &Passage| {
            let score = f32::from(supports(passage)) + f32::from(supports(passage) && holds_answer(question, passage));
            Passage { score, ..passage.clone() }
        };
        let wanted = mix.passages.max(candidates.iter().filter(|passage| supports(passage)).count());
        let mut passages = Vec::from_iter(candidates.iter().take(wanted).map(scored));
        passages.shuffle(random);
        return Draft::answer(question, first_answer, passages);
    }
    let Some(right) = right_passage(question, candidates) else {
        // An answer in the labeller's own words is trained as it stands, with the passage that it is closest to.
        let mut passages = candidates.to_vec();
        if let Some(closest) = closest_passage(question, candidates) {
            passages[..=closest].rotate_right(1);
            passages[0].score = SUBJECT;
        }
        passages.truncate(mix.passages);
        return Draft::answer(question, first_answer, passages);
    };

    let distractors: Vec<&Passage> = candidates.iter().filter(|passage| !holds_answer(question, passage)).collect();
    let (count, right) =
        (random.random_range(1..=mix.passages), Passage { score: SUBJECT, ..candidates[right].clone() });
    // A refusal has the style that its answer would have had, so that the style is no hint.
    let mut draft = Draft::read_from(&right, question, mix, random);
    if random.random_bool(mix.refusals) && !distractors.is_empty() {
        // The closest distractors often hold the answer in other words.
        return Draft::refusal_of(draft.style, distractors.into_iter().rev().take(count).cloned().collect(), random);
    }
    draft.passages = distractors.into_iter().take(count - 1).cloned().chain([right]).collect();
    draft.passages.shuffle(random);
    draft
}

/// Varied like [`draft`], but the passages are the gate's to choose. To teach a refusal, it takes the right ones away.
pub fn draft_for_gate(question: &Question, choice: &mut Choice, mix: Mix, random: &mut Random) -> Draft {
    let is_right = |(passage, _): &(Passage, _)| holds_answer(question, passage);
    let draft = match (question.answers.first(), choice.passages.iter().find(|one| is_right(one))) {
        (None, _) => Draft::refusal(question.style),
        (Some(_), Some((right, _))) if question.supporting.is_none() => {
            let draft = Draft::read_from(right, question, mix, random);
            let is_withheld = random.random_bool(mix.refusals) && !choice.passages.iter().all(is_right);
            choice.passages.retain(|one| !is_withheld || !is_right(one));
            if is_withheld { Draft::refusal(draft.style) } else { draft }
        }
        (Some(answer), _) => Draft::answer(question, answer, Vec::new()),
    };
    Draft { passages: choice.shown(None), ..draft }
}

fn sentence_holding(question: &str, answer: &str, passage: &Passage) -> Option<String> {
    let quote = citations::cite(question, answer, std::slice::from_ref(passage)).into_iter().next()?.quote;
    (is_fit_to_answer(&quote) && holds_phrase(&quote, answer)).then(|| one_line(&quote))
}

/// Whether it is a whole sentence of moderate length.
pub(crate) fn is_fit_to_answer(text: &str) -> bool {
    let whole = text.ends_with(['.', '!']) && !text.starts_with(char::is_lowercase) && sentences(text).len() == 1;
    whole && text.split_whitespace().count() <= 50
}

#[cfg(test)]
mod tests {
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
            Vec::from_iter((0..400).map(|n| draft(&question, &candidates, mix, &mut crate::random(0, "", n))));
        let position = |draft: &Draft| draft.passages.iter().position(|passage| passage.text.contains("17:40"));
        assert!([0, 1].iter().all(|&place| drafts.iter().any(|draft| position(draft) == Some(place))));

        let (passages, cut_off) = (candidates.map(|one| (one, Vec::new())).into(), crate::context_gate::CutOff::NONE);
        let choice = Choice { embedder: String::new(), query: Vec::new(), passages, cut_off };
        drafts.extend(
            (0..400).map(|n| draft_for_gate(&question, &mut choice.clone(), mix, &mut crate::random(0, "", n))),
        );
        assert!(drafts.iter().all(|draft| position(draft).is_none() == (draft.target == REFUSAL)));
        for of_one_kind in drafts.chunks(400) {
            let count =
                |style, target| of_one_kind.iter().filter(|one| one.style == style && one.target == target).count();
            let [short, full] = [Style::Short, Style::Full].map(|style| count(style, REFUSAL));
            assert!((40..80).contains(&(short + full)) && (1..short).contains(&full), "{short} and {full}");
            let sentences = count(Style::Full, "Bay 4 closes at 17:40.");
            assert!((45..95).contains(&sentences) && short + full + sentences + count(Style::Short, "17:40") == 400);
        }
    }

    #[test]
    fn a_question_over_two_paragraphs_is_shown_both_and_no_stray_no() {
        let row = r#"{"question": "Same?", "answer": "no", "supporting_facts": [["B", 0], ["C", 0]],
            "context": [["A", ["There is no tea."]], ["B", ["It is red."]], ["C", ["It is blue."]]]}"#;
        let question = crate::questions::parse_json(row).unwrap().remove(0);
        let passage = |one: &crate::questions::Context| Passage {
            title: one.title.clone(),
            text: one.text.clone(),
            ..Passage::default()
        };
        let (candidates, mix) = (
            Vec::from_iter(question.contexts.iter().map(passage)),
            Mix { passages: 2, refusals: 0.1, full_answers: 0.1 },
        );
        let shown = (0..20).flat_map(|n| draft(&question, &candidates, mix, &mut crate::random(0, "", n)).passages);
        assert_eq!(shown.filter(|passage| passage.title != "A").count(), 40);
        assert_eq!(right_passage(&question, &candidates), None);
    }

    #[test]
    fn an_answer_in_other_words_is_shown_the_passage_that_it_is_closest_to() {
        let candidates = ["Tea.", "Cake.", "The ramp is greased each Monday."]
            .map(|text| Passage { text: text.into(), ..Passage::default() });
        let question = Question { answers: vec!["They grease the ramp on Mondays".into()], ..Question::default() };
        let mix = Mix { passages: 2, refusals: 0.0, full_answers: 0.0 };
        let shown = draft(&question, &candidates, mix, &mut crate::random(0, "", 0)).passages;
        assert_eq!([&shown[0].text, &shown[1].text], [&candidates[2].text, &candidates[0].text]);
    }
}
