//! Sees one training run at a time through to its end, whoever ordered it and whichever process is killed on the way.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, SystemTime};

use anyhow::Result;
use ragwell_core::{Call, Cancel, Fault, Progress, lock};
use ragwell_improving::{Improve, RunReport};
use ragwell_team::clerk::{Memo, Runs};
use ragwell_team::registry::CurrentRun;
use serde::{Deserialize, Serialize};

use super::live::LiveRun;
use super::log::log_note;
use crate::api::client::Client;
use crate::{Error, ErrorKind};

/// Holds the order of the run that has not ended, for the next daemon to resume.
const ORDER_MEMO: &str = "order";
/// Exists while the last run was one that nobody asked for.
const UNASKED_MEMO: &str = "unasked";
/// How long a run that a person paused is kept from being given up for an unasked one.
const PAUSE_SECONDS: i64 = 3 * 24 * 3600;
/// After this many crashes with no step between them, the next attempt would crash too.
const MAX_CRASHES: usize = 10;
/// The least share of its budget that a resumed run gets. A run that lost its time to a crash still needs the gate.
const MIN_BUDGET_SHARE: f64 = 0.3;
/// How long a stopping daemon waits for the trainer's checkpoint.
const CHECKPOINT_WAIT: Duration = Duration::from_secs(15);

/// An order, as it is stored.
#[derive(Serialize, Deserialize)]
struct Ordered {
    order: Improve,
    at: SystemTime,
}

impl Ordered {
    fn now(order: Improve) -> Self {
        Self { order, at: SystemTime::now() }
    }
}

#[derive(Default)]
struct State {
    active: Option<Active>,
    /// Why the last run failed.
    failure: Option<String>,
    /// The crashes since the last step.
    crashes: usize,
}

struct Active {
    cancel: Cancel,
    progress: LiveRun,
}

#[derive(Clone)]
pub struct Runner {
    client: Client,
    state: Arc<Mutex<State>>,
}

/// The right to run, until it is dropped.
struct Permit(Arc<Mutex<State>>);

impl Drop for Permit {
    fn drop(&mut self) {
        lock(&self.0).active = None;
    }
}

impl Runner {
    pub fn new(client: Client) -> Self {
        Self { client, state: Arc::default() }
    }

    pub fn live(&self) -> Option<LiveRun> {
        lock(&self.state).active.as_ref().map(|active| active.progress.clone())
    }

    pub fn failure(&self) -> Option<String> {
        lock(&self.state).failure.clone()
    }

    /// Whether an unasked run would be in nobody's way.
    pub fn is_free(&self) -> Result<bool> {
        if self.live().is_some() {
            return Ok(false);
        }
        let now = jiff::Timestamp::now().as_second();
        let runs = self.client.send(&self.client.actors.clerk, Runs)?;
        let has_paused_run = runs.iter().any(|run| run.status == "paused" && now - run.started_at < PAUSE_SECONDS);
        Ok(!has_paused_run || self.memo(UNASKED_MEMO)?.is_some())
    }

    /// Runs for a caller that waits for the result.
    pub fn run(&self, order: Improve, call: &Call) -> Result<RunReport> {
        let permit = self.acquire(call)?;
        let ordered = Ordered::now(order);
        self.remember(&ordered)?;
        self.drive(permit, ordered, call)
    }

    /// Runs without storing the order, since the next daemon might start outside the hours for unasked runs.
    pub fn run_unasked(&self, order: Improve) -> Result<RunReport> {
        let call = self.own_call();
        let permit = self.acquire(&call)?;
        self.put_memo(UNASKED_MEMO, Some(String::new()))?;
        self.drive(permit, Ordered::now(order), &call)
    }

    /// Runs in the background, and returns once the order is stored.
    pub fn start(&self, order: Improve) -> Result<()> {
        self.launch(Ordered::now(order))
    }

    /// Starts the run that the last daemon did not end.
    pub fn resume(&self) -> Result<()> {
        let Some(text) = self.memo(ORDER_MEMO)? else { return Ok(()) };
        match serde_json::from_str::<Ordered>(&text) {
            Ok(mut ordered) => {
                ordered.order.recovering = true;
                self.launch(ordered)
            }
            Err(cause) => {
                let failure =
                    format!("the last run is not resumed, as its order cannot be read ({cause}); start it again");
                tracing::warn!("{failure}");
                lock(&self.state).failure = Some(failure);
                self.put_memo(ORDER_MEMO, None)
            }
        }
    }

    /// Stops the run and forgets its order. Returns whether a run was live.
    pub fn cancel(&self) -> Result<bool> {
        self.put_memo(ORDER_MEMO, None)?;
        Ok(self.interrupt())
    }

    /// Stops the run, and gives the trainer time to write a checkpoint. The order stays for the next daemon.
    pub fn wind_down(&self) {
        let began = Instant::now();
        while self.interrupt() && began.elapsed() < CHECKPOINT_WAIT {
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    /// Returns whether a run was live.
    fn interrupt(&self) -> bool {
        let state = lock(&self.state);
        if let Some(active) = &state.active {
            active.cancel.cancel();
        }
        state.active.is_some()
    }

    fn launch(&self, ordered: Ordered) -> Result<()> {
        let call = self.own_call();
        let permit = self.acquire(&call)?;
        self.remember(&ordered)?;
        let runner = self.clone();
        std::thread::Builder::new().name("run".into()).spawn(move || {
            // `drive` logs the outcome, and keeps a failure for those who ask.
            let _ = runner.drive(permit, ordered, &call);
        })?;
        Ok(())
    }

    fn own_call(&self) -> Call {
        Call::with_listener(Arc::new(|_| true), Cancel::default(), self.client.settings().timeout())
    }

    fn acquire(&self, call: &Call) -> Result<Permit> {
        let mut state = lock(&self.state);
        if state.active.is_some() {
            let message =
                "another run is training in this data folder; wait for it (see `ragwell status`), or cancel it";
            return Err(Error::with_message(ErrorKind::AlreadyRunning, message).into());
        }
        let active = Active { cancel: call.switch().clone(), progress: LiveRun::starting() };
        *state = State { active: Some(active), ..State::default() };
        Ok(Permit(self.state.clone()))
    }

    /// Runs the order to its end, and records the outcome.
    fn drive(&self, _permit: Permit, ordered: Ordered, call: &Call) -> Result<RunReport> {
        let observer = self.clone();
        let call = call.observed_by(move |progress| observer.observe(progress));
        let result = self.run_through_crashes(ordered, &call);
        if result.is_err() && self.client.cancel.is_cancelled() {
            // The daemon is stopping, and the order stays for the next one.
            return result;
        }
        match &result {
            Ok(report) => tracing::info!("{}: {}", report.run, report.reason),
            Err(_) if call.switch().is_cancelled() => {}
            Err(error) => {
                tracing::warn!("the run failed: {error:#}");
                lock(&self.state).failure = Some(format!("{error:#}"));
            }
        }
        // The order of a run that has ended must go even if the daemon is stopping by now.
        let uncancelled = Self { client: self.client.with_cancel(&Cancel::default()), ..self.clone() };
        uncancelled.put_memo(ORDER_MEMO, None)?;
        result
    }

    fn run_through_crashes(&self, mut ordered: Ordered, call: &Call) -> Result<RunReport> {
        loop {
            let mut order = ordered.order.clone();
            order.seconds = self.seconds_left(&ordered)?;
            let error = match self.client.actors.improver.call(order, call) {
                Ok(report) => return Ok(report),
                Err(error) => error,
            };
            let is_crash = matches!(error.downcast_ref::<Fault>(), Some(Fault::Crashed(..)));
            if !is_crash || lock(&self.state).crashes >= MAX_CRASHES {
                return Err(error);
            }
            lock(&self.state).crashes += 1;
            ordered.order.recovering = true;
            call.note(error.root_cause().to_string().replace("try again", "the run goes on"))?;
        }
    }

    /// A run that was still preparing starts afresh, and so does its budget.
    fn seconds_left(&self, ordered: &Ordered) -> Result<f64> {
        let budget = ordered.order.seconds;
        let run = self.client.send(&self.client.actors.registry, CurrentRun)?;
        let is_resumed = ordered.order.recovering && run.is_some_and(|run| run.stage != "prepare");
        if !is_resumed {
            return Ok(budget);
        }
        let spent = ordered.at.elapsed().unwrap_or_default().as_secs_f64();
        Ok((budget - spent).clamp(MIN_BUDGET_SHARE * budget, budget))
    }

    fn observe(&self, progress: &Progress) {
        log_note(progress);
        let mut state = lock(&self.state);
        let State { active: Some(active), crashes, .. } = &mut *state else { return };
        if let Progress::Step { step, .. } = progress
            && active.progress.step.is_some_and(|before| before < *step)
        {
            *crashes = 0;
        }
        active.progress.update(progress);
    }

    fn remember(&self, ordered: &Ordered) -> Result<()> {
        self.put_memo(UNASKED_MEMO, None)?;
        self.put_memo(ORDER_MEMO, Some(serde_json::to_string(ordered)?))
    }

    fn memo(&self, name: &str) -> Result<Option<String>> {
        Ok(self.client.send(&self.client.actors.clerk, Memo::Get(name.into()))?)
    }

    fn put_memo(&self, name: &str, value: Option<String>) -> Result<()> {
        self.client.send(&self.client.actors.clerk, Memo::Put(name.into(), value))?;
        Ok(())
    }
}
