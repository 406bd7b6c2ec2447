//! The time that a run or a scoring has taken.

use std::time::{Duration, Instant};

pub trait Clock {
    /// The time since some fixed moment. It never goes back.
    fn now(&self) -> Duration;
}

pub struct SystemClock(Instant);

impl Default for SystemClock {
    fn default() -> Self {
        Self(Instant::now())
    }
}

impl Clock for SystemClock {
    fn now(&self) -> Duration {
        self.0.elapsed()
    }
}

pub(crate) struct Stopwatch<'a> {
    clock: &'a dyn Clock,
    start: Duration,
}

impl<'a> Stopwatch<'a> {
    pub fn start(clock: &'a dyn Clock) -> Self {
        Self { clock, start: clock.now() }
    }

    pub fn seconds(&self) -> f64 {
        self.clock.now().saturating_sub(self.start).as_secs_f64()
    }

    /// Does `work` without counting the time that it takes.
    pub fn pause_for<T>(&mut self, work: impl FnOnce() -> T) -> T {
        let paused = self.clock.now();
        let result = work();
        self.start += self.clock.now().saturating_sub(paused);
        result
    }
}
