//! What the daemon does unasked, each on a thread of its own.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::Result;
use ragwell_actors::Load;
use ragwell_actors::clerk::{Collections, Folders, Forget, Memo, Stamp};
use ragwell_actors::improver::{Improve, Material};
use ragwell_actors::ingestor::Add;
use ragwell_actors::supervision::lock;

use super::{Daemon, Hours, log_note};
use crate::documents::rest_after;
use crate::{AddReport, Progress, Ragwell};

const AFTER_FAILURE: Duration = Duration::from_secs(10);
const STAMP_MEMO: &str = "improved at";

pub fn start(daemon: &Arc<Daemon>) -> Result<()> {
    ragwell_actors::keep_returning_freed_memory()?;
    repeat(daemon, "loading the models", Daemon::load_models)?;
    repeat(daemon, "erasing old history", Daemon::expire_history)?;
    repeat(daemon, "improving", Daemon::improve_if_due)?;
    let mut known = BTreeSet::new();
    repeat(daemon, "following folders", move |daemon| {
        let began = Instant::now();
        let AddReport { added, updated, removed, failed, skipped, unread, .. } = daemon.sync(&daemon.ragwell)?;
        let failed = failed.iter().map(|file| format!("failed {}: {}", file.path, file.reason));
        let skipped = skipped.iter().map(|file| format!("skipped {}: {}", file.path, file.reason));
        let unread = unread.iter().map(|part| format!("unread in {}: {}", part.path, part.reason));
        let problems: BTreeSet<String> = failed.chain(skipped).chain(unread).collect();
        for problem in problems.difference(&known) {
            log_note(&Progress::Note(problem.clone()));
        }
        known = problems;
        let least = Duration::from_secs(daemon.settings().sync_seconds);
        Ok(if added + updated + removed > 0 { least } else { least.max(rest_after(began.elapsed())) })
    })
}

/// `chore` returns how long to rest.
fn repeat(
    daemon: &Arc<Daemon>,
    name: &'static str,
    mut chore: impl FnMut(&Daemon) -> Result<Duration> + Send + 'static,
) -> Result<()> {
    let (daemon, mut last_failure) = (daemon.clone(), None);
    std::thread::Builder::new().name(name.into()).spawn(move || {
        loop {
            let outcome = chore(&daemon).map_err(|error| format!("{error:#}"));
            if daemon.ragwell.cancel.is_cancelled() {
                return;
            }
            if let Some(failure) = outcome.as_ref().err().filter(|&failure| Some(failure) != last_failure.as_ref()) {
                tracing::warn!("{name} failed: {failure}");
            }
            last_failure = outcome.clone().err();
            std::thread::sleep(outcome.unwrap_or(AFTER_FAILURE));
        }
    })?;
    Ok(())
}

impl Daemon {
    fn load_models(&self) -> Result<Duration> {
        let restarts = self.generator_restarts();
        if *lock(&self.loaded) != Ok(restarts) {
            let logged = Mutex::new(HashSet::<String>::new());
            let telling = self.ragwell.with_progress(move |progress| {
                log_note(&progress);
                if let Progress::Download { name, .. } = progress
                    && lock(&logged).insert(name.clone())
                {
                    tracing::warn!("downloading {name}");
                }
            });
            let result = telling.send(&self.ragwell.actors.answerer, Load);
            *lock(&self.loaded) = result.as_ref().map(|()| restarts).map_err(ToString::to_string);
            // After another crash there is no reason to rest.
            result.or_else(|error| if error.kind() == crate::ErrorKind::Restarting { Ok(()) } else { Err(error) })?;
        }
        Ok(Duration::from_millis(100))
    }

    fn expire_history(&self) -> Result<Duration> {
        if let days @ 1.. = self.settings().history_days {
            self.ragwell.send(&self.ragwell.actors.clerk, Forget::OlderThanDays(days))?;
        }
        Ok(Duration::from_secs(3600))
    }

    /// One look at the folders of the settings, and at those that were added.
    pub fn sync(&self, ragwell: &Ragwell) -> crate::Result<AddReport> {
        let mut paths = ragwell.send(&ragwell.actors.clerk, Folders)?;
        let configured =
            self.settings().folders.iter().map(PathBuf::from).map(|path| path.canonicalize().unwrap_or(path));
        let new = Vec::from_iter(configured.filter(|folder| !paths.iter().any(|known| folder == known)));
        paths.extend(new);
        ragwell.send(&ragwell.actors.ingestor, Add { paths, watching: true, ..Add::default() })
    }

    fn improve_if_due(&self) -> Result<Duration> {
        let (settings, ragwell, clerk) = (self.settings(), &self.ragwell, &self.ragwell.actors.clerk);
        let Some(hours) = Hours::parse(&settings.improve_hours)? else { return Ok(Duration::MAX) };
        let (now, minutes) = (jiff::ZonedDateTime::now(), settings.improve_minutes.min(hours.length));
        let is_due = hours.hold(60 * now.hour() as u64 + now.minute() as u64, minutes)
            && lock(&self.last_asked).elapsed().as_secs() >= 60 * settings.idle_minutes
            && self.runner.is_free()?
            && ragwell.send(clerk, Collections::List)?.iter().any(|one| one.training);
        let stamp = is_due.then(|| ragwell.send(clerk, Stamp)).transpose()?;
        if is_due && stamp != ragwell.send(clerk, Memo::Get(STAMP_MEMO.into()))? {
            let material = Material::Library { forget: false, figures: false };
            // The Runner reports a failure, and the same material would only fail again.
            let _ = self.runner.run_unasked(Improve::new(material, Duration::from_secs(60 * minutes)));
            ragwell.send(clerk, Memo::Put(STAMP_MEMO.into(), stamp))?;
        }
        Ok(Duration::from_secs(5))
    }
}
