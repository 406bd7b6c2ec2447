//! Which model answers, and which images it is shown.

use anyhow::{Result, bail};
use ragwell_core::images::{Image, MOST_IMAGES, PromptImage, text_only};
use ragwell_core::{AdapterSet, Call, Modality, prompt, require};

use crate::parts::{Completion, Model, Parts};
use crate::plan::Plan;

pub struct View {
    pub modality: Modality,
    pub adapter: Option<String>,
    pub images: Vec<PromptImage>,
}

impl View {
    /// For a question with these images attached, which may be none.
    pub fn of(images: &[Image], adapter_set: &AdapterSet, model: &dyn Model, call: &Call) -> Result<Self> {
        let count = images.len();
        require!(count <= MOST_IMAGES, "there are {count} images, and the limit is {MOST_IMAGES}; send fewer");
        if images.is_empty() && adapter_set.only != Some(Modality::Image) {
            return Self::with_model(Modality::Text, images, adapter_set, model, call);
        }
        let Some(modality) = model.vision(call)? else { bail!(text_only(model.name())) };
        require!(
            may_answer(modality, adapter_set),
            "the adapter belongs to the text-only model `{}`, which cannot read images; leave out the adapter or the image",
            model.name()
        );
        Self::with_model(modality, images, adapter_set, model, call)
    }

    pub fn with_model(
        modality: Modality,
        images: &[Image],
        adapter_set: &AdapterSet,
        model: &dyn Model,
        call: &Call,
    ) -> Result<Self> {
        let images = model.prompt_images(modality, images, call)?;
        Ok(Self { modality, adapter: adapter_set.adapter(modality), images })
    }

    /// The question's part of this model's prompt.
    pub fn prompt_request<'a>(&'a self, plan: &'a Plan, parts: &Parts) -> prompt::Request<'a> {
        let limits = parts.settings.limits(plan.style, parts.model.context_tokens(self.modality));
        prompt::Request { images: &self.images, ..plan.prompt_request(limits) }
    }

    pub fn completion(&self, prompt: Vec<u32>) -> Completion {
        Completion {
            modality: self.modality,
            adapter: self.adapter.clone(),
            prompt,
            images: self.images.iter().map(|shown| shown.image.clone()).collect(),
            ..Completion::default()
        }
    }
}

/// The vision model must not stand in for the text model when the text model's adapter was named.
pub fn may_answer(modality: Modality, adapter_set: &AdapterSet) -> bool {
    modality == Modality::Text || adapter_set.only != Some(Modality::Text)
}
