//! The models that workers run.

use ragwell_core::Modality;
use serde::{Deserialize, Serialize};

use crate::role::Role;

/// One of the models that workers run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Part {
    Model,
    Vision,
    Writer,
    Embedder,
}

impl From<Modality> for Part {
    fn from(modality: Modality) -> Self {
        match modality {
            Modality::Text => Self::Model,
            Modality::Image => Self::Vision,
        }
    }
}

impl Part {
    pub(crate) fn used_by(role: Role) -> &'static [Self] {
        match role {
            Role::Generator | Role::Trainer => &[Self::Model, Self::Vision],
            Role::Writer => &[Self::Writer],
            Role::Embedder => &[Self::Embedder],
        }
    }

    /// The setting that names this model.
    pub(crate) fn setting(self) -> &'static str {
        match self {
            Self::Model => "model",
            Self::Vision => "vision.model",
            Self::Writer => "writer",
            Self::Embedder => "embedder",
        }
    }
}
