//! Step 4: trains one stage, and undoes it if it does not help.

use anyhow::Result;
use ragwell_core::example::Example;
use ragwell_core::grader::Reward;
use ragwell_core::{Broken, Call, Question};

use super::state::{Run, State, Training};
use crate::budget::{self, JudgingLoad};
use crate::change::Paired;
use crate::parts::{StageOrder, Trained};
use crate::report::StageReport;
use crate::stage::Stage;
use crate::{gate, verdict};

pub(crate) fn train_stage(run: &mut Run, training: Box<Training>, call: &Call) -> Result<State> {
    let order = next_order(run, &training);
    let report = if order.stage == Stage::Cream && order.start.is_none() {
        skipped(order.stage, "no stage before it made an adapter")
    } else if order.examples.is_empty() {
        skipped(order.stage, "no example suits it")
    } else {
        train(run, order, &training.dataset.validation, call)?
    };
    run.saved.stages.push(report);
    run.save()?;
    Ok(State::next_stage(training, &run.saved))
}

fn next_order(run: &Run, training: &Training) -> StageOrder {
    let Training { dataset, schedule, pins, baseline } = training;
    let position = run.saved.stages.len();
    let stage = schedule.stages[position].0;
    let load = JudgingLoad {
        times: baseline.times,
        anchors: gate::anchors().len(),
        pins: pins.len(),
        gate_questions: dataset.gate.len(),
        validation_questions: dataset.validation.len(),
    };
    let is_verified_trial = run.setup.trial.as_ref().is_some_and(|trial| trial.is_verified);
    StageOrder {
        run: run.id.clone(),
        modality: run.setup.modality,
        position,
        stage,
        start: run.saved.candidate.clone().or(run.setup.parent.clone()),
        seconds: budget::stage_seconds(run.setup.time(), schedule, position, &load),
        examples: dataset.for_stage(stage),
        validation: if stage == Stage::Sft { dataset.validation_examples.clone() } else { Vec::new() },
        // Labelled rows keep the papers' reward, so that `report` reproduces them, unless it is to compare by worth.
        reward: if dataset.curation.is_some() || is_verified_trial { Reward::Worth } else { Reward::F1 },
        is_total: run.setup.is_trial(),
    }
}

fn train(run: &mut Run, order: StageOrder, validation: &[Question], call: &Call) -> Result<StageReport> {
    let stage = order.stage;
    let has_rated_pairs = stage == Stage::Cream && order.examples.iter().any(Example::is_rated);
    // The first adapter is left to the gate, and without one the run has nothing to fall back on.
    let is_first = run.saved.candidate.is_none();
    run.parts.runs.set_stage(&run.id, &stage.to_string())?;
    run.parts.models.release_serving(call)?;
    let trained = match run.parts.trainer.train(order, call) {
        Ok(trained) => trained,
        Err(error) if error.is::<Broken>() && (!is_first || run.setup.is_trial()) => {
            return Ok(skipped(stage, &format!("it was undone: {error:#}")));
        }
        Err(error) => return Err(error),
    };
    run.saved.made.extend(trained.adapter.clone());

    let mut report = report_of(stage, &trained);
    if report.kept
        && !is_first
        && let Some(reason) = reason_to_undo(run, trained.adapter.as_deref(), validation, has_rated_pairs, call)?
    {
        let earlier_notes = report.note.map(|note| note + "; ").unwrap_or_default();
        report.note = Some(format!("{earlier_notes}it was undone: {reason}"));
        report.kept = false;
    }
    if report.kept {
        run.saved.candidate = trained.adapter;
    }
    Ok(report)
}

/// Compares the stage's adapter with the one before it, on other questions than the gate's.
fn reason_to_undo(
    run: &Run,
    adapter: Option<&str>,
    validation: &[Question],
    may_tie: bool,
    call: &Call,
) -> Result<Option<String>> {
    let seconds = budget::undo_check_seconds(run.setup.time());
    let previous = run.saved.candidate.as_deref();
    let before = run.score(validation, previous, seconds, "scoring the stage before", call)?.grades;
    let after = run.score(&validation[..before.len()], adapter, seconds, "scoring the stage", call)?.grades;
    Ok(verdict::reason_to_undo(Paired { live: &before, candidate: &after }, may_tie))
}

fn skipped(stage: Stage, why: &str) -> StageReport {
    report_of(stage, &Trained { notes: vec![why.into()], ..Trained::default() })
}

fn report_of(stage: Stage, trained: &Trained) -> StageReport {
    StageReport {
        name: stage,
        kept: trained.steps > 0,
        steps: trained.steps,
        tokens: trained.tokens,
        seconds: trained.seconds,
        first_loss: trained.first_loss,
        last_loss: trained.last_loss,
        consistency: trained.consistency,
        mean_reward: trained.mean_reward,
        note: if trained.notes.is_empty() { None } else { Some(trained.notes.join("; ")) },
    }
}
