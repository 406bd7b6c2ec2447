//! The read-only parts of the text model and of the vision model, each loaded when it is first needed.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, bail, ensure};
use ragwell_core::images::{Image, PromptImage, text_only};
use ragwell_core::prompt::ChatEncoder;
use ragwell_core::{Call, Modality, get_or_load, get_or_load_shared, lock};
use ragwell_inference::{Cut, GgufTokenizer, Vision};
use ragwell_store::Store;
use ragwell_weights::architecture::Architecture;
use ragwell_weights::base::{BaseModel, Files};
use ragwell_weights::hub::Hub;
use ragwell_weights::tokenizer::ChatTokenizer;

use super::data_dir::DataDir;
use super::memory::Memory;
use super::model_settings::ModelSettings;
use super::pictures::{picture, unusable_image};
use super::starters::{self, Identity};
use ragwell_weights::progress::on_download;

/// Where a model's generator runs.
#[derive(Clone, Copy)]
pub struct Placement {
    /// In a daemon's child process.
    pub in_daemon: bool,
    /// On a cluster's workers, so that the model need not fit into this machine.
    pub on_workers: bool,
}

pub struct ChatModel {
    pub settings: ModelSettings,
    /// `Image` only for a vision model that is not also the text model.
    pub modality: Modality,
    pub hub: Hub,
    pub memory: Memory,
    placement: Placement,
    base: Mutex<Option<Arc<BaseModel>>>,
    tokenizer: Mutex<Option<Arc<ChatTokenizer>>>,
    gguf_tokenizer: Mutex<Option<Arc<GgufTokenizer>>>,
    vision: Mutex<Option<Arc<dyn Vision>>>,
}

impl ChatModel {
    pub fn new(settings: ModelSettings, modality: Modality, hub: Hub, placement: Placement) -> Self {
        Self {
            memory: Memory::new(settings.clone(), placement.in_daemon),
            settings,
            modality,
            hub,
            placement,
            base: Mutex::default(),
            tokenizer: Mutex::default(),
            gguf_tokenizer: Mutex::default(),
            vision: Mutex::default(),
        }
    }

    /// Fetches at most `config.json`. `None` for a GGUF file.
    pub fn shape(&self, call: &Call) -> Result<Option<Architecture>> {
        // A GPU that is not there is reported before any download.
        self.memory.card()?;
        BaseModel::shape(&self.settings.name, &self.hub, &on_download(call))
    }

    pub fn check_answering_fits(&self, call: &Call) -> Result<()> {
        self.memory.check_answering_fits(self.shape(call)?.as_ref())
    }

    /// Downloads the weights if they are not at hand, unless they could not be used here.
    pub fn base(&self, call: &Call) -> Result<Arc<BaseModel>> {
        get_or_load_shared(&self.base, || {
            if BaseModel::needs_fetching(&self.settings.name, &self.hub) && !self.placement.on_workers {
                self.check_answering_fits(call)?;
            }
            BaseModel::locate(&self.settings.name, &self.hub, &on_download(call))
        })
    }

    /// Downloads nothing.
    fn identity(&self, call: &Call) -> Result<Identity> {
        let name = &self.settings.name;
        if !BaseModel::is_at_hand(name, &self.hub) {
            return Ok(Identity::Name(name.clone()));
        }
        Ok(Identity::Hash(self.base(call)?.hash.clone()))
    }

    /// The model that guesses this one's tokens, if one is set.
    pub fn drafter(&self, call: &Call) -> Result<Option<BaseModel>> {
        let Some(name) = &self.settings.drafter else { return Ok(None) };
        let shapes = BaseModel::shape(name, &self.hub, &on_download(call))?.zip(self.shape(call)?);
        ensure!(
            shapes.is_some_and(|(small, large)| small.vocabulary == large.vocabulary),
            "`{name}` cannot draft for `{}`: both must be hub names or folders with the same vocabulary; set `drafter` to \
             a smaller model of the same family, or to \"\"",
            self.settings.name
        );
        BaseModel::locate(name, &self.hub, &on_download(call)).map(Some)
    }

    /// Fails for a base that cannot be trained.
    pub fn tokenizer(&self, call: &Call) -> Result<Arc<ChatTokenizer>> {
        get_or_load_shared(&self.tokenizer, || ChatTokenizer::load(&self.base(call)?.trainable()?.path))
    }

    pub fn encoder(&self, call: &Call) -> Result<Arc<dyn ChatEncoder>> {
        Ok(match &self.base(call)?.files {
            Files::Safetensors(_) => self.tokenizer(call)?,
            Files::Gguf(path) => get_or_load_shared(&self.gguf_tokenizer, || GgufTokenizer::load(path))?,
        })
    }

    /// Fails for a text-only model.
    pub fn vision(&self, call: &Call) -> Result<Arc<dyn Vision>> {
        let mut slot = lock(&self.vision);
        Ok(get_or_load(&mut slot, || self.load_vision(call))?.clone())
    }

    fn load_vision(&self, call: &Call) -> Result<Arc<dyn Vision>> {
        let name = &self.settings.name;
        if self.shape(call)?.is_some_and(|shape| !shape.has_vision) {
            bail!(text_only(name));
        }
        let vision = match (&self.base(call)?.files, &self.settings.projector) {
            (Files::Safetensors(folder), _) => <dyn Vision>::of_folder(folder)?,
            (Files::Gguf(_), Some(projector)) => <dyn Vision>::of_file(projector.as_ref())?,
            (Files::Gguf(_), None) => {
                bail!("`{name}` cannot read images without its projector; set `vision.projector` to its mmproj file")
            }
        };
        Ok(Arc::from(vision))
    }

    /// Cuts the image into the tiles that the model sees.
    pub fn cut(&self, image: &Image, store: &Store, call: &Call) -> Result<Cut> {
        // A bad image is refused before a model is downloaded for it.
        let pixels = picture(image, store)?.pixels();
        let pixels = match image {
            Image::File { path, .. } => pixels.with_context(|| format!("cannot use the image {}", path.display()))?,
            _ => pixels.context(unusable_image())?,
        };
        Ok(self.vision(call)?.cut(&pixels, self.settings.image_size))
    }

    pub fn prompt_images(&self, images: &[Image], store: &Store, call: &Call) -> Result<Vec<PromptImage>> {
        let mut shown = Vec::new();
        for image in images {
            let markup = self.cut(image, store, call)?.markup;
            let token = self.vision(call)?.token().into();
            shown.push(PromptImage { image: image.clone(), token, markup, features: PathBuf::new() });
        }
        Ok(shown)
    }
}

/// A library's text model, its vision model, and the model that writes its training questions.
#[derive(Clone)]
pub struct ChatModels {
    pub text: Arc<ChatModel>,
    /// `vision.model`, which is used only if the text model cannot see.
    pub second: Option<Arc<ChatModel>>,
    /// `None` if the text model writes the questions.
    pub writer: Option<String>,
    /// Where the text model's starter goes.
    pub data: DataDir,
}

impl ChatModels {
    /// Fails for `Image` if no model can see. At most a `config.json` is fetched.
    pub fn of(&self, modality: Modality, call: &Call) -> Result<Arc<ChatModel>> {
        match modality {
            Modality::Text => Ok(self.text.clone()),
            Modality::Image => self.vision(call)?.with_context(|| text_only(&self.text.settings.name)),
        }
    }

    /// The model that answers about images, if there is one.
    pub fn vision(&self, call: &Call) -> Result<Option<Arc<ChatModel>>> {
        let is_one_name = self.second.as_ref().is_some_and(|second| second.settings.name == self.text.settings.name);
        if is_one_name || self.text.shape(call)?.is_some_and(|shape| shape.has_vision) {
            return Ok(Some(self.text.clone()));
        }
        Ok(self.second.clone())
    }

    pub fn writer_base(&self, call: &Call) -> Result<Arc<BaseModel>> {
        match &self.writer {
            Some(name) => Ok(Arc::new(BaseModel::locate(name, &self.text.hub, &on_download(call))?)),
            None => self.text.base(call),
        }
    }

    /// The hashes of the models that have adapters, a starter among them. No model is downloaded for this, and a fault in
    /// the vision model is left for the first image to show.
    pub fn tuned_bases(&self, store: &Store, call: &Call) -> Result<Vec<(Modality, String)>> {
        starters::install(self.text.identity(call)?, &self.data, store, call)?;
        let vision_name = self.second.as_ref().map(|second| &second.settings.name);
        let mut records = store.adapters()?;
        let name = &self.text.settings.name;
        if BaseModel::needs_fetching(name, &self.text.hub) {
            records.retain(|record| !record.is_starter() || record.base_name == *name);
        }
        let mut bases = Vec::new();
        if records.is_empty() {
            return Ok(bases);
        }
        let has_text_adapters = records.iter().any(|record| Some(&record.base_name) != vision_name)
            || self.vision(call)?.is_some_and(|vision| vision.modality == Modality::Text);
        if has_text_adapters {
            let known = records.iter().rfind(|record| record.base_name == *name).map(|record| record.base_hash.clone());
            let hash = match known.filter(|_| BaseModel::needs_fetching(name, &self.text.hub)) {
                Some(hash) => hash,
                None => self.text.base(call)?.hash.clone(),
            };
            records.retain(|record| record.base_hash != hash && !record.is_starter());
            bases.push((Modality::Text, hash));
        }
        if !records.is_empty()
            && let Some(second) = self.vision(call)?.filter(|vision| vision.modality == Modality::Image)
        {
            let name = &second.settings.name;
            let hash = if BaseModel::needs_fetching(name, &second.hub) {
                records.iter().rfind(|record| record.base_name == *name).map(|record| record.base_hash.clone())
            } else {
                second.base(call).ok().map(|base| base.hash.clone())
            };
            bases.extend(hash.map(|hash| (Modality::Image, hash)));
        }
        Ok(bases)
    }
}
