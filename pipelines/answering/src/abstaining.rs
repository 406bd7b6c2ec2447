//! The starter adapter's refusals. It refuses some plain questions too, so where replies are verified it is made to answer
//! all the same, and its reluctance becomes one more signal.

use anyhow::Result;
use ragwell_core::Call;
use ragwell_core::generation::Generation;
use ragwell_core::prompt::{REFUSAL, is_refusal};
use ragwell_core::text::words;

use crate::parts::{Completion, Model};
use crate::view::View;

/// An answer that opens with the refusal's first word tells nothing, and is given about what a sound one has.
const UNTOLD: f64 = 0.05;
/// No confidence weighs the reluctance to write prose, so there a refusal with this chance stands.
const SURE: f64 = 0.9;

pub fn was_taught(view: &View, model: &dyn Model) -> Result<bool> {
    view.adapter.as_deref().map_or(Ok(false), |adapter| model.is_from_starter(adapter))
}

/// The model's answer, and the chance that it gave to refusing.
pub fn insist(completion: Completion, is_prose: bool, model: &dyn Model, call: &Call) -> Result<(Generation, f64)> {
    let opening = model.encoder(completion.modality, call)?.encode_text(REFUSAL)?[0];
    let first = model.generate(Completion { watched: vec![opening], ..completion.clone() }, call)?;
    let chance = f64::from(first.openings[0]).exp();
    if !is_refusal(&first.text) {
        let is_namesake = words(&first.text).first() == words(REFUSAL).first();
        return Ok((first, if is_namesake { UNTOLD } else { chance }));
    }
    if is_prose && chance >= SURE {
        return Ok((first, chance));
    }
    Ok((model.generate(Completion { barred: Some(opening), ..completion }, call)?, chance))
}
