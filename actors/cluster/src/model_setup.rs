//! This machine's models, and the settings that change what they compute.

use anyhow::Result;
use ragwell_weights::gguf::Quantization;
use ragwell_weights::hub::Hub;
use ragwell_weights::manifest::Manifest;

use crate::part::Part;

/// What a worker and a coordinator must agree on, for a job to give the same result on either.
#[derive(Clone, Debug)]
pub struct ModelSetup {
    /// The program's version, with a hash of its code.
    pub build: &'static str,
    pub model: String,
    pub vision_model: Option<String>,
    pub vision_projector: Option<String>,
    /// `None` if `model` writes the questions.
    pub writer: Option<String>,
    pub embedder: String,
    pub quantization: Quantization,
    pub context_tokens: usize,
    /// `vision.size`.
    pub image_size: u32,
}

impl ModelSetup {
    /// `None` for a model that is not set.
    pub(crate) fn name(&self, part: Part) -> Option<&str> {
        let name = match part {
            Part::Model => &self.model,
            Part::Vision => self.vision_model.as_ref()?,
            Part::Writer => self.writer.as_ref().unwrap_or(&self.model),
            Part::Embedder => &self.embedder,
        };
        if name.is_empty() { None } else { Some(name.as_str()) }
    }

    /// Lists the model's files. `None` if they are not on this machine.
    pub(crate) fn manifest(&self, part: Part, hub: &Hub) -> Result<Option<Manifest>> {
        let Some(name) = self.name(part) else { return Ok(None) };
        let is_vision_model = self.name(Part::Vision) == Some(name);
        let projector = if is_vision_model { self.vision_projector.as_deref() } else { None };
        Manifest::at_hand(name, projector.unwrap_or_default(), hub)
    }
}
