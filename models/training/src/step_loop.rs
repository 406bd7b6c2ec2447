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

    /// The share of its planned work that is done after `steps` steps.
    fn progress(&self, state: &Self::State, steps: usize) -> f64;

    /// Does a few seconds' work. `spent` is the share of its time that has passed.
    fn advance(&self, state: &mut Self::State, learner: &mut Learner, spent: f64) -> Result<Work>;

    /// Adds what only this stage knows.
    fn report(&self, _state: &Self::State, _summary: &mut Summary) {}
}

pub enum Work {
    /// Work that comes before a step, such as sampling.
    Prepared,
    Stepped(Step),
    Finished,
}

pub struct Allowance<'a> {
    /// From now.
    pub seconds: f64,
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
    /// Why it stopped early.
    pub note: Option<String>,
}

pub struct Trained {
    pub adapter: Adapter,
    pub halfway: Option<Adapter>,
    pub summary: Summary,
}

/// Told the summary so far, the share that is done and the seconds left. An error stops the stage at a checkpoint.
pub type Observer<'a> = &'a mut dyn FnMut(&Summary, f64, f64) -> Result<()>;

pub fn run<S: Stage>(stage: &S, mut learner: Learner, allowance: Allowance, observe: Observer) -> Result<Trained> {
    let ((mut summary, mut state), mut halfway): ((Summary, S::State), _) = match allowance.checkpoint.exists() {
        true => checkpoint::restore(allowance.checkpoint, &mut learner)?,
        false => Default::default(),
    };
    let (start, earlier) = (Instant::now(), summary.seconds);
    let (budget, mut saved, mut longest) = (earlier + allowance.seconds, start, 0.0f64);
    while summary.steps < allowance.steps {
        if summary.seconds + longest >= budget {
            summary.note = Some(OUT_OF_TIME.into());
            break;
        }
        match stage.advance(&mut state, &mut learner, summary.seconds / budget)? {
            Work::Finished => break,
            Work::Prepared => {}
            Work::Stepped(Step { loss, tokens }) => {
                (summary.steps, summary.tokens, summary.last_loss) =
                    (learner.steps(), summary.tokens + tokens, Some(loss));
                summary.first_loss.get_or_insert(loss);
            }
        }
        let now = earlier + start.elapsed().as_secs_f64();
        (longest, summary.seconds) = (longest.max(now - summary.seconds), now);
        let planned = stage.progress(&state, summary.steps).max(summary.steps as f64 / allowance.steps as f64);
        let done = planned.max(now / budget).min(1.0);
        if done >= 0.5 && halfway.is_none() && summary.steps > 0 {
            halfway = Some(learner.adapter.clone());
        }
        let observed = observe(&summary, done, now * (1.0 - done) / done.max(1e-9));
        if observed.is_err() || saved.elapsed() >= allowance.checkpoint_every {
            checkpoint::save(allowance.checkpoint, &(&summary, &state), &learner, halfway.as_ref())?;
            saved = Instant::now();
        }
        observed?;
    }
    stage.report(&state, &mut summary);
    Ok(Trained { adapter: learner.adapter, halfway, summary })
}
