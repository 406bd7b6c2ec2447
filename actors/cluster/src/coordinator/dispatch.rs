//! Sees a list of jobs through. Each job has one open attempt at a time, and gets another when that is lost or fails.

use std::collections::{HashSet, VecDeque};
use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

use anyhow::Result;
use crossbeam_channel::{Receiver, Sender};
use ragwell_core::{Broken, Call, Fault};

use super::attempts::{AttemptGuard, AttemptUpdate};
use super::discovery::wait_for_workers;
use super::outage::{Outage, is_server_failure};
use super::state::Coordinator;
use super::status::SetAsideJob;
use super::streaming::StreamedText;
use crate::envelope::{Envelope, Event, Payload, Update, decode, encode};
use crate::job::{Job, Task};
use crate::part::Part;

/// A job is set aside after failing this often.
const MAX_ATTEMPTS: usize = 3;
/// The jobs that are in flight for each worker. They are few, since a reply waits for those before it, and a gradient
/// is large.
const JOBS_PER_WORKER: usize = 4;
const LISTEN_FOR: Duration = Duration::from_millis(50);
const POLL_EVERY: Duration = Duration::from_millis(250);

/// Gives `on_reply` each job's reply, or the reason why the job was set aside, in the jobs' order.
pub fn run<J: Job>(
    coordinator: &Coordinator,
    part: Part,
    tasks: Vec<Task<J>>,
    call: &Call,
    mut on_reply: impl FnMut(Result<J::Reply>) -> Result<()>,
) -> Result<()> {
    let mut dispatch = Dispatch::new(coordinator, part, tasks, call);
    while !dispatch.pending.is_empty() {
        dispatch.check_call()?;
        dispatch.poll()?;
        match dispatch.send().and_then(|()| dispatch.take_first_reply()) {
            Ok(Some(reply)) => on_reply(reply)?,
            Ok(None) => dispatch.listen(LISTEN_FOR)?,
            Err(error) => dispatch.wait_out(error)?,
        }
    }
    Ok(())
}

/// A job whose reply has not been handed over.
struct Pending<'a, J> {
    task: Task<'a, J>,
    state: State,
    /// The workers that the job failed on, one for each failure.
    failed_on: Vec<String>,
    streamed: StreamedText,
}

impl<'a, J> Pending<'a, J> {
    fn new(task: Task<'a, J>) -> Self {
        Self { task, state: State::Unsent, failed_on: Vec::new(), streamed: StreamedText::default() }
    }

    fn has_attempt(&self, subject: &str) -> bool {
        matches!(&self.state, State::InFlight(attempt) if attempt.guard.subject == subject)
    }
}

enum State {
    Unsent,
    InFlight(Attempt),
    Done(Payload),
    SetAside(anyhow::Error),
}

struct Attempt {
    guard: AttemptGuard,
    job: Payload,
    /// The envelope's number in the stream; `None` once the envelope is known to have left the queue.
    sequence: Option<u64>,
    /// The connection's epoch when the envelope was sent.
    epoch: u64,
    /// The worker that has the job, and when it was last heard from.
    holder: Option<(String, Instant)>,
    /// What this attempt has written of an answer.
    text: String,
}

impl Attempt {
    /// `enqueued` is `None` if the queue's contents are not known.
    fn may_be_queued(&self, enqueued: Option<&RangeInclusive<u64>>) -> bool {
        let Some(sequence) = self.sequence else { return false };
        enqueued.is_none_or(|range| range.contains(&sequence))
    }
}

struct Dispatch<'a, J> {
    coordinator: &'a Coordinator,
    part: Part,
    call: &'a Call,
    pending: VecDeque<Pending<'a, J>>,
    update_sender: Sender<AttemptUpdate>,
    updates: Receiver<AttemptUpdate>,
    /// The names of the workers that are ready.
    workers: Vec<String>,
    /// The parcels that the object store is known to have.
    uploaded: HashSet<String>,
    last_poll: Option<Instant>,
    outage: Option<Outage>,
}

impl<'a, J: Job> Dispatch<'a, J> {
    fn new(coordinator: &'a Coordinator, part: Part, tasks: Vec<Task<'a, J>>, call: &'a Call) -> Self {
        let (update_sender, updates) = crossbeam_channel::unbounded();
        Self {
            coordinator,
            part,
            call,
            pending: tasks.into_iter().map(Pending::new).collect(),
            update_sender,
            updates,
            workers: Vec::new(),
            uploaded: HashSet::new(),
            last_poll: None,
            outage: None,
        }
    }

    fn check_call(&self) -> Result<(), Fault> {
        match self.call.check() {
            Err(Fault::Cancelled) if J::IS_SEEN_THROUGH && self.outage.is_none() => Ok(()),
            other => other,
        }
    }

    /// Waits while there is no worker, and takes back the attempts that will not end.
    fn poll(&mut self) -> Result<()> {
        if self.last_poll.is_some_and(|last| last.elapsed() < POLL_EVERY) {
            return Ok(());
        }
        let leases = wait_for_workers(self.coordinator, J::ROLE, self.part, self.call)?;
        self.workers = leases.into_iter().map(|lease| lease.name).collect();
        let is_first = self.last_poll.is_none();
        self.last_poll = Some(Instant::now());
        // A worker claims a job before it takes the envelope off the queue, so the queue is read before the updates.
        let enqueued = if is_first { None } else { self.coordinator.connection.enqueued().ok() };
        self.listen(Duration::ZERO)?;
        for index in 0..self.pending.len() {
            self.take_back_if_lost(index, enqueued.as_ref())?;
        }
        Ok(())
    }

    fn take_back_if_lost(&mut self, index: usize, enqueued: Option<&RangeInclusive<u64>>) -> Result<()> {
        let State::InFlight(attempt) = &self.pending[index].state else { return Ok(()) };
        let lease = self.coordinator.connection.settings.lease();
        let has_reconnected = attempt.epoch != self.coordinator.connection.epoch();
        let may_be_queued = attempt.may_be_queued(enqueued);
        let holder = attempt.holder.clone();
        match holder {
            Some((_, last_heard)) if last_heard.elapsed() < lease => {}
            _ if has_reconnected => self.take_back(index),
            Some((worker, _)) => {
                let silent = Fault::Cluster(format!("{worker} fell silent; see its log, and its machine's memory"));
                self.fail(index, worker, silent.into())?;
            }
            None if may_be_queued => {}
            None => self.take_back(index),
        }
        Ok(())
    }

    fn send(&mut self) -> Result<()> {
        let window = self.pending.len().min(JOBS_PER_WORKER * self.workers.len());
        for index in 0..window {
            if matches!(self.pending[index].state, State::Unsent) {
                self.upload_parcels(index)?;
                let attempt = self.enqueue(&self.pending[index])?;
                self.pending[index].state = State::InFlight(attempt);
            }
        }
        Ok(())
    }

    fn upload_parcels(&mut self, index: usize) -> Result<()> {
        for parcel in &self.pending[index].task.parcels {
            if !self.uploaded.contains(&parcel.name) {
                self.coordinator.upload(parcel)?;
                self.uploaded.insert(parcel.name.clone());
            }
        }
        Ok(())
    }

    fn enqueue(&self, pending: &Pending<'a, J>) -> Result<Attempt> {
        let connection = &self.coordinator.connection;
        // One broken worker must not use up a job's attempts while there are others to try.
        let has_untried = self.workers.iter().any(|worker| !pending.failed_on.contains(worker));
        let excluded = if has_untried { pending.failed_on.clone() } else { Vec::new() };
        let guard = self.coordinator.open_attempt(self.update_sender.clone(), excluded);
        let job = Payload::new(&encode(&pending.task.job)?, connection)?;
        let epoch = connection.epoch();
        let parcels = pending.task.parcels.iter().map(|parcel| parcel.name.clone()).collect();
        let envelope = encode(&Envelope { attempt: guard.subject.clone(), parcels, job: job.clone() })?;
        let queue = self.coordinator.offer(self.part, self.call)?.fingerprint.queue(J::ROLE, self.part);
        let sequence = connection.enqueue(&queue, envelope)?;
        Ok(Attempt { guard, job, sequence: Some(sequence), epoch, holder: None, text: String::new() })
    }

    /// `None` while the first job is unfinished. The inner error is why it was set aside.
    fn take_first_reply(&mut self) -> Result<Option<Result<J::Reply>>> {
        let connection = &self.coordinator.connection;
        // If the server has lost the reply, the job is left unsent, and so is sent again.
        let reply = match std::mem::replace(&mut self.pending[0].state, State::Unsent) {
            State::Done(payload) => {
                let bytes = payload.read(connection)?;
                payload.discard(connection);
                Ok(decode(&bytes)?)
            }
            State::SetAside(error) => Err(error),
            unfinished => {
                self.pending[0].state = unfinished;
                return Ok(None);
            }
        };
        self.pending.pop_front();
        self.outage = None;
        Ok(Some(reply))
    }

    /// Waits for one update, and applies all that have come.
    fn listen(&mut self, wait: Duration) -> Result<()> {
        if let Ok((subject, update)) = self.updates.recv_timeout(wait) {
            self.apply(&subject, update)?;
        }
        while let Ok((subject, update)) = self.updates.try_recv() {
            self.apply(&subject, update)?;
        }
        Ok(())
    }

    fn apply(&mut self, subject: &str, Update { worker, event }: Update) -> Result<()> {
        let Some(index) = self.pending.iter().position(|pending| pending.has_attempt(subject)) else { return Ok(()) };
        let pending = &mut self.pending[index];
        let State::InFlight(attempt) = &mut pending.state else { return Ok(()) };
        if matches!(event, Event::TurnedAway) {
            // The job is sent again at the next poll. If it were sent at once, the same worker would take it again.
            attempt.sequence = None;
            return Ok(());
        }
        attempt.holder = Some((worker.clone(), Instant::now()));
        // The worker keeps the deadline, and the loop in `run` sees a cancel.
        let _ = self.call.keep_alive();
        match event {
            Event::Text(offset, text) if offset == attempt.text.len() => {
                attempt.text += &text;
                pending.streamed.catch_up(&attempt.text, self.call)?;
            }
            Event::Working | Event::Text(..) | Event::TurnedAway => {}
            Event::Done(payload) => self.close(index, State::Done(payload)),
            Event::Failed(failure) => self.on_failure(index, worker, failure.into_error())?,
            Event::Left => self.take_back(index),
        }
        Ok(())
    }

    fn on_failure(&mut self, index: usize, worker: String, error: anyhow::Error) -> Result<()> {
        // A failure of the server is no reason to set a job aside.
        if is_server_failure(&error) {
            self.take_back(index);
            return self.wait_out(error);
        }
        self.fail(index, worker, error)
    }

    fn close(&mut self, index: usize, next: State) {
        if let State::InFlight(attempt) = std::mem::replace(&mut self.pending[index].state, next) {
            attempt.job.discard(&self.coordinator.connection);
        }
    }

    fn take_back(&mut self, index: usize) {
        // A server that has lost an envelope has lost the parcels too.
        self.uploaded.clear();
        self.close(index, State::Unsent);
    }

    /// Counts a failure against the job.
    fn fail(&mut self, index: usize, worker: String, error: anyhow::Error) -> Result<()> {
        if error.is::<Broken>() {
            return Err(error);
        }
        self.take_back(index);
        let pending = &mut self.pending[index];
        pending.failed_on.push(worker);
        if pending.failed_on.len() < MAX_ATTEMPTS {
            tracing::warn!("a job for the {} is sent again: {error:#}", J::ROLE);
            return Ok(());
        }
        let record = SetAsideJob::new(J::ROLE, &pending.failed_on, &error)?;
        (self.coordinator.record_set_aside)(&serde_json::to_string(&record)?)?;
        let error = error.context(format!("a job for the {} failed {MAX_ATTEMPTS} times, and was set aside", J::ROLE));
        let _ = self.call.note(format!("{error:#}"));
        pending.state = State::SetAside(error);
        Ok(())
    }

    /// Goes on through the server's failures for `wait_seconds`, and fails with any other error.
    fn wait_out(&mut self, error: anyhow::Error) -> Result<()> {
        let limit = self.coordinator.connection.settings.wait();
        self.outage = Some(Outage::extend(self.outage, error, limit, self.call)?);
        self.uploaded.clear();
        std::thread::sleep(POLL_EVERY);
        Ok(())
    }
}

impl<J> Drop for Dispatch<'_, J> {
    /// After an error or a cancel, what is left in the object store would take the server's memory for an hour.
    fn drop(&mut self) {
        let connection = &self.coordinator.connection;
        for pending in self.pending.drain(..) {
            match pending.state {
                State::InFlight(attempt) => attempt.job.discard(connection),
                State::Done(reply) => reply.discard(connection),
                State::Unsent | State::SetAside(_) => {}
            }
        }
        for (_, update) in self.updates.try_iter() {
            update.event.discard(connection);
        }
    }
}
