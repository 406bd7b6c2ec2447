//! Scoring's cache, in the database, and the circumstances that its outcomes hold for.

use anyhow::Result;
use ragwell_answering::plan::plan;
use ragwell_core::{Call, Modality, Scope, digest, prompt};
use ragwell_improving::gate;
use ragwell_improving::scoring::Cache;
use ragwell_store::Store;

use super::parts::EvaluatorParts;
use crate::build_name::BUILD;
use crate::resources::chat_model::ChatModel;

pub struct StoredCache<'a> {
    pub parts: &'a EvaluatorParts,
    pub store: &'a Store,
}

impl StoredCache<'_> {
    /// The tokens of one fixed question's prompt. They change with the prompt's wording, the tokenizer and the template.
    fn sample_prompt(&self, model: &ChatModel, call: &Call) -> Result<Vec<u32>> {
        let question = gate::anchors().swap_remove(0);
        let scope = Scope::default();
        let plan = plan(&question, &scope);
        let limits = self.parts.answering.settings.limits(plan.style, model.settings.context_tokens);
        let encoder = model.encoder(call)?;
        Ok(prompt::build(&*encoder, plan.prompt_request(limits), &question.given_passages())?.ids)
    }
}

impl Cache for StoredCache<'_> {
    fn circumstances(&self, modality: Modality, call: &Call) -> Result<String> {
        let EvaluatorParts { answering, encoders, .. } = self.parts;
        let model = answering.models.of(modality, call)?;
        let base = model.base(call)?;
        let settings = &model.settings;
        let vision_name = answering.models.second.as_ref().map(|second| &second.settings.name);
        let circumstances = (
            BUILD,
            self.store.revision()?,
            (&base.hash, settings.quantization, settings.answering_kernels()?.is_some(), settings.device),
            (&encoders.embedder, &encoders.reranker, &encoders.reader, &encoders.entailment, &encoders.image_encoder),
            (vision_name, &settings.projector, settings.image_size),
            (settings.context_tokens, answering.settings.retrieval, answering.settings.answer),
            self.sample_prompt(&model, call)?,
        );
        Ok(digest(serde_json::to_vec(&circumstances)?))
    }

    fn revision(&self) -> Result<i64> {
        self.store.revision()
    }

    fn get(&self, key: &str) -> Result<Option<String>> {
        self.store.cached_outcome(key)
    }

    fn put(&self, key: &str, json: &str, revision: i64) -> Result<()> {
        self.store.cache_outcome(key, json, revision)
    }
}
