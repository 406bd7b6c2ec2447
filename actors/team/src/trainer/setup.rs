//! Sets up the training of one model, on this machine or on a cluster's workers.

use std::sync::Arc;

use anyhow::Result;
use ragwell_core::{Call, Modality};
use ragwell_decoder::Packing;
use ragwell_platform::memory::return_freed_memory;
use ragwell_training::decoder::Backend;
use ragwell_training::learner::Learner;
use ragwell_training::memory::Plan;
use ragwell_training::policy::Local;
use ragwell_training::rollout::Server;
use ragwell_weights::adapter::Adapter;
use ragwell_weights::base::{BaseModel, ModelFolder};
use ragwell_weights::progress::on_conversion;

use super::parts::{TrainerParts, TrainerSettings};
use super::planning::{self, Fit};
use super::server::GeneratorServer;
use super::size::Size;
use super::spread::Spread;
use crate::resources::chat_model::ChatModel;

pub struct Setup<'a> {
    pub parts: &'a TrainerParts,
    pub model: Arc<ChatModel>,
    /// The parts' settings, with this model's learning rates.
    pub settings: TrainerSettings,
}

impl<'a> Setup<'a> {
    pub fn new(parts: &'a TrainerParts, modality: Modality, call: &Call) -> Result<Self> {
        let model = parts.models.of(modality, call)?;
        let settings = parts.settings.for_model(model.modality);
        Ok(Self { parts, model, settings })
    }

    /// Fails if a pass of this size does not fit where it would run.
    pub fn check_fit(&self, rank: usize, size: Size, call: &Call) -> Result<()> {
        let shape = planning::trainable_shape(&self.model, call)?;
        match self.spread(size, call)? {
            Some(spread) => spread.check_fit(rank),
            None => planning::fit(&self.model, &shape, rank, size).map(drop),
        }
    }

    /// Returns a learner that goes on from `start`, and its memory plan unless it trains on a cluster's workers.
    pub fn learner(
        &self,
        base: &BaseModel,
        start: Option<&str>,
        size: Size,
        call: &Call,
    ) -> Result<(Learner, Option<Plan>)> {
        let TrainerSettings { rank, alpha, seed, optimizer, .. } = self.settings;
        let folder = base.trainable()?;
        let adapter = match start {
            Some(id) => self.parts.data.load_adapter(id, base)?,
            None => Adapter::untrained(&folder.architecture, rank, alpha, seed),
        };
        if let Some(spread) = self.spread(size, call)? {
            return Ok((Learner::new(Box::new(spread), adapter, optimizer)?, None));
        }
        let (policy, plan) = self.local_policy(folder, adapter.layout().rank, size, call)?;
        Ok((Learner::new(Box::new(policy), adapter, optimizer)?, Some(plan)))
    }

    /// Loads the model into this process.
    pub fn local_policy(&self, folder: &ModelFolder, rank: usize, size: Size, call: &Call) -> Result<(Local, Plan)> {
        let Fit { plan, shuts_out_others } = planning::fit(&self.model, &folder.architecture, rank, size)?;
        if shuts_out_others {
            call.note("while this stage samples, the GPU has no room for another ragwell process to answer")?;
        }
        let packing = Packing { cache: &self.model.hub.cache, progress: &on_conversion(call) };
        let decoder = plan.backend.load(folder, plan.kept_layers, packing)?;
        return_freed_memory();
        let server: Option<Box<dyn Server>> = match plan.backend {
            Backend::Gpu(_) => Some(Box::new(GeneratorServer::new(self.parts, self.model.modality))),
            _ => None,
        };
        Ok((Local::new(decoder, server), plan))
    }

    fn spread(&self, size: Size, call: &Call) -> Result<Option<Spread>> {
        Spread::new(&self.parts.cluster, self.model.modality, size, call)
    }
}
