//! The attempts whose results are still wanted. An update on any other attempt is late or repeated, and is ignored.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use crossbeam_channel::Sender;
use ragwell_core::lock;

use crate::envelope::{Event, Update};

/// An update, after the subject of its attempt.
pub type AttemptUpdate = (String, Update);

struct OpenAttempt {
    updates: Sender<AttemptUpdate>,
    /// The first worker that reported on the attempt.
    holder: Option<String>,
    excluded: Vec<String>,
}

/// The open attempts, by their subjects. Clones share them.
#[derive(Clone, Default)]
pub struct OpenAttempts(Arc<Mutex<HashMap<String, OpenAttempt>>>);

/// Keeps an attempt open until it is dropped.
pub struct AttemptGuard {
    pub subject: String,
    attempts: OpenAttempts,
}

impl Drop for AttemptGuard {
    fn drop(&mut self) {
        lock(&self.attempts.0).remove(&self.subject);
    }
}

impl OpenAttempts {
    /// Opens an attempt that any worker but the `excluded` may take.
    pub fn open(&self, subject: String, updates: Sender<AttemptUpdate>, excluded: Vec<String>) -> AttemptGuard {
        lock(&self.0).insert(subject.clone(), OpenAttempt { updates, holder: None, excluded });
        AttemptGuard { subject, attempts: self.clone() }
    }

    /// Passes the update on, and returns whether its worker's result is wanted.
    pub fn admit(&self, subject: &str, update: Update) -> bool {
        let mut attempts = lock(&self.0);
        let Some(attempt) = attempts.get_mut(subject) else { return false };
        if attempt.excluded.contains(&update.worker) {
            // The refused worker still takes the envelope off the queue, so the job must be sent again.
            let _ = attempt.updates.send((subject.into(), Update { event: Event::TurnedAway, ..update }));
            return false;
        }
        if attempt.holder.is_none() && matches!(update.event, Event::Working) {
            attempt.holder = Some(update.worker.clone());
        }
        attempt.holder.as_ref() == Some(&update.worker) && attempt.updates.send((subject.into(), update)).is_ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_first_worker_is_heard_and_only_while_the_attempt_is_open() {
        let attempts = OpenAttempts::default();
        let (sender, updates) = crossbeam_channel::unbounded();
        let guard = attempts.open("1".into(), sender, vec!["failed".into()]);
        let admit = |worker: &str, event| attempts.admit("1", Update { worker: worker.into(), event });

        assert!(!admit("failed", Event::Working));
        assert!(admit("first", Event::Working));
        assert!(!admit("second", Event::Working));
        assert!(!admit("second", Event::Left));
        assert!(admit("first", Event::Left));
        drop(guard);
        assert!(!admit("first", Event::Left));

        let heard: Vec<String> = updates.try_iter().map(|(_, update)| update.worker).collect();
        assert_eq!(heard, ["failed", "first", "first"]);
    }
}
