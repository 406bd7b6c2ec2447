//! The Ingestor and its messages.

use std::path::PathBuf;

use anyhow::{Context, Result};
use ragwell_core::{Call, Fault, Request};
use ragwell_documents::Mounts;
use ragwell_search::AddReport;
use ragwell_search::ingest::{self, Add};
use ragwell_store::Store;
use ragwell_supervision::Handle;
use serde::{Deserialize, Serialize};

use super::parts::IngestorParts;
use crate::retirement;

/// Erases the documents under these paths, and replies with their number.
#[derive(Serialize, Deserialize)]
pub struct Remove(pub Vec<PathBuf>);

impl Request for Remove {
    type Reply = usize;
}

/// Embeds the stored text again, and any pictures that need it, and replies with the number of chunks.
#[derive(Serialize, Deserialize)]
pub struct Reindex;

impl Request for Reindex {
    type Reply = usize;
}

/// Embeds the pictures that need it, and replies with their number.
#[derive(Serialize, Deserialize)]
pub struct EmbedPictures;

impl Request for EmbedPictures {
    type Reply = usize;
}

const USUAL_IMAGE_ENCODER: &str = "google/siglip-base-patch16-224";

pub struct Ingestor {
    parts: IngestorParts,
    store: Store,
    image_encoder_failed: bool,
}

impl Ingestor {
    pub fn new(parts: IngestorParts) -> Result<Self> {
        let store = parts.data.store()?;
        Ok(Self { parts, store, image_encoder_failed: false })
    }

    fn ingest_parts(&self) -> ingest::Parts<'_> {
        ingest::Parts {
            store: &self.store,
            settings: &self.parts.settings,
            data_dir: self.parts.data.path(),
            parser: &self.parts,
            models: &self.parts,
            cleanup: &self.parts,
        }
    }

    fn add_text(&self, order: Add, call: &Call) -> Result<AddReport> {
        let table = ragwell_platform::host::mount_table().context("cannot list the mounted disks; mount /proc")?;
        let mounts = Mounts::parse(&String::from_utf8_lossy(&table));
        ingest::add(order, &mounts, &self.ingest_parts(), call)
    }

    fn download_offer(&self, pictures: usize) -> String {
        let name = self.parts.encoders.image_encoder.as_deref().unwrap_or_default();
        let size = if name == USUAL_IMAGE_ENCODER { " (810 MB)" } else { "" };
        let subject = if pictures == 1 { "1 picture is".into() } else { format!("{pictures} pictures are") };
        format!(
            "{subject} found only by captions and printed words; to search by what pictures show, \
             `ragwell reindex --pictures` downloads {name}{size}"
        )
    }

    /// A failure only leaves a note, and a brief pass does not try again after one.
    fn embed_pictures_if_possible(&mut self, briefly: bool, call: &Call) -> Result<()> {
        if briefly && self.image_encoder_failed {
            return Ok(());
        }
        let embedded = ingest::embed_pictures(briefly, &self.ingest_parts(), call);
        self.image_encoder_failed = embedded.as_ref().is_err_and(|error| !error.is::<Fault>());
        match embedded {
            Err(error) if self.image_encoder_failed => call
                .note(format!("some pictures are found only by their words until the next `ragwell add`: {error:#}")),
            other => other.map(drop),
        }
    }
}

impl Handle<Add> for Ingestor {
    fn handle(&mut self, order: Add, call: &Call) -> Result<AddReport> {
        let briefly = order.watching || order.keeping;
        // Only a person moves documents between collections, or brings removed ones back.
        let report = if order.watching {
            self.add_text(order, call)?
        } else {
            retirement::noting_changes(&self.store, call, || self.add_text(order, call))?
        };
        match ingest::pictures_awaiting_download(&self.ingest_parts())? {
            0 => self.embed_pictures_if_possible(briefly, call)?,
            pictures if !briefly && report.added + report.updated > 0 => call.note(self.download_offer(pictures))?,
            _ => {}
        }
        Ok(report)
    }
}

impl Handle<Remove> for Ingestor {
    fn handle(&mut self, Remove(paths): Remove, call: &Call) -> Result<usize> {
        ingest::remove(&paths, &self.parts.data.uploads()?, &self.ingest_parts(), call)
    }
}

impl Handle<Reindex> for Ingestor {
    fn handle(&mut self, _: Reindex, call: &Call) -> Result<usize> {
        let parts = self.ingest_parts();
        let chunks = ingest::reindex(&parts, call)?;
        ingest::embed_pictures(false, &parts, call)?;
        Ok(chunks)
    }
}

impl Handle<EmbedPictures> for Ingestor {
    fn handle(&mut self, _: EmbedPictures, call: &Call) -> Result<usize> {
        ingest::embed_pictures(false, &self.ingest_parts(), call)
    }
}
