//! What a coordinator keeps up while it is connected: its inbox, its posts, and the supply of models' files.

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use crossbeam_channel::Sender;
use tokio::task::AbortHandle;

use super::Parcel;
use crate::cluster::letters::{Event, News, decode};
use crate::cluster::nats::{Bus, Depot};
use crate::cluster::roster::{Lease, Phase, Post};
use crate::cluster::{ClusterSettings, Part, Role};
use crate::supervision::lock;

/// The list of workers is read again when it is older.
const ROSTER_LASTS: Duration = Duration::from_millis(250);

/// An attempt whose result is still wanted. News of any other is late or repeated, and is ignored.
struct Open {
    news: Sender<Heard>,
    /// The first worker to report on it.
    holder: Option<String>,
    shunned: Vec<String>,
}

/// With the attempt that it is of.
pub type Heard = (String, News);
type Attempts = Arc<Mutex<HashMap<String, Open>>>;

pub struct Office {
    pub bus: Arc<Bus>,
    pub notices: Arc<Notices>,
    /// Each role that has had a worker, with when that was first missed.
    pub staffed: Mutex<BTreeMap<Role, Option<Instant>>>,
    /// Two who stored one parcel at once would leave a copy behind.
    stocking: Mutex<()>,
    inbox: String,
    attempts: Attempts,
    issued: AtomicU64,
    roster: Mutex<Option<(Instant, Arc<Vec<Lease>>)>>,
    listening: AbortHandle,
}

#[derive(Default)]
pub struct Notices {
    pub posts: Mutex<BTreeMap<Part, Arc<Post>>>,
    /// Why a model's files could not be sent.
    pub supply_error: Mutex<Option<String>>,
}

/// Dropping it closes its attempt.
pub struct Ticket {
    pub attempt: String,
    attempts: Attempts,
}

impl Drop for Ticket {
    fn drop(&mut self) {
        lock(&self.attempts).remove(&self.attempt);
    }
}

/// Returns whether the worker's result is wanted.
fn admit(attempts: &Attempts, attempt: &str, news: News) -> bool {
    let mut attempts = lock(attempts);
    let Some(open) = attempts.get_mut(attempt) else { return false };
    if open.shunned.contains(&news.worker) {
        // It takes the letter off the queue all the same.
        let _ = open.news.send((attempt.into(), News { event: Event::TurnedAway, ..news }));
        return false;
    }
    if matches!(news.event, Event::Working) {
        open.holder.get_or_insert_with(|| news.worker.clone());
    }
    open.holder.as_ref() == Some(&news.worker) && open.news.send((attempt.into(), news)).is_ok()
}

impl Office {
    pub fn open(settings: &ClusterSettings) -> Result<Self> {
        let (bus, attempts) = (Arc::new(Bus::connect(settings)?), Attempts::default());
        let (inbox, heard) = (bus.unique_subject(), attempts.clone());
        let listening =
            bus.listen(&inbox, move |attempt, news| decode(news).is_ok_and(|news| admit(&heard, attempt, news)))?;
        let office = Self {
            bus,
            notices: Arc::default(),
            staffed: Mutex::default(),
            stocking: Mutex::default(),
            inbox,
            attempts,
            issued: 0.into(),
            roster: None.into(),
            listening,
        };
        // Whoever waits for a worker meets the same failure, and reports it.
        office
            .repeat(|notices, bus| drop(notices.all().iter().try_for_each(|(part, post)| bus.announce(*part, post))))?;
        office.repeat(|notices, bus| {
            *lock(&notices.supply_error) = notices.supply(bus).err().map(|error| format!("{error:#}"))
        })?;
        Ok(office)
    }

    /// Until the office is dropped.
    fn repeat(&self, chore: fn(&Notices, &Bus)) -> Result<()> {
        let (notices, bus) = (Arc::downgrade(&self.notices), self.bus.clone());
        std::thread::Builder::new().name("office".into()).spawn(move || {
            while notices.upgrade().map(|notices| chore(&notices, &bus)).is_some() {
                std::thread::sleep(bus.settings.beat());
            }
        })?;
        Ok(())
    }

    /// Opens an attempt that any worker but those `shunned` may take.
    pub fn ticket(&self, news: Sender<Heard>, shunned: Vec<String>) -> Ticket {
        let attempt = format!("{}.{}", self.inbox, self.issued.fetch_add(1, Ordering::Relaxed));
        lock(&self.attempts).insert(attempt.clone(), Open { news, holder: None, shunned });
        Ticket { attempt, attempts: self.attempts.clone() }
    }

    /// Puts the parcel into the object store, unless it is there.
    pub fn stock(&self, Parcel { name, contents }: &Parcel) -> Result<()> {
        if !self.bus.has(Depot::Parcels, name)? {
            let _stocking = lock(&self.stocking);
            if !self.bus.has(Depot::Parcels, name)? {
                self.bus.put(Depot::Parcels, name, &contents()?[..])?;
            }
        }
        Ok(())
    }

    pub fn workers(&self) -> Result<Arc<Vec<Lease>>> {
        if let Some((_, known)) = lock(&self.roster).as_ref().filter(|(read, _)| read.elapsed() < ROSTER_LASTS) {
            return Ok(known.clone());
        }
        let workers = Arc::new(self.bus.workers()?);
        *lock(&self.roster) = Some((Instant::now(), workers.clone()));
        Ok(workers)
    }
}

impl Drop for Office {
    fn drop(&mut self) {
        self.listening.abort();
        let posts = std::mem::take(&mut *lock(&self.notices.posts));
        // What cannot be withdrawn expires. This may be a thread of a program's async runtime, where nothing may wait.
        std::thread::scope(|scope| _ = scope.spawn(|| posts.into_keys().try_for_each(|part| self.bus.withdraw(part))));
    }
}

impl Notices {
    fn all(&self) -> BTreeMap<Part, Arc<Post>> {
        lock(&self.posts).clone()
    }

    /// Stores the files that workers wait for.
    fn supply(&self, bus: &Bus) -> Result<()> {
        let posts = self.all();
        let workers = if posts.is_empty() { Vec::new() } else { bus.workers()? };
        let phases = workers.iter().flat_map(|worker| worker.parts.values());
        let wanted = Vec::from_iter(
            phases.flat_map(|(_, phase)| if let Phase::Wanting(files) = phase { &files[..] } else { &[] }),
        );
        for entry in posts.values().flat_map(|post| &post.manifest.entries) {
            if wanted.contains(&&entry.hash) && !bus.has(Depot::Models, &entry.hash)? {
                let send = || {
                    bus.put(Depot::Models, &entry.hash, tokio::fs::File::from_std(std::fs::File::open(&entry.path)?))
                };
                send().with_context(|| format!("cannot send {} to the workers", entry.path.display()))?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_first_worker_is_heard_and_only_while_the_attempt_is_open() {
        let (attempts, (news, heard)) = (Attempts::default(), crossbeam_channel::unbounded());
        lock(&attempts).insert("1".into(), Open { news, holder: None, shunned: vec!["failed".into()] });
        let ticket = Ticket { attempt: "1".into(), attempts: attempts.clone() };
        let tell = |worker: &str, event| admit(&attempts, "1", News { worker: worker.into(), event });
        let verdicts = [tell("failed", Event::Working), tell("first", Event::Working), tell("second", Event::Working)];
        assert_eq!(verdicts, [false, true, false]);
        assert!(!tell("second", Event::Left) && tell("first", Event::Left));
        drop(ticket);
        assert!(!tell("first", Event::Left));
        assert_eq!(Vec::from_iter(heard.try_iter().map(|(_, news)| news.worker)), ["failed", "first", "first"]);
    }
}
