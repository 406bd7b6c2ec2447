//! Deletes what a training run has written.

use std::time::{Duration, Instant};

use anyhow::Result;
use ragwell_core::Call;
use ragwell_improving::{adapters_made, why_given_up};
use ragwell_store::Store;

use crate::resources::data_dir::DataDir;
use crate::resources::features;
use crate::resources::run_files::RunFiles;

const CHECK_EVERY: Duration = Duration::from_millis(100);
/// The wait for the run's lock, which `status` holds for a moment too.
const LOCK_TIMEOUT: Duration = Duration::from_millis(300);
/// The wait for a retired run to notice, end its step and clear up.
const STOP_TIMEOUT: Duration = Duration::from_secs(60);

/// Deletes the checkpoints, and the adapters that stages `made` on the way to the one that was judged. The caller must
/// hold the run's lock.
pub fn tidy(data: &DataDir, store: &Store, made: &[String]) -> Result<()> {
    let recorded = store.adapters()?;
    for id in made {
        if recorded.iter().any(|record| record.id == *id) {
            continue;
        }
        for path in [data.adapter_path(id), data.halfway_path(id)] {
            if path.exists() {
                std::fs::remove_file(path)?;
            }
        }
    }
    features::sweep(data, store)?;
    RunFiles::of(data).delete_checkpoints()
}

/// Clears up after documents were erased. A paused run's files may hold their passages, and it could not resume on
/// another library anyway. A live run that drew on them is waited for, as it stops by itself; any other goes on.
pub fn clear_run(data: &DataDir, store: &Store, call: &Call) -> Result<()> {
    let files = RunFiles::of(data);
    let began = Instant::now();
    let mut is_stopping = false;
    loop {
        let run = store.open_run()?;
        if let Some(_lock) = files.try_lock()? {
            return give_up_paused_run(data, store, call);
        }
        if !is_stopping
            && let Some(run) = run
            && let Some(retirement) = store.run_retirement(&run.id)?
        {
            is_stopping = true;
            call.note(why_given_up(&run.id, &retirement.to_string()))?;
        }
        if is_stopping && began.elapsed() > STOP_TIMEOUT {
            return files.delete_checkpoints();
        }
        if !is_stopping && began.elapsed() > LOCK_TIMEOUT {
            return Ok(());
        }
        std::thread::sleep(CHECK_EVERY);
    }
}

fn give_up_paused_run(data: &DataDir, store: &Store, call: &Call) -> Result<()> {
    let Some(paused) = store.open_run()? else { return RunFiles::of(data).delete_checkpoints() };
    tidy(data, store, &adapters_made(paused.state.as_deref()))?;
    store.abandon_run()?;
    call.note(format!("the paused {} is given up, and its files are deleted", paused.id))
}
