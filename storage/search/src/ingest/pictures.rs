//! The last step of adding: the pictures' vectors. It is slow and needs a download, so no text waits for it.

use std::time::Instant;

use anyhow::Result;
use ragwell_core::Call;
use ragwell_documents::Picture;
use ragwell_store::Store;

use super::parts::Parts;
use super::settings::LONGEST_BRIEF_PASS;

/// With this many image files without text, or with as many as other documents, a library is about its pictures too.
const MANY_PHOTOGRAPHS: usize = 10;

/// The number of pictures that wait for a person to ask for the image encoder's download. Logos, signatures and
/// scans do not justify it.
pub fn pictures_awaiting_download(parts: &Parts) -> Result<usize> {
    let store = parts.store;
    if !store.has_pictures()? || !parts.models.lacks_image_encoder() || store.image_encoder()?.is_some() {
        return Ok(0);
    }
    let photographs = store.photograph_count()?;
    let is_wanted = photographs >= MANY_PHOTOGRAPHS || 2 * photographs >= store.document_count()?;
    Ok(if is_wanted { 0 } else { store.pictures_without_vectors()?.len() })
}

/// Embeds the pictures that have no vector, and returns their number. `briefly` loads no model if none lacks one, and
/// stops when it takes long.
pub fn embed_pictures(briefly: bool, parts: &Parts, call: &Call) -> Result<usize> {
    let began = Instant::now();
    let store = parts.store;
    let Some(name) = parts.models.image_encoder_name() else { return Ok(0) };
    if !store.has_pictures()? || (briefly && is_up_to_date(store, name)?) {
        return Ok(0);
    }
    let Some(mut encoder) = parts.models.load_image_encoder(call)? else { return Ok(0) };
    store.use_image_encoder(name, encoder.hash())?;
    let ids = store.pictures_without_vectors()?;
    for (done, id) in ids.iter().enumerate() {
        if briefly && done > 0 && began.elapsed() > LONGEST_BRIEF_PASS {
            return Ok(done);
        }
        call.count("embedding pictures", done, ids.len())?;
        if let Some(jpeg) = store.picture(id)? {
            let vector = encoder.embed(&Picture(jpeg))?;
            store.put_picture_vector(id, encoder.hash(), &vector)?;
        }
    }
    Ok(ids.len())
}

fn is_up_to_date(store: &Store, encoder_name: &str) -> Result<bool> {
    let is_same_encoder = store.image_encoder()?.is_some_and(|(stored, _)| stored == encoder_name);
    Ok(is_same_encoder && store.pictures_without_vectors()?.is_empty())
}
