//! What the held-out questions settle before anything is trained: that there is nothing to gain, or a contest.

use anyhow::{Result, ensure};
use ragwell_core::Call;

use super::state::{Baseline, Run, State, Training};
use crate::budget::{self, Plan, SOUND_GATE, Schedule};
use crate::examples::dataset::{Curation, Dataset};
use crate::examples::orders::{HoldOut, Write};
use crate::gate::{LOOKS, MIN_QUESTIONS};
use crate::grade;

/// The share of right answers from which `improve` does not train.
const NOTHING_TO_GAIN: f64 = 0.95;

/// Has the gate's questions written for an adapter that needs no training.
pub(crate) fn begin_contest(run: &mut Run, adapter: String, call: &Call) -> Result<State> {
    let order = Write {
        seconds: run.setup.time().left(),
        least_gate_questions: SOUND_GATE,
        gate_questions: LOOKS[1],
        is_held_out_only: true,
        ..Write::default()
    };
    let written = run.parts.examples.write(order, call)?;
    let dataset = held_out(run, written, call)?;
    check_gate(&dataset)?;
    run.saved.candidate = Some(adapter);
    Ok(State::Assembled(Box::new(dataset), Schedule { stages: Vec::new(), first_look: LOOKS[0] }))
}

/// Written questions that are answered right already have nothing to teach, and the gate could see no gain on them.
/// Returns the run's last state in that case.
pub(crate) fn end_early(run: &Run, plan: &Plan, written: Curation, call: &Call) -> Result<Option<State>> {
    let dataset = held_out(run, written, call)?;
    let first_look = &dataset.gate[..plan.first_look().min(dataset.gate.len())];
    let has_feedback = dataset.curation.as_ref().is_some_and(|curation| curation.rated > 0);
    if has_feedback || first_look.len() < SOUND_GATE {
        return Ok(None);
    }
    let seconds = budget::baseline_seconds(run.setup.budget);
    let grades = run.score(first_look, run.setup.live.as_deref(), seconds, "trying the live model", call)?.grades;
    let asked = grades.len();
    let right = grades.iter().filter(|grade| grade.is_right()).count();
    if asked < SOUND_GATE || (right as f64) < NOTHING_TO_GAIN * asked as f64 {
        return Ok(None);
    }
    let baseline = Baseline { scores: grade::scores(&grades), ..Baseline::default() };
    let schedule = Schedule { stages: Vec::new(), first_look: asked };
    Ok(Some(State::NothingToGain(Box::new(Training { dataset, schedule, pins: Vec::new(), baseline }), right)))
}

pub(crate) fn check_gate(dataset: &Dataset) -> Result<()> {
    ensure!(
        dataset.gate.len() >= MIN_QUESTIONS,
        "only {} good questions could be written for the gate, and it needs {MIN_QUESTIONS}; add documents with more \
         prose, accept some with `ragwell data review`, or give a larger --budget",
        dataset.gate.len()
    );
    Ok(())
}

fn held_out(run: &Run, written: Curation, call: &Call) -> Result<Dataset> {
    run.parts.examples.hold_out(HoldOut { excluded: run.setup.excluded.clone(), written }, call)
}
