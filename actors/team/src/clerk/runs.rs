//! Past runs, and what the daemon remembers of its own.

use anyhow::Result;
use ragwell_core::{Call, Request};
use ragwell_improving::{RunReport, Sample};
use ragwell_store::RunRecord;
use ragwell_supervision::Handle;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::actor::Clerk;

/// Replies with the newest first.
#[derive(Serialize, Deserialize)]
pub struct Runs;

/// A training run.
#[derive(Clone, Debug, Serialize, Deserialize, schemars::JsonSchema)]
#[schemars(rename = "Run")]
pub struct RunInfo {
    /// The run's id.
    pub id: String,
    /// `running`, `paused`, `finished`, `failed` or `abandoned`. Only a daemon knows that a run is running.
    #[schemars(extend("enum" = ["running", "paused", "finished", "failed", "abandoned"]))]
    pub status: String,
    /// `prepare`, a stage's name, or `gate`.
    pub stage: String,
    /// The steps taken in that stage.
    pub step: u32,
    /// When the run began, in seconds since 1970.
    pub started_at: i64,
    /// The result of a finished run.
    pub report: Option<RunReport>,
    /// Why a run failed.
    pub error: Option<String>,
}

/// Replies with a run's steps and its samples.
#[derive(Serialize, Deserialize)]
pub struct RunDetail(pub String);

/// Reads or writes a named value, and replies with the value as it is afterwards.
#[derive(Serialize, Deserialize)]
pub enum Memo {
    Get(String),
    Put(String, Option<String>),
}

/// Replies with a text that changes whenever there is something new to learn from.
#[derive(Serialize, Deserialize)]
pub struct Stamp;

impl Request for Runs {
    type Reply = Vec<RunInfo>;
}

impl Request for RunDetail {
    type Reply = (Vec<Value>, Vec<Sample>);
}

impl Request for Memo {
    type Reply = Option<String>;
}

impl Request for Stamp {
    type Reply = String;
}

impl Handle<Runs> for Clerk {
    fn handle(&mut self, _: Runs, _: &Call) -> Result<Vec<RunInfo>> {
        let info = |RunRecord { id, status, stage, step, started_at, record }| {
            let report = record.as_deref().filter(|_| status == "finished").map(serde_json::from_str).transpose()?;
            let error = record.filter(|_| status == "failed");
            let status = if status == "open" { "paused".into() } else { status };
            Ok(RunInfo { id, status, stage, step, started_at, report, error })
        };
        self.store.runs()?.into_iter().map(info).collect()
    }
}

impl Handle<RunDetail> for Clerk {
    fn handle(&mut self, RunDetail(id): RunDetail, _: &Call) -> Result<(Vec<Value>, Vec<Sample>)> {
        let steps = self.store.steps(&id)?.iter().map(|step| serde_json::from_str(step)).collect::<Result<_, _>>()?;
        Ok((steps, serde_json::from_str(self.store.samples(&id)?.as_deref().unwrap_or("[]"))?))
    }
}

impl Handle<Memo> for Clerk {
    fn handle(&mut self, order: Memo, _: &Call) -> Result<Option<String>> {
        match order {
            Memo::Get(name) => self.store.memo(&name),
            Memo::Put(name, value) => self.store.put_memo(&name, value.as_deref()).map(|()| value),
        }
    }
}

impl Handle<Stamp> for Clerk {
    fn handle(&mut self, _: Stamp, _: &Call) -> Result<String> {
        self.store.learning_stamp()
    }
}
