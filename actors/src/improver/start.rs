//! Which adapter a run goes on from, and which it has to beat.

use anyhow::Result;
use ragwell_store::Standing;

use super::Improver;
use crate::supervision::Call;
use crate::{Modality, Progress};

/// `None` is the bare base.
pub struct Start {
    pub live: Option<String>,
    /// The live adapter or, if the gate could not decide between that and the last candidate, the candidate.
    pub parent: Option<String>,
}

impl Improver {
    /// A live adapter that learned what the library no longer says gives way to the last one that did not. With
    /// `any_edit`, so does one that learned from a document that has changed at all.
    pub(super) fn drop_outdated(&self, modality: Modality, base_hash: &str, any_edit: bool, call: &Call) -> Result<()> {
        let Some(live) = self.store.live_adapter(base_hash)? else { return Ok(()) };
        let Some(source) = self.store.outdated_source(&live, any_edit)? else { return Ok(()) };
        let current =
            self.store.last_live_where(base_hash, |id| Ok(self.store.outdated_source(id, any_edit)?.is_none()))?;
        self.store.activate(base_hash, current.as_deref())?;
        call.report(Progress::Note(format!(
            "{live} learned from {source}, which has gone or changed since, so `{}` answers until a new adapter beats it",
            current.as_deref().unwrap_or(modality.base_name())
        )))
    }

    pub(super) fn start(&self, modality: Modality, base_hash: &str, any_edit: bool, call: &Call) -> Result<Start> {
        let live = self.store.live_adapter(base_hash)?;
        let judged = self.store.adapters()?.into_iter().rfind(|one| {
            one.base_hash == base_hash && !matches!(one.standing, Standing::Imported | Standing::Measured)
        });
        if let Some(undecided) = judged.filter(|last| last.standing == Standing::Inconclusive && last.rival == live)
            && self.store.retirement(&undecided.id)?.is_none()
            && self.store.outdated_source(&undecided.id, any_edit)?.is_none()
        {
            call.report(Progress::Note(format!(
                "going on from {}, which the gate left undecided; `ragwell adapters use {}` sets it aside",
                undecided.id,
                live.as_deref().unwrap_or(modality.base_name())
            )))?;
            return Ok(Start { live, parent: Some(undecided.id) });
        }
        Ok(Start { parent: live.clone(), live })
    }
}
