//! The Trainer on a worker: one piece of a step, under weights that come with the job. The optimizer is not here.

use std::path::PathBuf;
use std::sync::Mutex;

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use ragwell_training::decoder::{Group, Pooling};
use ragwell_training::learner::Term;
use ragwell_training::policy::{Local, LogProbs, Policy};
use ragwell_training::rollout::{Draw, Rollout};
use ragwell_weights::adapter::Adapter;
use ragwell_weights::files;
use serde::{Deserialize, Serialize};

use super::{Size, Trainer};
use crate::cluster::{Job, Role};
use crate::supervision::{Call, Handle, Request, lock};
use crate::{Release, process};

#[derive(Serialize, Deserialize)]
pub struct Compute {
    /// Of the stage's largest pass, so that memory is planned once.
    pub(super) size: Size,
    pub(super) rank: usize,
    pub(super) alpha: f32,
    /// The parcel with the adapter's values, and what to do under them. With none, it only has to fit.
    pub(super) work: Option<(String, Task)>,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Task {
    Sample(Draw),
    LogProbs(Group),
    Gradient(Vec<Term>),
    Pool(Pooling),
    PooledGradient(Vec<(Pooling, Vec<f32>)>),
}

/// A task fills in only what it was asked for.
#[derive(Default, Serialize, Deserialize)]
pub struct Computed {
    pub(super) rollout: Option<Rollout>,
    pub(super) log_probs: LogProbs,
    pub(super) pooled: Vec<f32>,
    pub(super) loss: f64,
    /// As f32, in the adapter's layout.
    pub(super) gradient: Bytes,
}

impl Request for Compute {
    type Reply = Computed;
}

impl Job for Compute {
    const ROLE: Role = Role::Trainer;
    const IS_SEEN_THROUGH: bool = true;
}

impl Task {
    /// The files with its images' vectors.
    pub fn images(&mut self) -> Vec<&mut PathBuf> {
        match self {
            Self::Sample(Draw { images, .. })
            | Self::LogProbs(Group { images, .. })
            | Self::Pool(Pooling { images, .. }) => images.iter_mut().collect(),
            Self::Gradient(terms) => terms.iter_mut().flat_map(|term| &mut term.group.images).collect(),
            Self::PooledGradient(sloped) => sloped.iter_mut().flat_map(|(pooling, _)| &mut pooling.images).collect(),
        }
    }
}

/// What stays between two jobs.
pub(super) struct Loaded {
    policy: Local,
    size: Size,
    adapter: Adapter,
    weights: String,
    /// It rises when the weights change.
    version: usize,
}

impl Loaded {
    fn suits(&self, order: &Compute) -> bool {
        (self.size, self.adapter.layout().rank, self.adapter.alpha()) == (order.size, order.rank, order.alpha)
    }

    fn carry_out(&mut self, task: Task) -> Result<Computed> {
        let (Self { policy, adapter, version, .. }, mut computed) = (self, Computed::default());
        let mut gradient =
            vec![
                0.0;
                if matches!(task, Task::Gradient(_) | Task::PooledGradient(_)) { adapter.values().len() } else { 0 }
            ];
        match task {
            Task::Sample(draw) => computed.rollout = policy.sample(adapter, *version, &[draw])?.pop().flatten(),
            Task::LogProbs(group) => computed.log_probs = policy.log_probs(&[group])?.concat(),
            Task::Pool(pooling) => computed.pooled = policy.pool(&[pooling])?.concat(),
            Task::Gradient(terms) => computed.loss = policy.add_share(&terms, &mut gradient)?,
            Task::PooledGradient(sloped) => policy.add_pooled_gradients(&sloped, &mut gradient)?,
        }
        Ok(Computed { gradient: Bytes::from_owner(Floats(gradient)), ..computed })
    }
}

struct Floats(Vec<f32>);

impl AsRef<[u8]> for Floats {
    fn as_ref(&self) -> &[u8] {
        bytemuck::cast_slice(&self.0)
    }
}

impl Trainer {
    fn compute(&self, order: Compute, call: &Call) -> Result<Computed> {
        let Compute { size, rank, alpha, .. } = order;
        let mut slot = lock(&self.loaded);
        if slot.take_if(|loaded| !loaded.suits(&order)).is_some() {
            process::return_freed_memory();
        }
        let Some((weights, mut task)) = order.work else {
            slot.is_none().then(|| self.plan(&self.shape(call)?, rank, size)).transpose()?;
            return Ok(Computed::default());
        };
        let loaded = crate::environment::loaded(&mut slot, || {
            let base = self.environment.base(call)?;
            let (policy, _) = self.local_policy(base.trainable()?, rank, size, call)?;
            let adapter = Adapter::untrained(&base.trainable()?.architecture, rank, alpha, 0);
            Ok(Loaded { policy, size, adapter, weights: String::new(), version: 0 })
        })?;
        let folder = &self.environment.data_dir;
        if loaded.weights != weights {
            loaded.weights.clear();
            let (mut file, values) =
                (std::fs::File::open(files::inside(folder, &weights)?)?, loaded.adapter.values_mut());
            ensure!(file.metadata()?.len() == size_of_val(values) as u64, "the weights are for another model");
            std::io::Read::read_exact(&mut file, bytemuck::cast_slice_mut(values))?;
            loaded.policy.set_adapter(&loaded.adapter)?;
            (loaded.weights, loaded.version) = (weights, loaded.version + 1);
        }
        for image in task.images() {
            *image = files::inside(folder, &image.to_string_lossy())?;
        }
        self.environment.check_headroom_to_train()?;
        loaded.carry_out(task)
    }

    /// A decoder must be loaded, used and dropped on one thread of its pool.
    fn on_first_thread<T: Send>(&self, work: impl FnOnce() -> T + Send) -> Result<T> {
        let work = Mutex::new(Some(work));
        let results = self.threads.broadcast(|thread| {
            let work = (thread.index() == 0).then(|| lock(&work).take()).flatten();
            work.map(|work| work())
        });
        results.into_iter().flatten().next().context("the trainer has no thread")
    }
}

impl Handle<Compute> for Trainer {
    fn handle(&mut self, order: Compute, call: &Call) -> Result<Computed> {
        self.on_first_thread(|| self.compute(order, call))?
    }
}

impl Handle<Release> for Trainer {
    fn handle(&mut self, _: Release, _: &Call) -> Result<()> {
        self.on_first_thread(|| *lock(&self.loaded) = None)?;
        process::return_freed_memory();
        Ok(())
    }
}
