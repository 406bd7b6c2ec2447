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
    /// With `forgets`, it makes the live adapter's nearest ancestor live that learned from no removed document.
    pub(super) fn start(&self, modality: Modality, base_hash: &str, forgets: bool, call: &Call) -> Result<Start> {
        let (records, mut live) = (self.store.adapters()?, self.store.live_adapter(base_hash)?);
        let removed = |id: &Option<String>| id.as_ref().map_or(Ok(Vec::new()), |id| self.store.removed_sources(id));
        let name = |id: &Option<String>| id.clone().unwrap_or(modality.base_name().into());
        let note = |note| call.report(Progress::Note(note));
        if let Some(source) = removed(&live)?.first() {
            let tainted = name(&live);
            while let Some(record) = records.iter().find(|record| forgets && Some(&record.id) == live.as_ref()) {
                if removed(&live)?.is_empty() && matches!(record.standing, Standing::Promoted | Standing::Imported) {
                    break;
                }
                live = record.parent.clone();
            }
            self.store.activate(base_hash, live.as_deref())?;
            note(match forgets {
                true => format!(
                    "{tainted} learned from the removed {source}, so `{}` answers until a new adapter beats it",
                    name(&live)
                ),
                false => {
                    format!("{tainted} learned from the removed {source}; `ragwell improve --forget` trains without it")
                }
            })?;
        }
        let judged = records.iter().rfind(|one| {
            one.base_hash == base_hash && !matches!(one.standing, Standing::Imported | Standing::Measured)
        });
        let undecided = judged
            .filter(|last| last.standing == Standing::Inconclusive && last.rival == live)
            .map(|last| last.id.clone());
        if undecided.is_none() || removed(&undecided)? != removed(&live)? {
            return Ok(Start { parent: live.clone(), live });
        }
        note(format!(
            "going on from {}, which the gate left undecided; `ragwell adapters use {}` sets it aside",
            name(&undecided),
            name(&live)
        ))?;
        Ok(Start { live, parent: undecided })
    }
}
