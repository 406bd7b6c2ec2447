//! Data-parallel training: the coordinator's learner sends shares of a step to the workers, and adds the gradients up.
//!
//! A term's weights are set from the whole batch's tokens and examples before it leaves, so the plain sum is the
//! batch's gradient, however the terms were shared out.

use std::collections::VecDeque;
use std::iter::zip;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use ragwell_cluster::{Cluster, FEATURES, Parcel, Part, Role, Task, WEIGHTS, Workers};
use ragwell_core::{Call, Modality};
use ragwell_training::decoder::{Group, Pooling};
use ragwell_training::learner::Term;
use ragwell_training::policy::{LogProbs, Policy};
use ragwell_training::rollout::{Draw, Rollout};
use ragwell_training::shares;
use ragwell_weights::adapter::Adapter;

use super::compute::{Compute, Computed, Operation};
use super::size::Size;

/// Prompts that are sampled together for each worker, so that few wait for the slowest.
const PROMPTS_PER_WORKER: usize = 4;
/// The weights that stay in the object store: the learner's own, and the two that `cream` compares with.
const WEIGHTS_KEPT: usize = 3;

pub struct Spread {
    cluster: Arc<Cluster>,
    part: Part,
    call: Call,
    size: Size,
    workers: Workers,
    weights: Weights,
    /// The parcels of weights that are in the object store. The latest is last.
    sent: VecDeque<String>,
}

#[derive(Default)]
struct Weights {
    rank: usize,
    alpha: f32,
    parcel: String,
    values: Bytes,
}

impl Spread {
    /// `None` if training stays on this machine.
    pub fn new(cluster: &Arc<Cluster>, modality: Modality, size: Size, call: &Call) -> Result<Option<Self>> {
        let part = Part::from(modality);
        let Some(workers) = cluster.workers(Role::Trainer, part, call)? else { return Ok(None) };
        Ok(Some(Self {
            cluster: cluster.clone(),
            part,
            call: call.clone(),
            size,
            workers,
            weights: Weights::default(),
            sent: VecDeque::new(),
        }))
    }

    /// Asks one worker, which stands for all.
    pub fn check_fit(&self, rank: usize) -> Result<()> {
        let job = Compute { size: self.size, rank, alpha: 1.0, work: None };
        self.cluster.all(self.part, vec![Task::new(job)], &self.call).map(drop)
    }

    fn recount_workers(&mut self) -> Result<()> {
        if let Some(workers) = self.cluster.workers(Role::Trainer, self.part, &self.call)? {
            self.workers = workers;
        }
        Ok(())
    }

    /// Marks the current weights as the latest to be sent, and discards the oldest.
    fn discard_old_weights(&mut self) {
        let current = &self.weights.parcel;
        self.sent.retain(|parcel| parcel != current);
        self.sent.push_back(current.clone());
        let surplus = self.sent.len().saturating_sub(WEIGHTS_KEPT);
        for old in self.sent.drain(..surplus) {
            self.cluster.discard(&old);
        }
    }

    fn tasks(&mut self, operations: impl Iterator<Item = Operation>) -> Vec<Task<'static, Compute>> {
        self.discard_old_weights();
        operations.map(|operation| self.task(operation)).collect()
    }

    fn task(&self, mut operation: Operation) -> Task<'static, Compute> {
        let Weights { rank, alpha, parcel, values } = &self.weights;
        let values = values.clone();
        let mut parcels = vec![Parcel { name: parcel.clone(), contents: Box::new(move || Ok(values.clone())) }];
        for image in operation.images() {
            parcels.push(features_parcel(image));
        }
        let job = Compute { size: self.size, rank: *rank, alpha: *alpha, work: Some((parcel.clone(), operation)) };
        Task { job, parcels }
    }

    fn compute_all(&mut self, operations: impl Iterator<Item = Operation>) -> Result<Vec<Computed>> {
        let tasks = self.tasks(operations);
        self.cluster.all(self.part, tasks, &self.call)
    }

    /// Adds the items' gradients to `sum`, and returns their loss. Workers on CPUs get the `cpu_shares` shares that one
    /// machine makes, so that the sum is the same to the bit. A worker on a GPU gets one share.
    fn add_up<T: Clone>(
        &mut self,
        items: &[T],
        cpu_shares: usize,
        tokens: fn(&T) -> usize,
        operation: fn(Vec<T>) -> Operation,
        sum: &mut [f32],
    ) -> Result<f64> {
        self.recount_workers()?;
        let count = if self.workers.packs_prompts { self.workers.size } else { cpu_shares };
        let mut pending = shares::deal(items, count, tokens);
        let mut loss = 0.0;
        let mut lost_items = 0;
        while !pending.is_empty() {
            let tasks = self.tasks(pending.iter().cloned().map(operation));
            let mut sent = std::mem::take(&mut pending).into_iter();
            self.cluster.each(self.part, tasks, &self.call, |reply| {
                let share = sent.next().unwrap_or_default();
                match reply {
                    Ok(computed) => {
                        add_gradient(sum, &computed.gradient)?;
                        loss += computed.loss;
                    }
                    // A share that is set aside is tried again item by item, so that the step loses only what fails.
                    Err(_) if share.len() > 1 => pending.extend(share.into_iter().map(|item| vec![item])),
                    Err(error) => {
                        lost_items += 1;
                        ensure!(lost_items < items.len(), error);
                    }
                }
                Ok(())
            })?;
        }
        Ok(loss)
    }
}

/// Makes a parcel of an image's vectors, and replaces their path with the parcel's name, which a worker knows them by.
fn features_parcel(image: &mut PathBuf) -> Parcel<'static> {
    let name = format!("{FEATURES}/{}", image.file_name().unwrap_or_default().display());
    let path = std::mem::replace(image, name.clone().into());
    let read = move || std::fs::read(&path).map(Bytes::from).with_context(|| format!("cannot read {}", path.display()));
    Parcel { name, contents: Box::new(read) }
}

fn add_gradient(sum: &mut [f32], gradient: &[u8]) -> Result<()> {
    ensure!(gradient.len() == size_of_val(sum), "a worker's gradient has {} bytes", gradient.len());
    for (total, bytes) in zip(sum, gradient.as_chunks::<4>().0) {
        *total += f32::from_ne_bytes(*bytes);
    }
    Ok(())
}

impl Policy for Spread {
    fn name(&self) -> &'static str {
        "the workers'"
    }

    fn width(&self) -> usize {
        PROMPTS_PER_WORKER * self.workers.size
    }

    fn set_adapter(&mut self, adapter: &Adapter) -> Result<()> {
        let values = Bytes::copy_from_slice(bytemuck::cast_slice(adapter.values()));
        let parcel = format!("{WEIGHTS}/{}", ragwell_core::digest(&values));
        self.weights = Weights { rank: adapter.layout().rank, alpha: adapter.alpha(), parcel, values };
        Ok(())
    }

    fn sample(&mut self, _: &Adapter, _: usize, draws: &[Draw]) -> Result<Vec<Option<Rollout>>> {
        self.recount_workers()?;
        let tasks = self.tasks(draws.iter().cloned().map(Operation::Sample));
        let mut rollouts = Vec::new();
        self.cluster.most(self.part, tasks, &self.call, |reply| {
            rollouts.push(reply.and_then(|computed| computed.rollout));
            Ok(())
        })?;
        Ok(rollouts)
    }

    fn log_probs(&mut self, groups: &[Group]) -> Result<Vec<LogProbs>> {
        let replies = self.compute_all(groups.iter().cloned().map(Operation::LogProbs))?;
        Ok(replies.into_iter().map(|computed| computed.log_probs).collect())
    }

    fn add_gradients(&mut self, terms: &[Term], gradient: &mut [f32]) -> Result<f64> {
        self.add_up(terms, shares::count_for(terms.len()), |term| term.group.tokens(), Operation::Gradient, gradient)
    }

    fn pool(&mut self, poolings: &[Pooling]) -> Result<Vec<Vec<f32>>> {
        let replies = self.compute_all(poolings.iter().cloned().map(Operation::Pool))?;
        Ok(replies.into_iter().map(|computed| computed.pooled).collect())
    }

    fn add_pooled_gradients(&mut self, sloped: &[(Pooling, Vec<f32>)], gradient: &mut [f32]) -> Result<()> {
        self.add_up(sloped, sloped.len(), |(pooling, _)| pooling.prompt.len(), Operation::PooledGradient, gradient)?;
        Ok(())
    }
}

impl Drop for Spread {
    fn drop(&mut self) {
        for parcel in &self.sent {
            self.cluster.discard(parcel);
        }
    }
}
