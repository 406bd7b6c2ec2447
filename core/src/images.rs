//! The images that a question is about.

use std::path::PathBuf;

use data_encoding::BASE64;
use ragwell_call::Invalid;
use serde::{Deserialize, Serialize};

use crate::hashing::digest;

/// Stands in a prompt for the next of its images' vectors.
pub const IMAGE_ROW: u32 = u32::MAX;
/// The most images in one question, with its conversation.
pub const MOST_IMAGES: usize = 8;
/// The length of an image's id in hexadecimal digits, as the library's pictures have.
pub const ID_LENGTH: usize = 32;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Image {
    /// A data URL.
    Sent(String),
    File {
        path: PathBuf,
        digest: String,
    },
    /// A picture of the library.
    Figure {
        figure: String,
    },
}

impl Image {
    /// A digest of the image's contents, in whichever form it came.
    pub fn id(&self) -> String {
        match self {
            Self::Sent(url) => {
                let bytes = url.split_once(',').and_then(|(_, data)| BASE64.decode(data.as_bytes()).ok());
                digest(bytes.as_deref().unwrap_or(url.as_bytes()))[..ID_LENGTH].into()
            }
            Self::File { digest: id, .. } | Self::Figure { figure: id } => id.clone(),
        }
    }
}

/// An image as one model's prompt shows it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PromptImage {
    pub image: Image,
    /// What the chat template writes for an image.
    pub token: String,
    /// What takes its place: that token for each vector, with the model's marks around them.
    pub markup: String,
    /// The file with its vectors, once the trainer has asked for it.
    pub features: PathBuf,
}

/// The error for an image that no model can read.
pub fn text_only(model: &str) -> Invalid {
    Invalid(format!(
        "`{model}` is a text-only model, and cannot read images; set `vision.model` to one that can, such as \
         HuggingFaceTB/SmolVLM-256M-Instruct"
    ))
}
