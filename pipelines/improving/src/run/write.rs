//! Step 2: has questions written about the library.

use anyhow::Result;
use ragwell_core::{Call, Fault};

use super::held_out::end_early;
use super::state::{Run, State, Written};
use super::turn::{count_figures, newest_at_last_turn};
use crate::budget::{self, Plan, SOUND_GATE};
use crate::examples::dataset::Curation;
use crate::examples::orders::{Write, WriteOnFigures};
use crate::parts::Parts;

/// Fewer figures than this, such as a logo or two, are not worth downloading the vision model for.
const WORTH_A_DOWNLOAD: usize = 3;

/// The held-out questions come first, since they may show that there is nothing to gain.
pub(crate) fn write(run: &Run, mut plan: Plan, call: &Call) -> Result<State> {
    let parts = run.parts;
    let newest_learned = parts.adapters.newest_learned(run.setup.parent.as_deref())?;
    let seconds = budget::figures_beside_text_seconds(plan.seconds_left(run.setup.time().spent));
    let mut counts = write_on_figures_for_later(seconds, parts, call)?;
    let order = Write {
        seconds: plan.seconds_left(run.setup.time().spent),
        seconds_to_learn_one: plan.seconds_to_learn_one,
        newest_learned,
        least_gate_questions: SOUND_GATE,
        gate_questions: plan.gate_questions,
        validation_questions: plan.validation_questions,
        is_held_out_only: true,
        accepted_before: 0,
    };
    let held_out = parts.examples.write(order, call)?;
    counts.add_written(&held_out);

    let before_answers = run.setup.time().spent;
    if let Some(last) = end_early(run, &plan, counts.clone(), call)? {
        return Ok(last);
    }
    // The gate finds these answers in its cache, so their time comes out of its share.
    plan.trained_by += run.setup.time().spent - before_answers;

    parts.models.release_serving(call)?;
    let order = Write {
        seconds: (plan.seconds_left(run.setup.time().spent) - plan.feedback_seconds).max(0.0),
        gate_questions: 0,
        validation_questions: 0,
        is_held_out_only: false,
        accepted_before: held_out.accepted,
        ..order
    };
    counts.add_written(&parts.examples.write(order, call)?);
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
