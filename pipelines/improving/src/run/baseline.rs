//! Before the first stage: stores what a resumed run needs, and scores the live model.

use anyhow::{Result, ensure};
use ragwell_core::{Call, Question};

use super::sources::sources_of;
use super::state::{Baseline, Run, State, Training};
use crate::budget::{self, AnswerTimes, Schedule};
use crate::examples::dataset::Dataset;
use crate::parts::Library;
use crate::{gate, grade};

pub(crate) fn begin_training(run: &Run, mut dataset: Dataset, schedule: Schedule, call: &Call) -> Result<State> {
    let Run { id, setup, parts, .. } = run;
    parts.runs.put_sources(id, setup.parent.as_deref(), sources_of(&dataset, parts.library)?)?;
    ensure!(parts.runs.retirement(id)?.is_none(), "its documents changed while it was prepared");
    parts.runs.save_dataset(id, &dataset, &schedule)?;
    // Only the text model answers the pinned questions.
    let pins = if setup.trains_text_model { current_pins(parts.library)? } else { Vec::new() };
    run.save()?;

    let first_look = &dataset.gate[..schedule.first_look.min(dataset.gate.len())];
    let baseline = if setup.is_trial() { Baseline::default() } else { score_live_model(run, first_look, call)? };
    dataset.validation.truncate(budget::validation_questions(setup.budget, baseline.times.answer_seconds));
    Ok(State::next_stage(Box::new(Training { dataset, schedule, pins, baseline }), &run.saved))
}

/// The pins whose passages have not been edited, and have not gone.
pub fn current_pins(library: &dyn Library) -> Result<Vec<Question>> {
    let mut questions = Vec::new();
    for pin in library.pins()? {
        if !pin.is_outdated {
            questions.push(gate::pinned(&pin.question, pin.answer.as_deref()));
        }
    }
    Ok(questions)
}

/// The gate needs these answers anyway; giving them first also shows how long an answer takes.
fn score_live_model(run: &Run, first_look: &[Question], call: &Call) -> Result<Baseline> {
    let mut questions = gate::anchors();
    let anchors = questions.len();
    questions.extend_from_slice(first_look);
    let seconds = budget::baseline_seconds(run.setup.budget);
    let scored = run.score(&questions, run.setup.live.as_deref(), seconds, "scoring the live model", call)?;
    let held_out = scored.grades.get(anchors..).unwrap_or_default();
    Ok(Baseline { scores: grade::scores(held_out), times: AnswerTimes::of(&scored.seconds, anchors, questions.len()) })
}
