//! How an adapter is trained and judged: prepare → write → assemble → train (each stage) → judge.
//!
//! The database, the models and the clock are the traits in [`parts`], so this crate decides and owns nothing else.

pub mod budget;
pub mod clock;
pub mod examples;
pub mod gate;
pub mod grade;
pub mod grader;
pub mod parts;
pub mod records;
pub mod scoring;
pub mod settings;
pub mod stage;
pub mod verdict;

mod change;
mod order;
mod report;
mod run;

use anyhow::Result;
use ragwell_core::Call;

pub use order::{Improve, Material, Trial};
pub use parts::Parts;
pub use report::{Outcomes, RunReport, StageReport};
pub use run::{adapters_made, why_given_up};
pub use scoring::{Evaluation, Prediction, Sample, Weighed};
pub use stage::Stage;

use run::{Run, State};

/// Takes a run from its data to its verdict, or resumes the paused run that the same order began. The caller must keep
/// other runs out of the data folder meanwhile.
pub fn improve(order: Improve, parts: &Parts, call: &Call) -> Result<RunReport> {
    let (mut run, state) = run::prepare(order, parts, call)?;
    let call = run::cancel_on_retirement(&run, call)?;
    let result = complete(&mut run, state, &call);
    run::close(&run, result)
}

fn complete(run: &mut Run, mut state: State, call: &Call) -> Result<RunReport> {
    loop {
        state = match state {
            State::Writing(plan) => run::write(run, plan, call)?,
            State::Contesting(adapter) => run::begin_contest(run, adapter, call)?,
            State::WritingOnFigures => run::write_on_figures(run, call)?,
            State::Assembling(plan, written) => run::assemble(run, &plan, written, call)?,
            State::AssemblingFigures(written) => run::assemble_figures(run, written, call)?,
            State::Assembled(dataset, schedule) => run::begin_training(run, *dataset, schedule, call)?,
            State::Training(training) => run::train_stage(run, training, call)?,
            State::Judging(training) => run::judge(run, &training, call)?,
            State::NothingToGain(training, right) => run::stop_without_gain(run, &training, right)?,
            State::Done(report) => return Ok(*report),
        };
    }
}
