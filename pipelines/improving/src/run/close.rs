//! How a run ends: with its verdict, paused, failed, or given up because a person removed or closed its documents.

use anyhow::{Result, bail};
use ragwell_core::{Broken, Call};

use super::fingerprint::is_on_figures;
use super::state::Run;
use super::turn::end_turn_of_figures;
use crate::report::RunReport;

/// The same call, but cancelled once the run is retired. That may be another process's doing.
pub(crate) fn cancel_on_retirement(run: &Run, call: &Call) -> Result<Call> {
    let is_retired = run.parts.runs.watch_retirement(&run.id)?;
    let call = call.with_own_switch();
    let switch = call.switch().clone();
    Ok(call.observed_by(move |_| {
        if is_retired() {
            switch.cancel();
        }
    }))
}

pub(crate) fn close(run: &Run, result: Result<RunReport>) -> Result<RunReport> {
    let report = match result {
        Ok(report) => report,
        Err(error) => return close_after(run, error),
    };
    if is_on_figures(&run.setup.fingerprint) {
        end_turn_of_figures(run.parts.library)?;
    }
    run.parts.runs.tidy(&run.saved.made)?;
    Ok(report)
}

/// Always fails, with the error that the person is to see.
fn close_after(run: &Run, error: anyhow::Error) -> Result<RunReport> {
    let Run { id, saved, parts, .. } = run;
    if let Some(retirement) = parts.runs.retirement(id)? {
        let message = why_given_up(id, &retirement);
        parts.runs.tidy(&saved.made)?;
        parts.runs.fail(id, &message)?;
        bail!(message);
    }
    if error.is::<Broken>() {
        parts.runs.fail(id, &format!("{error:#}"))?;
        parts.runs.tidy(&saved.made)?;
        return Err(error);
    }
    // A full disk or a lack of memory can be put right, so the work is kept.
    Err(error.context(format!("{id} is paused, and the same command resumes it")))
}

pub fn why_given_up(run: &str, retirement: &str) -> String {
    format!("{run} is given up, because it drew on {retirement}; start another, which trains without that")
}
