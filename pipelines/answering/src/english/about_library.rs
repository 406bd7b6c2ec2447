//! Messages that are about ragwell or the library itself, rather than about what a document says.

use ragwell_core::text::words;

use super::kind::Kind;
use super::wording::without_courtesy;
use super::words::{QUESTION_WORDS, is_among, is_function_word};

const GREETINGS: &str = "hi hello hey morning afternoon evening greetings help";
const THANKS: &str = "thanks thank thx cheers bye goodbye";
/// Words that may stand beside a greeting or thanks, and ask nothing.
const PLEASANTRIES: &str = "good there you very so much many a lot ok okay great perfect please ragwell again";
const ASKS_FOR_HELP: &[&str] =
    &["what can you do", "who are you", "what are you", "what can i ask", "what can i ask you", "how are you"];

const DOCUMENTS: &str = "documents files docs";
/// Words that make documents the library's own, rather than ones that a document speaks of.
const OWNERS: &str = "you your my our library folder collection indexed added uploaded loaded";
/// Every other word that a question about the catalogue may have. "What documents do I need?" has one more.
const CATALOGUE_WORDS: &str = "how many what which list show name count number of me all the are is there in this do \
    does did i we have has got hold holds contain contains been can see read know about total altogether";
const ASKS_FOR_DOCUMENTS: &str = "which what list show find name how many of me all the my our your do does any";
const MENTIONS: &[&[&str]] = &[&["mention"], &["mentioning"], &["refer", "to"], &["talk", "about"], &["speak", "of"]];

pub const WELCOME: &str = "Ask me about your documents: a fact, a list, or a summary of a file. I quote where each \
    answer comes from, and say so when the documents do not tell. \"Which documents do you have?\" lists them.";
pub const FAREWELL: &str = "You are welcome.";

/// `None` for a question about what the documents say. In a conversation, "List the documents" may mean those that the
/// last answer spoke of, so there the library's must be asked for as such.
pub fn kind_of(message: &str, is_in_conversation: bool) -> Option<Kind> {
    if reply_to_pleasantry(message).is_some() {
        return Some(Kind::Greeting);
    }
    if mentioned(message).is_some() {
        return Some(Kind::Mentions);
    }
    let words = words(without_courtesy(message));
    let has = |list| words.iter().any(|word| is_among(word, list));
    let has_no_other =
        words.iter().all(|word| [DOCUMENTS, OWNERS, CATALOGUE_WORDS].iter().any(|list| is_among(word, list)));
    // "What are the documents about?" wants a summary.
    let wants_contents = has("about") && !has("know") || has("contain contains hold holds") && !has(OWNERS);
    let wants_a_rule = has("can") && !has("you");
    (has(DOCUMENTS) && has_no_other && !wants_contents && !wants_a_rule && (has(OWNERS) || !is_in_conversation))
        .then_some(Kind::Catalogue)
}

/// The reply to a message that only greets, thanks or asks for help.
pub fn reply_to_pleasantry(message: &str) -> Option<&'static str> {
    let words = words(message);
    let is_filler = |word: &str| [GREETINGS, THANKS, PLEASANTRIES].iter().any(|list| is_among(word, list));
    let after_greeting: Vec<&str> =
        words.iter().map(String::as_str).skip_while(|word| is_among(word, GREETINGS)).collect();
    if ASKS_FOR_HELP.contains(&after_greeting.join(" ").as_str()) {
        return Some(WELCOME);
    }
    if !words.iter().all(|word| is_filler(word)) {
        return None;
    }
    if words.iter().any(|word| is_among(word, THANKS)) {
        return Some(FAREWELL);
    }
    // "Morning?" may be a follow-up.
    let is_time_of_day = |word: &&String| is_among(word, "morning afternoon evening") && words[0] != "good";
    words.iter().filter(|word| !is_time_of_day(word)).any(|word| is_among(word, GREETINGS)).then_some(WELCOME)
}

/// The words that "Which documents mention …?" looks for.
pub fn mentioned(question: &str) -> Option<Vec<String>> {
    let words = words(without_courtesy(question));
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    let noun = words.iter().position(|word| !is_among(word, ASKS_FOR_DOCUMENTS))?;
    if !is_among(words[noun], DOCUMENTS) {
        return None;
    }
    let rest = &words[noun + 1..];
    let rest = rest.strip_prefix(&["that"]).or(rest.strip_prefix(&["which"])).unwrap_or(rest);
    let subject = MENTIONS.iter().find_map(|verb| rest.strip_prefix(*verb))?;
    // Every word is required but for function words, which would misread alternatives, a whole question, and "IT".
    let is_misread =
        |word: &&str| is_among(word, "or not no without whether if it anything") || QUESTION_WORDS.contains(word);
    if subject.iter().any(is_misread) {
        return None;
    }
    let subject: Vec<String> = subject.iter().filter(|word| !is_function_word(word)).map(|&word| word.into()).collect();
    Some(subject).filter(|subject| !subject.is_empty())
}

/// Opens a list of the library's documents.
pub fn documents_heading(count: usize) -> String {
    if count == 1 { "There is 1 document:".into() } else { format!("There are {count} documents:") }
}

pub fn mentions_heading(count: usize, subject: &str) -> String {
    if count == 1 {
        format!("1 document mentions \"{subject}\":")
    } else {
        format!("{count} documents mention \"{subject}\":")
    }
}

pub fn namesakes_heading(count: usize) -> String {
    format!("{count} documents have that name; ask again with one of these:")
}

pub fn others_line(count: usize) -> String {
    format!("and {count} more")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_messages_about_the_library_itself_get_a_kind() {
        let greetings = ["Hello!", "good morning", "Hi, what can you do?", "help", "OK, thank you very much."];
        let catalogue = ["How many files are in my folder?", "Which documents do you have?", "Please list all files"];
        let mentions = ["Which of my files mention the ramp?", "List the documents that refer to Bay 4"];
        let others = [
            "Hello, when does bay 4 close?",
            "Morning?",
            "Great",
            "Help with parking",
            "What documents do I need?",
            "Which documents do I have to show?",
            "What are the documents about?",
            "What do the files contain?",
            "How many files are in the archive?",
            "Which documents contain proof of age?",
            "Which documents mention cats or dogs?",
            "Which documents mention IT policy?",
            "Do the documents mention how long the notice is?",
            "How many files can I have?",
            "",
        ];
        let kinds = [Some(Kind::Greeting), Some(Kind::Catalogue), Some(Kind::Mentions), None];
        for (messages, kind) in [&greetings[..], &catalogue, &mentions, &others].into_iter().zip(kinds) {
            for message in messages {
                assert_eq!(kind_of(message, false), kind, "{message}");
            }
        }
    }

    #[test]
    fn in_a_conversation_the_documents_must_be_named_as_the_library_s() {
        assert_eq!(kind_of("List the documents", true), None);
        assert_eq!(kind_of("List your documents", true), Some(Kind::Catalogue));
    }
}
