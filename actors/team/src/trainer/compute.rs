//! The job that a coordinator sends to a worker's Trainer: one piece of a step, under weights that come with it.

use std::path::PathBuf;

use bytes::Bytes;
use ragwell_core::Request;
use ragwell_training::decoder::{Group, Pooling};
use ragwell_training::learner::Term;
use ragwell_training::policy::LogProbs;
use ragwell_training::rollout::{Draw, Rollout};
use serde::{Deserialize, Serialize};

use super::size::Size;

#[derive(Serialize, Deserialize)]
pub struct Compute {
    /// The size of the stage's largest pass, so that memory is planned once.
    pub(super) size: Size,
    pub(super) rank: usize,
    pub(super) alpha: f32,
    /// The parcel with the adapter's values, and what to do under them. `None` asks only whether the stage fits.
    pub(super) work: Option<(String, Operation)>,
}

impl Request for Compute {
    type Reply = Computed;
}

#[derive(Serialize, Deserialize)]
pub(super) enum Operation {
    Sample(Draw),
    LogProbs(Group),
    Gradient(Vec<Term>),
    Pool(Pooling),
    PooledGradient(Vec<(Pooling, Vec<f32>)>),
}

impl Operation {
    /// The files with the vectors of the operation's images.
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

/// An operation fills in only what it was asked for.
#[derive(Default, Serialize, Deserialize)]
pub struct Computed {
    pub(super) rollout: Option<Rollout>,
    pub(super) log_probs: LogProbs,
    pub(super) pooled: Vec<f32>,
    pub(super) loss: f64,
    /// The gradient as f32, in the adapter's layout.
    pub(super) gradient: Bytes,
}
