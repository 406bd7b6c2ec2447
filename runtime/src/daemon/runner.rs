//! Sees one training run at a time through to its end, whoever ordered it and whichever process is killed on the way.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, SystemTime};

use anyhow::Result;
use ragwell_actors::clerk::{Memo, RunInfo, Runs};
use ragwell_actors::improver::Improve;
use ragwell_actors::registry::CurrentRun;
use ragwell_actors::supervision::{Call, Fault, lock};
use serde::{Deserialize, Serialize};

use super::log_note;
use crate::{Cancel, Progress, Ragwell, RunReport};

const ORDER_MEMO: &str = "order";
/// It is there while the last run was one that nobody asked for.
const UNASKED_MEMO: &str = "unasked";
/// How long a run that a person paused is kept from being given up for an unasked one.
const PAUSE_SECONDS: i64 = 3 * 24 * 3600;
/// With no step between them, the next would go the same way.
const MOST_CRASHES: usize = 10;
/// Of the budget. A run that lost its time to a crash still needs some for the gate.
const LEAST_SHARE: f64 = 0.3;
const CHECKPOINTING: Duration = Duration::from_secs(15);
const MOST_NOTES: usize = 20;

#[derive(Debug, thiserror::Error)]
#[error("another run is training in this data folder; wait for it (see `ragwell status`), or cancel it")]
pub struct AlreadyLive;

/// How the run is going.
#[derive(Clone, Default, Serialize)]
pub struct Live {
    task: String,
    done: Option<f64>,
    pub step: Option<usize>,
    loss: Option<f64>,
    seconds_left: Option<f64>,
    notes: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct Ordered {
    order: Improve,
    at: SystemTime,
}

#[derive(Default)]
struct State {
    live: Option<(Cancel, Live)>,
    failure: Option<String>,
    crashes: usize,
}

#[derive(Clone)]
pub struct Runner {
    ragwell: Ragwell,
    state: Arc<Mutex<State>>,
}

/// The right to run, until it is dropped.
struct Turn(Runner);

impl Drop for Turn {
    fn drop(&mut self) {
        lock(&self.0.state).live = None;
    }
}

impl Runner {
    pub fn new(ragwell: Ragwell) -> Self {
        Self { ragwell, state: Arc::default() }
    }

    pub fn live(&self) -> Option<Live> {
        lock(&self.state).live.as_ref().map(|(_, live)| live.clone())
    }

    /// Of the last order.
    pub fn failure(&self) -> Option<String> {
        lock(&self.state).failure.clone()
    }

    /// For good: not even a restart resumes it. Returns whether a run was live.
    pub fn cancel(&self) -> Result<bool> {
        self.put(ORDER_MEMO, None)?;
        Ok(self.interrupt())
    }

    /// Whether an unasked run would be in nobody's way.
    pub fn is_free(&self) -> Result<bool> {
        let (clerk, now) = (&self.ragwell.actors.clerk, jiff::Timestamp::now().as_second());
        let is_paused = |run: &RunInfo| run.status == "paused" && now - run.started_at < PAUSE_SECONDS;
        Ok(self.live().is_none()
            && (!self.ragwell.send(clerk, Runs)?.iter().any(is_paused)
                || self.ragwell.send(clerk, Memo::Get(UNASKED_MEMO.into()))?.is_some()))
    }

    fn interrupt(&self) -> bool {
        lock(&self.state).live.as_ref().inspect(|(cancel, _)| cancel.cancel()).is_some()
    }

    /// For a caller that waits for the result.
    pub fn run(&self, order: Improve, call: &Call) -> Result<RunReport> {
        let (turn, ordered) = (self.take_turn(call)?, Ordered { order, at: SystemTime::now() });
        self.remember(&ordered)?;
        turn.drive(ordered, call)
    }

    /// Does not outlive the daemon, which might come back outside its hours.
    pub fn run_unasked(&self, order: Improve) -> Result<RunReport> {
        let call = self.own_call();
        let turn = self.take_turn(&call)?;
        self.put(UNASKED_MEMO, Some(String::new()))?;
        turn.drive(Ordered { order, at: SystemTime::now() }, &call)
    }

    /// Returns once the order is stored.
    pub fn start(&self, order: Improve) -> Result<()> {
        self.launch(Ordered { order, at: SystemTime::now() })
    }

    /// Starts the run that the last daemon did not end.
    pub fn resume(&self) -> Result<()> {
        let stored = self.ragwell.send(&self.ragwell.actors.clerk, Memo::Get(ORDER_MEMO.into()))?;
        let Some(text) = stored else { return Ok(()) };
        match serde_json::from_str(&text) {
            Ok(Ordered { order, at }) => self.launch(Ordered { order: Improve { recovering: true, ..order }, at }),
            Err(cause) => {
                let failure =
                    format!("the last run is not resumed, as its order cannot be read ({cause}); start it again");
                tracing::warn!("{failure}");
                lock(&self.state).failure = Some(failure);
                self.put(ORDER_MEMO, None)
            }
        }
    }

    /// Gives the trainer time to write a checkpoint. The order stays for the next daemon.
    pub fn wind_down(&self) {
        let began = Instant::now();
        while self.interrupt() && began.elapsed() < CHECKPOINTING {
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    fn launch(&self, ordered: Ordered) -> Result<()> {
        let call = self.own_call();
        let turn = self.take_turn(&call)?;
        self.remember(&ordered)?;
        std::thread::Builder::new().name("run".into()).spawn(move || drop(turn.drive(ordered, &call)))?;
        Ok(())
    }

    fn own_call(&self) -> Call {
        Call::heard_by(Arc::new(|_| true), Cancel::default(), self.ragwell.actors.environment.patience())
    }

    fn take_turn(&self, call: &Call) -> Result<Turn> {
        let mut state = lock(&self.state);
        anyhow::ensure!(state.live.is_none(), AlreadyLive);
        let live = Live { task: "starting".into(), ..Live::default() };
        *state = State { live: Some((call.switch().clone(), live)), ..State::default() };
        Ok(Turn(self.clone()))
    }

    fn remember(&self, ordered: &Ordered) -> Result<()> {
        self.put(UNASKED_MEMO, None)?;
        self.put(ORDER_MEMO, Some(serde_json::to_string(ordered)?))
    }

    fn put(&self, memo: &str, value: Option<String>) -> Result<()> {
        Ok(self.ragwell.send(&self.ragwell.actors.clerk, Memo::Put(memo.into(), value)).map(drop)?)
    }

    /// A run that was still preparing starts afresh, and so does its budget.
    fn seconds_left(&self, Ordered { order, at }: &Ordered) -> Result<f64> {
        let run = self.ragwell.send(&self.ragwell.actors.registry, CurrentRun)?;
        let spent = at.elapsed().unwrap_or_default().as_secs_f64();
        Ok(match order.recovering && run.is_some_and(|run| run.stage != "prepare") {
            true => (order.seconds - spent).clamp(LEAST_SHARE * order.seconds, order.seconds),
            false => order.seconds,
        })
    }

    fn hear(&self, progress: &Progress) {
        log_note(progress);
        let State { live: Some((_, live)), crashes, .. } = &mut *lock(&self.state) else { return };
        let mut notes = std::mem::take(&mut live.notes);
        let share = |done: f64, total: f64| (total > 0.0).then_some(done / total);
        match progress.clone() {
            Progress::Note(note) => notes.push(note),
            Progress::Download { name, done, total, .. } => {
                *live = Live {
                    task: format!("downloading {name}"),
                    done: share(done as f64, total as f64),
                    ..Live::default()
                };
            }
            Progress::Count { task, done, total, .. } => {
                *live = Live { task, done: share(done as f64, total as f64), ..Live::default() };
            }
            Progress::Step { stage: task, step, loss, done, seconds_left, .. } => {
                *crashes = if live.step.is_some_and(|before| before < step) { 0 } else { *crashes };
                *live = Live {
                    task,
                    done: Some(done),
                    step: Some(step),
                    loss,
                    seconds_left: Some(seconds_left),
                    notes: Vec::new(),
                };
            }
            _ => {}
        }
        live.notes = notes.split_off(notes.len().saturating_sub(MOST_NOTES));
    }
}

impl Turn {
    fn drive(self, mut ordered: Ordered, call: &Call) -> Result<RunReport> {
        let (runner, hearer) = (&self.0, self.0.clone());
        let call = call.overheard_by(move |progress| hearer.hear(progress));
        let mut attempts = || loop {
            let order = Improve { seconds: runner.seconds_left(&ordered)?, ..ordered.order.clone() };
            match runner.ragwell.actors.improver.call(order, &call) {
                Err(error)
                    if matches!(error.downcast_ref(), Some(Fault::Crashed(..)))
                        && lock(&runner.state).crashes < MOST_CRASHES =>
                {
                    lock(&runner.state).crashes += 1;
                    ordered.order.recovering = true;
                    call.report(Progress::Note(
                        error.root_cause().to_string().replace("try again", "the run goes on"),
                    ))?;
                }
                result => return result,
            }
        };
        let result = attempts();
        match &result {
            _ if runner.ragwell.cancel.is_cancelled() && result.is_err() => return result,
            Ok(report) => tracing::info!("{}: {}", report.run, report.reason),
            Err(_) if call.switch().is_cancelled() => {}
            Err(error) => {
                tracing::warn!("the run failed: {error:#}");
                lock(&runner.state).failure = Some(format!("{error:#}"));
            }
        }
        let lasting = Runner { ragwell: runner.ragwell.with_cancel(&Cancel::default()), ..runner.clone() };
        lasting.put(ORDER_MEMO, None).and(result)
    }
}
