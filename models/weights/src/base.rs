//! The frozen model that answers and that adapters are trained on.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use crate::architecture::Architecture;
use crate::gguf::{self, Quantization};
use crate::gguf_source::GgufSource;
use crate::hub::{Hub, OnDownload};
use crate::{files, projector, random, tensors, tokenizer};

/// Raise it when conversion changes, so that cached files are made again.
const CONVERSION_VERSION: u32 = 1;

#[derive(Clone, Debug)]
pub struct BaseModel {
    pub name: String,
    /// Of the weights. An adapter belongs to the base with this hash, whatever its name or place.
    pub hash: String,
    pub files: Files,
}

#[derive(Clone, Debug)]
pub enum Files {
    Safetensors(ModelFolder),
    Gguf(PathBuf),
}

/// A model in the hub's layout.
#[derive(Clone, Debug)]
pub struct ModelFolder {
    pub path: PathBuf,
    pub architecture: Architecture,
}

impl ModelFolder {
    pub fn open(path: &Path) -> Result<Self> {
        let architecture = Architecture::from_config(&files::read_json(&path.join("config.json"))?)?;
        Ok(Self { path: path.into(), architecture })
    }
}

impl BaseModel {
    /// The shape of the model `name`, without fetching its weights; `None` for a GGUF file.
    pub fn shape(name: &str, hub: &Hub, progress: OnDownload) -> Result<Option<Architecture>> {
        let attempt = || match name.strip_prefix(random::PREFIX) {
            Some(shape) => Architecture::from_config(&random::config(shape)?).map(Some),
            None if GgufSource::of(name).is_some() => Ok(None),
            None => Architecture::from_config(&hub.config(name, progress)?).map(Some),
        };
        attempt().with_context(|| format!("cannot use the model `{name}`"))
    }

    /// Whether [`locate`](Self::locate) would have weights to download or to write.
    pub fn needs_fetching(name: &str, hub: &Hub) -> bool {
        match name.strip_prefix(random::PREFIX) {
            Some(shape) => random::config(shape).is_ok_and(|config| !random::place(&config, &hub.cache).exists()),
            None if let Some(source @ GgufSource::Hub { .. }) = GgufSource::of(name) => source.at_hand(hub).is_none(),
            None => GgufSource::of(name).is_none() && hub.place(name).is_ok_and(|place| !place.has_weights()),
        }
    }

    /// Whether the weights of `name`, or of an encoder of that name, are on the disk.
    pub fn is_at_hand(name: &str, hub: &Hub) -> bool {
        if name.starts_with(random::PREFIX) {
            return !Self::needs_fetching(name, hub);
        } else if let Some(source) = GgufSource::of(name) {
            return source.at_hand(hub).is_some();
        }
        let Some(place) = hub.place(name).ok().filter(|place| place.has_weights()) else { return false };
        tensors::shard_paths(&place.folder).is_ok_and(|shards| shards.iter().all(|shard| shard.is_file()))
    }

    /// `name` is a hub name, a folder, a GGUF file here or on the hub, a model of Ollama's, or `random:` and a shape.
    pub fn locate(name: &str, hub: &Hub, progress: OnDownload) -> Result<Self> {
        let attempt = || -> Result<Self> {
            let (weights, files) = if let Some(source) = GgufSource::of(name) {
                let file = source.fetch(hub, progress)?;
                (vec![file.clone()], Files::Gguf(file))
            } else {
                let folder = match name.strip_prefix(random::PREFIX) {
                    Some(shape) => random::folder(&random::config(shape)?, &hub.cache, progress)?,
                    None => hub.folder(name, |config| Architecture::from_config(config).map(drop), progress)?,
                };
                (tensors::shard_paths(&folder)?, Files::Safetensors(ModelFolder::open(&folder)?))
            };
            Ok(Self { name: name.into(), hash: files::content_hash(&weights, &hub.cache)?, files })
        };
        attempt().with_context(|| format!("cannot use the model `{name}`"))
    }

    pub fn trainable(&self) -> Result<&ModelFolder> {
        match &self.files {
            Files::Safetensors(folder) => Ok(folder),
            Files::Gguf(_) => bail!(
                "`{}` is a GGUF file, which can answer but cannot be trained or take adapters; give --model the hub \
                 name or folder that it was made from",
                self.name
            ),
        }
    }

    /// The file that llama.cpp loads, converted on first use.
    pub fn gguf(&self, quantization: Quantization, cache: &Path, progress: gguf::OnTensor) -> Result<PathBuf> {
        match &self.files {
            Files::Safetensors(folder) => {
                self.converted("gguf", quantization, cache, |path| gguf::convert(folder, quantization, path, progress))
            }
            Files::Gguf(path) => Ok(path.clone()),
        }
    }

    /// A GGUF file with its vocabulary alone.
    pub fn vocabulary(&self, cache: &Path) -> Result<PathBuf> {
        let write = |path: &Path| gguf::write_vocabulary(self.trainable()?, path);
        self.converted("vocabulary.gguf", Quantization::F32, cache, write)
    }

    /// Its vision encoder, converted on first use.
    pub fn projector(&self, quantization: Quantization, cache: &Path, progress: gguf::OnTensor) -> Result<PathBuf> {
        let convert = |path: &Path| projector::convert(self.trainable()?, quantization, path, progress);
        self.converted("projector.gguf", quantization, cache, convert)
    }

    fn converted(
        &self,
        ending: &str,
        quantization: Quantization,
        cache: &Path,
        convert: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<PathBuf> {
        let folder = self.trainable()?;
        let described_by = ["config.json", "tokenizer.json", "tokenizer_config.json", "chat_template.jinja"];
        let mut described_by: Vec<_> =
            described_by.iter().map(|file| folder.path.join(file)).filter(|p| p.exists()).collect();
        described_by.extend(tokenizer::special_tokens_file(&folder.path)?);
        let key = format!(
            "{} {} {:?} {CONVERSION_VERSION}",
            self.hash,
            files::content_hash(&described_by, cache)?,
            quantization.in_gguf()
        );
        let path = cache.join("gguf").join(format!("{}.{ending}", &ragwell_core::digest(key)[..24]));
        if !path.exists() {
            files::sweep(&cache.join("gguf"));
            convert(&path).with_context(|| format!("cannot convert `{}`", self.name))?;
        }
        Ok(path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_model_is_converted_again_only_for_a_map_of_special_tokens_that_counts() {
        let reference = Path::new(&std::env::var("CARGO_MANIFEST_DIR").unwrap()).join("../../tests/reference/llama");
        for (config, counts) in [("{}", true), (r#"{"added_tokens_decoder": {}}"#, false)] {
            let folder = tempfile::tempdir().unwrap();
            let folder = folder.path();
            std::fs::copy(reference.join("config.json"), folder.join("config.json")).unwrap();
            std::fs::write(folder.join("tokenizer_config.json"), config).unwrap();
            let files = Files::Safetensors(ModelFolder::open(folder).unwrap());
            let base = BaseModel { name: "wren".into(), hash: String::new(), files };
            let converted = || base.converted("gguf", Quantization::F32, folder, |_| Ok(())).unwrap();
            let without_map = converted();
            std::fs::write(folder.join("special_tokens_map.json"), r#"{"bos_token": "<s>"}"#).unwrap();
            assert_eq!(converted() != without_map, counts, "{config}");
        }
    }
}
