//! Builds, from the settings, the resources that a process's actors share.

use std::path::PathBuf;
use std::sync::Arc;

use ragwell_cluster::{Cluster, ModelSetup, Role};
use ragwell_core::Modality;
use ragwell_platform::Priority;
use ragwell_weights::hub::Hub;

use crate::build_name::BUILD;
use crate::resources::chat_model::{ChatModel, ChatModels, Placement};
use crate::resources::data_dir::DataDir;
use crate::resources::encoders::Encoders;
use crate::resources::model_settings::ModelSettings;
use crate::resources::threads::Threads;
use crate::settings::{Settings, limited, named};

/// All that SmolVLM reads.
const VISION_CONTEXT_TOKENS: usize = 8192;

/// No actor is given this whole. Nothing is loaded or connected until an actor needs it.
#[derive(Clone)]
pub struct Resources {
    pub settings: Settings,
    pub data: DataDir,
    pub hub: Hub,
    pub encoders: Encoders,
    pub models: ChatModels,
    pub threads: Threads,
    pub cluster: Arc<Cluster>,
    /// Whether this process is a daemon, or one of its children.
    pub is_daemon: bool,
}

impl Resources {
    pub fn new(settings: Settings, data_dir: PathBuf, cache_dir: PathBuf, is_daemon: bool) -> Self {
        let hub = Hub::from_environment(cache_dir);
        let data = DataDir::new(data_dir, settings.threads());
        let cluster = cluster(&settings, &hub, data.clone());
        let placement = Placement { in_daemon: is_daemon, on_workers: cluster.spreads(Role::Generator) };
        Self {
            encoders: encoders(&settings, &hub),
            models: chat_models(&settings, &hub, &data, placement),
            threads: Threads {
                count: settings.threads(),
                background: if is_daemon { Priority::Idle } else { Priority::Low },
            },
            cluster: Arc::new(cluster),
            settings,
            data,
            hub,
            is_daemon,
        }
    }
}

fn cluster(settings: &Settings, hub: &Hub, data: DataDir) -> Cluster {
    let setup = ModelSetup {
        build: BUILD,
        model: settings.model.clone(),
        embedder: settings.embedder.clone(),
        vision_model: named(&settings.vision.model),
        vision_projector: named(&settings.vision.projector),
        writer: named(&settings.writer),
        quantization: settings.quantization,
        context_tokens: settings.context_tokens,
        image_size: settings.vision.size,
    };
    Cluster::new(settings.cluster.clone(), setup, hub.clone(), move |record| data.store()?.set_aside(record))
}

fn encoders(settings: &Settings, hub: &Hub) -> Encoders {
    Encoders {
        embedder: settings.embedder.clone(),
        reranker: named(&settings.reranker),
        reader: named(&settings.reader),
        entailment: named(&settings.entailment),
        image_encoder: named(&settings.image_encoder),
        language: settings.language.clone(),
        device: settings.device,
        threads: settings.threads(),
        hub: hub.clone(),
    }
}

fn chat_models(settings: &Settings, hub: &Hub, data: &DataDir, placement: Placement) -> ChatModels {
    let text = ModelSettings {
        name: settings.model.clone(),
        drafter: named(&settings.drafter),
        quantization: settings.quantization,
        generator: settings.generator,
        device: settings.device,
        threads: settings.threads(),
        context_tokens: settings.context_tokens,
        batch: settings.batch,
        projector: named(&settings.vision.projector),
        image_size: settings.vision.size,
        rank: settings.train.rank,
        kernels: settings.train.kernels.clone(),
        gpu_memory_limit: limited(settings.gpu_memory_mb << 20),
        training_memory_limit: limited(settings.train.memory_limit_mb << 20),
    };
    let second = named(&settings.vision.model).map(|name| {
        let context_tokens = settings.context_tokens.min(VISION_CONTEXT_TOKENS);
        let vision = ModelSettings { name, drafter: None, context_tokens, ..text.clone() };
        Arc::new(ChatModel::new(vision, Modality::Image, hub.clone(), placement))
    });
    let text = Arc::new(ChatModel::new(text, Modality::Text, hub.clone(), placement));
    ChatModels { text, second, writer: named(&settings.writer), data: data.clone() }
}
