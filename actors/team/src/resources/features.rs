//! The files that keep the vision encoder's vectors for images that are trained on or scored.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use ragwell_core::images::Image;
use ragwell_core::{Call, digest};
use ragwell_store::Store;

use super::chat_model::ChatModel;
use super::data_dir::DataDir;

const OF_FIGURES: &str = "features/figures";
pub const OF_FILES: &str = "features/files";
/// How long the vectors of images from question files are kept, since no removal from the library erases them.
const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 3600);

/// Where the image's vectors from this model are kept.
pub fn path(image: &Image, model: &ChatModel, data: &DataDir, call: &Call) -> Result<PathBuf> {
    let settings = &model.settings;
    let base = model.base(call)?;
    let projector = settings.projector.as_deref().unwrap_or_default();
    let encoder = (&base.hash, projector, settings.image_size, settings.quantization.in_gguf(), settings.generator);
    let name = format!("{}.{}", image.id(), &digest(serde_json::to_vec(&encoder)?)[..16]);
    let folder = if matches!(image, Image::Figure { .. }) { OF_FIGURES } else { OF_FILES };
    Ok(std::path::absolute(data.path().join(folder).join(name))?)
}

/// Deletes the vectors of figures that have left the library, and old ones of other images.
pub fn sweep(data: &DataDir, store: &Store) -> Result<()> {
    let files_in = |folder| std::fs::read_dir(data.path().join(folder)).into_iter().flatten().flatten();
    for path in files_in(OF_FIGURES).map(|entry| entry.path()) {
        let id = path.file_prefix().unwrap_or_default().to_string_lossy();
        // A name with a dot first is a file that is being written.
        if !id.starts_with('.') && store.sources_showing(&id)?.is_empty() {
            std::fs::remove_file(&path)?;
        }
    }
    for entry in files_in(OF_FILES) {
        if entry.metadata()?.modified()?.elapsed().is_ok_and(|age| age > KEPT_FOR) {
            std::fs::remove_file(entry.path())?;
        }
    }
    Ok(())
}
