//! Step 5: puts the candidate to the gate, and records the verdict.

use anyhow::Result;
use ragwell_core::Call;

use super::state::{Run, State, Training};
use crate::examples::dataset::Dataset;
use crate::records::{AdapterRecord, FinishedRun, Standing};
use crate::report::RunReport;
use crate::scoring::{Judge, Judgement};
use crate::verdict::{Decision, Verdict};

pub(crate) fn judge(run: &Run, training: &Training, call: &Call) -> Result<State> {
    let Run { id, setup, saved, parts } = run;
    parts.runs.set_stage(id, "gate")?;
    let revision = parts.library.revision()?;
    let mut judgement = judgement(run, training, call)?;
    let has_live_changed = parts.adapters.live(&setup.base.hash)? != setup.live;
    judgement.verdict = judgement.verdict.after_changes(has_live_changed, parts.runs.lost_source(id)?.as_deref());
    let asked = if saved.candidate.is_some() { judgement.after.count } else { 0 };
    finish(run, &training.dataset, judgement, asked, revision)
}

/// `right` is how many of the baseline's questions the live model answered right.
pub(crate) fn stop_without_gain(run: &Run, training: &Training, right: usize) -> Result<State> {
    let asked = training.baseline.scores.count;
    let judgement = without_gate(Verdict::nothing_to_gain(right, asked), training);
    finish(run, &training.dataset, judgement, asked, run.parts.library.revision()?)
}

/// `asked` is how many of the gate's questions count as used.
fn finish(run: &Run, dataset: &Dataset, judgement: Judgement, asked: usize, revision: i64) -> Result<State> {
    let Run { id, setup, saved, parts } = run;
    let Judgement { verdict, before, after, outcomes, samples } = judgement;
    let adapter = new_adapter(run, &verdict);
    let promoted = verdict.decision() == Decision::Promoted && (adapter.is_some() || setup.is_contest);
    let report = RunReport {
        run: id.clone(),
        adapter: saved.candidate.clone(),
        promoted,
        reason: verdict.reason(),
        outcomes,
        before,
        after,
        stages: saved.stages.clone(),
        rows: dataset.counts.clone(),
        examples: dataset.curation.clone(),
    };
    let finished = FinishedRun {
        report_json: serde_json::to_string(&report)?,
        adapter,
        newest_example: dataset.newest_example,
        judged_by: written_gate_questions(dataset, asked)?,
        samples_json: serde_json::to_string(&samples)?,
        revision,
    };
    parts.runs.finish(id, finished)?;
    if promoted && setup.is_contest {
        parts.adapters.activate(&setup.base.hash, saved.candidate.as_deref())?;
    }
    Ok(State::Done(Box::new(report)))
}

fn without_gate(verdict: Verdict, training: &Training) -> Judgement {
    let scores = &training.baseline.scores;
    Judgement { verdict, before: scores.clone(), after: scores.clone(), outcomes: None, samples: Vec::new() }
}

fn judgement(run: &Run, training: &Training, call: &Call) -> Result<Judgement> {
    let Some(candidate) = run.saved.candidate.clone() else {
        return Ok(without_gate(Verdict::nothing_to_judge(&run.saved.stages), training));
    };
    if run.setup.is_trial() {
        return Ok(without_gate(Verdict::of_trial(), training));
    }
    let order = Judge {
        questions: training.dataset.gate.clone(),
        pins: training.pins.clone(),
        first_look: training.schedule.first_look,
        modality: run.setup.modality,
        live: run.setup.live.clone(),
        candidate,
        seconds: run.setup.time().left(),
    };
    run.parts.scorer.judge(order, call)
}

/// `None` if the run made no adapter, or only the one that it began with.
fn new_adapter(run: &Run, verdict: &Verdict) -> Option<AdapterRecord> {
    let setup = &run.setup;
    let id = run.saved.candidate.clone().filter(|id| !setup.is_contest && Some(id) != setup.parent.as_ref())?;
    let standing = match verdict.decision() {
        Decision::Promoted => Standing::Promoted,
        Decision::Rejected => Standing::Rejected,
        Decision::Inconclusive if setup.is_trial() => Standing::Measured,
        Decision::Inconclusive => Standing::Inconclusive,
    };
    Some(AdapterRecord {
        id,
        base: setup.base.clone(),
        parent: setup.parent.clone(),
        rival: setup.live.clone(),
        standing,
        reason: verdict.reason(),
    })
}

/// The ids of the stored ones among the gate's first `count` questions; none if they are labelled rows.
fn written_gate_questions(dataset: &Dataset, count: usize) -> Result<Vec<i64>> {
    let mut ids = Vec::new();
    if dataset.curation.is_some() {
        for question in dataset.gate.iter().take(count).filter(|question| !question.id.is_empty()) {
            ids.push(question.id.parse()?);
        }
        // One fact may be asked in several ways.
        ids.sort_unstable();
        ids.dedup();
    }
    Ok(ids)
}
