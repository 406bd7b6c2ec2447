//! The second model of a library, which answers about images, and the files with its encoder's vectors.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use ragwell_documents::Picture;
use ragwell_inference::{Cut, Vision};
use ragwell_store::Store;
use ragwell_task::Invalid;
use ragwell_task::images::{Image, Sight};
use ragwell_weights::base::{BaseModel, Files};
use serde::{Deserialize, Serialize};

use crate::environment::shared;
use crate::supervision::Call;
use crate::{Environment, Missing};

/// For the vectors of images from question files, which no removal from the library erases.
const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 3600);
const OF_FIGURES: &str = "features/figures";
pub(crate) const OF_FILES: &str = "features/files";

/// Which model: `model`, or `vision.model`. If the first can see, it is both.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Modality {
    #[default]
    Text,
    Image,
}

/// The adapters that answer; `None` is a bare base.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Lineup {
    pub text: Option<String>,
    pub image: Option<String>,
    /// One model answers every question, because its adapter was named or is being judged.
    pub only: Option<Modality>,
}

impl Modality {
    /// What the model without an adapter is called.
    pub(crate) fn base_name(self) -> &'static str {
        if self == Self::Text { "base" } else { "vision-base" }
    }
}

impl Lineup {
    pub fn only(modality: Modality, adapter: Option<String>) -> Self {
        Self { text: adapter.clone(), image: adapter, only: Some(modality) }
    }

    pub fn adapter(&self, modality: Modality) -> Option<String> {
        if modality == Modality::Text { self.text.clone() } else { self.image.clone() }
    }
}

impl Environment {
    /// The same, with that model as `model`. At most its `config.json` is fetched.
    pub(crate) fn of(self: &Arc<Self>, modality: Modality, call: &Call) -> Result<Arc<Self>> {
        match modality {
            Modality::Text => Ok(self.clone()),
            Modality::Image => self.seeing(call)?.with_context(|| text_only(&self.settings.model)),
        }
    }

    /// `None` if no model answers about images.
    pub(crate) fn seeing(self: &Arc<Self>, call: &Call) -> Result<Option<Arc<Self>>> {
        let Self { settings, data_dir, hub, .. } = &**self;
        if settings.vision.model == settings.model || self.shape(call)?.is_some_and(|shape| shape.has_vision) {
            return Ok(Some(self.clone()));
        }
        let second = || {
            let mut second = Self::new(settings.for_vision(), data_dir.clone(), hub.cache.clone());
            (second.modality, second.is_daemon, second.cluster) =
                (Modality::Image, self.is_daemon, self.cluster.clone());
            Ok(second)
        };
        (!settings.vision.model.is_empty()).then(|| shared(&self.second, second)).transpose()
    }

    /// The hashes of the selected models that have adapters. The vision model is never downloaded for this, and a fault
    /// in it is left for the first image to show.
    pub(crate) fn tuned_bases(self: &Arc<Self>, store: &Store, call: &Call) -> Result<Vec<(Modality, String)>> {
        let (mut bases, mut records, vision) = (Vec::new(), store.adapters()?, &self.settings.vision.model);
        let is_one_model = || anyhow::Ok(self.seeing(call)?.is_some_and(|seeing| seeing.modality == Modality::Text));
        if records.iter().any(|one| one.base_name != *vision) || (!records.is_empty() && is_one_model()?) {
            let hash = self.base(call)?.hash.clone();
            records.retain(|one| one.base_hash != hash);
            bases.push((Modality::Text, hash));
        }
        if records.is_empty() {
            return Ok(bases);
        }
        if let Some(second) = self.seeing(call)?.filter(|seeing| seeing.modality == Modality::Image) {
            let hash = match BaseModel::needs_fetching(vision, &self.hub) {
                true => records.iter().rfind(|one| one.base_name == *vision).map(|one| one.base_hash.clone()),
                false => second.base(call).ok().map(|base| base.hash.clone()),
            };
            bases.extend(hash.map(|hash| (Modality::Image, hash)));
        }
        Ok(bases)
    }

    /// Fails for a text-only model.
    pub(crate) fn vision(&self, call: &Call) -> Result<Arc<dyn Vision>> {
        let (name, projector) = (&self.settings.model, &self.settings.vision.projector);
        let load = || match self.shape(call)? {
            Some(shape) if !shape.has_vision => bail!(text_only(name)),
            _ => match &self.base(call)?.files {
                Files::Safetensors(folder) => <dyn Vision>::of_folder(folder).map(Arc::from),
                Files::Gguf(_) if projector.is_empty() => {
                    bail!(
                        "`{name}` cannot read images without its projector; set `vision.projector` to its mmproj file"
                    )
                }
                Files::Gguf(_) => <dyn Vision>::of_file(projector.as_ref()).map(Arc::from),
            },
        };
        Ok(crate::environment::loaded(&mut crate::supervision::lock(&self.vision), load)?.clone())
    }

    pub(crate) fn cut(&self, image: &Image, store: &Store, call: &Call) -> Result<Cut> {
        // A bad image is refused before a model is downloaded for it.
        let pixels = match image {
            Image::File { path, .. } => {
                Picture::read(path)?.pixels().with_context(|| format!("cannot use the image {}", path.display()))
            }
            other => picture(other, store)?.pixels().context(unusable_image()),
        }?;
        Ok(self.vision(call)?.cut(&pixels, self.settings.vision.size))
    }

    pub(crate) fn sights(&self, images: &[Image], store: &Store, call: &Call) -> Result<Vec<Sight>> {
        let sight = |image: &Image| {
            let markup = self.cut(image, store, call)?.markup;
            Ok(Sight {
                image: image.clone(),
                token: self.vision(call)?.token().into(),
                markup,
                features: PathBuf::new(),
            })
        };
        images.iter().map(sight).collect()
    }

    /// Where the image's vectors from this model are kept.
    pub(crate) fn features_path(&self, image: &Image, call: &Call) -> Result<PathBuf> {
        let (settings, base) = (&self.settings, self.base(call)?);
        let encoder =
            (&base.hash, &settings.vision.projector, settings.vision.size, settings.quantization, settings.generator);
        let name = format!("{}.{}", image.id(), &ragwell_task::digest(serde_json::to_vec(&encoder)?)[..16]);
        let folder = if matches!(image, Image::Figure { .. }) { OF_FIGURES } else { OF_FILES };
        Ok(std::path::absolute(self.data_dir.join(folder).join(name))?)
    }

    /// Deletes the vectors of figures that have left the library, and old ones of other images.
    pub(crate) fn sweep_features(&self, store: &Store) -> Result<()> {
        let files_in = |folder| std::fs::read_dir(self.data_dir.join(folder)).into_iter().flatten().flatten();
        for path in files_in(OF_FIGURES).map(|entry| entry.path()) {
            let id = path.file_prefix().unwrap_or_default().to_string_lossy();
            // A name with a dot first is a file that is being written.
            if !id.starts_with('.') && store.sources_showing(&id)?.is_empty() {
                std::fs::remove_file(&path)?;
            }
        }
        for entry in files_in(OF_FILES) {
            if entry.metadata()?.modified()?.elapsed().is_ok_and(|age| age > KEPT_FOR) {
                std::fs::remove_file(entry.path())?;
            }
        }
        Ok(())
    }
}

pub(crate) fn picture(image: &Image, store: &Store) -> Result<Picture> {
    match image {
        Image::Sent(url) => Picture::from_data_url(url).context(unusable_image()),
        Image::File { path, .. } => Picture::read(path),
        Image::Figure { figure } => store
            .picture(figure)?
            .map(Picture)
            .context(Missing("the figure has just left the library; try again".into())),
    }
}

fn unusable_image() -> Invalid {
    Invalid("the image cannot be used".into())
}

fn text_only(model: &str) -> Invalid {
    Invalid(format!(
        "`{model}` is a text-only model, and cannot read images; set `vision.model` to one that can, such as \
         HuggingFaceTB/SmolVLM-256M-Instruct"
    ))
}
