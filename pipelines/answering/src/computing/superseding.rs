//! A follow-up comes after the questions that it leans on, and what it says anew replaces what they said.

use super::reading::Reading;
use super::values::Fit;
use crate::english::tables::cues::Cue;
use crate::english::tables::tokens::{Mask, indices};

/// The earlier questions' tokens that a later one replaces: a value of the same column, a period, or an operation.
pub fn superseded(reading: &Reading) -> Mask {
    let turn = |mask: Mask| reading.tokens[mask.trailing_zeros() as usize].turn;
    let values = reading.mentions.iter().map(|mentions| {
        mentions
            .iter()
            .filter(|mention| mention.fit > Fit::Loose && mention.mask & reading.content() != 0)
            .map(|mention| mention.mask)
            .collect()
    });
    let periods = reading.periods.iter().map(|named| named.mask).collect();
    let operations =
        indices(reading.cued(&[Cue::Sum, Cue::Average, Cue::Median, Cue::Count])).map(|at| 1 << at).collect();
    let replaced = |masks: Vec<Mask>| {
        let last = masks.iter().map(|&mask| turn(mask)).max();
        masks.into_iter().filter(|&mask| Some(turn(mask)) < last).fold(0, |all, mask| all | mask)
    };
    values.chain([periods, operations]).map(replaced).fold(0, |all, mask| all | mask)
}
