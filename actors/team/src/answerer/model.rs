//! Answering's model: the tokenizers here, and the Generator for the writing.

use std::sync::Arc;

use anyhow::Result;
use ragwell_answering::parts::{Completion, Model};
use ragwell_core::context_gate::ContextGate;
use ragwell_core::generation::Generation;
use ragwell_core::images::{Image, PromptImage};
use ragwell_core::prompt::ChatEncoder;
use ragwell_core::{Call, Modality};
use ragwell_inference::Order;
use ragwell_store::Store;
use ragwell_supervision::Address;
use ragwell_weights::adapter_files;

use crate::generator::{Generate, Generator};
use crate::resources::chat_model::ChatModels;
use crate::resources::data_dir::DataDir;

pub struct GeneratorModel<'a> {
    pub models: &'a ChatModels,
    pub data: &'a DataDir,
    pub store: &'a Store,
    pub generator: &'a Address<Generator>,
}

impl Model for GeneratorModel<'_> {
    fn name(&self) -> &str {
        &self.models.text.settings.name
    }

    fn vision(&self, call: &Call) -> Result<Option<Modality>> {
        Ok(self.models.vision(call)?.map(|model| model.modality))
    }

    fn context_tokens(&self, modality: Modality) -> usize {
        let second = self.models.second.as_ref().filter(|_| modality == Modality::Image);
        second.unwrap_or(&self.models.text).settings.context_tokens
    }

    fn encoder(&self, modality: Modality, call: &Call) -> Result<Arc<dyn ChatEncoder>> {
        self.models.of(modality, call)?.encoder(call)
    }

    fn prompt_images(&self, modality: Modality, images: &[Image], call: &Call) -> Result<Vec<PromptImage>> {
        self.models.of(modality, call)?.prompt_images(images, self.store, call)
    }

    fn context_gate(&self, adapter: &str) -> Result<Option<ContextGate>> {
        adapter_files::load_gate(&self.data.adapter_path(adapter))
    }

    fn is_from_starter(&self, adapter: &str) -> Result<bool> {
        Ok(self.data.schooling(adapter)?.is_from_starter)
    }

    fn generate(&self, completion: Completion, call: &Call) -> Result<Generation> {
        let Completion { modality, adapter, prompt, images, key_name, decoding, watched, barred, background, stream } =
            completion;
        let audience = key_name.unwrap_or_default();
        let order = Order { prompt, images: Vec::new(), adapter, audience, decoding, watched, barred, background };
        self.generator.call(Generate { order, modality, images, stream }, call)
    }
}
