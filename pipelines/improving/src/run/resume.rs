//! Resumes the paused run, or gives it up for a new one.

use anyhow::{Result, bail};
use ragwell_core::Call;

use super::fingerprint::has_same_order;
use super::saved::{Saved, adapters_made};
use crate::parts::Runs;

pub struct Opened {
    pub id: String,
    pub saved: Saved,
}

/// The paused run, if an order with this fingerprint may resume it. A run whose state is damaged is ended.
pub fn resumable(fingerprint: &str, is_recovering: bool, runs: &dyn Runs) -> Result<Option<Opened>> {
    let Some(paused) = runs.open_run()? else { return Ok(None) };
    let is_same =
        paused.fingerprint == fingerprint || (is_recovering && has_same_order(&paused.fingerprint, fingerprint));
    if !is_same {
        return Ok(None);
    }
    let id = paused.id;
    match Saved::parse(paused.state.as_deref()) {
        Ok(saved) => Ok(Some(Opened { id, saved })),
        Err(cause) => {
            let message =
                format!("{id} cannot be resumed, as its saved state is damaged ({cause}); train again to start afresh");
            runs.tidy(&[])?;
            runs.fail(&id, &message)?;
            bail!(message)
        }
    }
}

pub fn open(resumed: Option<Opened>, fingerprint: &str, runs: &dyn Runs, call: &Call) -> Result<Opened> {
    if let Some(resumed) = resumed {
        call.note(format!("resuming {}", resumed.id))?;
        return Ok(resumed);
    }
    let mut left_over = Vec::new();
    if let Some(paused) = runs.open_run()? {
        call.note(format!("giving up the paused {}, which had other data, stages, settings or documents", paused.id))?;
        left_over = adapters_made(paused.state.as_deref());
    }
    let id = runs.start(fingerprint)?;
    runs.tidy(&left_over)?;
    Ok(Opened { id, saved: Saved::default() })
}
