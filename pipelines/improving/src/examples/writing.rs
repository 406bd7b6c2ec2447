//! What the writer is shown to make it ask about a sentence, and which of its questions are kept.

use ragwell_answering::english::words::is_function_word;
use ragwell_answering::english::writing::{self as wording, PLAIN_OPENER, VARIED_OPENERS};
use ragwell_answering::text::{content_words, is_row, sentences, share, stems};
use ragwell_core::context_gate::sigmoid;
use ragwell_core::text::{holds_phrase, one_line, words};
use ragwell_core::{Passage, Random};
use rand::RngExt;
use rand::seq::SliceRandom;

use super::lookups;
use super::quality::Marks;

pub use ragwell_answering::english::writing::EXAMPLES;

pub const MAX_QUESTION_TOKENS: usize = 26;
/// The reader's probability for its answer, under which it is guessing.
pub const CONFIDENT: f64 = 0.35;
const SENTENCE_WORDS: std::ops::RangeInclusive<usize> = 5..=60;
const MAX_SENTENCE_BYTES: usize = 600;
const MAX_TITLE_WORDS: usize = 8;
const MAX_ANSWER_WORDS: usize = 12;
/// The chance that all of a sentence's openers, and not just half, may be those that fit its facts.
const ALL_FITTING: f64 = 0.25;

/// The sentences and table rows that are worth a question.
pub fn subjects(passage: &str) -> Vec<&str> {
    let is_worth_it = |sentence: &&str| {
        if is_row(sentence) {
            return lookups::has_questions(passage, sentence);
        }
        SENTENCE_WORDS.contains(&words(sentence).len())
            && sentence.len() <= MAX_SENTENCE_BYTES
            && !sentence.starts_with(char::is_lowercase)
            && !sentence.ends_with('?')
    };
    sentences(passage).into_iter().filter(is_worth_it).collect()
}

/// How `count` different questions about the sentence should begin.
pub fn openers(sentence: &str, count: usize, random: &mut Random) -> Vec<&'static str> {
    let mut fitting = wording::fitting_openers(sentence);
    fitting.shuffle(random);
    let mut general = [PLAIN_OPENER, VARIED_OPENERS[random.random_range(0..VARIED_OPENERS.len())]];
    general.shuffle(random);
    let fitting_count = if random.random_bool(ALL_FITTING) { count } else { count.div_ceil(2) };
    fitting.into_iter().take(fitting_count).chain(general).take(count).collect()
}

/// The text before each question. The first cue has the sentence, and each later one follows the question before it.
pub fn cues(passage: &Passage, sentence: &str, openers: &[&str]) -> Vec<String> {
    let title: Vec<&str> = passage.title.split_whitespace().collect();
    let title = title[title.len().saturating_sub(MAX_TITLE_WORDS)..].join(" ");
    let text = Passage { title, text: one_line(sentence), ..Passage::default() }.titled();
    let mut cues: Vec<String> = openers.iter().map(|opener| wording::question_cue(opener)).collect();
    if let Some(first) = cues.first_mut() {
        first.insert_str(0, &wording::text_cue(&text));
    }
    cues
}

/// The question that the writer began with `opener`, if it is whole and can be asked without the text at hand.
pub fn question(opener: &str, continuation: &str) -> Option<String> {
    let (rest, _) = continuation.lines().next()?.split_once('?')?;
    let question = one_line(&format!("{opener}{rest}?"));
    if content_words(&question).len() < 2 || words(&question).len() < 4 || wording::is_about_the_text(&question) {
        return None;
    }
    Some(question)
}

/// Whether the reader's answer lies in the sentence, adds something to the question, and is of the kind asked for.
pub fn answers(question: &str, answer: &str, sentence: &str) -> bool {
    let said = stems(answer);
    let is_balanced = answer.matches('(').count() == answer.matches(')').count();
    holds_phrase(sentence, answer)
        && !said.is_empty()
        && share(&said, &stems(question)) <= 0.5
        && words(answer).len() <= MAX_ANSWER_WORDS
        && wording::is_of_the_kind_asked(question, answer)
        && is_balanced
}

/// What three models make of a question.
pub struct Evidence {
    /// The reader's probability for its answer.
    pub confidence: f64,
    /// The writer's mean log-probability for the question's tokens.
    pub mean_log_prob: f64,
    /// The reranker's logit for the question and its passage.
    pub logit: f64,
}

pub fn marks(question: &str, passage: &Passage, evidence: Evidence) -> Marks {
    let repeats = words(question).iter().filter(|word| !is_function_word(word)).count() > content_words(question).len();
    let fluency = (1.1 + 0.3 * evidence.mean_log_prob).clamp(0.0, 1.0);
    let language = fluency - 0.25 * f64::from(repeats) - 0.3 * f64::from(wording::is_vague(question));
    let grounded = share(&stems(question), &stems(&passage.titled()));
    let relevance = 0.5 / (1.0 + (-evidence.logit / 2.0).exp()) + 0.5 * grounded;
    [evidence.confidence, language.max(0.0), relevance].map(|mark| 10.0 * mark)
}

/// The mark from SigLIP's logit for a picture and a statement about it. SigLIP was taught to expect one match in
/// thousands, so even a true statement often scores under 0.
pub fn cross_modal_mark(logit: f32) -> f64 {
    10.0 * sigmoid((f64::from(logit) + 6.0) / 2.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    const RAMP: &str = "The ramp was built by Marta Quill in 1887 (a wet year).";

    #[test]
    fn openers_follow_the_sentence_and_differ() {
        let drawn = |sentence| -> Vec<_> {
            (0..40).map(|n| openers(sentence, 2, &mut ragwell_core::random(0, "", n))).collect()
        };
        assert!(drawn(RAMP).iter().all(|pair| ["When", "Who"].contains(&pair[0]) && pair[0] != pair[1]));
        assert!(
            drawn("Grit keeps the ramp safe.")
                .concat()
                .iter()
                .all(|opener| opener.starts_with("Wh") && *opener != "When")
        );
    }

    #[test]
    fn only_whole_questions_with_fitting_answers_are_kept() {
        assert_eq!(question("Who", " built  the ramp?\nText: x").as_deref(), Some("Who built the ramp?"));
        for broken in [" built the ramp\nWhy?", " is he?", " is named in the text below?"] {
            assert_eq!(question("Who", broken), None);
        }
        assert!(answers("Who built the ramp?", "Marta Quill", RAMP) && answers("When was it built?", "1887", RAMP));
        for (question, answer) in [
            ("Who built the ramp?", "Ana"),
            ("What did Marta Quill build?", "Marta Quill"),
            ("How many ramps are there?", "Marta Quill"),
            ("When was it built?", "1887 (a wet year"),
        ] {
            assert!(!answers(question, answer, RAMP), "{answer}");
        }
    }
}
