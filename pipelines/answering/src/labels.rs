//! What a passage is called beyond its headings. A file's name, its folders and its parties count as a part of each of
//! its passages, and are spelled out wherever a question uses them.

use ragwell_core::Passage;
use ragwell_core::text::one_line;

use crate::english::names::subjects;
use crate::text::keys;

const MAX_LABEL_PARTS: usize = 4;

/// The names of the passage's document that the query uses and the passage lacks. `path` is below the library's folder.
pub fn label(query: &str, passage: &Passage, path: &str, opening: &str) -> String {
    let mut unsaid = &keys(query) - &keys(&format!("{} {}", passage.title, passage.text));
    let without_extension = path.rsplit_once('.').filter(|(_, end)| !end.contains('/')).map_or(path, |(stem, _)| stem);
    let in_path = without_extension.split('/').map(|part| one_line(&part.replace(['_', '-'], " ")));
    let mut parts = Vec::new();
    for name in in_path.chain(subjects(opening)) {
        let own = keys(&name);
        if !own.is_disjoint(&unsaid) && parts.len() < MAX_LABEL_PARTS {
            unsaid = &unsaid - &own;
            parts.push(name);
        }
    }
    parts.join(" > ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_names_that_the_question_uses_are_added() {
        let passage = Passage { title: "Terms".into(), text: "Fuel is paid for monthly.".into(), ..Passage::default() };
        let of = |query| label(query, &passage, "Berths/orme_marine.md", "---\nport: Leith\n---\n\nWe sell fuel.");
        assert_eq!(of("When does Orme want its money in Leith?"), "orme marine > port: Leith");
        assert_eq!(of("How is a berth paid for?"), "Berths");
        assert_eq!(of("How is fuel paid for?"), "");
    }
}
