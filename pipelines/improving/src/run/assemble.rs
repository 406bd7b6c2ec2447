//! Step 3: has the written questions and the feedback made into examples, and schedules the stages.

use anyhow::Result;
use ragwell_core::Call;

use super::fit::check_dataset;
use super::held_out::check_gate;
use super::state::{Run, State, Written};
use crate::budget::{self, Plan, Schedule};
use crate::examples::orders::{Assemble, AssembleFigures};
use crate::stage::Stage;

pub(crate) fn assemble(run: &Run, plan: &Plan, written: Written, call: &Call) -> Result<State> {
    let Run { setup, parts, .. } = run;
    let order = Assemble {
        tokens: plan.tokens(setup.time().spent),
        start: setup.parent.clone(),
        newest_learned: written.newest_learned,
        choosing_seconds: plan.choosing_seconds(),
        excluded: setup.excluded.clone(),
        written: written.counts,
    };
    let mut dataset = parts.examples.assemble(order, call)?;
    check_gate(&dataset)?;
    dataset.validation.truncate(plan.validation_questions);

    let mut stages = parts.settings.stages.clone();
    if stages.contains(&Stage::Cream) {
        dataset.top_up_prompts(parts.settings.cream_prompts);
    } else if !dataset.prompts.is_empty() {
        stages.push(Stage::Cream);
    }
    let schedule = plan.schedule(&stages, setup.time().spent);
    check_dataset(&dataset, &schedule, setup, parts, call)?;
    Ok(State::Assembled(Box::new(dataset), schedule))
}

pub(crate) fn assemble_figures(run: &Run, written: Written, call: &Call) -> Result<State> {
    let Run { setup, parts, .. } = run;
    let order = AssembleFigures {
        excluded: setup.excluded.clone(),
        newest_learned: written.newest_learned,
        seconds: budget::figure_assembly_seconds(setup.budget),
        written: written.counts,
    };
    let mut dataset = parts.examples.assemble_figures(order, call)?;
    // The text model's adapter marks only the questions about text as learned.
    if setup.trains_text_model {
        dataset.newest_example = 0;
    }
    let schedule = Schedule::of(&parts.settings.stages, &parts.settings.shares);
    check_dataset(&dataset, &schedule, setup, parts, call)?;
    Ok(State::Assembled(Box::new(dataset), schedule))
}
