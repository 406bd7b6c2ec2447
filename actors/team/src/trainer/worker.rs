//! The Trainer on a cluster's worker, which runs the model. The optimizer stays on the coordinator.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Result, ensure};
use bytes::Bytes;
use ragwell_core::{Call, get_or_load};
use ragwell_platform::memory::return_freed_memory;
use ragwell_training::policy::{Local, Policy};
use ragwell_weights::adapter::Adapter;
use ragwell_weights::files;

use super::compute::{Compute, Computed, Operation};
use super::planning;
use super::setup::Setup;
use super::size::Size;

/// `slot` keeps the model from one job to the next.
pub fn compute(slot: &mut Option<WorkerModel>, setup: &Setup, job: Compute, call: &Call) -> Result<Computed> {
    let Compute { size, rank, alpha, work } = job;
    if slot.take_if(|model| !model.suits(size, rank, alpha)).is_some() {
        return_freed_memory();
    }
    let Some((parcel, mut operation)) = work else {
        if slot.is_none() {
            let shape = planning::trainable_shape(&setup.model, call)?;
            planning::fit(&setup.model, &shape, rank, size)?;
        }
        return Ok(Computed::default());
    };
    let model = get_or_load(slot, || WorkerModel::load(setup, size, rank, alpha, call))?;
    let folder = setup.parts.data.path();
    model.use_weights(folder, parcel)?;
    for image in operation.images() {
        *image = files::inside(folder, &image.to_string_lossy())?;
    }
    setup.model.memory.check_headroom_to_train()?;
    model.apply(operation)
}

pub struct WorkerModel {
    policy: Local,
    size: Size,
    adapter: Adapter,
    /// The parcel whose values the adapter holds.
    parcel: Option<String>,
    /// The version rises whenever the adapter's values change.
    version: usize,
}

impl WorkerModel {
    fn load(setup: &Setup, size: Size, rank: usize, alpha: f32, call: &Call) -> Result<Self> {
        let base = setup.model.base(call)?;
        let folder = base.trainable()?;
        let (policy, _) = setup.local_policy(folder, rank, size, call)?;
        let adapter = Adapter::untrained(&folder.architecture, rank, alpha, 0);
        Ok(Self { policy, size, adapter, parcel: None, version: 0 })
    }

    fn suits(&self, size: Size, rank: usize, alpha: f32) -> bool {
        self.size == size && self.adapter.layout().rank == rank && self.adapter.alpha() == alpha
    }

    fn use_weights(&mut self, folder: &Path, parcel: String) -> Result<()> {
        if self.parcel.as_ref() == Some(&parcel) {
            return Ok(());
        }
        // A read that fails halfway leaves the values of no parcel.
        self.parcel = None;
        let mut file = File::open(files::inside(folder, &parcel)?)?;
        let values = self.adapter.values_mut();
        ensure!(file.metadata()?.len() == size_of_val(values) as u64, "the weights are for another model");
        file.read_exact(bytemuck::cast_slice_mut(values))?;
        self.policy.set_adapter(&self.adapter)?;
        self.parcel = Some(parcel);
        self.version += 1;
        Ok(())
    }

    fn apply(&mut self, operation: Operation) -> Result<Computed> {
        let Self { policy, adapter, version, .. } = self;
        let has_gradient = matches!(operation, Operation::Gradient(_) | Operation::PooledGradient(_));
        let mut gradient = if has_gradient { vec![0.0; adapter.values().len()] } else { Vec::new() };
        let mut computed = Computed::default();
        match operation {
            Operation::Sample(draw) => computed.rollout = policy.sample(adapter, *version, &[draw])?.pop().flatten(),
            Operation::LogProbs(group) => computed.log_probs = policy.log_probs(&[group])?.concat(),
            Operation::Pool(pooling) => computed.pooled = policy.pool(&[pooling])?.concat(),
            Operation::Gradient(terms) => computed.loss = policy.add_share(&terms, &mut gradient)?,
            Operation::PooledGradient(sloped) => policy.add_pooled_gradients(&sloped, &mut gradient)?,
        }
        computed.gradient = Bytes::from_owner(Floats(gradient));
        Ok(computed)
    }
}

/// Lets `Bytes` own a gradient without a copy.
struct Floats(Vec<f32>);

impl AsRef<[u8]> for Floats {
    fn as_ref(&self) -> &[u8] {
        bytemuck::cast_slice(&self.0)
    }
}
