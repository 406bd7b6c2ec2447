//! The last step of adding: the pictures' vectors. It is slow and needs a download, so no text waits for it.

use std::time::Instant;

use anyhow::Result;
use ragwell_documents::Picture;

use super::{Ingestor, LONGEST_LOOK};
use crate::Progress;
use crate::supervision::{Call, Fault};

impl Ingestor {
    /// A failure only leaves a note. A brief call stops when it has taken long, and does not try again after a failure.
    pub(super) fn embed_pictures_if_possible(&mut self, briefly: bool, call: &Call) -> Result<()> {
        if briefly && self.image_encoder_failed {
            return Ok(());
        }
        let embedded = self.embed_pictures(briefly, call);
        self.image_encoder_failed = embedded.as_ref().is_err_and(|error| !error.is::<Fault>());
        match embedded {
            Err(error) if self.image_encoder_failed => call.report(Progress::Note(format!(
                "some pictures are found only by their words until the next `ragwell add`: {error:#}"
            ))),
            other => other,
        }
    }

    pub(super) fn embed_pictures(&self, briefly: bool, call: &Call) -> Result<()> {
        let (store, name, began) = (&self.store, &self.environment.settings.image_encoder, Instant::now());
        let is_settled = || {
            let is_same = store.image_encoder()?.is_some_and(|(stored, _)| stored == *name);
            anyhow::Ok(is_same && store.pictures_without_vectors()?.is_empty())
        };
        if name.is_empty() || !store.has_pictures()? || (briefly && is_settled()?) {
            return Ok(());
        }
        let mut encoder = self.environment.image_encoder(call)?;
        store.use_image_encoder(name, &encoder.hash)?;
        let ids = store.pictures_without_vectors()?;
        for (done, id) in ids.iter().enumerate() {
            if briefly && done > 0 && began.elapsed() > LONGEST_LOOK {
                break;
            }
            call.count("embedding pictures", done, ids.len())?;
            if let Some(jpeg) = store.picture(id)? {
                let vector = encoder.embed_image(&Picture(jpeg).pixels()?)?;
                store.put_picture_vector(id, &encoder.hash, &vector)?;
            }
        }
        Ok(())
    }
}
