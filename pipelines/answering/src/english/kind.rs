//! The kinds of question, and the wording that asks for each.

use ragwell_core::text::words;

use super::comparing;
use super::wording::{self, after, without_courtesy};
use super::words::{is_among, is_function_word};

/// What the model is asked about each section, for a summary of a whole document.
pub const SUMMARIZE: &str = "Summarize the text.";

const COMMANDS: [&str; 12] = [
    "give me a summary of",
    "give me an overview of",
    "summarize",
    "summarise",
    "explain",
    "describe",
    "tell me about",
    "tell me",
    "list all",
    "list every",
    "list",
    "name all",
];
const SUMMARY: &str = "summarize summarise summary overview gist recap";
/// Words for the document itself, or for the form of its summary.
const GENERIC: &str = "document documents file files text article page folder paper report whole entire main key \
    points ideas brief briefly short give me write about please can could would you it everything contents content";
/// Words that ask what a file says.
const CONTENTS: &str = "say says contain contains cover covers tell describe explain show";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A fact, which one or two passages can give.
    Fact,
    YesOrNo,
    /// One of two options that the question offers.
    Choice,
    /// Steps, a reason, a consequence, or what something is.
    Explanation,
    /// A text to be written, such as an email.
    Draft,
    /// Every item of some kind.
    List,
    /// A summary of a document, or of a subject in it.
    Summary,
    /// A greeting, thanks, or a call for help.
    Greeting,
    /// Which documents there are, or how many.
    Catalogue,
    /// Which documents mention something.
    Mentions,
    /// A turn of a conversation with the model alone. A file's row says so; no wording does.
    Chat,
}

impl Kind {
    /// Whether a right answer draws on every passage about its subject, so that a few of them give only a part.
    pub fn wants_everything(self) -> bool {
        match self {
            Self::List | Self::Summary => true,
            Self::Fact | Self::YesOrNo | Self::Choice | Self::Explanation | Self::Draft => false,
            Self::Greeting | Self::Catalogue | Self::Mentions | Self::Chat => false,
        }
    }
}

/// The kind of a question about what the documents say.
pub fn of(question: &str) -> Kind {
    let words = words(without_courtesy(question));
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    let is_generic = |word: &&str| is_function_word(word) || is_among(word, GENERIC);
    match words.iter().copied().find(|word| !is_generic(word)) {
        Some(word) if is_among(word, SUMMARY) && words[0] != "who" && words[0] != "when" => return Kind::Summary,
        None if words.iter().any(|word| ["about", "points", "ideas"].contains(word)) && words.len() > 3 => {
            return Kind::Summary;
        }
        _ => {}
    }
    if wording::subject_of_draft(question).is_some() {
        return Kind::Draft;
    }
    if comparing::options(question).is_some() {
        return Kind::Choice;
    }
    if wording::yes_or_no_clause(question).is_some() {
        return Kind::YesOrNo;
    }
    let asks_for_all = |pair: &[&str]| {
        matches!(pair, ["are" | "were" | "name" | "find" | "show" | "give" | "me", "all" | "every"])
            || matches!(pair, ["complete" | "full" | "a", "list"] | ["are", "mentioned" | "listed"])
    };
    let opens = matches!(words[..], ["list" | "enumerate", ..] | ["what" | "who" | "which", "are" | "were", "the", ..]);
    let is_plural =
        |word: &str| word.len() > 3 && word.ends_with('s') && !word.ends_with("ss") && !is_function_word(word);
    let names_a_kind = match words[..] {
        ["which", kind, ..] | ["name", "the", kind, ..] => is_plural(kind),
        // "What raises the ramp?" has a verb there.
        ["what", kind, "are" | "were" | "do" | "does" | "did" | "can" | "have", ..] => is_plural(kind),
        _ => false,
    };
    if opens || names_a_kind || words.windows(2).any(asks_for_all) {
        Kind::List
    } else if !words.is_empty() && wording::wants_explanation(question) {
        Kind::Explanation
    } else {
        Kind::Fact
    }
}

/// Whether a summary is wanted of a document as a whole, and not of something in it. `names` are its title and path.
pub fn is_about_the_whole(question: &str, names: &str) -> bool {
    let names = words(&names.replace(['_', '.'], " "));
    let mut asked = words(&question.replace(['_', '.'], " ")).into_iter();
    asked.all(|word| {
        is_function_word(&word) || is_among(&word, GENERIC) || is_among(&word, SUMMARY) || names.contains(&word)
    })
}

/// The words that say what is to be summarized.
pub fn without_summary_words(question: &str) -> String {
    let mut words = words(question);
    words.retain(|word| !is_among(word, GENERIC) && !is_among(word, SUMMARY));
    words.join(" ")
}

/// Whether a question that names a file asks for nothing but its contents. `rest` is the question without the name.
pub fn asks_only_for_contents(rest: &str) -> bool {
    let is_empty_word = |word: &String| [GENERIC, SUMMARY, CONTENTS].iter().any(|list| is_among(word, list));
    words(rest)
        .iter()
        .all(|word| is_empty_word(word) || ["what", "is", "s", "in", "does", "the", "of", "a"].contains(&word.as_str()))
}

/// Whether a file whose name follows these words is where the answer is to be found, as after "According to". In "Who
/// approves changes to budget.xlsx?" it is only spoken of.
pub fn looks_in_what_follows(before: &str) -> bool {
    let words = words_before_a_name(before);
    match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [.., "apart" | "aside" | "not" | "except" | "than", "from" | "in"] => false,
        [] | [.., "in" | "from" | "does" | "per"] => true,
        [.., last] => is_among(last, SUMMARY) || cites_what_follows(before),
    }
}

/// Whether these words end with "according to".
pub fn cites_what_follows(before: &str) -> bool {
    matches!(&words_before_a_name(before)[..], [.., according, to] if according == "according" && to == "to")
}

fn words_before_a_name(before: &str) -> Vec<String> {
    let mut words = words(before);
    while words.pop_if(|word| is_among(word, "the my our file document")).is_some() {}
    words
}

/// The question without an opening such as "Explain", which no passage would match.
pub fn subject(question: &str) -> &str {
    after(without_courtesy(question), &COMMANDS).filter(|rest| !words(rest).is_empty()).unwrap_or(question)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_wording_sets_the_kind() {
        for (kind, questions) in [
            (
                Kind::Summary,
                &["Summarize", "Could you please summarise the dock rules?", "What is this document about?"][..],
            ),
            (Kind::Summary, &["Give me a brief summary", "What are the main points?"]),
            (Kind::List, &["List the vessels", "What are all the bays?", "Name every port", "What are the fares?"]),
            (Kind::List, &["Name the ports", "Which ports does it serve?", "What vessels are in the fleet?"]),
            (Kind::Fact, &["What raises the ramp?", "Name the captain", "Which class is she?"]),
            (Kind::YesOrNo, &["Are all the bays open?", "Thanks. Can I park there?"]),
            (Kind::Choice, &["Which is longer, the Tern or the Skua?"]),
            (Kind::Explanation, &["How do I book?", "Tell me about the ramp"]),
            (Kind::Draft, &["Write an email about the fares"]),
            (Kind::List, &["Give me a list of ports", "How many ports are mentioned?"]),
            (
                Kind::Fact,
                &["Which bay stays open all night?", "Who wrote the summary?", "How many bays are there?", ""],
            ),
        ] {
            assert!(questions.iter().all(|question| of(question) == kind), "{questions:?}");
        }
    }

    #[test]
    fn a_summary_is_of_the_whole_unless_it_names_a_part() {
        let whole = |question| is_about_the_whole(question, "The Dock /home/dock_rules.md");
        assert!(whole("Summarize this file.") && whole("Summarise the dock") && whole("Summarize dock_rules.md"));
        assert!(!whole("Summarize the rules for parking"));
    }

    #[test]
    fn a_command_is_not_searched_for() {
        assert_eq!(subject("Please explain how the ramp works"), "how the ramp works");
        assert_eq!(["Listeria?", "Summarize .", "é"].map(subject), ["Listeria?", "Summarize .", "é"]);
    }
}
