//! What the writer is shown to make it ask about a sentence, and which of its questions are kept.

use anyhow::Result;
use rand::RngExt;
use rand::seq::SliceRandom;

use crate::quality::Marks;
use crate::sampling::StopTokens;
use crate::text::{content_words, holds_phrase, one_line, sentences, share, stems, words};
use crate::{Passage, Random, lookups, tables};

/// Small models follow examples far better than instructions, and begin a question as they are told to.
pub const EXAMPLES: &str = "Each text is followed by quiz questions that it answers.

Text: Harbour: The old lighthouse was designed by Marta Quill in 1887 and burned whale oil until the war.
Question: Who designed the old lighthouse?
Question: What fuel did the lighthouse use before the war?

Text: Bees: A colony keeps its brood warm by shivering, a process known as thermogenesis.
Question: What is the warming of a bee colony's brood called?
Question: How do bees heat their brood?

Text: Tarn Railway: By 1921 it carried 40,000 passengers a year between Eske and the coast.
Question: How many people rode the Tarn Railway each year by 1921?
Question: Which town did the Tarn Railway link to the coast?

Text: Storage: Spare filters are kept in the cellar because sunlight makes them brittle.
Question: Where are spare filters stored?
Question: What can make the spare filters brittle?

";
pub const MAX_QUESTION_TOKENS: usize = 26;
/// The reader's probability for its answer, under which it is guessing.
pub const CONFIDENT: f64 = 0.35;
const SENTENCE_WORDS: std::ops::RangeInclusive<usize> = 5..=60;
const MAX_SENTENCE_BYTES: usize = 600;
const MAX_TITLE_WORDS: usize = 8;
const MAX_ANSWER_WORDS: usize = 12;
const NUMBERS: &str = "one two three four five six seven eight nine ten eleven twelve twenty thirty forty fifty sixty \
    hundred thousand million billion dozen half twice";
const TIMES: &str = "january february march april june july august september october november december monday tuesday \
    wednesday thursday friday saturday sunday mondays tuesdays wednesdays thursdays fridays saturdays sundays century \
    morning evening night noon midnight spring summer autumn winter daily weekly";

/// The sentences and table rows that are worth a question.
pub fn subjects(passage: &str) -> Vec<&str> {
    let is_worth_it = |sentence: &&str| {
        if tables::is_row(sentence) {
            return lookups::has_questions(passage, sentence);
        }
        SENTENCE_WORDS.contains(&words(sentence).len())
            && sentence.len() <= MAX_SENTENCE_BYTES
            && !sentence.starts_with(char::is_lowercase)
            && !sentence.ends_with('?')
    };
    sentences(passage).into_iter().filter(is_worth_it).collect()
}

fn has_any(text: &str, list: &str) -> bool {
    words(text).iter().any(|word| list.split_whitespace().any(|listed| listed == word))
}

fn is_date(word: &str) -> bool {
    let word = word.trim_matches(|c: char| !c.is_ascii_digit());
    word.parse().is_ok_and(|year: u32| (1000..2100).contains(&year)) || word.contains(':')
}

/// How `count` different questions about the sentence should begin, by the kinds of fact that it seems to hold.
pub fn openers(sentence: &str, count: usize, random: &mut Random) -> Vec<&'static str> {
    let tokens: Vec<&str> = sentence.split_whitespace().collect();
    let is_name = |word: &str| word.starts_with(char::is_uppercase) && !has_any(word, TIMES);
    let name_after = |list: &[&str]| tokens.windows(2).any(|pair| list.contains(&pair[0]) && is_name(pair[1]));
    let is_amount = |word: &&str| word.starts_with(|c: char| c.is_ascii_digit()) && !is_date(word);
    let fitting = [
        ("When", tokens.iter().any(|word| is_date(word)) || has_any(sentence, TIMES)),
        ("How many", tokens.iter().any(is_amount) || has_any(sentence, &NUMBERS[4..])),
        ("Who", name_after(&["by"]) || tokens.windows(2).any(|pair| is_name(pair[0]) && is_name(pair[1]))),
        ("Where", name_after(&["in", "at", "from", "near"]) || has_any(sentence, "beside behind kept stored located")),
        ("Why", has_any(sentence, "because")),
    ];
    let mut specific: Vec<_> = fitting.into_iter().filter_map(|(opener, fits)| fits.then_some(opener)).collect();
    specific.shuffle(random);
    // Left to itself, the writer begins most questions with "What is the name of".
    let mut general =
        vec!["What", ["Which", "What did", "What does", "What type of", "What is"][random.random_range(0..5)]];
    general.shuffle(random);
    let specific_count = if random.random_bool(0.25) { count } else { count.div_ceil(2) };
    specific.into_iter().take(specific_count).chain(general).take(count).collect()
}

/// The text before each question. Each follows the question before it.
pub fn cues(passage: &Passage, sentence: &str, openers: &[&str]) -> Vec<String> {
    let title: Vec<&str> = passage.title.split_whitespace().collect();
    let title = title[title.len().saturating_sub(MAX_TITLE_WORDS)..].join(" ");
    let mut text = format!("Text: {}", Passage { title, text: one_line(sentence), ..Passage::default() }.titled());
    openers.iter().map(|opener| format!("{}\nQuestion: {opener}", std::mem::take(&mut text))).collect()
}

/// Every token with a question mark in its text. `vocabulary` has each token's text, by its id.
pub fn stop_tokens(vocabulary: &[String], encode: impl Fn(&str) -> Result<Vec<u32>>) -> Result<StopTokens> {
    let mut stops = StopTokens::default();
    for (token, text) in (0u32..).zip(vocabulary) {
        let Some(mark) = text.find('?') else { continue };
        let up_to_the_mark = &text[..=mark];
        let kept = if up_to_the_mark.len() == text.len() { vec![token] } else { encode(up_to_the_mark)? };
        stops.0.insert(token, kept);
    }
    Ok(stops)
}

/// The question that the writer began with `opener`, if it is whole and can be asked without the text at hand.
pub fn question(opener: &str, continuation: &str) -> Option<String> {
    let (rest, _) = continuation.lines().next()?.split_once('?')?;
    let question = one_line(&format!("{opener}{rest}?"));
    let is_about_the_text = ["the text", "this text", "the passage", "the sentence", "the following", "the author"]
        .iter()
        .any(|phrase| holds_phrase(&question, phrase));
    (content_words(&question).len() >= 2 && words(&question).len() >= 4 && !is_about_the_text).then_some(question)
}

/// Whether the reader's answer lies in the sentence, adds something to the question, and is of the kind asked for.
pub fn answers(question: &str, answer: &str, sentence: &str) -> bool {
    let (said, has_digit) = (stems(answer), answer.contains(|c: char| c.is_ascii_digit()));
    let is_of_its_kind = match &words(question)[..] {
        [how, many, ..] if how == "how" && many == "many" => has_digit || has_any(answer, NUMBERS),
        [when, ..] if when == "when" => {
            has_digit || has_any(answer, TIMES) || has_any(answer, "after before during when every each")
        }
        [who, ..] if who == "who" || who == "where" => !answer.starts_with(|c: char| c.is_ascii_digit()),
        _ => true,
    };
    let is_balanced = answer.matches('(').count() == answer.matches(')').count();
    holds_phrase(sentence, answer)
        && !said.is_empty()
        && share(&said, &stems(question)) <= 0.5
        && words(answer).len() <= MAX_ANSWER_WORDS
        && is_of_its_kind
        && is_balanced
}

/// What three models make of a question.
pub struct Evidence {
    /// The reader's.
    pub confidence: f64,
    /// The writer's, for each token.
    pub mean_log_prob: f64,
    /// The reranker's, for the question and its passage.
    pub logit: f64,
}

pub fn marks(question: &str, passage: &Passage, evidence: Evidence) -> Marks {
    let asked = words(question);
    let repeats =
        asked.iter().filter(|word| !crate::text::is_function_word(word)).count() > content_words(question).len();
    let is_vague = has_any(question, "he she him his her they them this these");
    let fluency = (1.1 + 0.3 * evidence.mean_log_prob).clamp(0.0, 1.0);
    let language = fluency - 0.25 * f64::from(repeats) - 0.3 * f64::from(is_vague);
    let grounded = share(&stems(question), &stems(&passage.titled()));
    let relevance = 0.5 / (1.0 + (-evidence.logit / 2.0).exp()) + 0.5 * grounded;
    [evidence.confidence, language.max(0.0), relevance].map(|mark| 10.0 * mark)
}

/// From SigLIP's logit for a picture and a statement about it. It was taught to expect one match in thousands, so even a
/// true statement often scores under 0.
pub fn cross_modal_mark(logit: f32) -> f64 {
    10.0 * crate::context_gate::sigmoid((f64::from(logit) + 6.0) / 2.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    const RAMP: &str = "The ramp was built by Marta Quill in 1887 (a wet year).";

    #[test]
    fn openers_follow_the_sentence_and_differ() {
        let drawn =
            |sentence| -> Vec<_> { (0..40).map(|n| openers(sentence, 2, &mut crate::random(0, "", n))).collect() };
        assert!(drawn(RAMP).iter().all(|pair| ["When", "Who"].contains(&pair[0]) && pair[0] != pair[1]));
        assert!(
            drawn("Grit keeps the ramp safe.")
                .concat()
                .iter()
                .all(|opener| opener.starts_with("Wh") && *opener != "When")
        );
    }

    #[test]
    fn any_token_with_a_question_mark_stops_the_question_and_is_cut_there() {
        let vocabulary = [" ramp", "\n", ")", "?", "?\n", ")?", ")?\n\n", "??"].map(String::from);
        let id = |character: char| vocabulary.iter().position(|text| text.chars().eq([character])).unwrap() as u32;
        let stops = stop_tokens(&vocabulary, |text| Ok(text.chars().map(id).collect())).unwrap();
        assert_eq!(Vec::from_iter((0..8).filter(|&token| stops.contains(token))), [3, 4, 5, 6, 7]);
        assert_eq!(stops.cut(&[0, 3]), [0, 3]);
        assert_eq!(stops.cut(&[0, 4]), [0, 3]);
        assert_eq!(stops.cut(&[0, 5]), [0, 5]);
        assert_eq!(stops.cut(&[0, 6]), [0, 2, 3]);
        assert_eq!(stops.cut(&[0, 7]), [0, 3]);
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
