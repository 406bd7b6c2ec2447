//! The library's methods for adding, removing and searching documents.

use std::collections::HashSet;
use std::hash::Hash;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use ragwell_actors::Scope;
use ragwell_actors::clerk::ShowFigure;
use ragwell_actors::ingestor::{Add, Reindex, Remove};
use ragwell_actors::registry::TakeInventory;
use ragwell_actors::retriever::Search;
use ragwell_task::Passage;

use crate::{AddReport, Addition, ErrorKind, Hit, Inventory, Query, Ragwell, Result, StoredDocument};

const LEAST_REST: Duration = Duration::from_secs(1);
const LONGEST_REST: Duration = Duration::from_secs(60);
/// A rest is this many times as long as a look that finds no change, so that watching takes little of a core.
const REST_RATIO: u32 = 20;
const FEW_HITS: usize = 20;
const CHECK_EVERY: Duration = Duration::from_millis(50);

impl Ragwell {
    /// Indexes files and folders, or brings them up to date. A file that fails is listed, and the rest go on.
    pub fn add(&self, paths: impl IntoIterator<Item = impl Into<PathBuf>>) -> Result<AddReport> {
        self.add_with(&Addition::new(paths))
    }

    /// The same, with options.
    pub fn add_with(&self, addition: &Addition) -> Result<AddReport> {
        self.look(addition, false)
    }

    fn look(&self, Addition(add): &Addition, watching: bool) -> Result<AddReport> {
        let paths = add.paths.iter().map(|path| self.located(path.clone())).collect();
        self.send(&self.actors.ingestor, Add { paths, watching, ..add.clone() })
    }

    /// Adds, and then follows the files until this handle's [`Cancel`](crate::Cancel) is used. `on_change` gets the
    /// first report, and each later one that has news, with only the problems that are new.
    pub fn watch(&self, addition: &Addition, mut on_change: impl FnMut(AddReport)) -> Result<()> {
        let (mut last, mut rest) = (None::<AddReport>, LEAST_REST);
        loop {
            let began = Instant::now();
            let report = match self.look(addition, last.is_some()) {
                Err(error) if error.kind() == ErrorKind::Cancelled => return Ok(()),
                report => report?,
            };
            let (mut news, changes) = (report.clone(), report.added + report.updated + report.removed);
            if let Some(last) = &last {
                keep_new(&mut news.skipped, &last.skipped);
                keep_new(&mut news.failed, &last.failed);
                keep_new(&mut news.unread, &last.unread);
            }
            if last.replace(report).is_none()
                || changes + news.skipped.len() + news.failed.len() + news.unread.len() > 0
            {
                on_change(news);
            } else {
                rest = rest_after(began.elapsed());
            }
            let resting = Instant::now();
            while resting.elapsed() < rest && !self.cancel.is_cancelled() {
                std::thread::sleep(CHECK_EVERY);
            }
        }
    }

    /// Takes files and folders out of the library, and returns the number of documents. The files stay on disk.
    pub fn remove(&self, paths: impl IntoIterator<Item = impl Into<PathBuf>>) -> Result<usize> {
        self.send(&self.actors.ingestor, Remove(paths.into_iter().map(|path| self.located(path.into())).collect()))
    }

    /// The documents in the library.
    pub fn documents(&self) -> Result<Vec<StoredDocument>> {
        Ok(self.inventory()?.documents)
    }

    /// The documents, with the files and pages that could not be read.
    pub fn inventory(&self) -> Result<Inventory> {
        self.send(&self.actors.registry, TakeInventory)
    }

    /// Embeds the stored text again, after a change of embedder. Returns the number of passages.
    pub fn reindex(&self) -> Result<usize> {
        self.send(&self.actors.ingestor, Reindex)
    }

    /// The best passages and figures for `query`, best first. Identical ones are given once.
    pub fn search(&self, query: &str, limit: usize) -> Result<Vec<Hit>> {
        self.search_with(&Query::new(query), limit)
    }

    /// The same, in a part of the library or with an image.
    pub fn search_with(&self, query: &Query, limit: usize) -> Result<Vec<Hit>> {
        let search = Search::new(&query.text, limit, self.located_scope(query.scope.clone()));
        let search = Search { image: query.image.clone(), needs_text: false, ..search };
        let hit = |Passage { source, page, place, date, title, text, figure, score, .. }| Hit {
            source,
            page,
            place,
            date,
            title,
            text,
            figure,
            score,
        };
        let retriever = if limit > FEW_HITS { &self.actors.bulk_retriever } else { &self.actors.retriever };
        Ok(self.send(retriever, search)?.into_iter().map(hit).collect())
    }

    /// The picture of a hit's or a citation's figure, as a JPEG file; `None` once no document has it.
    pub fn figure(&self, id: &str) -> Result<Option<Vec<u8>>> {
        let order = ShowFigure { id: id.into(), scope: Scope::default() };
        Ok(self.send(&self.actors.clerk, order)?.map(|picture| picture.0))
    }
}

/// For a look that took this long and found no change.
pub(crate) fn rest_after(look: Duration) -> Duration {
    (REST_RATIO * look).clamp(LEAST_REST, LONGEST_REST)
}

fn keep_new<T: Eq + Hash>(problems: &mut Vec<T>, known: &[T]) {
    let known: HashSet<&T> = known.iter().collect();
    problems.retain(|problem| !known.contains(problem));
}
