//! Files and passages in words, for a person.

use ragwell_task::text::one_line;

use super::wording::{count, if_any, origin};
use crate::{AddReport, FileProblem, Hit, Inventory, StoredDocument, Unread};

pub fn added(report: &AddReport) -> String {
    let AddReport { added, updated, unchanged, removed, skipped, failed, unread, .. } = report;
    let problems = problems("skipped", skipped) + &problems("failed", failed) + &gaps(unread);
    let rest = if_any(&[(*removed, "removed"), (skipped.len(), "skipped"), (failed.len(), "failed")]);
    format!("{problems}{added} added, {updated} updated, {unchanged} unchanged{rest}.")
}

pub fn inventory(Inventory { documents, failed, unread, set_aside, .. }: &Inventory) -> String {
    let has_collections = documents.iter().any(|one| one.collection != "default");
    let line = |StoredDocument { source, chunks, collection, .. }: &StoredDocument| {
        let collection = if has_collections { format!(" in {collection}") } else { String::new() };
        format!("{source} ({}{collection})\n", count(*chunks, "passage"))
    };
    let listed = match documents.is_empty() {
        true => "The library is empty. Add documents with `ragwell add PATH`.\n".into(),
        false => documents.iter().map(line).collect::<String>(),
    };
    listed + &problems("failed", failed) + &gaps(unread) + &problems("set aside", set_aside)
}

fn problems(outcome: &str, files: &[FileProblem]) -> String {
    files.iter().map(|file| format!("{outcome} {}: {}\n", file.path, file.reason)).collect()
}

fn gaps(unread: &[Unread]) -> String {
    let line = |alike: &[Unread]| {
        let pages: Vec<u32> = alike.iter().filter_map(|gap| gap.page).collect();
        let run = |run: &[u32]| match run {
            [first, .., last] => format!("{first}-{last}"),
            one => one[0].to_string(),
        };
        let runs = pages.chunk_by(|a, b| a + 1 == *b).map(run).collect::<Vec<_>>().join(", ");
        let noun = ["", ", page ", ", pages "][pages.len().min(2)];
        format!("unread {}{noun}{runs}: {}\n", alike[0].path, alike[0].reason)
    };
    unread.chunk_by(|a, b| (&a.path, &a.reason) == (&b.path, &b.reason)).map(line).collect()
}

pub fn hits(hits: &[Hit]) -> String {
    let hit = |(rank, Hit { source, place, date, title, text, figure, score, .. }): (usize, &Hit)| {
        let title = if title.is_empty() { String::new() } else { format!(", {title}") };
        let text = one_line(&format!("{} {text}", if figure.is_some() { "[picture]" } else { "" }));
        format!("{rank}. {}{title} (score {score:.1})\n   {text}\n\n", origin(source, place, date))
    };
    (1..).zip(hits).map(hit).collect()
}
