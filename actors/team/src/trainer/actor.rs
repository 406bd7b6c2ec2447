//! How the Trainer handles its messages.

use std::sync::Mutex;
use std::time::Instant;

use anyhow::{Context, Result};
use ragwell_core::{Call, Modality, lock, prompt};
use ragwell_improving::parts::StageOrder;
use ragwell_platform::memory::return_freed_memory;
use ragwell_supervision::Handle;
use ragwell_training::bench::Workload;
use ragwell_training::step_loop::{OUT_OF_TIME, Summary, Trained};
use ragwell_weights::adapter::Schooling;
use ragwell_weights::adapter_files;
use ragwell_weights::base::BaseModel;
use rayon::ThreadPool;

use super::compute::{Compute, Computed};
use super::messages::{CheckFit, StageResult, TimeSteps, Train};
use super::parts::TrainerParts;
use super::setup::Setup;
use super::size::Size;
use super::stages;
use super::timing::StepTimer;
use super::worker::{self, WorkerModel};
use crate::generator::Study;
use crate::messages::Release;
use crate::resources::run_files::RunFiles;

pub struct Trainer {
    parts: TrainerParts,
    pool: ThreadPool,
    /// Only a cluster's worker keeps a model between messages.
    worker_model: Option<WorkerModel>,
}

impl Trainer {
    pub fn new(parts: TrainerParts) -> Result<Self> {
        let pool = parts.threads.background_pool("trainer")?;
        Ok(Self { parts, pool, worker_model: None })
    }

    /// Gives each of the examples' images the file with its vectors.
    fn encode_images(&self, request: &mut StageOrder, call: &Call) -> Result<()> {
        for example in request.examples.iter_mut().chain(&mut request.validation) {
            for image in &mut example.images {
                image.features = self.parts.generator.call(Study(image.image.clone()), call)?;
            }
        }
        Ok(())
    }

    fn save(&self, trained: Trained, start: Option<&str>, base: &BaseModel) -> Result<StageResult> {
        let Trained { mut adapter, halfway, summary } = trained;
        if summary.steps == 0 {
            return Ok(StageResult { adapter: None, summary });
        }
        let inherited = start.map(|id| self.parts.data.schooling(id)).transpose()?.unwrap_or_default();
        adapter.schooling = Schooling { prompt_version: Some(prompt::VERSION), ..inherited };
        let id = self.parts.data.save_adapter(&adapter, base)?;
        if let Some(halfway) = halfway.filter(|halfway| halfway.values() != adapter.values()) {
            adapter_files::save(&halfway, base, &self.parts.data.halfway_path(&id))?;
        }
        Ok(StageResult { adapter: Some(id), summary })
    }
}

impl Handle<CheckFit> for Trainer {
    fn handle(&mut self, CheckFit { modality, stages, start, examples }: CheckFit, call: &Call) -> Result<()> {
        let setup = Setup::new(&self.parts, modality, call)?;
        let rank = match start {
            Some(id) => self.parts.data.load_adapter(&id, &*setup.model.base(call)?)?.layout().rank,
            None => setup.settings.rank,
        };
        for stage in stages {
            setup.check_fit(rank, Size::of_stage(stage, &examples, &setup.settings), call)?;
        }
        Ok(())
    }
}

impl Handle<Train> for Trainer {
    fn handle(&mut self, Train(mut request): Train, call: &Call) -> Result<StageResult> {
        let checkpoint = RunFiles::of(&self.parts.data).checkpoint_path(&request.run, request.position);
        // With no time left but a checkpoint, the steps so far are the result.
        if request.seconds <= 0.0 && !checkpoint.exists() {
            let summary = Summary { notes: vec![OUT_OF_TIME.into()], ..Summary::default() };
            return Ok(StageResult { adapter: None, summary });
        }
        let setup = Setup::new(&self.parts, request.modality, call)?;
        let began = Instant::now();
        self.encode_images(&mut request, call)?;
        request.seconds -= began.elapsed().as_secs_f64();
        let base = setup.model.base(call)?;
        let trained = self.pool.install(|| stages::run(&setup, &request, &base, call));
        return_freed_memory();
        self.save(trained?, request.start.as_deref(), &base)
    }
}

impl Handle<TimeSteps> for Trainer {
    fn handle(&mut self, TimeSteps { prompt_tokens }: TimeSteps, call: &Call) -> Result<f64> {
        let timer = StepTimer { workload: Workload::Sft, steps: 1, prompt_tokens };
        Ok(timer.run(&self.parts, &self.pool, call, |_| Ok(()))?.tokens_per_second)
    }
}

impl Handle<Compute> for Trainer {
    fn handle(&mut self, job: Compute, call: &Call) -> Result<Computed> {
        let setup = Setup::new(&self.parts, Modality::Text, call)?;
        let slot = &mut self.worker_model;
        on_first_thread(&self.pool, || worker::compute(slot, &setup, job, call))?
    }
}

impl Handle<Release> for Trainer {
    fn handle(&mut self, _: Release, _: &Call) -> Result<()> {
        let slot = &mut self.worker_model;
        on_first_thread(&self.pool, || *slot = None)?;
        return_freed_memory();
        Ok(())
    }
}

/// A GPU's decoder must be loaded, used and dropped on one thread of its pool.
fn on_first_thread<T: Send>(pool: &ThreadPool, work: impl FnOnce() -> T + Send) -> Result<T> {
    let work = Mutex::new(Some(work));
    let results = pool.broadcast(|thread| {
        if thread.index() != 0 {
            return None;
        }
        let work = lock(&work).take()?;
        Some(work())
    });
    results.into_iter().flatten().next().context("the trainer has no thread")
}
