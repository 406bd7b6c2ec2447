//! A run's fingerprint covers all that decides its result. What only changes its speed may differ when it resumes.
//!
//! The form is `<digest of the order> <library revision> <retractions>`, with ` figures` after it for a run on the
//! figures. A paused run resumes only if the same bytes come out, so nothing here may change.

use anyhow::Result;
use ragwell_core::{Modality, digest};

use super::start::Start;
use crate::order::{Improve, Material};
use crate::parts::Parts;

const FIGURES_MARK: &str = " figures";

pub fn fingerprint(
    order: &Improve,
    modality: Modality,
    base_hash: &str,
    start: &Start,
    parts: &Parts,
) -> Result<String> {
    let is_labelled = matches!(order.material, Material::Labelled { .. });
    let rows = Some(&order.material).filter(|material| !matches!(material, Material::Library { .. }));
    // The array is joined as text, because parsing the settings into a `Value` would sort their keys.
    let elements = [
        serde_json::to_string(env!("CARGO_PKG_VERSION"))?,
        serde_json::to_string(&(rows, &order.excluded, &order.trial))?,
        parts.settings.deciding_json.clone(),
        serde_json::to_string(&(base_hash, &start.live, &start.parent))?,
        serde_json::to_string(&parts.library.kept_out()?)?,
    ];
    let order_digest = digest(format!("[{}]", elements.join(",")));
    let retractions = if is_labelled { 0 } else { parts.library.retractions()? };
    let mark = if !is_labelled && modality == Modality::Image { FIGURES_MARK } else { "" };
    Ok(format!("{order_digest} {} {retractions}{mark}", parts.library.revision()?))
}

/// Whether two fingerprints differ at most in the documents and the feedback.
pub fn has_same_order(one: &str, other: &str) -> bool {
    one.split(' ').next() == other.split(' ').next()
}

pub fn is_on_figures(fingerprint: &str) -> bool {
    fingerprint.ends_with(FIGURES_MARK)
}
