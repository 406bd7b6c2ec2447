//! The Trainer runs one stage at a time, on its own low-priority threads, and holds no model in between.

mod bench;
mod doctor;
mod planning;
mod server;

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use ragwell_task::examples::Example;
use ragwell_training::decoder::Backend;
use ragwell_training::learner::Learner;
use ragwell_training::memory::Plan;
use ragwell_training::optimizer::OptimizerSettings;
use ragwell_training::stages::Data;
use ragwell_training::stages::cream::Cream;
use ragwell_training::stages::dapo::Dapo;
use ragwell_training::stages::sft::Sft;
use ragwell_training::step_loop::{self, Allowance, Summary, Trained};
use ragwell_weights::adapter::Adapter;
use ragwell_weights::adapter_files;
use ragwell_weights::base::BaseModel;
use serde::{Deserialize, Serialize};

pub use bench::{Bench, BenchReport};
pub use doctor::{Diagnosis, Examine};
use planning::{Placed, Size};
pub use ragwell_training::bench::Workload;
use server::ThroughGenerator;

use crate::generator::Generator;
use crate::supervision::{Address, Call, Handle, Request};
use crate::{Environment, Progress, process};

/// A stage of training.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Stage {
    /// Learns the labelled answers.
    Sft,
    /// Samples answers, and learns from how well they match the labels.
    Dapo,
    /// Learns from the model's own ranking of its answers. It needs an adapter to start from.
    Cream,
}

impl std::fmt::Display for Stage {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.pad(["sft", "dapo", "cream"][*self as usize])
    }
}

impl std::str::FromStr for Stage {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let known = [Self::Sft, Self::Dapo, Self::Cream]
            .into_iter()
            .find(|stage| name.trim().eq_ignore_ascii_case(&stage.to_string()));
        known.ok_or_else(|| format!("`{name}` is not a stage of this version; use sft, dapo or cream"))
    }
}

/// Fails if a stage could not run here.
#[derive(Serialize, Deserialize)]
pub struct CheckFit {
    pub stages: Vec<Stage>,
    pub start: Option<String>,
    /// With none, the shortest that a run could have is assumed.
    pub examples: Vec<Example>,
}

#[derive(Serialize, Deserialize)]
pub struct Train {
    pub run: String,
    /// The stage's place in the run.
    pub position: usize,
    pub stage: Stage,
    /// The adapter to go on from.
    pub start: Option<String>,
    pub examples: Vec<Example>,
    pub seconds: f64,
}

#[derive(Serialize, Deserialize)]
pub struct StageResult {
    /// `None` if it took no step.
    pub adapter: Option<String>,
    pub summary: Summary,
}

impl Request for CheckFit {
    type Reply = ();
}

impl Request for Train {
    type Reply = StageResult;
}

pub struct Trainer {
    environment: Arc<Environment>,
    generator: Address<Generator>,
    threads: rayon::ThreadPool,
}

impl Trainer {
    pub fn new((environment, generator): (Arc<Environment>, Address<Generator>)) -> Result<Self> {
        Ok(Self { threads: environment.background_threads("trainer")?, environment, generator })
    }

    fn learner(&self, base: &BaseModel, start: Option<&str>, size: Size, call: &Call) -> Result<(Learner, Plan)> {
        let (settings, model) = (&self.environment.settings, base.trainable()?);
        let adapter = match start {
            Some(id) => self.environment.load_adapter(id, base)?,
            None => Adapter::untrained(&model.architecture, settings.train.rank, settings.train.alpha, settings.seed),
        };
        let Placed { plan, shuts_out_others } = self.plan(&model.architecture, adapter.layout().rank, size)?;
        if shuts_out_others {
            let note = "while this stage samples, the GPU has no room for another ragwell process to answer";
            call.report(Progress::Note(note.into()))?;
        }
        let optimizer = OptimizerSettings {
            weight_decay: settings.train.weight_decay,
            max_gradient_norm: settings.train.max_gradient_norm,
        };
        let decoder = plan.backend.load(model, plan.kept_layers)?;
        process::return_freed_memory();
        let mut learner = Learner::new(decoder, adapter, optimizer)?;
        if let Backend::Gpu(_) = plan.backend {
            let server = ThroughGenerator::new(self.environment.clone(), self.generator.clone());
            learner = learner.sampling_through(Box::new(server));
        }
        Ok((learner, plan))
    }

    /// The model before `id`: its last stage's halfway checkpoint or, for an imported one, itself at half strength.
    fn previous(&self, id: &str, base: &BaseModel) -> Result<Adapter> {
        let path = self.environment.halfway_path(id);
        if path.exists() {
            adapter_files::load(&path, base)
        } else {
            Ok(self.environment.load_adapter(id, base)?.scaled(0.5))
        }
    }

    fn train(&self, order: &Train, base: &BaseModel, call: &Call) -> Result<Trained> {
        let (environment, settings, began) = (&self.environment, &self.environment.settings, Instant::now());
        let (store, tokenizer) = (environment.store()?, &*environment.tokenizer(call)?);
        let previous = match order.stage {
            Stage::Cream => {
                Some(self.previous(order.start.as_deref().context("`cream` has no adapter to start from")?, base)?)
            }
            _ => None,
        };
        let size = self.size(order.stage, &order.examples);
        let (learner, _) = self.learner(base, order.start.as_deref(), size, call)?;

        let max_steps = if settings.train.max_steps == 0 { usize::MAX } else { settings.train.max_steps };
        let allowance = Allowance {
            seconds: order.seconds - began.elapsed().as_secs_f64(),
            steps: max_steps,
            checkpoint: &environment.checkpoint_path(&order.run, order.position),
            checkpoint_every: Duration::from_secs(settings.train.checkpoint_seconds),
        };
        let observe = &mut |summary: &Summary, done, seconds_left| {
            let (stage, step) = (order.stage.to_string(), summary.steps);
            store.record_step(&order.run, &stage, step as u32, summary.last_loss)?;
            environment.check_headroom_to_train()?;
            call.report(Progress::Step { stage, step, loss: summary.last_loss, done, seconds_left })
        };
        let data = Data { examples: &order.examples, seed: settings.seed };
        match (order.stage, &previous) {
            (_, Some(previous)) => step_loop::run(
                &Cream { data, settings: settings.cream, tokenizer, previous },
                learner,
                allowance,
                observe,
            ),
            (Stage::Dapo, _) => {
                step_loop::run(&Dapo { data, settings: settings.dapo, tokenizer }, learner, allowance, observe)
            }
            _ => step_loop::run(&Sft::new(data, settings.sft, tokenizer, max_steps), learner, allowance, observe),
        }
    }
}

impl Handle<CheckFit> for Trainer {
    fn handle(&mut self, CheckFit { stages, start, examples }: CheckFit, call: &Call) -> Result<()> {
        let (environment, shape) = (&self.environment, self.shape(call)?);
        let rank = match start {
            Some(id) => environment.load_adapter(&id, &*environment.base(call)?)?.layout().rank,
            None => environment.settings.train.rank,
        };
        stages.into_iter().try_for_each(|stage| self.plan(&shape, rank, self.size(stage, &examples)).map(drop))
    }
}

impl Handle<Train> for Trainer {
    fn handle(&mut self, order: Train, call: &Call) -> Result<StageResult> {
        // With a checkpoint, the steps so far are the result.
        if order.seconds <= 0.0 && !self.environment.checkpoint_path(&order.run, order.position).exists() {
            let summary = Summary { note: Some(step_loop::OUT_OF_TIME.into()), ..Summary::default() };
            return Ok(StageResult { adapter: None, summary });
        }
        let base = self.environment.base(call)?;
        let trained = self.threads.install(|| self.train(&order, &base, call));
        process::return_freed_memory();
        let Trained { adapter, halfway, summary } = trained?;
        if summary.steps == 0 {
            return Ok(StageResult { adapter: None, summary });
        }
        let id = self.environment.save_adapter(&adapter, &base)?;
        if let Some(halfway) = halfway.filter(|halfway| *halfway != adapter) {
            adapter_files::save(&halfway, &base, &self.environment.halfway_path(&id))?;
        }
        Ok(StageResult { adapter: Some(id), summary })
    }
}
