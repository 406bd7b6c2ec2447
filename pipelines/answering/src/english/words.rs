//! Lists of single words, and the stemmer.

use std::borrow::Cow;

use ragwell_core::text::words;
use rust_stemmers::{Algorithm, Stemmer};

const FUNCTION_WORDS: &str = "a an and are as at be been but by did do does for from had has have he her his how in \
    is it its of on or s she that the their there they this to was were what when where which who why with";
/// Words that are common in questions, and that a passage can answer without having.
const LIGHT_WORDS: &str = "i me my we us our you your am can could may might must shall should will would if so any some \
    all about into than then them these those whom whose many much long often get got go need want know tell please also still just \
    really other such being true both t m d ll ve re don doesn didn isn aren kind type name called";
pub const AUXILIARIES: &str = "am is are was were do does did has have had can could may might must shall should will \
    would isn aren wasn weren don doesn didn hasn haven cannot couldn shouldn won wouldn";
pub const PREPOSITIONS: &str =
    "in on at by for with from to of into under over after before during within about between until since";
/// Common verbs, one of which is likely to end the subject of "May the tenant keep a dog?".
pub const VERBS: &str = "be have do get go make take give use keep put see come bring buy pay sell send share work stay \
    leave return apply ask call carry change claim copy cancel choose include contain cover disclose destroy develop \
    acquire retain notify receive provide require need hold become run play win lose eat drink drive enter join live \
    move open close start stop end sign submit tell wear write read book borrow hire rent park order refuse request \
    grow fly die cause affect produce survive travel vote serve attend access accept allow approve report transfer \
    terminate remain continue obtain qualify register renew still also ever only always never not legally";
/// A sentence that opens with one of these leans on the one before it.
const POINTING_BACK: &str = "it its they their he his she her this these that those such however but also otherwise";
/// A full stop after one of these ends no sentence.
pub const ABBREVIATIONS: &[&str] = &["Mr", "Mrs", "Ms", "Dr", "Prof", "St", "Fig", "vs", "approx", "e.g", "i.e", "U.S"];
/// A full stop after it ends no sentence if a number follows.
pub const NUMBER_ABBREVIATION: &str = "No";
pub const QUESTION_WORDS: &[&str] = &["what", "when", "where", "which", "who", "whom", "whose", "why", "how"];
pub const NEGATIONS: &[&str] = &["not", "no", "never", "t", "cannot", "none", "nor", "neither", "nobody", "nothing"];
/// Words that speak of the answer or its sources, and claim nothing about the world.
pub const FRAMING: &str = "passage passages text context document documents based given provided according therefore \
    answer question here information mentioned mentions states stated following follow step steps sure also \
    additionally however overall can you your i";
/// A number after one of these points into the prompt or the answer, and is no fact.
pub const NUMBERED_PARTS: &[&str] = &["passage", "step"];
/// Words that ask for a whole list, and say nothing of its items.
pub const LIST_WORDS: &str = "all every mentioned listed";

/// Whether `word` is in a list of words with spaces between them.
pub(super) fn is_among(word: &str, list: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}

pub fn is_function_word(word: &str) -> bool {
    is_among(word, FUNCTION_WORDS)
}

pub fn is_light_word(word: &str) -> bool {
    is_function_word(word) || is_among(word, LIGHT_WORDS)
}

pub fn is_auxiliary(word: &str) -> bool {
    is_among(word, AUXILIARIES)
}

/// The American spelling of the British words that differ early enough to get another key.
pub fn american(word: &str) -> Cow<'_, str> {
    const SPELLINGS: [(&str, &str); 14] = [
        ("behaviour", "behavior"),
        ("centre", "center"),
        ("cheque", "check"),
        ("colour", "color"),
        ("defence", "defense"),
        ("favour", "favor"),
        ("harbour", "harbor"),
        ("honour", "honor"),
        ("labour", "labor"),
        ("licence", "license"),
        ("litre", "liter"),
        ("metre", "meter"),
        ("offence", "offense"),
        ("tyre", "tire"),
    ];
    let respelled = SPELLINGS.iter().find_map(|(british, own)| Some(format!("{own}{}", word.strip_prefix(british)?)));
    respelled.map_or(word.into(), Cow::Owned)
}

pub fn points_back(sentence: &str) -> bool {
    words(sentence).first().is_some_and(|first| is_among(first, POINTING_BACK))
}

/// As in "Step 2: Book a berth".
pub fn is_step_heading(heading: &str) -> bool {
    matches!(&words(heading)[..], [step, number, ..] if step == "step" && number.parse::<u32>().is_ok())
}

/// The parts of a sentence that may each state a fact of their own.
pub fn clauses(sentence: &str) -> Vec<&str> {
    let joints = ["; ", ", and ", " and ", ", while ", " while ", " but ", " whereas ", " compared ", " against "];
    joints.iter().fold(vec![sentence], |parts, joint| parts.into_iter().flat_map(|part| part.split(joint)).collect())
}

/// A small word that turns a question into another, as "to" and "from" do.
pub fn is_directional(word: &str) -> bool {
    is_among(word, "to from into by with")
}

pub fn is_negated(text: &str) -> bool {
    words(text).iter().any(|word| NEGATIONS.contains(&word.as_str()))
}

/// Whether the wording rules apply. A few words give no language away, so a text counts unless it is plainly another's.
pub fn is_english(text: &str) -> bool {
    let words = words(text);
    let is_telling =
        |word: &String| QUESTION_WORDS.contains(&word.as_str()) || is_among(word, "the is are does can i my");
    let is_not_another = |found: whatlang::Info| !found.is_reliable() || found.lang() == whatlang::Lang::Eng;
    words.iter().any(is_telling) || (text.is_ascii() && whatlang::detect(text).is_none_or(is_not_another))
}

pub fn is_yes_or_no(word: &str) -> bool {
    word == "yes" || word == "no"
}

pub fn stemmer() -> Stemmer {
    Stemmer::create(Algorithm::English)
}
