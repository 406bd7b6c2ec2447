//! What ingest needs from outside: a parser, the encoders, and the cleaning up of what was made from documents.

use std::path::{Path, PathBuf};

use anyhow::Result;
use ragwell_core::{Call, Progress, Request};
use ragwell_documents::{Document, Format, Picture, Tesseract};
use ragwell_store::{Chunk, EmbedderId, Store};
use serde::{Deserialize, Serialize};

use super::settings::Settings;

pub struct Parts<'a> {
    pub store: &'a Store,
    pub settings: &'a Settings,
    /// The data folder, which is passed over when it lies inside an added folder.
    pub data_dir: &'a Path,
    pub parser: &'a dyn Parser,
    pub models: &'a dyn Models,
    pub cleanup: &'a dyn Cleanup,
}

/// Asks for one file as sections.
#[derive(Serialize, Deserialize)]
pub struct Parse {
    pub path: PathBuf,
    pub format: Format,
    pub tesseract: Option<Tesseract>,
    /// Whether a file with scans is read again, with OCR.
    pub ocr_follows: bool,
    /// `parsing.ocr_languages`, which follows `language`.
    pub languages: String,
    /// Files and folders that a web page's pictures are not read from: other collections', and removed ones.
    pub off_limits: Vec<PathBuf>,
    /// The progress to report after each slow step.
    pub progress: Progress,
}

impl Request for Parse {
    /// The error says what is wrong with the file.
    type Reply = Result<Document, String>;
}

pub trait Parser {
    /// The inner error says what is wrong with the file. The outer one stops the whole pass.
    fn parse(&self, request: Parse, call: &Call) -> Result<Result<Document, String>>;
}

/// Loads the encoders. A pass that finds nothing to do loads none.
pub trait Models {
    fn load_embedder(&self, call: &Call) -> Result<Box<dyn Embedder>>;

    /// `None` if the image encoder is turned off.
    fn image_encoder_name(&self) -> Option<&str>;

    /// Whether loading the image encoder would download it.
    fn lacks_image_encoder(&self) -> bool;

    /// `None` if the image encoder is turned off.
    fn load_image_encoder(&self, call: &Call) -> Result<Option<Box<dyn ImageEncoder>>>;
}

pub trait Embedder {
    fn id(&self) -> EmbedderId<'_>;

    /// The most tokens that the embedder reads.
    fn max_tokens(&self) -> usize;

    fn count_tokens(&self, text: &str) -> Result<usize>;

    /// Returns a vector for each chunk, and calls `tick` after each batch.
    fn embed(&self, chunks: &[&Chunk], call: &Call, tick: &dyn Fn() -> Result<()>) -> Result<Vec<Vec<f32>>>;
}

pub trait ImageEncoder {
    /// The hash of the weights. Vectors from different hashes are never compared.
    fn hash(&self) -> &str;

    fn embed(&mut self, picture: &Picture) -> Result<Vec<f32>>;
}

/// Deals with what training has made from documents that leave the library.
pub trait Cleanup {
    /// Deletes the vision model's vectors for figures that have left.
    fn sweep_features(&self, store: &Store) -> Result<()>;

    /// Gives up an unfinished run, whose files may hold text that has been erased.
    fn clear_run(&self, store: &Store, call: &Call) -> Result<()>;

    /// Calls `erase`, and tells the caller which adapters that has retired.
    fn noting_changes(&self, store: &Store, call: &Call, erase: &dyn Fn() -> Result<()>) -> Result<()>;
}
