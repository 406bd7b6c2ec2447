//! Which adapter a run goes on from, and which it has to beat.

use anyhow::Result;
use ragwell_core::{Call, Modality};

use crate::parts::Adapters;
use crate::records::Standing;

/// `None` is the base model.
pub struct Start {
    pub live: Option<String>,
    /// The live adapter or, if the gate could not decide between that and the last candidate, the candidate.
    pub parent: Option<String>,
}

/// A live adapter that learned what the library no longer says gives way to the last one that did not. With
/// `any_edit`, so does one that learned from a document that has changed at all.
pub fn drop_outdated(
    modality: Modality,
    base_hash: &str,
    any_edit: bool,
    adapters: &dyn Adapters,
    call: &Call,
) -> Result<()> {
    let Some(live) = adapters.live(base_hash)? else { return Ok(()) };
    let Some(source) = adapters.outdated_source(&live, any_edit)? else { return Ok(()) };
    let current = adapters.last_live_where(base_hash, &|id| Ok(adapters.outdated_source(id, any_edit)?.is_none()))?;
    adapters.activate(base_hash, current.as_deref())?;
    call.note(format!(
        "{live} learned from {source}, which has gone or changed since, so `{}` answers until a new adapter beats it",
        current.as_deref().unwrap_or(modality.base_name())
    ))
}

pub fn choose_start(
    modality: Modality,
    base_hash: &str,
    any_edit: bool,
    adapters: &dyn Adapters,
    call: &Call,
) -> Result<Start> {
    let live = adapters.live(base_hash)?;
    let last_judged = adapters.all()?.into_iter().rfind(|adapter| {
        adapter.base.hash == base_hash && !matches!(adapter.standing, Standing::Imported | Standing::Measured)
    });
    if let Some(last) = last_judged
        && last.standing == Standing::Inconclusive
        && last.rival == live
        && !adapters.is_retired(&last.id)?
        && adapters.outdated_source(&last.id, any_edit)?.is_none()
    {
        call.note(format!(
            "going on from {}, which the gate left undecided; `ragwell adapters use {}` sets it aside",
            last.id,
            live.as_deref().unwrap_or(modality.base_name())
        ))?;
        return Ok(Start { live, parent: Some(last.id) });
    }
    Ok(Start { parent: live.clone(), live })
}
