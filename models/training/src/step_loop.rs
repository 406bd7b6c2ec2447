//! The one loop that runs every stage: its time budget, its checkpoints and its progress.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use ragwell_weights::adapter::Adapter;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::checkpoint;
use crate::learner::{Learner, Step};

pub const OUT_OF_TIME: &str = "its share of the budget ran out";

pub trait Stage {
    /// With the learner, all that it needs to resume.
    type State: Default + Serialize + DeserializeOwned;

    /// The share of its planned work that is done.
    fn progress(&self, state: &Self::State) -> f64;

    /// Does a few seconds' work. `spent` is the share of its time that has passed.
    fn advance(&self, state: &mut Self::State, learner: &mut Learner, spent: f64) -> Result<Work>;

    /// Adds what only this stage knows.
    fn report(&self, _state: &Self::State, _summary: &mut Summary) {}
}

/// What a stage measured at a step, besides the loss.
pub type Facts = Vec<(&'static str, f64)>;

pub enum Work {
    /// Work that comes before a step, such as sampling.
    Prepared,
    Stepped(Step, Facts),
    Finished,
}

pub struct Allowance<'a> {
    pub seconds: f64,
    /// Whether the time before a resumption counts against those.
    pub is_total: bool,
    pub steps: usize,
    /// Resumed from if it exists.
    pub checkpoint: &'a Path,
    pub checkpoint_every: Duration,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    pub steps: usize,
    pub tokens: usize,
    pub seconds: f64,
    pub first_loss: Option<f64>,
    pub last_loss: Option<f64>,
    pub consistency: Option<f64>,
    pub mean_reward: Option<f64>,
    /// Why it stopped early, and what else went amiss.
    pub notes: Vec<String>,
}

pub struct Trained {
    pub adapter: Adapter,
    pub halfway: Option<Adapter>,
    pub summary: Summary,
}

pub struct News<'a> {
    pub summary: &'a Summary,
    /// Set if a step was just taken.
    pub facts: Option<Facts>,
    pub done: f64,
    pub seconds_left: f64,
}

/// An error stops the stage at a checkpoint.
pub type Observer<'a> = &'a mut dyn FnMut(News) -> Result<()>;

pub fn run<S: Stage>(stage: &S, mut learner: Learner, allowance: Allowance, observe: Observer) -> Result<Trained> {
    let ((mut summary, mut state), mut halfway): ((Summary, S::State), _) = match allowance.checkpoint.exists() {
        true => checkpoint::restore(allowance.checkpoint, &mut learner)?,
        false => Default::default(),
    };
    let (start, earlier) = (Instant::now(), summary.seconds);
    let (budget, mut saved, mut longest) =
        (allowance.seconds + if allowance.is_total { 0.0 } else { earlier }, start, 0.0f64);
    while summary.steps < allowance.steps {
        if summary.seconds + longest >= budget {
            summary.notes.push(OUT_OF_TIME.into());
            break;
        }
        let facts = match stage.advance(&mut state, &mut learner, summary.seconds / budget)? {
            Work::Finished => break,
            Work::Prepared => None,
            Work::Stepped(Step { loss, tokens }, facts) => {
                (summary.steps, summary.tokens, summary.last_loss) =
                    (learner.steps(), summary.tokens + tokens, Some(loss));
                summary.first_loss.get_or_insert(loss);
                Some(facts)
            }
        };
        let now = earlier + start.elapsed().as_secs_f64();
        (longest, summary.seconds) = (longest.max(now - summary.seconds), now);
        let planned = stage.progress(&state).max(summary.steps as f64 / allowance.steps as f64);
        let done = planned.max(now / budget).min(1.0);
        if done >= 0.5 && halfway.is_none() && summary.steps > 0 {
            halfway = Some(learner.adapter.without_gate());
        }
        let observed =
            observe(News { summary: &summary, facts, done, seconds_left: now * (1.0 - done) / done.max(1e-9) });
        if observed.is_err() || saved.elapsed() >= allowance.checkpoint_every {
            checkpoint::save(allowance.checkpoint, &(&summary, &state), &learner, halfway.as_ref())?;
            saved = Instant::now();
        }
        observed?;
    }
    stage.report(&state, &mut summary);
    Ok(Trained { adapter: learner.adapter, halfway, summary })
}
