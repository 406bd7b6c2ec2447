//! Loads the small models: the embedder, the reranker, the reader, the entailment model and the image encoder.

use anyhow::{Context, Result};
use ragwell_core::Call;
use ragwell_inference::{Embedder, EncoderOptions, Entailment, ImageEncoder, Reader, Reranker};
use ragwell_weights::device::Device;
use ragwell_weights::hub::Hub;

use ragwell_weights::progress::on_download;

/// The models' names; `None` is a model that is turned off.
#[derive(Clone)]
pub struct Encoders {
    pub embedder: String,
    pub reranker: Option<String>,
    pub reader: Option<String>,
    pub entailment: Option<String>,
    pub image_encoder: Option<String>,
    /// The documents' language, for messages.
    pub language: String,
    pub device: Device,
    pub threads: usize,
    pub hub: Hub,
}

impl Encoders {
    fn options(&self, device: Device) -> EncoderOptions {
        EncoderOptions { device, threads: self.threads, rounded: true }
    }

    pub fn load_embedder(&self, call: &Call) -> Result<Embedder> {
        self.load_embedder_named(&self.embedder, call)
    }

    pub fn load_embedder_named(&self, name: &str, call: &Call) -> Result<Embedder> {
        Embedder::load(name, &self.hub, self.options(self.device), &on_download(call))
    }

    pub fn load_reranker(&self, call: &Call) -> Result<Option<Reranker>> {
        let Some(name) = &self.reranker else { return Ok(None) };
        Reranker::load(name, &self.hub, self.options(self.device), &on_download(call)).map(Some)
    }

    /// Returns the reader's name.
    pub fn require_reader(&self) -> Result<&str> {
        self.reader.as_deref().with_context(|| {
            format!(
                "there is no reader to check questions in {0}; set `reader` to a model that knows {0}, or give labelled \
                 questions to `ragwell train --data FILE`",
                self.language
            )
        })
    }

    /// The reader stays on the CPU, so that a GPU's memory goes to the generator and the trainer.
    pub fn load_reader(&self, call: &Call) -> Result<Reader> {
        Reader::load(self.require_reader()?, &self.hub, self.options(Device::Cpu), &on_download(call))
    }

    /// The entailment model stays on the CPU, as the reader does.
    pub fn load_entailment(&self, call: &Call) -> Result<Option<Entailment>> {
        let Some(name) = &self.entailment else { return Ok(None) };
        Entailment::load(name, &self.hub, self.options(Device::Cpu), &on_download(call)).map(Some)
    }

    pub fn load_image_encoder(&self, call: &Call) -> Result<Option<ImageEncoder>> {
        let Some(name) = &self.image_encoder else { return Ok(None) };
        ImageEncoder::load(name, &self.hub, self.threads, &on_download(call)).map(Some)
    }
}
