//! Takes jobs from one queue while its actor has room, and reports on each until it is done or no longer wanted.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use anyhow::Result;
use bytes::Bytes;
use crossbeam_channel::{Receiver, Sender, select_biased};

use super::{CHECK_EVERY, Worker};
use crate::Progress;
use crate::cluster::letters::{Event, Letter, News, Packet, decode, encode};
use crate::cluster::nats::Delivery;
use crate::cluster::{Job, Part, Role};
use crate::supervision::{Call, Cancel, Fault, lock};

/// After a failure, so that a broken worker leaves the queue to the others.
const REST: Duration = Duration::from_secs(1);
const RETRY_EVERY: Duration = Duration::from_millis(250);

type Handler = Arc<dyn Fn(&[u8], &Call) -> Result<Bytes> + Send + Sync>;

pub struct Lane {
    role: Role,
    /// Jobs at a time.
    places: usize,
    handler: Handler,
}

/// Dropping it lets the lane take another job.
struct Place(Sender<()>);

impl Drop for Place {
    fn drop(&mut self) {
        let _ = self.0.send(());
    }
}

impl Lane {
    pub fn new<J: Job>(places: usize, handle: impl Fn(J, &Call) -> Result<J::Reply> + Send + Sync + 'static) -> Self {
        Self { role: J::ROLE, places, handler: Arc::new(move |job, call| encode(&handle(decode(job)?, call)?)) }
    }

    /// Returns when the worker stops, and has handed its jobs back.
    pub fn run(&self, worker: &Arc<Worker>, part: Part) -> Result<()> {
        let queue = lock(&worker.lease).parts[&part].0.queue(self.role, part);
        let (mut puller, (freeing, free)) = (worker.bus.puller(queue), crossbeam_channel::unbounded());
        (0..self.places).try_for_each(|_| freeing.send(()))?;
        std::thread::scope(|scope| {
            let mut failing: Option<Instant> = None;
            while !worker.stopping.is_cancelled() {
                let Ok(place) = free.recv_timeout(CHECK_EVERY).map(|()| Place(freeing.clone())) else { continue };
                let pulled = puller.pull();
                failing = pulled.as_ref().err().map(|_| failing.unwrap_or_else(Instant::now));
                match pulled {
                    Ok(Some(delivery)) => {
                        let attend =
                            move || self.attend(worker, &delivery, place).unwrap_or_else(|error| worker.fail(error));
                        std::thread::Builder::new().name("attendant".into()).spawn_scoped(scope, attend)?;
                    }
                    Ok(None) => {}
                    Err(error) if failing.is_some_and(|since| since.elapsed() > worker.bus.settings.wait()) => {
                        worker.fail(error)
                    }
                    Err(_) => _ = worker.rest(RETRY_EVERY),
                }
            }
            Ok(())
        })
    }

    fn attend(&self, worker: &Arc<Worker>, delivery: &Delivery, place: Place) -> Result<()> {
        let letter = decode::<Letter>(delivery.bytes()).ok();
        let Some(verdict) = letter.as_ref().map_or(Some(false), |letter| worker.claim(&letter.attempt)) else {
            return Ok(());
        };
        // From here on the coordinator watches over the job. If this is lost, the next to get the letter is told no.
        let _ = delivery.acknowledge(&worker.bus);
        let Some(letter) = letter.filter(|_| verdict) else { return Ok(()) };

        let ((call, progress), (ending, end)) =
            (Call::new(Cancel::default(), worker.environment.patience()), crossbeam_channel::bounded(1));
        let (attempt, own, handler, its_call) =
            (letter.attempt.clone(), worker.clone(), self.handler.clone(), call.clone());
        // Not scoped: a job that cannot be interrupted must not hold up the worker's end.
        std::thread::Builder::new().name("job".into()).spawn(move || {
            if let Err(unheard) = ending.send(own.carry_out(&letter, &handler, &its_call, place)) {
                unheard.into_inner().discard(&own.bus);
            }
        })?;
        worker.report(&attempt, &progress, &end);
        call.switch().cancel();
        Ok(())
    }
}

impl Worker {
    fn news(&self, event: Event) -> Result<Bytes> {
        encode(&News { worker: self.name.clone(), event })
    }

    /// Whether the job is this worker's, or `None` if the server could not be asked.
    fn claim(&self, attempt: &str) -> Option<bool> {
        self.news(Event::Working)
            .and_then(|news| self.bus.request(attempt, news))
            .ok()
            .map(|verdict| verdict == Some(true))
    }

    /// Returns whether the result is still wanted. A coordinator may be away for a lease's time, to reconnect.
    fn tell(&self, attempt: &str, event: Event) -> bool {
        let (began, Ok(news)) = (Instant::now(), self.news(event)) else { return false };
        loop {
            match self.bus.request(attempt, news.clone()) {
                Ok(Some(is_wanted)) => return is_wanted,
                _ if began.elapsed() < self.bus.settings.lease() && self.rest(RETRY_EVERY) => {}
                _ => return false,
            }
        }
    }

    fn report(&self, attempt: &str, progress: &Receiver<Progress>, end: &Receiver<Event>) {
        let (mut told, mut written) = (Instant::now(), 0);
        loop {
            let (mut text, mut last) = (String::new(), None);
            let mut hear =
                |progress| text.extend(if let Progress::Text(piece) = progress { Some(piece) } else { None });
            select_biased! {
                recv(end) -> event => last = Some(event.unwrap_or(Event::Left)),
                recv(progress) -> first => first.map_or((), &mut hear),
                default(CHECK_EVERY) => {}
            }
            let last = last.or(self.stopping.is_cancelled().then_some(Event::Left));
            progress.try_iter().for_each(hear);
            written += text.len();
            let event = match text.len() {
                0 => (told.elapsed() > self.bus.settings.beat()).then_some(Event::Working),
                length => Some(Event::Text(written - length, text)),
            };
            if let Some(event) = event {
                if !self.tell(attempt, event) {
                    return last.iter().for_each(|last| last.discard(&self.bus));
                }
                told = Instant::now();
            }
            if let Some(last) = last {
                let reply = if let Event::Done(packet) = &last { Some(packet.clone()) } else { None };
                match self.tell(attempt, last) {
                    true => _ = self.jobs.fetch_add(reply.is_some().into(), Ordering::Relaxed),
                    false => reply.iter().for_each(|packet| packet.discard(&self.bus)),
                }
                return;
            }
        }
    }

    fn carry_out(&self, letter: &Letter, handler: &Handler, call: &Call, place: Place) -> Event {
        let compute = || {
            letter.parcels.iter().try_for_each(|parcel| self.shelf.fetch(parcel, &self.bus))?;
            handler(&letter.job.open(&self.bus)?, call)
        };
        let mut place = Some(place);
        let reply = compute().and_then(|reply| {
            // The next job begins while this one's reply is on its way.
            place = None;
            Packet::of(&reply, &self.bus)
        });
        match reply {
            Ok(packet) => {
                lock(&self.lease).problem = None;
                Event::Done(packet)
            }
            Err(_) if call.switch().is_cancelled() || self.stopping.is_cancelled() => Event::Left,
            Err(error) => {
                tracing::warn!("a job failed: {error:#}");
                lock(&self.lease).problem = Some(format!("{error:#}"));
                if let Some(fault @ Fault::Deadline(_)) = error.downcast_ref() {
                    self.fail(anyhow::anyhow!("a job is stuck, and only a new process frees its model: {fault}"));
                }
                self.rest(REST);
                Event::Failed(error.into())
            }
        }
    }
}
