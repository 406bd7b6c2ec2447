//! Improving's models: which there are, their downloads, and the memory that they hold.

use anyhow::Result;
use ragwell_cluster::{Part, Role};
use ragwell_core::{Call, Modality};
use ragwell_improving::parts::{Model, Models};
use ragwell_improving::records::Base;
use ragwell_store::Store;

use super::parts::ImproverParts;
use crate::messages::Release;

pub struct RunModels<'a> {
    pub parts: &'a ImproverParts,
    pub store: &'a Store,
}

impl Models for RunModels<'_> {
    fn model(&self, modality: Modality, call: &Call) -> Result<Model> {
        let model = self.parts.models.of(modality, call)?;
        Ok(Model { name: model.settings.name.clone(), modality: model.modality })
    }

    fn has_vision(&self, call: &Call) -> Result<bool> {
        Ok(self.parts.models.vision(call)?.is_some())
    }

    fn has_trainable_vision(&self, call: &Call) -> Result<bool> {
        let Some(vision) = self.parts.models.vision(call)? else { return Ok(false) };
        // A GGUF file has no shape, and cannot be trained.
        Ok(vision.shape(call)?.is_some())
    }

    fn base(&self, modality: Modality, call: &Call) -> Result<Base> {
        let base = self.parts.models.of(modality, call)?.base(call)?;
        Ok(Base { name: base.name.clone(), hash: base.hash.clone() })
    }

    fn tuned_bases(&self, call: &Call) -> Result<Vec<(Modality, String)>> {
        self.parts.models.tuned_bases(self.store, call)
    }

    fn fetch_for_writing(&self, call: &Call) -> Result<()> {
        let ImproverParts { models, encoders, cluster, .. } = self.parts;
        models.writer_base(call)?;
        cluster.workers(Role::Writer, Part::Writer, call)?;
        cluster.workers(Role::Generator, Part::Model, call)?;
        encoders.load_reader(call)?;
        encoders.load_reranker(call)?;
        encoders.load_entailment(call)?;
        Ok(())
    }

    fn release_serving(&self, call: &Call) -> Result<()> {
        self.parts.retriever.call(Release, call)?;
        self.parts.checker.call(Release, call)?;
        self.parts.generator.call(Release, call)
    }

    fn has_cluster(&self) -> bool {
        self.parts.cluster.is_on()
    }
}
