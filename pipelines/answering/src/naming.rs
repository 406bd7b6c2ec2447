//! Finds the document that a question names.

use std::collections::HashSet;
use std::path::Path;
use std::sync::LazyLock;

use ragwell_core::text::{canonical, one_line};
use regex::Regex;

use crate::english::kind;
use crate::text::stems;

/// A word with an extension, such as `dock.md`.
static FILE_NAME: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[\w)\]]{2}\.[[:alpha:]][[:alnum:]]{1,4}\b").expect("it is a valid pattern"));

pub fn has_file_name(question: &str) -> bool {
    FILE_NAME.is_match(question)
}

/// Whether the question asks for the contents of a file, whether or not the library has it. A subject such as Node.js
/// has no document's extension.
pub fn relies_on_a_file(question: &str) -> bool {
    static DOCUMENT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)\S+\.(pdf|docx?|odt|rtf|txt|md|html?|epub|xlsx?|ods|csv|tsv|pptx?|eml)\b")
            .expect("it is a valid pattern")
    });
    let Some(name) = DOCUMENT.find(question) else { return false };
    kind::cites_what_follows(&question[..name.start()]) || kind::asks_only_for_contents(&DOCUMENT.replace(question, ""))
}

/// The documents whose file names stand in a question.
pub struct Spelled<'a> {
    pub documents: Vec<&'a str>,
    /// The text before the name; `None` unless the question has exactly one name, which several documents may share.
    pub before: Option<String>,
    /// The question without the names.
    pub rest: String,
}

/// Where a longer name covers a shorter one, as `hr/leave.md` and `sick leave.md` cover `leave.md`, only the longer counts.
pub fn spelled_out<'a>(question: &str, documents: &'a [String]) -> Spelled<'a> {
    let asked = canonical(question).to_lowercase();
    let mut found = Vec::new();
    for document in documents {
        let path = canonical(document).to_lowercase();
        let endings = path.match_indices('/').map(|(slash, _)| &path[slash + 1..]);
        // The whole path comes first, and the bare file name last.
        let span = [path.as_str()].into_iter().chain(endings).find_map(|ending| {
            let start = find_whole(&asked, ending).filter(|_| has_file_name(ending))?;
            Some(start..start + ending.len())
        });
        found.extend(span.map(|span| (document.as_str(), span)));
    }
    let spans: HashSet<_> = found.iter().map(|(_, span)| span.clone()).collect();
    found.retain(|(_, span)| !spans.iter().any(|other| other.end == span.end && other.start < span.start));
    let is_named = |at: usize| found.iter().any(|(_, span)| span.contains(&at));
    let rest: String = asked.char_indices().filter(|&(at, _)| !is_named(at)).map(|(_, c)| c).collect();
    let first = found.first().map(|(_, span)| span);
    let only = first.filter(|&first| found.iter().all(|(_, span)| span == first));
    Spelled {
        before: only.map(|span| asked[..span.start].into()),
        documents: found.iter().map(|(document, _)| *document).collect(),
        rest: one_line(&rest),
    }
}

/// Where `name` stands in `text`, other than as a part of a longer name.
fn find_whole(text: &str, name: &str) -> Option<usize> {
    let is_whole = |&start: &usize| {
        !text[..start].ends_with(|c: char| c.is_alphanumeric() || "_-./".contains(c))
            && !text[start + name.len()..].starts_with(char::is_alphanumeric)
    };
    text.match_indices(name).map(|(start, _)| start).find(is_whole)
}

/// The documents that "Summarize the 2026 leave policy" names: each word of the subject is in the file's name or its
/// folder's, and each word of the file's name but for its numbers is in the subject.
pub fn described<'a>(question: &str, documents: &'a [String]) -> Vec<&'a str> {
    let subject = name_stems(&kind::without_summary_words(&spaced(question)));
    let is_described = |document: &&String| {
        let path = Path::new(document.as_str());
        let own =
            name_stems(&kind::without_summary_words(&spaced(&path.file_stem().unwrap_or_default().to_string_lossy())));
        let folder = name_stems(&path.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy());
        let is_asked = |word: &String| subject.contains(word) || word.contains(char::is_numeric);
        !subject.is_disjoint(&own) && own.iter().all(is_asked) && subject.is_subset(&(&own | &folder))
    };
    documents.iter().filter(is_described).map(String::as_str).collect()
}

fn spaced(name: &str) -> String {
    name.replace(['_', '.'], " ")
}

fn name_stems(name: &str) -> HashSet<String> {
    stems(&spaced(name))
}

/// Each path without the folders that all of them share.
pub fn short_names<'a>(paths: &[&'a str]) -> Vec<&'a str> {
    let folder_of_first = paths.first().map_or("", |first| &first[..first.rfind('/').map_or(0, |slash| slash + 1)]);
    let mut folders = folder_of_first.rmatch_indices('/').map(|(slash, _)| &folder_of_first[..=slash]);
    let shared = folders.find(|folder| paths.iter().all(|path| path.starts_with(folder))).unwrap_or_default();
    paths.iter().map(|path| &path[shared.len()..]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn library() -> Vec<String> {
        let names =
            ["hr/leave.md", "old/leave.md", "hr/Sick Leave.md", "nda_289.txt", "travel-2023.md", "travel-2026.md"];
        names.map(|name| format!("/docs/{name}")).into()
    }

    #[test]
    fn a_file_name_counts_whole_in_any_case_and_the_longest_wins() {
        let library = library();
        let named = |question| {
            short_names(&[&["/docs/"], &spelled_out(question, &library).documents[..]].concat())[1..].join(" ")
        };
        assert_eq!(named("Summarize \"NDA_289.txt\"."), "nda_289.txt");
        assert_eq!(named("What is in sick leave.md?"), "hr/Sick Leave.md");
        assert_eq!(named("What is in old/leave.md?"), "old/leave.md");
        assert_eq!(named("What is in leave.md?"), "hr/leave.md old/leave.md");
        assert_eq!(named("Is 289.txt like paid-leave.md, new/leave.md or leave.mdx?"), "");
        assert_eq!(spelled_out("In nda_289.txt who signs?", &library).rest, "in who signs?");
    }

    #[test]
    fn a_summary_s_subject_names_a_file_only_if_it_is_that_file_s_name() {
        let library = library();
        assert_eq!(described("Summarize the 2026 travel document", &library), ["/docs/travel-2026.md"]);
        assert_eq!(described("Give me a summary of NDA 289", &library), ["/docs/nda_289.txt"]);
        assert_eq!(described("Summarize the old leave file", &library), ["/docs/old/leave.md"]);
        assert_eq!(described("Summarize travel", &library).len(), 2);
        for question in ["Summarize the travel insurance", "Summarize sick", "Summarize hr", "Summarize"] {
            assert_eq!(described(question, &library), [""; 0], "{question}");
        }
    }
}
