//! The Improver drives a run from data to verdict, one run at a time, and resumes one that was stopped.

mod report;
mod run;

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use ragwell_store::{Standing, Store};
use ragwell_task::questions::Question;
use ragwell_training::Broken;
use serde::{Deserialize, Serialize};

pub use report::{RunReport, StageReport};
use run::{Run, State};

use crate::curator::{Curate, Curator};
use crate::evaluator::Evaluator;
use crate::generator::Generator;
use crate::retriever::Retriever;
use crate::supervision::{Address, Call, Handle, Request};
use crate::trainer::{CheckFit, Stage, Trainer};
use crate::{Environment, Progress, Release};

/// Of the budget, at most, for preparing examples.
const CURATION_SHARE: f64 = 0.2;

#[derive(Serialize, Deserialize)]
pub struct Improve {
    pub questions: Vec<Question>,
    pub stages: Vec<Stage>,
    pub seconds: f64,
}

impl Request for Improve {
    type Reply = RunReport;
}

#[derive(Clone)]
pub struct Team {
    pub curator: Address<Curator>,
    pub trainer: Address<Trainer>,
    pub evaluator: Address<Evaluator>,
    pub retriever: Address<Retriever>,
    pub generator: Address<Generator>,
}

impl Team {
    /// Training and serving then need the larger of their memories, not the sum, until a question comes.
    fn release_serving_models(&self, call: &Call) -> Result<()> {
        self.retriever.call(Release, call)?;
        self.generator.call(Release, call)
    }
}

pub struct Improver {
    environment: Arc<Environment>,
    store: Store,
    team: Team,
}

impl Improver {
    pub fn new((environment, team): (Arc<Environment>, Team)) -> Result<Self> {
        Ok(Self { store: environment.store()?, environment, team })
    }

    fn lock(&self) -> Result<std::fs::File> {
        // `status` and `remove` hold the lock for a moment too.
        for _ in 0..10 {
            if let Some(lock) = self.environment.try_run_lock()? {
                return Ok(lock);
            }
            std::thread::sleep(Duration::from_millis(100));
        }
        bail!("another run is training in this data folder; wait for it (see `ragwell status`), or stop it")
    }

    /// The live adapter or, if the gate could not decide between that and the last candidate, the candidate.
    fn parent(&self, base_hash: &str, live: &Option<String>) -> Result<Option<String>> {
        let judged = self
            .store
            .adapters()?
            .into_iter()
            .rfind(|one| one.base_hash == base_hash && one.standing != Standing::Imported);
        let undecided = judged.filter(|last| last.standing == Standing::Inconclusive && last.rival == *live);
        Ok(undecided.map(|last| last.id).or(live.clone()))
    }

    /// Of all that decides the result. What only changes its speed may differ when a run resumes.
    fn fingerprint(&self, order: &Improve, start: impl Serialize) -> Result<String> {
        let mut settings = self.environment.settings.clone();
        (
            settings.threads,
            settings.timeout_seconds,
            settings.train.checkpoint_seconds,
            settings.train.memory_limit_mb,
            settings.gpu_memory_mb,
        ) = (0, 0, 0, 0, 0);
        let parts =
            (env!("CARGO_PKG_VERSION"), &order.questions, &order.stages, settings, start, self.store.revision()?);
        Ok(ragwell_task::digest(serde_json::to_vec(&parts)?))
    }

    /// Deletes the checkpoints, and the adapters that stages made on the way to the one that was judged.
    fn tidy(&self, made: &[String]) -> Result<()> {
        let recorded = self.store.adapters()?;
        for id in made.iter().filter(|id| !recorded.iter().any(|one| one.id == **id)) {
            for path in [self.environment.adapter_path(id), self.environment.halfway_path(id)]
                .iter()
                .filter(|path| path.exists())
            {
                std::fs::remove_file(path)?;
            }
        }
        self.environment.delete_checkpoints()
    }
}

impl Handle<Improve> for Improver {
    fn handle(&mut self, order: Improve, call: &Call) -> Result<RunReport> {
        let (began, _lock) = (Instant::now(), self.lock()?);
        ensure!(!order.stages.is_empty(), "no stage was named; give --stages sft");
        let check_fit = |start, examples| {
            self.team.release_serving_models(call)?;
            self.team.trainer.call(CheckFit { stages: order.stages.clone(), start, examples }, call)
        };
        // Before the weights are downloaded.
        check_fit(None, Vec::new())?;
        let base = self.environment.base(call)?;
        let live = self.store.live_adapter(&base.hash)?;
        let parent = self.parent(&base.hash, &live)?;
        ensure!(
            parent.is_some() || order.stages[0] != Stage::Cream,
            "`cream` needs an adapter to start from; train with `--stages sft` or `--stages sft,cream`"
        );

        let (fingerprint, open) = (self.fingerprint(&order, (&base.hash, &live, &parent))?, self.store.open_run()?);
        let saved: Option<State> = open.as_ref().and_then(|open| serde_json::from_str(open.state.as_deref()?).ok());
        let resumed = open.clone().filter(|open| open.fingerprint == fingerprint).zip(saved.clone());
        let (total, rows) = (order.questions.len(), resumed.as_ref().map(|(_, state)| state.rows));
        let dataset = self
            .team
            .curator
            .call(Curate { questions: order.questions, seconds: CURATION_SHARE * order.seconds, rows }, call)?;
        check_fit(parent.clone(), dataset.examples.clone())?;

        // Only now that the new run can start is an unfinished one given up.
        let (id, state) = match resumed {
            Some((open, state)) => {
                call.report(Progress::Note(format!("resuming {}", open.id)))?;
                (open.id, state)
            }
            None => {
                if let Some(open) = open {
                    call.report(Progress::Note(format!(
                        "giving up the paused {}, which had other data, stages, settings or documents",
                        open.id
                    )))?;
                }
                let id = self.store.start_run(&fingerprint)?;
                self.tidy(&saved.unwrap_or_default().made)?;
                (id, State { rows: total - dataset.counts.not_reached, ..State::default() })
            }
        };
        if let Some(undecided) = parent.as_ref().filter(|_| parent != live) {
            call.report(Progress::Note(format!(
                "going on from {undecided}, which the gate left undecided; `ragwell adapters use {}` sets it aside",
                live.as_deref().unwrap_or("base")
            )))?;
        }
        let (store, team, stages, budget) = (&self.store, &self.team, &order.stages, order.seconds);
        let mut run = Run { id, state, store, team, call, base: &base, live, parent, dataset, stages, began, budget };
        let result = run.complete();
        match &result {
            Err(error) if error.is::<Broken>() => self.store.fail_run(&run.id, &format!("{error:#}"))?,
            // A full disk or a lack of memory can be put right, so the work is kept.
            Err(_) => return result.with_context(|| format!("{} is paused, and the same command resumes it", run.id)),
            Ok(_) => {}
        }
        self.tidy(&run.state.made)?;
        result
    }
}
