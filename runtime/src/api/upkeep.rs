//! What `ragwell doctor` finds of the library, the models, OCR and the disks.

use std::path::Path;

use ragwell_documents::Tesseract;
use ragwell_platform::host::free_bytes;
use ragwell_weights::base::BaseModel;
use schemars::JsonSchema;
use serde::Serialize;

use super::error::{Error, Result};
use super::handle::Ragwell;

/// A run's checkpoints, or a model's converted copy, may need this much.
const LEAST_FREE_BYTES: u64 = 2 << 30;

/// What was found; as an error, if it needs attention.
type State = std::result::Result<String, String>;

/// The state of one thing that ragwell needs.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Finding {
    /// `Library`, `Models`, `OCR` or `Disk`.
    pub subject: &'static str,
    /// What was found and, if that needs attention, the remedy.
    pub state: String,
    /// Whether something does not work, or soon will not.
    pub needs_attention: bool,
}

impl Finding {
    fn of(subject: &'static str, state: State) -> Self {
        Self { subject, needs_attention: state.is_err(), state: state.unwrap_or_else(|problem| problem) }
    }
}

impl Ragwell {
    /// Looks at the library, the models, OCR and the disks. It downloads nothing.
    pub fn inspect(&self) -> Result<Vec<Finding>> {
        Ok(vec![
            Finding::of("Library", self.library_state()?),
            Finding::of("Models", self.models_state()),
            Finding::of("OCR", self.ocr_state()),
            Finding::of("Disk", self.disk_state()),
        ])
    }

    fn library_state(&self) -> Result<State> {
        if let Some(damage) = self.client.store()?.damage().map_err(Error::new)? {
            return Ok(Err(format!(
                "its database is damaged ({damage}); `ragwell restore FILE --replace` puts a backup in its place"
            )));
        }
        let inventory = self.inventory()?;
        let folder = self.actors().resources.data.path().display();
        let state = match inventory.documents.len() {
            0 => format!("no documents in {folder}; `ragwell add FOLDER` adds some"),
            1 => format!("1 document in {folder}"),
            count => format!("{count} documents in {folder}"),
        };
        Ok(match inventory.failed.len() {
            0 => Ok(state),
            failed => Err(format!("{state}, and {failed} that could not be read; `ragwell docs` says why")),
        })
    }

    fn models_state(&self) -> State {
        let resources = &self.actors().resources;
        let encoders = &resources.encoders;
        let model = &resources.models.text.settings.name;
        let optional = [&encoders.reranker, &encoders.reader, &encoders.entailment];
        let needed = [model, &encoders.embedder].into_iter().chain(optional.into_iter().flatten());
        let missing =
            Vec::from_iter(needed.filter(|name| !BaseModel::is_at_hand(name, &resources.hub)).map(String::as_str));
        if missing.is_empty() {
            return Ok(format!("{model} and its encoders are on this machine"));
        }
        Err(format!("not on this machine yet: {}; `ragwell fetch` downloads them", missing.join(", ")))
    }

    fn ocr_state(&self) -> State {
        let parsing = &self.client.settings().parsing;
        match Tesseract::find(&parsing.tesseract, &parsing.ocr_languages, 1) {
            Ok(_) => Ok(format!("Tesseract reads {}", parsing.ocr_languages)),
            Err(error) => Err(format!("scans are not read, because {error}")),
        }
    }

    fn disk_state(&self) -> State {
        let resources = &self.actors().resources;
        // The cache is made with the first download.
        let free_at = |folder: &Path| folder.ancestors().find_map(|folder| free_bytes(folder).ok()).unwrap_or(0);
        let free = [resources.data.path(), &resources.hub.cache].map(free_at);
        let [library, models] = free.map(|bytes| bytes as f64 / 1e9);
        let state = format!("{library:.1} GB free for the library, and {models:.1} GB for the models");
        if free.iter().any(|&bytes| bytes < LEAST_FREE_BYTES) {
            Err(format!("only {state}; make room"))
        } else {
            Ok(state)
        }
    }
}
