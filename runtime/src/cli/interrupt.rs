//! Ctrl-C, SIGTERM and SIGHUP. The first stops the work at a safe point; a second ends the process.

use std::sync::{Mutex, PoisonError};

use anyhow::Result;

use crate::{Cancel, program};

const INTERRUPTED: i32 = 130;

/// The switch that the next signal throws.
static RUNNING: Mutex<Option<Cancel>> = Mutex::new(None);

fn swap(cancel: Option<Cancel>) -> Option<Cancel> {
    std::mem::replace(&mut RUNNING.lock().unwrap_or_else(PoisonError::into_inner), cancel)
}

pub fn install() -> Result<()> {
    let under_nohup = program::ignore_hangup();
    ctrlc::set_handler(|| match swap(None) {
        Some(cancel) => cancel.cancel(),
        // An ordinary exit would run llama.cpp's destructors under a busy thread.
        None => program::exit_at_once(INTERRUPTED),
    })?;
    if under_nohup {
        program::ignore_hangup();
    }
    Ok(())
}

/// Runs `work` with a switch that the next signal throws.
pub fn with_switch<T>(work: impl FnOnce(&Cancel) -> T) -> T {
    let cancel = Cancel::default();
    swap(Some(cancel.clone()));
    let result = work(&cancel);
    swap(None);
    result
}
