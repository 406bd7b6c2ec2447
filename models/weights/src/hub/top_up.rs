//! Brings an outdated folder up to date, without holding up a model that already works.

use std::cell::Cell;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use super::download::Download;
use super::layout::{self, State};
use super::revisions::HubName;
use super::source::Source;
use super::{Hub, OnDownload};

/// How long a model that already works waits to learn whether the hub can be reached.
const PROBE_TIMEOUT: Duration = Duration::from_secs(5);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(24 * 60 * 60);

/// An outdated folder is usable as it is, so a failed download is only a warning, unless `progress` stopped it.
pub fn if_due(hub: &Hub, name: &str, folder: &Path, progress: OnDownload) -> Result<()> {
    // A damaged file is worth an attempt every time, since the model may not load without it.
    let is_sound = layout::has_sound_files(folder).unwrap_or(false);
    if is_sound && HubName::parse(name)?.pin().is_some() {
        // The mark only saves reading the files again, so a cache that cannot be written does without it.
        let _ = layout::mark_up_to_date(folder);
        return Ok(());
    }
    if is_sound && layout::time_since_failed_top_up(folder).is_some_and(|time| time < PAUSE_AFTER_FAILURE) {
        return Ok(());
    }

    let was_stopped = Cell::new(false);
    let watched = |label: &str, done: u64, total: u64| -> Result<()> {
        progress(label, done, total).inspect_err(|_| was_stopped.set(true))
    };
    if let Err(error) = attempt(hub, name, folder, &watched) {
        if was_stopped.get() {
            return Err(error);
        }
        // A cache that cannot be written fails at its lock, before any wait for the network.
        let _ = layout::mark_top_up_failed(folder);
        tracing::warn!(
            "`{name}` is used as it is, since its newer files cannot be fetched (HF_HUB_OFFLINE=1 skips the \
             attempt): {error:#}"
        );
    }
    Ok(())
}

fn attempt(hub: &Hub, name: &str, folder: &Path, progress: OnDownload) -> Result<()> {
    let _lock = layout::lock(folder, name, progress)?;
    if State::of(folder) == State::Complete {
        return Ok(());
    }
    let impatient = Hub { retries: 0, stall_timeout: hub.stall_timeout.min(PROBE_TIMEOUT), ..hub.clone() };
    let source = Source::resolve(&impatient, name, progress)?;
    Download::new(hub, source, folder, progress)?.top_up()
}
