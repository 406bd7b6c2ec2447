//! Ends a run whose data holds what a person has since removed or closed, and deletes what it has written.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use anyhow::Result;
use ragwell_store::{Retirement, Store};

use super::run::State;
use crate::supervision::{Call, lock};
use crate::{Environment, Progress};

const CHECK_EVERY: Duration = Duration::from_millis(100);
/// `status` holds the run's lock for a moment too.
const LOCK_PATIENCE: Duration = Duration::from_millis(300);
/// For a live run to notice, end its step and clear up.
const STOP_PATIENCE: Duration = Duration::from_secs(60);

/// The same call, but cancelled once the run must not go on. That may be another process's doing.
pub(super) fn guarded(call: &Call, store: Store, run: String) -> Call {
    let call = call.with_own_switch();
    let switch = call.switch().clone();
    let state = Mutex::new((store, Instant::now()));
    call.overheard_by(move |_| {
        let (store, checked) = &mut *lock(&state);
        if checked.elapsed() >= CHECK_EVERY {
            // After a failure to read, the next check or the run's last transaction decides.
            if matches!(store.run_retirement(&run), Ok(Some(_))) {
                switch.cancel();
            }
            *checked = Instant::now();
        }
    })
}

pub(super) fn why_stopped(run: &str, retirement: &Retirement) -> String {
    format!("{run} is given up, because it drew on {retirement}; start another, which trains without that")
}

/// Deletes the checkpoints, and the adapters that stages made on the way to the one that was judged.
pub(super) fn tidy(environment: &Environment, store: &Store, made: &[String]) -> Result<()> {
    let recorded = store.adapters()?;
    for id in made.iter().filter(|id| !recorded.iter().any(|one| one.id == **id)) {
        for path in [environment.adapter_path(id), environment.halfway_path(id)].iter().filter(|path| path.exists()) {
            std::fs::remove_file(path)?;
        }
    }
    environment.sweep_features(store)?;
    environment.delete_checkpoints()
}

/// After documents were erased. A paused run's files may hold their passages, and it could not resume on another
/// library anyway. A live run that drew on them is waited for, as it stops by itself; any other goes on.
pub(crate) fn clear_run(environment: &Environment, store: &Store, call: &Call) -> Result<()> {
    let began = Instant::now();
    let mut is_stopping = false;
    loop {
        let run = store.open_run()?;
        if let Some(_lock) = environment.try_run_lock()? {
            let Some(paused) = store.open_run()? else { return environment.delete_checkpoints() };
            tidy(environment, store, &State::made_by(&paused))?;
            store.abandon_run()?;
            return call
                .report(Progress::Note(format!("the paused {} is given up, and its files are deleted", paused.id)));
        }
        if let Some(run) = run.filter(|_| !is_stopping)
            && let Some(retirement) = store.run_retirement(&run.id)?
        {
            is_stopping = true;
            call.report(Progress::Note(why_stopped(&run.id, &retirement)))?;
        }
        if is_stopping && began.elapsed() > STOP_PATIENCE {
            return environment.delete_checkpoints();
        }
        if !is_stopping && began.elapsed() > LOCK_PATIENCE {
            return Ok(());
        }
        std::thread::sleep(CHECK_EVERY);
    }
}
