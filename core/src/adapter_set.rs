//! Which model answers, and with which adapter.

use serde::{Deserialize, Serialize};

/// The text model (`model`) or the vision model (`vision.model`). A text model that can see serves as both.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Modality {
    #[default]
    Text,
    Image,
}

impl Modality {
    /// The name of the model without an adapter.
    pub fn base_name(self) -> &'static str {
        match self {
            Self::Text => "base",
            Self::Image => "vision-base",
        }
    }
}

/// The adapter that answers for each model; `None` is the base model.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct AdapterSet {
    pub text: Option<String>,
    pub image: Option<String>,
    /// One model answers every question, because its adapter was named or is being judged.
    pub only: Option<Modality>,
}

impl AdapterSet {
    pub fn only(modality: Modality, adapter: Option<String>) -> Self {
        Self { text: adapter.clone(), image: adapter, only: Some(modality) }
    }

    pub fn adapter(&self, modality: Modality) -> Option<String> {
        match modality {
            Modality::Text => self.text.clone(),
            Modality::Image => self.image.clone(),
        }
    }
}
