//! The last step of adding: the pictures' vectors. It is slow and needs a download, so no text waits for it.

use std::time::Instant;

use anyhow::Result;
use ragwell_core::Call;
use ragwell_documents::Picture;
use ragwell_store::Store;

use super::parts::Parts;
use super::settings::LONGEST_BRIEF_PASS;

/// Embeds the pictures that have no vector. `briefly` loads no model if none lacks one, and stops when it takes long.
pub fn embed_pictures(briefly: bool, parts: &Parts, call: &Call) -> Result<()> {
    let began = Instant::now();
    let store = parts.store;
    let Some(name) = parts.models.image_encoder_name() else { return Ok(()) };
    if !store.has_pictures()? || (briefly && is_up_to_date(store, name)?) {
        return Ok(());
    }
    let Some(mut encoder) = parts.models.load_image_encoder(call)? else { return Ok(()) };
    store.use_image_encoder(name, encoder.hash())?;
    let ids = store.pictures_without_vectors()?;
    for (done, id) in ids.iter().enumerate() {
        if briefly && done > 0 && began.elapsed() > LONGEST_BRIEF_PASS {
            break;
        }
        call.count("embedding pictures", done, ids.len())?;
        if let Some(jpeg) = store.picture(id)? {
            let vector = encoder.embed(&Picture(jpeg))?;
            store.put_picture_vector(id, encoder.hash(), &vector)?;
        }
    }
    Ok(())
}

fn is_up_to_date(store: &Store, encoder_name: &str) -> Result<bool> {
    let is_same_encoder = store.image_encoder()?.is_some_and(|(stored, _)| stored == encoder_name);
    Ok(is_same_encoder && store.pictures_without_vectors()?.is_empty())
}
