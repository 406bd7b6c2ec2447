//! Step 2: has questions written about the library.

use anyhow::Result;
use ragwell_core::{Call, Fault};

use super::state::{Run, State, Written};
use super::turn::{count_figures, newest_at_last_turn};
use crate::budget::{self, Plan, SOUND_GATE};
use crate::examples::dataset::Curation;
use crate::examples::orders::{Write, WriteOnFigures};
use crate::parts::Parts;

/// Fewer figures than this, such as a logo or two, are not worth downloading the vision model for.
const WORTH_A_DOWNLOAD: usize = 3;

pub(crate) fn write(run: &Run, plan: Plan, call: &Call) -> Result<State> {
    let Run { setup, parts, .. } = run;
    let newest_learned = parts.adapters.newest_learned(setup.parent.as_deref())?;
    let seconds = budget::figures_beside_text_seconds(plan.seconds_left(setup.time().spent));
    let on_figures = write_on_figures_for_later(seconds, parts, call)?;
    let order = Write {
        seconds: plan.seconds_left(setup.time().spent),
        seconds_to_learn_one: plan.seconds_to_learn_one,
        newest_learned,
        least_gate_questions: SOUND_GATE,
        gate_questions: plan.gate_questions,
        validation_questions: plan.validation_questions,
    };
    let mut counts = parts.examples.write(order, call)?;
    counts.written += on_figures.written;
    counts.accepted += on_figures.accepted;
    Ok(State::Assembling(plan, Written { counts, newest_learned }))
}

pub(crate) fn write_on_figures(run: &Run, call: &Call) -> Result<State> {
    let Run { setup, parts, .. } = run;
    // An adapter has one mark for what it has learned, and where one model answers everything, that is the text's.
    let newest_learned = if setup.trains_text_model {
        newest_at_last_turn(parts.library)?
    } else {
        parts.adapters.newest_learned(setup.parent.as_deref())?
    };
    call.note("this run trains the vision model, on the library's figures")?;
    let seconds = budget::figure_writing_seconds(setup.time());
    let counts = parts.examples.write_on_figures(WriteOnFigures { seconds }, call)?;
    Ok(State::AssemblingFigures(Written { counts, newest_learned }))
}

/// A run on the text writes some questions for the vision model's turn. It goes on without them if that model cannot be
/// had.
fn write_on_figures_for_later(seconds: f64, parts: &Parts, call: &Call) -> Result<Curation> {
    if count_figures(parts.library)? < WORTH_A_DOWNLOAD {
        return Ok(Curation::default());
    }
    let counts = match write_if_vision_is_trainable(seconds, parts, call) {
        Ok(counts) => counts,
        Err(error) if error.is::<Fault>() => return Err(error),
        Err(error) => {
            call.note(format!("the figures are left out: {error:#}"))?;
            Curation::default()
        }
    };
    if counts.accepted > 0 {
        call.note(format!(
            "{} questions about figures wait for the vision model's turn, or `improve --figures`",
            counts.accepted
        ))?;
    }
    Ok(counts)
}

fn write_if_vision_is_trainable(seconds: f64, parts: &Parts, call: &Call) -> Result<Curation> {
    if !parts.models.has_trainable_vision(call)? {
        return Ok(Curation::default());
    }
    parts.examples.write_on_figures(WriteOnFigures { seconds }, call)
}
