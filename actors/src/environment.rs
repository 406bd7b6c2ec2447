//! What every actor is given: the settings, the folders, and the base model's read-only parts.

use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use anyhow::{Result, ensure};
use ragwell_inference::{Embedder, EncoderOptions, Entailment, GgufTokenizer, ImageEncoder, Reader, Reranker, Vision};
use ragwell_store::Store;
use ragwell_task::prompt::ChatEncoder;
use ragwell_weights::adapter::Adapter;
use ragwell_weights::adapter_files;
use ragwell_weights::base::{BaseModel, Files};
use ragwell_weights::card::Card;
use ragwell_weights::device::Device;
use ragwell_weights::hub::Hub;
use ragwell_weights::tokenizer::ChatTokenizer;

use crate::Modality;
use crate::cluster::{Cluster, Role};
use crate::settings::Settings;
use crate::supervision::{Call, Priority, lock};

pub struct Environment {
    pub settings: Settings,
    pub data_dir: PathBuf,
    /// Whether this process is a daemon, or one of its children.
    pub(crate) is_daemon: bool,
    /// `Image` in the one that stands for a separate vision model.
    pub(crate) modality: Modality,
    /// That one.
    pub(crate) second: Mutex<Option<Arc<Environment>>>,
    pub(crate) vision: Mutex<Option<Arc<dyn Vision>>>,
    pub(crate) hub: Hub,
    pub(crate) cluster: Arc<Cluster>,
    pub(crate) card: Mutex<Option<Arc<Option<Card>>>>,
    pub(crate) generator_loaded: Arc<AtomicBool>,
    base: Mutex<Option<Arc<BaseModel>>>,
    tokenizer: Mutex<Option<Arc<ChatTokenizer>>>,
    gguf_tokenizer: Mutex<Option<Arc<GgufTokenizer>>>,
}

/// What is in `slot`, loaded first if nothing is.
pub(crate) fn loaded<T>(slot: &mut Option<T>, load: impl FnOnce() -> Result<T>) -> Result<&mut T> {
    let value = slot.take().map_or_else(load, Ok)?;
    Ok(slot.insert(value))
}

pub(crate) fn shared<T>(slot: &Mutex<Option<Arc<T>>>, load: impl FnOnce() -> Result<T>) -> Result<Arc<T>> {
    Ok(loaded(&mut lock(slot), || load().map(Arc::new))?.clone())
}

impl Environment {
    pub fn new(settings: Settings, data_dir: PathBuf, cache_dir: PathBuf) -> Self {
        let hub = Hub::from_environment(cache_dir);
        Self {
            cluster: Cluster::new(settings.clone(), data_dir.clone(), hub.clone()).into(),
            settings,
            data_dir,
            is_daemon: false,
            modality: Modality::Text,
            second: None.into(),
            vision: None.into(),
            hub,
            card: None.into(),
            generator_loaded: Arc::default(),
            base: None.into(),
            tokenizer: None.into(),
            gguf_tokenizer: None.into(),
        }
    }

    pub fn patience(&self) -> std::time::Duration {
        std::time::Duration::from_secs(self.settings.timeout_seconds)
    }

    /// The folder for the files that arrive over HTTP, as the library spells it.
    pub fn uploads(&self) -> Result<PathBuf> {
        Ok(self.data_dir.canonicalize()?.join(ragwell_store::UPLOADS))
    }

    pub fn store(&self) -> Result<Store> {
        let mut store = Store::open(&self.data_dir)?;
        store.threads = self.settings.threads();
        Ok(store)
    }

    pub(crate) fn base(&self, call: &Call) -> Result<Arc<BaseModel>> {
        shared(&self.base, || {
            if BaseModel::needs_fetching(&self.settings.model, &self.hub) && !self.cluster.spreads(Role::Generator) {
                self.check_answering_fits(call)?;
            }
            BaseModel::locate(&self.settings.model, &self.hub, &call.on_download())
        })
    }

    pub(crate) fn writer(&self, call: &Call) -> Result<Arc<BaseModel>> {
        match self.settings.writer.as_str() {
            "" => self.base(call),
            name => Ok(BaseModel::locate(name, &self.hub, &call.on_download())?.into()),
        }
    }

    /// Fails for a base that cannot be trained.
    pub(crate) fn tokenizer(&self, call: &Call) -> Result<Arc<ChatTokenizer>> {
        shared(&self.tokenizer, || ChatTokenizer::load(&self.base(call)?.trainable()?.path))
    }

    pub(crate) fn encoder(&self, call: &Call) -> Result<Arc<dyn ChatEncoder>> {
        Ok(match &self.base(call)?.files {
            Files::Safetensors(_) => self.tokenizer(call)?,
            Files::Gguf(path) => shared(&self.gguf_tokenizer, || GgufTokenizer::load(path))?,
        })
    }

    fn encoder_options(&self, device: Device) -> EncoderOptions {
        EncoderOptions { device, threads: self.settings.threads(), rounded: true }
    }

    pub(crate) fn embedder(&self, call: &Call) -> Result<Embedder> {
        self.embedder_named(&self.settings.embedder, call)
    }

    pub(crate) fn embedder_named(&self, name: &str, call: &Call) -> Result<Embedder> {
        Embedder::load(name, &self.hub, self.encoder_options(self.settings.device), &call.on_download())
    }

    pub(crate) fn reranker(&self, call: &Call) -> Result<Reranker> {
        Reranker::load(
            &self.settings.reranker,
            &self.hub,
            self.encoder_options(self.settings.device),
            &call.on_download(),
        )
    }

    pub(crate) fn require_reader(&self) -> Result<()> {
        ensure!(
            !self.settings.reader.is_empty(),
            "there is no reader to check questions in {0}; set `reader` to a model that knows {0}, or give labelled \
             questions to `ragwell train --data FILE`",
            self.settings.language
        );
        Ok(())
    }

    /// This and the entailment model stay on the CPU, so that a card's memory goes to the generator and the trainer.
    pub(crate) fn reader(&self, call: &Call) -> Result<Reader> {
        self.require_reader()?;
        Reader::load(&self.settings.reader, &self.hub, self.encoder_options(Device::Cpu), &call.on_download())
    }

    pub(crate) fn entailment(&self, call: &Call) -> Result<Entailment> {
        Entailment::load(&self.settings.entailment, &self.hub, self.encoder_options(Device::Cpu), &call.on_download())
    }

    pub(crate) fn image_encoder(&self, call: &Call) -> Result<ImageEncoder> {
        ImageEncoder::load(&self.settings.image_encoder, &self.hub, self.settings.threads(), &call.on_download())
    }

    /// Threads that give way to those that answer.
    pub(crate) fn background_threads(&self, name: &'static str) -> Result<rayon::ThreadPool> {
        self.threads_at(name, if self.is_daemon { Priority::Idle } else { Priority::Low })
    }

    pub(crate) fn threads_at(&self, name: &'static str, priority: Priority) -> Result<rayon::ThreadPool> {
        let threads = rayon::ThreadPoolBuilder::new()
            .num_threads(self.settings.threads())
            .thread_name(move |index| format!("{name}-{index}"))
            .start_handler(move |_| priority.apply());
        Ok(threads.build()?)
    }

    pub(crate) fn adapter_path(&self, id: &str) -> PathBuf {
        self.data_dir.join("adapters").join(format!("{id}.safetensors"))
    }

    /// The adapter as it was halfway through its last stage.
    pub(crate) fn halfway_path(&self, id: &str) -> PathBuf {
        self.adapter_path(&format!("{id}.halfway"))
    }

    pub(crate) fn load_adapter(&self, id: &str, base: &BaseModel) -> Result<Adapter> {
        let path = self.adapter_path(id);
        let adapter = adapter_files::load(&path, base)?;
        ensure!(
            adapter.id(&base.hash) == id,
            "{} no longer holds the weights of adapter {id}; restore it, or run `ragwell adapters rollback`",
            path.display()
        );
        Ok(adapter)
    }

    /// Returns its id.
    pub(crate) fn save_adapter(&self, adapter: &Adapter, base: &BaseModel) -> Result<String> {
        let id = adapter.id(&base.hash);
        adapter_files::save(adapter, base, &self.adapter_path(&id))?;
        Ok(id)
    }
}
