//! The Generator's name and messages.

use std::path::PathBuf;

use ragwell_core::generation::Generation;
use ragwell_core::images::Image;
use ragwell_core::sampling::{Drawn, Sampler};
use ragwell_core::{Modality, Request};
use ragwell_inference::Order;
use serde::{Deserialize, Serialize};

pub const NAME: &str = "generator";

#[derive(Serialize, Deserialize)]
pub struct Generate {
    pub order: Order,
    pub modality: Modality,
    pub images: Vec<Image>,
    /// Whether the text is also reported as progress while it is written.
    pub stream: bool,
}

impl Request for Generate {
    type Reply = Generation;
}

/// Encodes an image for training, and replies with the file that holds its vectors.
#[derive(Serialize, Deserialize)]
pub struct Study(pub Image);

impl Request for Study {
    type Reply = PathBuf;
}

/// Draws answers for the trainer.
#[derive(Serialize, Deserialize)]
pub struct Sample {
    pub modality: Modality,
    pub prompt: Vec<u32>,
    /// The files that `Study` replied with.
    pub images: Vec<PathBuf>,
    pub sampler: Sampler,
    pub seed: u64,
    /// The adapter's content id, which is also the name of its GGUF file in `folder`.
    pub adapter: String,
    pub folder: PathBuf,
}

impl Request for Sample {
    type Reply = Vec<Drawn>;
}
