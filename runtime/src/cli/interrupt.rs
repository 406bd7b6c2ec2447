//! Ctrl-C, SIGTERM and SIGHUP. The first stops the work at a safe point; a second ends the process.
#![allow(unsafe_code)]

use std::sync::{Mutex, PoisonError};

use anyhow::Result;

use crate::{Cancel, Ragwell};

const INTERRUPTED: i32 = 130;

static RUNNING: Mutex<Option<Cancel>> = Mutex::new(None);

fn swap(cancel: Option<Cancel>) -> Option<Cancel> {
    std::mem::replace(&mut RUNNING.lock().unwrap_or_else(PoisonError::into_inner), cancel)
}

pub fn install() -> Result<()> {
    let under_nohup = ignore_hang_ups();
    ctrlc::set_handler(|| match swap(None) {
        Some(cancel) => cancel.cancel(),
        // SAFETY: it takes no pointer. Unlike `exit`, it runs no destructor of llama.cpp's under a busy thread.
        None => unsafe { libc::_exit(INTERRUPTED) },
    })?;
    if under_nohup {
        ignore_hang_ups();
    }
    Ok(())
}

/// Returns whether they were ignored already.
fn ignore_hang_ups() -> bool {
    // SAFETY: it installs no handler, so no code of ours runs inside a signal.
    unsafe { libc::signal(libc::SIGHUP, libc::SIG_IGN) == libc::SIG_IGN }
}

/// Runs `work` with a handle that the next signal cancels.
pub fn allow<T>(ragwell: &Ragwell, work: impl FnOnce(&Ragwell) -> T) -> T {
    with_switch(|cancel| work(&ragwell.with_cancel(cancel)))
}

/// Runs `work` with a switch that the next signal throws.
pub fn with_switch<T>(work: impl FnOnce(&Cancel) -> T) -> T {
    let cancel = Cancel::default();
    swap(Some(cancel.clone()));
    let result = work(&cancel);
    swap(None);
    result
}
