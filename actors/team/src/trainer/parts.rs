//! What the Trainer is made from.

use std::sync::Arc;
use std::time::Duration;

use ragwell_cluster::Cluster;
use ragwell_core::Modality;
use ragwell_supervision::Address;
use ragwell_training::optimizer::OptimizerSettings;
use ragwell_training::stages::context::ContextSettings;
use ragwell_training::stages::cream::CreamSettings;
use ragwell_training::stages::dapo::DapoSettings;
use ragwell_training::stages::sft::SftSettings;

use crate::generator::Generator;
use crate::resources::chat_model::ChatModels;
use crate::resources::data_dir::DataDir;
use crate::resources::encoders::Encoders;
use crate::resources::threads::Threads;

#[derive(Clone)]
pub struct TrainerParts {
    pub settings: TrainerSettings,
    /// On a cluster's worker, `Compute` runs the text model of these.
    pub models: ChatModels,
    /// The `context` stage needs the embedder.
    pub encoders: Encoders,
    pub data: DataDir,
    pub threads: Threads,
    pub cluster: Arc<Cluster>,
    /// The Generator encodes images, and samples for a stage that trains on a GPU.
    pub generator: Address<Generator>,
}

/// The device, the kernels and the memory limits are in each model's own settings.
#[derive(Clone, Copy)]
pub struct TrainerSettings {
    pub seed: u64,
    /// The rank of a new adapter.
    pub rank: usize,
    /// The alpha of a new adapter.
    pub alpha: f32,
    pub optimizer: OptimizerSettings,
    /// The most steps that one stage takes; `None` is no limit.
    pub max_steps: Option<usize>,
    pub checkpoint_every: Duration,
    /// The timeout of the Trainer's own calls to the Generator.
    pub timeout: Duration,
    /// The `context` stage builds prompts within the same limits as answering does.
    pub answering: ragwell_answering::settings::Settings,
    /// `vision.rate_share`: the factor on a separate vision model's learning rates.
    pub vision_rate_share: f64,
    pub sft: SftSettings,
    pub context: ContextSettings,
    pub dapo: DapoSettings,
    pub cream: CreamSettings,
}

impl TrainerSettings {
    /// The settings for a model of this modality, which is `Image` only for a separate vision model.
    pub(super) fn for_model(mut self, modality: Modality) -> Self {
        if modality == Modality::Image {
            self.sft.learning_rate *= self.vision_rate_share;
            self.context.learning_rate *= self.vision_rate_share;
            self.dapo.learning_rate *= self.vision_rate_share;
            self.cream.learning_rate *= self.vision_rate_share;
        }
        self
    }
}
