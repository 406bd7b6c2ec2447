//! Progress on standard error: a bar on a terminal, and now and then a plain line in a log.

use std::io::IsTerminal;
use std::time::{Duration, Instant};

use indicatif::{HumanBytes, ProgressBar, ProgressStyle};

use super::output::warn;
use super::wording::clock;
use crate::Progress;

const LOG_EVERY: Duration = Duration::from_secs(10);
const BAR_LENGTH: u64 = 1000;

#[derive(Default)]
pub struct Meter {
    task: Option<Task>,
}

struct Task {
    name: String,
    began: Instant,
    done_at_first: f64,
    logged: Option<Instant>,
    bar: Option<ProgressBar>,
}

/// What a piece of progress says of its task.
struct Update {
    name: String,
    /// The share that is done, from 0 to 1.
    done: f64,
    detail: String,
    seconds_left: Option<f64>,
}

impl Update {
    fn of(progress: &Progress) -> Option<Self> {
        match progress {
            Progress::Download { name, done, total, .. } => {
                let whole = if *total > 0 { format!(" of {}", HumanBytes(*total)) } else { "…".into() };
                Some(Self {
                    name: format!("downloading {name}"),
                    done: share(*done as f64, *total as f64),
                    detail: format!("{}{whole}", HumanBytes(*done)),
                    seconds_left: None,
                })
            }
            Progress::Count { task, done, total, .. } => Some(Self {
                name: task.clone(),
                done: share(*done as f64, *total as f64),
                detail: format!("{done} of {total}"),
                seconds_left: None,
            }),
            Progress::Step { stage, step, loss, done, seconds_left, .. } => Some(Self {
                name: stage.clone(),
                done: *done,
                detail: loss.map_or("sampling answers".into(), |loss| format!("step {step}, loss {loss:.3}")),
                seconds_left: Some(*seconds_left),
            }),
            _ => None,
        }
    }
}

fn share(done: f64, total: f64) -> f64 {
    if total > 0.0 { done / total } else { 0.0 }
}

impl Meter {
    pub fn show(&mut self, progress: &Progress) {
        let Some(Update { name, done, detail, seconds_left }) = Update::of(progress) else { return };
        let current = self.task.take().filter(|task| task.name == name);
        let task = self.task.insert(current.unwrap_or_else(|| Task::new(name, done)));
        let left = seconds_left.or(task.estimate(done)).map(|seconds| format!(", {} left", clock(seconds)));
        task.draw(done, format!("{}: {detail}{}", task.name, left.unwrap_or_default()));
    }

    pub fn clear(&mut self) {
        self.task = None;
    }
}

impl Task {
    fn new(name: String, done_at_first: f64) -> Self {
        let style =
            ProgressStyle::with_template("{bar:24} {wide_msg}").ok().filter(|_| std::io::stderr().is_terminal());
        let bar = style.map(|style| ProgressBar::new(BAR_LENGTH).with_style(style));
        Self { name, began: Instant::now(), done_at_first, logged: None, bar }
    }

    fn estimate(&self, done: f64) -> Option<f64> {
        let gained = done - self.done_at_first;
        let seconds = self.began.elapsed().as_secs_f64();
        if gained > 0.0 && seconds > 2.0 { Some(seconds * (1.0 - done) / gained) } else { None }
    }

    fn draw(&mut self, done: f64, line: String) {
        if let Some(bar) = &self.bar {
            bar.set_position((done * BAR_LENGTH as f64) as u64);
            bar.set_message(line);
        } else if self.logged.is_none_or(|logged| logged.elapsed() >= LOG_EVERY) {
            self.logged = Some(Instant::now());
            warn(&line);
        }
    }
}
