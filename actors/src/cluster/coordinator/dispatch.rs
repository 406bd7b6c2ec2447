//! Sees a list of jobs through. Each has one open attempt at a time, and gets another when that is lost or fails.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use crossbeam_channel::{Receiver, Sender};
use ragwell_training::Broken;

use super::office::{Heard, Office, Ticket};
use super::{Cluster, Errand};
use crate::Progress;
use crate::cluster::letters::{Event, Letter, News, Packet, decode, encode};
use crate::cluster::{Job, Part};
use crate::supervision::{Call, Fault};

/// A job is set aside after failing this often.
const ATTEMPTS: usize = 3;
/// Jobs that are out for each worker. Replies wait for those before them, and a gradient is large.
const AHEAD: usize = 4;
const LISTEN_FOR: Duration = Duration::from_millis(50);
const LOOK_EVERY: Duration = Duration::from_millis(250);

struct Track<'a, J> {
    errand: Errand<'a, J>,
    state: State,
    /// Those that it failed on.
    workers: Vec<String>,
    /// What the caller has been told of an answer, over all attempts.
    said: String,
}

enum State {
    Unsent,
    Out(Attempt),
    Done(Packet),
    SetAside(anyhow::Error),
}

struct Attempt {
    ticket: Ticket,
    job: Packet,
    /// In the queue, unless it is known to have left that.
    number: Option<u64>,
    connection: u64,
    /// With when it was last heard.
    holder: Option<(String, Instant)>,
    text: String,
}

pub struct Dispatch<'a, J> {
    cluster: &'a Cluster,
    office: Arc<Office>,
    part: Part,
    call: &'a Call,
    /// Those whose replies have not been handed over.
    tracks: VecDeque<Track<'a, J>>,
    news: (Sender<Heard>, Receiver<Heard>),
    workers: Vec<String>,
    /// The parcels that the object store is known to have.
    stocked: HashSet<String>,
    looked: Option<Instant>,
    /// The first and the last of the server's present failures.
    troubled: Option<[Instant; 2]>,
}

impl<'a, J: Job> Dispatch<'a, J> {
    pub fn run(
        cluster: &'a Cluster,
        part: Part,
        errands: Vec<Errand<'a, J>>,
        call: &'a Call,
        mut each: impl FnMut(Result<J::Reply>) -> Result<()>,
    ) -> Result<()> {
        let track = |errand| Track { errand, state: State::Unsent, workers: Vec::new(), said: String::new() };
        let mut own = Self {
            cluster,
            office: cluster.office()?,
            part,
            call,
            tracks: errands.into_iter().map(track).collect(),
            news: crossbeam_channel::unbounded(),
            workers: Vec::new(),
            stocked: HashSet::new(),
            looked: None,
            troubled: None,
        };
        while !own.tracks.is_empty() {
            match call.check() {
                Err(Fault::Cancelled) if J::IS_SEEN_THROUGH && own.troubled.is_none() => {}
                other => other?,
            }
            own.look()?;
            match own.send().and_then(|()| own.first_reply()) {
                Ok(Some(reply)) => each(reply)?,
                Ok(None) => own.listen(LISTEN_FOR)?,
                Err(error) => own.endure(error)?,
            }
        }
        Ok(())
    }

    /// Waits while there is no worker, and takes back the attempts that will not end.
    fn look(&mut self) -> Result<()> {
        if self.looked.is_some_and(|last| last.elapsed() < LOOK_EVERY) {
            return Ok(());
        }
        self.workers = self.cluster.staff(J::ROLE, self.part, self.call)?.into_iter().map(|lease| lease.name).collect();
        let (bus, is_first) = (self.office.bus.clone(), self.looked.replace(Instant::now()).is_none());
        // A worker reports before it takes a letter off the queue, so this is read before the news.
        let enqueued = if is_first { None } else { bus.enqueued().ok() };
        self.listen(Duration::ZERO)?;
        for index in 0..self.tracks.len() {
            let State::Out(Attempt { number, connection, holder, .. }) = &self.tracks[index].state else { continue };
            let is_queued = number.is_some_and(|number| enqueued.as_ref().is_none_or(|all| all.contains(&number)));
            match holder.clone() {
                Some((_, heard)) if heard.elapsed() < bus.settings.lease() => {}
                _ if *connection != bus.connections() => self.take_back(index),
                None if !is_queued => self.take_back(index),
                Some((worker, _)) => {
                    let silent = Fault::Cluster(format!("{worker} fell silent; see its log, and its machine's memory"));
                    self.fail(index, worker, silent.into())?;
                }
                None => {}
            }
        }
        Ok(())
    }

    fn send(&mut self) -> Result<()> {
        let Self { cluster, office, part, call, tracks, news, workers, stocked, .. } = self;
        let bus = &office.bus;
        for track in tracks.iter_mut().take(AHEAD * workers.len()).filter(|track| matches!(track.state, State::Unsent))
        {
            let Errand { job, parcels } = &track.errand;
            for parcel in parcels {
                if !stocked.contains(&parcel.name) {
                    office.stock(parcel)?;
                    stocked.insert(parcel.name.clone());
                }
            }
            // One broken worker must not use up a job's attempts while there are others to try.
            let has_untried = workers.iter().any(|worker| !track.workers.contains(worker));
            let ticket = office.ticket(news.0.clone(), if has_untried { track.workers.clone() } else { Vec::new() });
            let (job, connection) = (Packet::of(&encode(job)?, bus)?, bus.connections());
            let parcels = parcels.iter().map(|parcel| parcel.name.clone()).collect();
            let letter = encode(&Letter { attempt: ticket.attempt.clone(), parcels, job: job.clone() })?;
            let number = bus.enqueue(&cluster.post(office, *part, call)?.terms.queue(J::ROLE, *part), letter)?;
            track.state = State::Out(Attempt {
                ticket,
                job,
                number: Some(number),
                connection,
                holder: None,
                text: String::new(),
            });
        }
        Ok(())
    }

    fn first_reply(&mut self) -> Result<Option<Result<J::Reply>>> {
        let bus = &self.office.bus;
        let reply = match std::mem::replace(&mut self.tracks[0].state, State::Unsent) {
            // If the server has lost it, the job is sent again.
            State::Done(packet) => Ok(decode(&packet.open(bus).inspect(|_| packet.discard(bus))?)?),
            State::SetAside(error) => Err(error),
            unfinished => {
                self.tracks[0].state = unfinished;
                return Ok(None);
            }
        };
        self.tracks.pop_front();
        self.troubled = None;
        Ok(Some(reply))
    }

    fn listen(&mut self, wait: Duration) -> Result<()> {
        let news = self.news.1.clone();
        for (attempt, News { worker, event }) in news.recv_timeout(wait).into_iter().chain(news.try_iter()) {
            let open = self.tracks.iter_mut().enumerate().find_map(|(index, Track { state, said, .. })| match state {
                State::Out(out) if out.ticket.attempt == attempt => Some((index, out, said)),
                _ => None,
            });
            let Some((index, out, said)) = open else { continue };
            if matches!(event, Event::TurnedAway) {
                // It is sent again at the next look; at once, the same worker would only take it again.
                out.number = None;
                continue;
            }
            out.holder = Some((worker.clone(), Instant::now()));
            // The worker keeps the deadline, and a cancel is seen by the loop.
            let _ = self.call.keep_alive();
            match event {
                Event::Text(after, text) if after == out.text.len() => {
                    out.text += &text;
                    say(&out.text, said, self.call)?;
                }
                Event::Working | Event::Text(..) | Event::TurnedAway => {}
                Event::Done(packet) => self.close(index, State::Done(packet)),
                Event::Failed(failure) => match failure.into_error() {
                    // That is no reason to set a job aside.
                    error if is_of_the_server(&error) => {
                        self.take_back(index);
                        self.endure(error)?;
                    }
                    error => self.fail(index, worker, error)?,
                },
                Event::Left => self.take_back(index),
            }
        }
        Ok(())
    }

    fn close(&mut self, index: usize, next: State) {
        if let State::Out(attempt) = std::mem::replace(&mut self.tracks[index].state, next) {
            attempt.job.discard(&self.office.bus);
        }
    }

    fn take_back(&mut self, index: usize) {
        // A server that has lost a letter has lost the parcels too.
        self.stocked.clear();
        self.close(index, State::Unsent);
    }

    fn fail(&mut self, index: usize, worker: String, error: anyhow::Error) -> Result<()> {
        ensure!(!error.is::<Broken>(), error);
        self.take_back(index);
        let track = &mut self.tracks[index];
        track.workers.push(worker);
        if track.workers.len() < ATTEMPTS {
            tracing::warn!("a job for the {} is sent again: {error:#}", J::ROLE);
            return Ok(());
        }
        self.cluster.set_aside(J::ROLE, &track.workers, &error)?;
        let error = error.context(format!("a job for the {} failed {ATTEMPTS} times, and was set aside", J::ROLE));
        let _ = self.call.report(Progress::Note(format!("{error:#}")));
        track.state = State::SetAside(error);
        Ok(())
    }

    /// Goes on through the server's failures for `wait_seconds`.
    fn endure(&mut self, error: anyhow::Error) -> Result<()> {
        let wait = self.office.bus.settings.wait();
        let since = self.troubled.filter(|[_, last]| last.elapsed() < wait).map(|[first, _]| first);
        ensure!(is_of_the_server(&error) && since.is_none_or(|since| since.elapsed() < wait), error);
        if since.is_none() {
            self.call.report(Progress::Note(format!("trying for up to {} s, because {error:#}", wait.as_secs())))?;
        }
        self.troubled = Some([since.unwrap_or_else(Instant::now), Instant::now()]);
        self.stocked.clear();
        std::thread::sleep(LOOK_EVERY);
        Ok(())
    }
}

impl<J> Drop for Dispatch<'_, J> {
    /// After an error or a cancel, what is left in the object store would take the server's memory for an hour.
    fn drop(&mut self) {
        for track in self.tracks.drain(..) {
            if let State::Out(Attempt { job: packet, .. }) | State::Done(packet) = track.state {
                packet.discard(&self.office.bus);
            }
        }
        for (_, news) in self.news.1.try_iter() {
            news.event.discard(&self.office.bus);
        }
    }
}

fn is_of_the_server(error: &anyhow::Error) -> bool {
    matches!(error.downcast_ref(), Some(Fault::Cluster(_)))
}

/// Passes on what is new in `written`. A second attempt writes the first one's words again.
fn say(written: &str, said: &mut String, call: &Call) -> Result<()> {
    match written.strip_prefix(said.as_str()) {
        Some("") => {}
        Some(new) => {
            call.report(Progress::Text(new.into()))?;
            said.push_str(new);
        }
        None => {
            let changed = "the worker that began this answer has gone, and the next one writes another; ask again";
            ensure!(said.starts_with(written), Fault::Cluster(changed.into()));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::supervision::Cancel;

    #[test]
    fn a_second_attempt_goes_on_where_the_first_one_stopped_unless_it_differs() {
        let ((call, heard), mut said) = (Call::new(Cancel::default(), Duration::MAX), String::new());
        for written in ["Bay", "Bay 4", "B", "Bay 4", "Bay 4 closes"] {
            say(written, &mut said, &call).unwrap();
        }
        assert_eq!(Vec::from_iter(heard.try_iter()), ["Bay", " 4", " closes"].map(|text| Progress::Text(text.into())));
        assert!(say("Bay 5", &mut said, &call).is_err());
    }
}
