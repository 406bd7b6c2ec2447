//! Following files as they change.

use std::collections::HashSet;
use std::hash::Hash;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use ragwell_search::AddReport;
use ragwell_team::clerk::Folders;

use super::documents::Addition;
use super::error::{ErrorKind, Result};
use super::handle::Ragwell;

const SHORTEST_REST: Duration = Duration::from_secs(1);
const LONGEST_REST: Duration = Duration::from_secs(60);
/// A rest is this many times as long as a scan that finds no change, so that watching takes little of a core.
const REST_RATIO: u32 = 20;
const CHECK_EVERY: Duration = Duration::from_millis(50);

impl Ragwell {
    /// Adds, and then follows the files until this handle's [`Cancel`](crate::Cancel) is used. `on_change` gets the
    /// first report, and each later one that has news, with only the problems that are new.
    pub fn watch(&self, addition: &Addition, mut on_change: impl FnMut(AddReport)) -> Result<()> {
        let mut last: Option<AddReport> = None;
        let mut rest = SHORTEST_REST;
        loop {
            let began = Instant::now();
            let report = match self.scan(addition, last.is_some()) {
                Err(error) if error.kind() == ErrorKind::Cancelled => return Ok(()),
                report => report?,
            };
            let news = match &last {
                Some(last) => news_since(last, &report),
                None => Some(report.clone()),
            };
            match news {
                Some(news) => on_change(news),
                None => rest = rest_after(began.elapsed()),
            }
            last = Some(report);
            self.sleep_unless_cancelled(rest);
        }
    }

    /// Scans the folders that were added, and those in `serve.folders`, once for changes.
    pub fn sync_folders(&self) -> Result<AddReport> {
        let added = self.send(&self.actors().clerk, Folders)?;
        let mut paths = added.clone();
        for folder in &self.client.settings().serve.folders {
            let folder = PathBuf::from(folder);
            let folder = folder.canonicalize().unwrap_or(folder);
            if !added.contains(&folder) {
                paths.push(folder);
            }
        }
        self.scan(&Addition::new(paths), true)
    }

    fn sleep_unless_cancelled(&self, time: Duration) {
        let began = Instant::now();
        while began.elapsed() < time && !self.client.cancel.is_cancelled() {
            std::thread::sleep(CHECK_EVERY);
        }
    }
}

/// How long to rest after a scan that took this long and found no change.
pub fn rest_after(scan: Duration) -> Duration {
    (REST_RATIO * scan).clamp(SHORTEST_REST, LONGEST_REST)
}

/// The report without the problems that the last one had; `None` if nothing is left to tell.
fn news_since(last: &AddReport, report: &AddReport) -> Option<AddReport> {
    let mut news = report.clone();
    keep_new(&mut news.skipped, &last.skipped);
    keep_new(&mut news.failed, &last.failed);
    keep_new(&mut news.unread, &last.unread);
    let changes = news.added + news.updated + news.removed;
    let problems = news.skipped.len() + news.failed.len() + news.unread.len();
    if changes + problems > 0 { Some(news) } else { None }
}

fn keep_new<T: Eq + Hash>(problems: &mut Vec<T>, known: &[T]) {
    let known: HashSet<&T> = known.iter().collect();
    problems.retain(|problem| !known.contains(problem));
}
