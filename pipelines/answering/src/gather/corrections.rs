//! The correction that answers a question, if the asker may see one.

use anyhow::Result;
use ragwell_core::{Call, collection_name};

use crate::evidence::Evidence;
use crate::parts::{Basis, Correction, Parts};
use crate::request::Request;
use crate::rewording;

/// A correction in the collection that the asker picked comes before any other.
pub fn find(request: &Request, parts: &Parts, call: &Call) -> Result<Option<Evidence>> {
    let scope = &request.scope;
    let picked = scope.collection.as_deref().map(collection_name).transpose()?;
    let is_in_picked = |correction: &Correction| match (&picked, &correction.audience) {
        (Some(picked), Some(audience)) => audience.contains(picked),
        _ => false,
    };
    let mut corrections = parts.history.corrections(request)?;
    corrections.retain(|correction| scope.sees_all_of(correction.audience.as_ref()));
    corrections.sort_by_key(|correction| (correction.other_wording.is_some(), !is_in_picked(correction)));

    for Correction { id, text, other_wording, basis, .. } in corrections {
        if let Some(other) = other_wording
            && !rewording::is_the_same(&request.question.question, &other, &text, parts.judge, call)?
        {
            continue;
        }
        let passages = match basis {
            Basis::Current(passage) => vec![*passage],
            Basis::None => Vec::new(),
            Basis::SetAside => continue,
            Basis::Edited(source) => {
                call.note(format!("correction {id} is not used, because its passage in {source} has changed"))?;
                continue;
            }
        };
        // A collection or a file that is not there is an error, whether or not the question has a correction.
        if !scope.is_whole() {
            parts.library.check_scope(scope)?;
        }
        return Ok(Some(Evidence::Correction { id, text, passages }));
    }
    Ok(None)
}
