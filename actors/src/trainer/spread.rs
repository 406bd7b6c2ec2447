//! Data-parallel training: the coordinator's learner sends shares of a step to the workers, and adds the gradients up.
//!
//! A term's weights are set from the whole batch's tokens and examples before it leaves, so the plain sum is the batch's gradient,
//! however the terms were shared out.

use std::collections::VecDeque;
use std::iter::zip;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use ragwell_training::decoder::{Group, Pooling};
use ragwell_training::learner::Term;
use ragwell_training::policy::{LogProbs, Policy};
use ragwell_training::rollout::{Draw, Rollout};
use ragwell_training::shares;
use ragwell_weights::adapter::Adapter;

use super::Size;
use super::compute::{Compute, Computed, Task};
use crate::Environment;
use crate::cluster::{Cluster, Crew, Errand, FEATURES, Parcel, Part, Role, WEIGHTS};
use crate::supervision::Call;

/// Prompts that are sampled together for each worker, so that few wait for the slowest.
const PROMPTS_EACH: usize = 4;
/// The weights that stay in the object store: the learner's own, and the two that `cream` compares with.
const KEPT: usize = 3;

pub struct Spread {
    cluster: Arc<Cluster>,
    part: Part,
    call: Call,
    size: Size,
    crew: Crew,
    weights: Weights,
    /// The latest last.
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
    pub fn of(environment: &Environment, size: Size, call: &Call) -> Result<Option<Self>> {
        let (cluster, part) = (environment.cluster.clone(), environment.modality.into());
        let crew = cluster.crew(Role::Trainer, part, call)?;
        Ok(crew.map(|crew| Self {
            cluster,
            part,
            call: call.clone(),
            size,
            crew,
            weights: Weights::default(),
            sent: VecDeque::new(),
        }))
    }

    /// Asks one worker, which stands for all.
    pub fn check_fit(&self, rank: usize) -> Result<()> {
        let job = Compute { size: self.size, rank, alpha: 1.0, work: None };
        self.cluster.all(self.part, vec![Errand::new(job)], &self.call).map(drop)
    }

    fn count_crew(&mut self) -> Result<()> {
        self.crew = self.cluster.crew(Role::Trainer, self.part, &self.call)?.unwrap_or(self.crew);
        Ok(())
    }

    fn errands(&mut self, tasks: impl IntoIterator<Item = Task>) -> Vec<Errand<'static, Compute>> {
        let Weights { rank, alpha, parcel, values } = &self.weights;
        self.sent.retain(|sent| sent != parcel);
        self.sent.push_back(parcel.clone());
        self.sent.drain(..self.sent.len().saturating_sub(KEPT)).for_each(|old| self.cluster.discard(&old));
        let errand = |mut task: Task| {
            let values = values.clone();
            let mut parcels = vec![Parcel { name: parcel.clone(), contents: Box::new(move || Ok(values.clone())) }];
            for image in task.images() {
                let name = format!("{FEATURES}/{}", image.file_name().unwrap_or_default().display());
                let path = std::mem::replace(image, name.clone().into());
                let read = move || {
                    std::fs::read(&path).map(Bytes::from).with_context(|| format!("cannot read {}", path.display()))
                };
                parcels.push(Parcel { name, contents: Box::new(read) });
            }
            Errand {
                job: Compute { size: self.size, rank: *rank, alpha: *alpha, work: Some((parcel.clone(), task)) },
                parcels,
            }
        };
        tasks.into_iter().map(errand).collect()
    }

    fn all(&mut self, tasks: impl IntoIterator<Item = Task>) -> Result<impl Iterator<Item = Computed>> {
        let errands = self.errands(tasks);
        Ok(self.cluster.all(self.part, errands, &self.call)?.into_iter())
    }

    /// CPUs get the `count` shares that one machine makes, so the sum is the same to the bit. A GPU gets one share.
    fn add_up<T: Clone>(
        &mut self,
        (items, count): (&[T], usize),
        tokens: fn(&T) -> usize,
        task: fn(Vec<T>) -> Task,
        sum: &mut [f32],
    ) -> Result<f64> {
        self.count_crew()?;
        let count = if self.crew.packs_prompts { self.crew.size } else { count };
        let (mut pending, mut loss, mut lost) = (shares::deal(items, count, tokens), 0.0, 0);
        // A share that is set aside is tried again item by item, so that the step loses only what fails.
        while !pending.is_empty() {
            let (errands, mut shares) =
                (self.errands(pending.iter().cloned().map(task)), std::mem::take(&mut pending).into_iter());
            self.cluster.each(self.part, errands, &self.call, |computed| {
                match (computed, shares.next().unwrap_or_default()) {
                    (Ok(Computed { loss: part, gradient, .. }), _) => {
                        ensure!(gradient.len() == size_of_val(sum), "a worker's gradient has {} bytes", gradient.len());
                        zip(sum.iter_mut(), gradient.as_chunks().0)
                            .for_each(|(sum, bytes)| *sum += f32::from_ne_bytes(*bytes));
                        loss += part;
                    }
                    (Err(_), share) if share.len() > 1 => pending.extend(share.into_iter().map(|item| vec![item])),
                    (Err(error), _) => {
                        lost += 1;
                        ensure!(lost < items.len(), error);
                    }
                }
                Ok(())
            })?;
        }
        Ok(loss)
    }
}

impl Policy for Spread {
    fn name(&self) -> &'static str {
        "the workers'"
    }

    fn width(&self) -> usize {
        PROMPTS_EACH * self.crew.size
    }

    fn set_adapter(&mut self, adapter: &Adapter) -> Result<()> {
        let values = Bytes::copy_from_slice(bytemuck::cast_slice(adapter.values()));
        let parcel = format!("{WEIGHTS}/{}", ragwell_task::digest(&values));
        self.weights = Weights { rank: adapter.layout().rank, alpha: adapter.alpha(), parcel, values };
        Ok(())
    }

    fn sample(&mut self, _: &Adapter, _: usize, draws: &[Draw]) -> Result<Vec<Option<Rollout>>> {
        self.count_crew()?;
        let (errands, mut rollouts) = (self.errands(draws.iter().cloned().map(Task::Sample)), Vec::new());
        self.cluster.most(self.part, errands, &self.call, |computed| {
            rollouts.push(computed.and_then(|computed| computed.rollout));
            Ok(())
        })?;
        Ok(rollouts)
    }

    fn log_probs(&mut self, groups: &[Group]) -> Result<Vec<LogProbs>> {
        Ok(self.all(groups.iter().cloned().map(Task::LogProbs))?.map(|computed| computed.log_probs).collect())
    }

    fn add_gradients(&mut self, terms: &[Term], gradient: &mut [f32]) -> Result<f64> {
        self.add_up((terms, shares::count_for(terms.len())), |term| term.group.tokens(), Task::Gradient, gradient)
    }

    fn pool(&mut self, poolings: &[Pooling]) -> Result<Vec<Vec<f32>>> {
        Ok(self.all(poolings.iter().cloned().map(Task::Pool))?.map(|computed| computed.pooled).collect())
    }

    fn add_pooled_gradients(&mut self, sloped: &[(Pooling, Vec<f32>)], gradient: &mut [f32]) -> Result<()> {
        self.add_up((sloped, sloped.len()), |(pooling, _)| pooling.prompt.len(), Task::PooledGradient, gradient)
            .map(drop)
    }
}

impl Drop for Spread {
    fn drop(&mut self) {
        self.sent.iter().for_each(|parcel| self.cluster.discard(parcel));
    }
}
