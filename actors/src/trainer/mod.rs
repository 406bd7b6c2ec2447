//! The Trainer runs one stage at a time, on its own low-priority threads, and holds no model in between.
//! In a cluster the stage and its optimizer stay here, and the workers' Trainers run the model.

mod bench;
mod compute;
mod doctor;
mod planning;
mod server;
mod spread;
mod stage;
mod step_log;

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use ragwell_task::examples::Example;
use ragwell_training::decoder::Backend;
use ragwell_training::learner::Learner;
use ragwell_training::memory::Plan;
use ragwell_training::optimizer::OptimizerSettings;
use ragwell_training::policy::Local;
use ragwell_training::stages::Data;
use ragwell_training::stages::context::{self, Tools};
use ragwell_training::stages::cream::Cream;
use ragwell_training::stages::dapo::Dapo;
use ragwell_training::stages::sft::Sft;
use ragwell_training::step_loop::{self, Allowance, News, Summary, Trained};
use ragwell_weights::adapter::Adapter;
use ragwell_weights::adapter_files;
use ragwell_weights::base::{BaseModel, ModelFolder};
use serde::{Deserialize, Serialize};

pub use bench::{Bench, BenchReport, Traffic};
pub use compute::Compute;
pub use doctor::{Diagnosis, Examine};
use planning::{Placed, Size};
pub use ragwell_training::bench::Workload;
use server::ThroughGenerator;
use spread::Spread;
pub use stage::Stage;
use step_log::StepLog;

use crate::generator::{Generator, Study};
use crate::supervision::{Address, Call, Handle, Request};
use crate::{Environment, Modality, Progress, process};

/// Fails if a stage could not run here.
#[derive(Serialize, Deserialize)]
pub struct CheckFit {
    pub modality: Modality,
    pub stages: Vec<Stage>,
    pub start: Option<String>,
    /// With none, the shortest that a run could have is assumed.
    pub examples: Vec<Example>,
}

#[derive(Serialize, Deserialize)]
pub struct Train {
    pub run: String,
    pub modality: Modality,
    /// The stage's place in the run.
    pub position: usize,
    pub stage: Stage,
    /// The adapter to go on from.
    pub start: Option<String>,
    pub examples: Vec<Example>,
    pub validation: Vec<Example>,
    pub seconds: f64,
    /// Whether the time before a resumption counts against those.
    pub is_total: bool,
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
    threads: Arc<rayon::ThreadPool>,
    /// On a worker.
    loaded: Mutex<Option<compute::Loaded>>,
}

impl Trainer {
    pub fn new((environment, generator): (Arc<Environment>, Address<Generator>)) -> Result<Self> {
        Ok(Self {
            threads: environment.background_threads("trainer")?.into(),
            environment,
            generator,
            loaded: None.into(),
        })
    }

    fn of(&self, modality: Modality, call: &Call) -> Result<Self> {
        Ok(Self {
            environment: self.environment.of(modality, call)?,
            generator: self.generator.clone(),
            threads: self.threads.clone(),
            loaded: None.into(),
        })
    }

    /// With the plan of its memory, unless it trains on a cluster's workers.
    fn learner(
        &self,
        base: &BaseModel,
        start: Option<&str>,
        size: Size,
        call: &Call,
    ) -> Result<(Learner, Option<Plan>)> {
        let (settings, model) = (&self.environment.settings, base.trainable()?);
        let adapter = match start {
            Some(id) => self.environment.load_adapter(id, base)?,
            None => Adapter::untrained(&model.architecture, settings.train.rank, settings.train.alpha, settings.seed),
        };
        let optimizer = OptimizerSettings {
            weight_decay: settings.train.weight_decay,
            max_gradient_norm: settings.train.max_gradient_norm,
        };
        if let Some(spread) = Spread::of(&self.environment, size, call)? {
            return Ok((Learner::new(Box::new(spread), adapter, optimizer)?, None));
        }
        let (policy, plan) = self.local_policy(model, adapter.layout().rank, size, call)?;
        Ok((Learner::new(Box::new(policy), adapter, optimizer)?, Some(plan)))
    }

    fn local_policy(&self, model: &ModelFolder, rank: usize, size: Size, call: &Call) -> Result<(Local, Plan)> {
        let Placed { plan, shuts_out_others } = self.plan(&model.architecture, rank, size)?;
        if shuts_out_others {
            let note = "while this stage samples, the GPU has no room for another ragwell process to answer";
            call.report(Progress::Note(note.into()))?;
        }
        let decoder = plan.backend.load(model, plan.kept_layers)?;
        process::return_freed_memory();
        let server = || Box::new(ThroughGenerator::new(self.environment.clone(), self.generator.clone())) as _;
        Ok((Local::new(decoder, matches!(plan.backend, Backend::Gpu(_)).then(server)), plan))
    }

    /// Here, or on the workers.
    fn check_fit(&self, rank: usize, size: Size, call: &Call) -> Result<()> {
        let shape = self.shape(call)?;
        match Spread::of(&self.environment, size, call)? {
            Some(spread) => spread.check_fit(rank),
            None => self.plan(&shape, rank, size).map(drop),
        }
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
        // Before the memory is planned, so that they count.
        let embedder = (order.stage == Stage::Context).then(|| environment.embedder(call)).transpose()?;
        let (mut log, tokenizer) = (StepLog::new(environment, order)?, &*environment.tokenizer(call)?);
        let size = self.size(order.stage, &[&order.examples[..], &order.validation].concat());
        let (learner, _) = self.learner(base, order.start.as_deref(), size, call)?;

        let allowance = Allowance {
            seconds: order.seconds - began.elapsed().as_secs_f64(),
            is_total: order.is_total,
            steps: settings.max_steps(),
            checkpoint: &environment.checkpoint_path(&order.run, order.position),
            checkpoint_every: Duration::from_secs(settings.train.checkpoint_seconds),
        };
        let observe = &mut |News { summary, facts, done, seconds_left }: News| {
            facts.into_iter().try_for_each(|facts| log.add(summary, facts))?;
            environment.check_headroom_to_train()?;
            let (stage, step) = (order.stage.to_string(), summary.steps);
            call.report(Progress::Step { stage, step, loss: summary.last_loss, done, seconds_left })
        };
        let (data, steps) = (Data { examples: &order.examples, tokenizer, seed: settings.seed }, allowance.steps);
        match order.stage {
            Stage::Sft => {
                step_loop::run(&Sft::new(data, &order.validation, settings.sft, steps), learner, allowance, observe)
            }
            Stage::Context => {
                let token_vectors =
                    &|texts: &[String]| embedder.as_ref().context("there is no embedder")?.token_vectors(texts);
                let tools = Tools { limits: &|style| settings.limits(style), token_vectors };
                step_loop::run(
                    &context::Context::new(data, settings.context, tools, steps),
                    learner,
                    allowance,
                    observe,
                )
            }
            Stage::Dapo => step_loop::run(&Dapo::new(data, settings.dapo), learner, allowance, observe),
            Stage::Cream => {
                let previous =
                    self.previous(order.start.as_deref().context("`cream` has no adapter to start from")?, base)?;
                step_loop::run(&Cream::new(data, settings.cream), learner.after(previous), allowance, observe)
            }
        }
    }
}

impl Handle<CheckFit> for Trainer {
    fn handle(&mut self, CheckFit { modality, stages, start, examples }: CheckFit, call: &Call) -> Result<()> {
        let own = self.of(modality, call)?;
        let environment = &own.environment;
        let rank = match start {
            Some(id) => environment.load_adapter(&id, &*environment.base(call)?)?.layout().rank,
            None => environment.settings.train.rank,
        };
        stages.into_iter().try_for_each(|stage| own.check_fit(rank, own.size(stage, &examples), call))
    }
}

impl Handle<Train> for Trainer {
    fn handle(&mut self, mut order: Train, call: &Call) -> Result<StageResult> {
        // With a checkpoint, the steps so far are the result.
        if order.seconds <= 0.0 && !self.environment.checkpoint_path(&order.run, order.position).exists() {
            let summary = Summary { notes: vec![step_loop::OUT_OF_TIME.into()], ..Summary::default() };
            return Ok(StageResult { adapter: None, summary });
        }
        let (own, began) = (self.of(order.modality, call)?, Instant::now());
        for sight in order.examples.iter_mut().chain(&mut order.validation).flat_map(|example| &mut example.images) {
            sight.features = self.generator.call(Study(sight.image.clone()), call)?;
        }
        order.seconds -= began.elapsed().as_secs_f64();
        let base = own.environment.base(call)?;
        let trained = self.threads.install(|| own.train(&order, &base, call));
        process::return_freed_memory();
        let Trained { adapter, halfway, summary } = trained?;
        if summary.steps == 0 {
            return Ok(StageResult { adapter: None, summary });
        }
        let id = self.environment.save_adapter(&adapter, &base)?;
        if let Some(halfway) = halfway.filter(|halfway| halfway.values() != adapter.values()) {
            adapter_files::save(&halfway, &base, &self.environment.halfway_path(&id))?;
        }
        Ok(StageResult { adapter: Some(id), summary })
    }
}
