//! What the daemon does unasked, each on a thread of its own. A chore returns how long to rest before its next round.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use anyhow::Result;
use ragwell_core::Progress;
use ragwell_improving::{Improve, Material};
use ragwell_search::AddReport;
use ragwell_team::clerk::{Forget, Memo, Stamp};

use super::handle::Daemon;
use super::log::log_note;
use crate::api::watching::rest_after;
use crate::settings::Hours;

const REST_AFTER_FAILURE: Duration = Duration::from_secs(10);
/// Holds the library's stamp at the last unasked run.
const STAMP_MEMO: &str = "improved at";

pub fn start(daemon: &Daemon) -> Result<()> {
    ragwell_platform::memory::keep_returning_freed_memory()?;
    repeat(daemon, "loading the models", load_models)?;
    repeat(daemon, "erasing old history", expire_history)?;
    repeat(daemon, "improving", improve_if_due)?;
    let mut known_problems = BTreeSet::new();
    repeat(daemon, "following folders", move |daemon| follow_folders(daemon, &mut known_problems))
}

/// Runs the chore until the daemon stops. A failure that repeats is logged once.
fn repeat(
    daemon: &Daemon,
    name: &'static str,
    mut chore: impl FnMut(&Daemon) -> Result<Duration> + Send + 'static,
) -> Result<()> {
    let daemon = daemon.clone();
    std::thread::Builder::new().name(name.into()).spawn(move || {
        let mut last_failure: Option<String> = None;
        loop {
            let outcome = chore(&daemon).map_err(|error| format!("{error:#}"));
            if daemon.is_stopping() {
                return;
            }
            if let Err(failure) = &outcome
                && last_failure.as_ref() != Some(failure)
            {
                tracing::warn!("{name} failed: {failure}");
            }
            last_failure = outcome.clone().err();
            std::thread::sleep(outcome.unwrap_or(REST_AFTER_FAILURE));
        }
    })?;
    Ok(())
}

fn load_models(daemon: &Daemon) -> Result<Duration> {
    daemon.readiness.load_models()?;
    Ok(Duration::from_millis(100))
}

fn expire_history(daemon: &Daemon) -> Result<Duration> {
    let days = daemon.settings().history_days;
    if days > 0 {
        daemon.client.send(&daemon.client.actors.clerk, Forget::OlderThanDays(days))?;
    }
    Ok(Duration::from_secs(3600))
}

/// Logs only the problems that the last scan did not have.
fn follow_folders(daemon: &Daemon, known_problems: &mut BTreeSet<String>) -> Result<Duration> {
    let began = Instant::now();
    let report = daemon.ragwell().sync_folders()?;
    let problems = problems(&report);
    for problem in problems.difference(known_problems) {
        log_note(&Progress::Note(problem.clone()));
    }
    *known_problems = problems;
    let shortest = Duration::from_secs(daemon.settings().sync_seconds);
    if report.added + report.updated + report.removed > 0 {
        return Ok(shortest);
    }
    Ok(shortest.max(rest_after(began.elapsed())))
}

fn problems(report: &AddReport) -> BTreeSet<String> {
    let failed = report.failed.iter().map(|file| format!("failed {}: {}", file.path, file.reason));
    let skipped = report.skipped.iter().map(|file| format!("skipped {}: {}", file.path, file.reason));
    let unread = report.unread.iter().map(|part| format!("unread in {}: {}", part.path, part.reason));
    failed.chain(skipped).chain(unread).collect()
}

fn improve_if_due(daemon: &Daemon) -> Result<Duration> {
    let settings = daemon.settings();
    let Some(hours) = Hours::parse(&settings.improve_hours)? else { return Ok(Duration::MAX) };
    let minutes = settings.improve_minutes.min(hours.length);
    let now = jiff::ZonedDateTime::now();
    let is_due = hours.hold(60 * now.hour() as u64 + now.minute() as u64, minutes)
        && daemon.idle_time().as_secs() >= 60 * settings.idle_minutes
        && daemon.runner.is_free()?
        && daemon.ragwell().collections()?.iter().any(|collection| collection.training);
    if is_due {
        improve_on_news(daemon, Duration::from_secs(60 * minutes))?;
    }
    Ok(Duration::from_secs(5))
}

/// Trains if there is anything new to learn from since the last unasked run.
fn improve_on_news(daemon: &Daemon, budget: Duration) -> Result<()> {
    let client = &daemon.client;
    let clerk = &client.actors.clerk;
    let stamp = Some(client.send(clerk, Stamp)?);
    if stamp == client.send(clerk, Memo::Get(STAMP_MEMO.into()))? {
        return Ok(());
    }
    let material = Material::Library { forget: false, figures: false };
    // The Runner reports a failure, and the same material would only fail again.
    let _ = daemon.runner.run_unasked(Improve::new(material, budget));
    client.send(clerk, Memo::Put(STAMP_MEMO.into(), stamp))?;
    Ok(())
}
