//! The third step of adding: the files that have changed are indexed in turn, and scans wait until the end.

use std::collections::BTreeSet;
use std::time::Instant;

use anyhow::Result;
use ragwell_core::Progress;
use ragwell_store::Store;

use super::candidate::{Arrival, Candidate};
use super::indexer::{Indexer, Outcome};
use super::report::{AddReport, FileProblem, unread};
use super::settings::LONGEST_BRIEF_PASS;

struct Queued {
    file: Candidate,
    /// The hash of the text that the file had before this pass.
    hash_before: Option<String>,
}

/// Returns the files that now hold no text. A watcher may leave some files to its next pass.
pub fn run(
    store: &Store,
    indexer: &Indexer,
    files: Vec<Candidate>,
    watching: bool,
    report: &mut AddReport,
) -> Result<BTreeSet<String>> {
    let mut tally = Tally { store, report, emptied: BTreeSet::new() };
    let mut changed = Vec::new();
    for file in files {
        // Under its new path, a moved file counts as added.
        let hash_before = store.document_hash(&file.record.source)?.filter(|_| file.arrival != Arrival::Moved);
        let is_settled = file.is_untouched() && file.known.as_ref() == Some(&file.record);
        // Half of a new text would delete what was learned from the other half.
        let is_being_written = watching && hash_before.is_some() && file.is_fresh;
        if is_being_written {
            tally.report.unchanged += 1;
        } else if is_settled && !indexer.is_worth_retrying(&file.record) {
            tally.record(Queued { file, hash_before })?;
        } else {
            changed.push(Queued { file, hash_before });
        }
    }

    let began = Instant::now();
    let is_out_of_time = |done: usize| watching && done > 0 && began.elapsed() >= LONGEST_BRIEF_PASS;
    let mut scans = Vec::new();
    let total = changed.len();
    for (done, mut queued) in changed.into_iter().enumerate() {
        if is_out_of_time(done) {
            break;
        }
        match indexer.refresh(&mut queued.file, &Progress::count("indexing files", done, total))? {
            Outcome::Done => tally.record(queued)?,
            Outcome::AwaitsOcr => scans.push(queued),
        }
    }

    let total = scans.len();
    for (done, mut queued) in scans.into_iter().enumerate() {
        if is_out_of_time(done) {
            break;
        }
        indexer.read_scan(&mut queued.file, &Progress::count("reading scans", done, total))?;
        tally.record(queued)?;
    }
    Ok(tally.emptied)
}

/// Enters what became of each file into the report.
struct Tally<'a> {
    store: &'a Store,
    report: &'a mut AddReport,
    /// The files that have a stored document and now hold no text.
    emptied: BTreeSet<String>,
}

impl Tally<'_> {
    fn record(&mut self, Queued { file, hash_before }: Queued) -> Result<()> {
        let source = &file.record.source;
        let hash_after = self.store.document_hash(source)?;
        if file.arrival == Arrival::Moved {
            self.report.removed += 1;
        }
        match &file.record.problem {
            _ if file.arrival == Arrival::Removed => self.report.skipped.push(FileProblem::removed(source)),
            Some(reason) if file.record.failed => self.report.failed.push(FileProblem::new(source, reason)),
            Some(reason) => {
                self.report.skipped.push(FileProblem::new(source, reason));
                if hash_after.is_some() {
                    self.emptied.insert(source.clone());
                }
            }
            None if hash_before.is_none() => self.report.added += 1,
            None if hash_before != hash_after => self.report.updated += 1,
            None => self.report.unchanged += 1,
        }
        self.report.unread.extend(unread(&file.record)?);
        Ok(())
    }
}
