//! Crashes, full queues, deadlines and cancellation.

use std::time::Duration;

use anyhow::Result;
use crossbeam_channel::{Receiver, bounded, unbounded};
use ragwell_call::{Call, Cancel, Fault, MAX_REQUESTS, Request};
use ragwell_supervision::{Address, Handle, Supervision};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
struct Panic;

/// Waits until the test lets it go, and replies with the number of requests that this worker has handled.
#[derive(Serialize, Deserialize)]
struct Wait;

impl Request for Panic {
    type Reply = ();
}

impl Request for Wait {
    type Reply = usize;
}

struct Waiter {
    release: Receiver<()>,
    handled: usize,
}

impl Handle<Wait> for Waiter {
    fn handle(&mut self, _: Wait, _: &Call) -> Result<usize> {
        let _ = self.release.recv();
        self.handled += 1;
        Ok(self.handled)
    }
}

impl Handle<Panic> for Waiter {
    fn handle(&mut self, _: Panic, _: &Call) -> Result<()> {
        panic!("on purpose")
    }
}

fn waiter(release: Receiver<()>) -> (Supervision, Address<Waiter>) {
    let mut supervision = Supervision::start().unwrap();
    let address = supervision.spawn("waiter", release, |release| Ok(Waiter { release, handled: 0 }));
    (supervision, address)
}

fn send<M: Request, W: Handle<M>>(address: &Address<W>, message: M) -> Result<M::Reply, Fault> {
    let (call, _events) = Call::new(Cancel::default(), Duration::from_secs(600));
    address.call(message, &call).map_err(|error| error.downcast().unwrap())
}

#[test]
fn a_restart_begins_afresh_and_too_many_stop_the_actor() {
    let (supervision, address) = waiter(bounded(0).1);
    for _ in 0..6 {
        assert_eq!([send(&address, Wait), send(&address, Wait)], [Ok(1), Ok(2)]);
        assert!(matches!(send(&address, Panic), Err(Fault::Crashed(..))));
    }
    assert_eq!(send(&address, Wait), Err(Fault::Stopped("waiter".into())));
    assert_eq!(supervision.statuses()[0].state, "failed");
}

#[test]
fn requests_beyond_the_permits_are_turned_away_and_the_rest_are_served() {
    let (release, released) = bounded(0);
    let (report, reports) = unbounded();
    let (_supervision, address) = waiter(released);
    std::thread::scope(|scope| {
        for _ in 0..=MAX_REQUESTS {
            scope.spawn(|| report.send(send(&address, Wait)));
        }
        assert_eq!(reports.recv().unwrap(), Err(Fault::Busy("waiter".into())));
        drop(release);
    });
    assert_eq!(reports.try_iter().filter(Result::is_ok).count(), MAX_REQUESTS);
}

#[test]
fn a_caller_behind_a_stuck_actor_can_time_out_or_cancel() {
    let (release, released) = bounded(0);
    let (_supervision, address) = waiter(released);
    let outcome = |cancel: Cancel, timeout| {
        let (call, _events) = Call::new(cancel, timeout);
        address.call(Wait, &call).unwrap_err().downcast::<Fault>().unwrap()
    };
    assert_eq!(outcome(Cancel::default(), Duration::from_secs(1)), Fault::Deadline(1));
    let cancel = Cancel::default();
    cancel.cancel();
    assert_eq!(outcome(cancel, Duration::MAX), Fault::Cancelled);
    drop(release);
    // The cancelled request never ran.
    assert_eq!(send(&address, Wait), Ok(2));
}
