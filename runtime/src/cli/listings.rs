//! Files and passages in words, for a person.

use super::wording::{count, if_any, origin};
use crate::text::one_line;
use crate::{AddReport, FileProblem, Hit, Inventory, StoredDocument, Unread};

pub fn added(report: &AddReport) -> String {
    let AddReport { added, updated, unchanged, removed, skipped, failed, unread, .. } = report;
    let problems = problems("skipped", skipped) + &problems("failed", failed) + &gaps(unread);
    let rest = if_any(&[(*removed, "removed"), (skipped.len(), "skipped"), (failed.len(), "failed")]);
    format!("{problems}{added} added, {updated} updated, {unchanged} unchanged{rest}.")
}

pub fn inventory(Inventory { documents, failed, unread, set_aside, .. }: &Inventory) -> String {
    let mut words = String::new();
    if documents.is_empty() {
        words += "The library is empty. Add documents with `ragwell add PATH`.\n";
    }
    let has_collections = documents.iter().any(|document| document.collection != "default");
    for StoredDocument { source, chunks, collection, .. } in documents {
        let collection = if has_collections { format!(" in {collection}") } else { String::new() };
        words += &format!("{source} ({}{collection})\n", count(*chunks, "passage"));
    }
    words + &problems("failed", failed) + &gaps(unread) + &problems("set aside", set_aside)
}

fn problems(outcome: &str, files: &[FileProblem]) -> String {
    files.iter().map(|file| format!("{outcome} {}: {}\n", file.path, file.reason)).collect()
}

/// A line for each file and reason.
fn gaps(unread: &[Unread]) -> String {
    let mut words = String::new();
    for alike in unread.chunk_by(|a, b| a.path == b.path && a.reason == b.reason) {
        let pages: Vec<u32> = alike.iter().filter_map(|gap| gap.page).collect();
        words += &format!("unread {}{}: {}\n", alike[0].path, page_ranges(&pages), alike[0].reason);
    }
    words
}

/// Such as ", pages 2-4, 7".
fn page_ranges(pages: &[u32]) -> String {
    let mut ranges = Vec::new();
    for run in pages.chunk_by(|a, b| a + 1 == *b) {
        match run {
            [first, .., last] => ranges.push(format!("{first}-{last}")),
            single => ranges.push(single[0].to_string()),
        }
    }
    let noun = match pages.len() {
        0 => "",
        1 => ", page ",
        _ => ", pages ",
    };
    format!("{noun}{}", ranges.join(", "))
}

pub fn hits(hits: &[Hit]) -> String {
    let mut words = String::new();
    for (index, Hit { source, place, date, title, text, figure, score, .. }) in hits.iter().enumerate() {
        let title = if title.is_empty() { String::new() } else { format!(", {title}") };
        let text = one_line(&format!("{} {text}", if figure.is_some() { "[picture]" } else { "" }));
        words += &format!("{}. {}{title} (score {score:.1})\n   {text}\n\n", index + 1, origin(source, place, date));
    }
    words
}
