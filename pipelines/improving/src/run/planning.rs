//! Times this machine for a run that must write its own questions, and has the budget shared out.

use std::time::Duration;

use anyhow::{Result, bail};
use ragwell_core::{AdapterSet, Call, Modality, Question, mean};

use super::baseline::current_pins;
use super::state::Setup;
use crate::budget::{self, Plan, Speeds, TooShort, Workload};
use crate::examples::orders::Survey;
use crate::gate;
use crate::parts::Parts;
use crate::scoring::Score;

const ANCHORS_TO_TIME: usize = 3;

/// Fails if the library or the budget is too small. Downloads do not count against the budget.
pub fn plan(setup: &mut Setup, parts: &Parts, call: &Call) -> Result<Plan> {
    let survey = parts.examples.survey(Survey { excluded: setup.excluded.clone() }, call)?;
    setup.stopwatch.pause_for(|| parts.models.fetch_for_writing(call))?;
    let anchors = gate::anchors();
    let speeds = measure(&anchors[..ANCHORS_TO_TIME], &survey.probes, setup, parts, call)?;
    let time = setup.time();
    let workload =
        Workload { anchors: anchors.len(), pins: current_pins(parts.library)?.len(), prompts: survey.prompts };

    let Speeds { answer_seconds, tokens_per_second, .. } = speeds;
    let plan = match budget::plan(time, speeds, workload, parts.settings) {
        Ok(plan) => plan,
        Err(TooShort { judging_seconds, suggested_minutes }) => bail!(
            "a budget of {} is too short for a sound gate: here an answer takes {answer_seconds:.1} s, judging takes {}, and \
             training does {tokens_per_second:.0} tokens a second; give --budget {suggested_minutes}m or more",
            humantime::format_duration(Duration::from_secs(time.budget as u64)),
            roughly(judging_seconds)
        ),
    };
    call.note(format!(
        "this {} answers in {answer_seconds:.1} s and trains on {tokens_per_second:.0} tokens a second; up to {} go to \
         writing questions and learning them, and {} to judging the result",
        if parts.models.has_cluster() { "cluster" } else { "machine" },
        roughly(plan.trained_by - time.spent),
        roughly(time.budget - plan.trained_by)
    ))?;
    Ok(plan)
}

fn measure(anchors: &[Question], probes: &[Question], setup: &Setup, parts: &Parts, call: &Call) -> Result<Speeds> {
    let anchor_seconds = time_answers(anchors, setup, parts, call)?;
    let answer_seconds = time_answers(probes, setup, parts, call)?;
    parts.models.release_serving(call)?;
    let prompt_tokens = budget::timing_prompt_tokens(parts.settings, parts.trainer.is_on_workers());
    let tokens_per_second = parts.trainer.tokens_per_second(prompt_tokens, call)?;
    Ok(Speeds { anchor_seconds, answer_seconds, tokens_per_second })
}

fn time_answers(questions: &[Question], setup: &Setup, parts: &Parts, call: &Call) -> Result<f64> {
    let order = Score {
        questions: questions.to_vec(),
        adapter_set: AdapterSet::only(Modality::Text, setup.live.clone()),
        seconds: f64::MAX,
        task: "timing answers".into(),
    };
    let seconds = parts.scorer.score(order, call)?.seconds;
    // The first answer of each kind also loads its models.
    Ok(mean(seconds.get(1..).unwrap_or_default()))
}

/// A duration in words: in tens of seconds under two minutes, and in whole minutes from there on.
fn roughly(seconds: f64) -> String {
    let whole = if seconds < 120.0 { (seconds / 10.0).ceil() * 10.0 } else { (seconds / 60.0).round() * 60.0 };
    humantime::format_duration(Duration::from_secs(whole as u64)).to_string().replace(' ', "")
}
