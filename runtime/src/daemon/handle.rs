//! What a server can ask of the daemon.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use ragwell_core::images::Image;
use ragwell_core::lock;
use ragwell_datasets::questions;
use ragwell_improving::examples::orders::Rows;
use ragwell_improving::{Improve, Material, Stage};
use ragwell_supervision::ActorStatus;
use ragwell_team::settings::Serve;

use super::live::LiveRun;
use super::readiness::Readiness;
use super::runner::Runner;
use crate::api::client::Client;
use crate::{Error, ErrorKind, Improvement, Ragwell, Result};

/// A running daemon, from [`Startup::run`](crate::server::Startup::run). Clones share it.
#[derive(Clone)]
pub struct Daemon {
    /// Its calls are cancelled when the daemon stops.
    pub(super) client: Client,
    pub(super) runner: Runner,
    pub(super) readiness: Arc<Readiness>,
    ragwell: Ragwell,
    last_question: Arc<Mutex<Instant>>,
}

impl Daemon {
    pub(super) fn new(client: Client) -> anyhow::Result<Self> {
        Ok(Self {
            runner: Runner::new(client.clone()),
            readiness: Arc::new(Readiness::new(client.clone())?),
            ragwell: Ragwell::around(client.clone(), None),
            last_question: Arc::new(Mutex::new(Instant::now())),
            client,
        })
    }

    /// The daemon's library. Its notes go to the log, and its calls are cancelled when the daemon stops.
    pub fn ragwell(&self) -> &Ragwell {
        &self.ragwell
    }

    /// The settings under `serve`.
    pub fn settings(&self) -> &Serve {
        &self.client.settings().serve
    }

    /// Whether the daemon has been asked to stop.
    pub fn is_stopping(&self) -> bool {
        self.client.cancel.is_cancelled()
    }

    /// The actors' health. Unlike [`Ragwell::status`], this never waits.
    pub fn actors(&self) -> Vec<ActorStatus> {
        self.client.actors.supervision.statuses()
    }

    /// Fails with the reason why a question would have to wait, or might fail.
    pub fn readiness(&self) -> std::result::Result<(), String> {
        self.readiness.check()
    }

    /// Records that somebody is asking, so that no unasked run starts for `serve.idle_minutes`.
    pub fn note_question(&self) {
        *lock(&self.last_question) = Instant::now();
    }

    /// Starts a run like [`Ragwell::improve`], and returns once its order is stored. The run survives crashes and
    /// restarts.
    pub fn start_improving(&self, improvement: &Improvement) -> Result<()> {
        self.runner.start(improvement.order()?).map_err(Error::new)
    }

    /// Starts a run like [`Ragwell::train`] on rows in JSON or JSON Lines, and returns once its order is stored. Images
    /// must be data URLs, so that a request cannot make the daemon read a file.
    pub fn start_training(&self, rows: &str, stages: Option<Vec<Stage>>, budget: Duration) -> Result<()> {
        let questions = questions::parse_json(rows)
            .map_err(|error| Error::with_message(ErrorKind::InvalidRequest, format!("{error:#}")))?;
        let are_sent = questions.iter().flat_map(|row| &row.images).all(|image| matches!(image, Image::Sent(_)));
        if !are_sent {
            return Err(Error::in_parameter("questions", "may have images only as data URLs"));
        }
        let files = vec![Rows { questions, weight: 1.0, reward_threshold: None }];
        self.runner.start(Improve::new(Material::Labelled { files, stages }, budget)).map_err(Error::new)
    }

    /// Stops the live run, which not even a restart then resumes. Returns whether there was one.
    pub fn cancel_run(&self) -> Result<bool> {
        self.runner.cancel().map_err(Error::new)
    }

    /// How the live run is going, if there is one.
    pub fn live_run(&self) -> Option<LiveRun> {
        self.runner.live()
    }

    /// Why the last run failed, if it did.
    pub fn run_failure(&self) -> Option<String> {
        self.runner.failure()
    }

    pub(super) fn idle_time(&self) -> Duration {
        lock(&self.last_question).elapsed()
    }
}
