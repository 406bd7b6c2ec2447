//! The messages that workers can take.

use ragwell_cluster::{Job, Role};

use crate::generator::Generate;
use crate::retriever::EmbedPassages;
use crate::trainer::Compute;
use crate::writer::Continue;

impl Job for Generate {
    const ROLE: Role = Role::Generator;
}

impl Job for Compute {
    const ROLE: Role = Role::Trainer;
    const IS_SEEN_THROUGH: bool = true;
}

impl Job for Continue {
    const ROLE: Role = Role::Writer;
}

impl Job for EmbedPassages {
    const ROLE: Role = Role::Embedder;
}
