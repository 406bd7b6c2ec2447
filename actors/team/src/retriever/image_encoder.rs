//! Holds the image encoder that the pictures' vectors came from.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use ragwell_core::{Call, Fault, require};
use ragwell_inference::ImageEncoder;
use ragwell_store::Store;

use super::messages::Search;
use crate::resources::encoders::Encoders;

/// A download that fails may take long to do so.
const RETRY_AFTER: Duration = Duration::from_secs(600);

#[derive(Default)]
pub struct LazyImageEncoder {
    model: Option<ImageEncoder>,
    failure: Option<LoadFailure>,
}

struct LoadFailure {
    at: Instant,
    /// Tells each search why it does without pictures.
    note: String,
}

impl LazyImageEncoder {
    /// Returns `None` if a search in words must do without the encoder. A search for an image fails then.
    pub fn load(
        &mut self,
        search: &Search,
        encoders: &Encoders,
        store: &Store,
        call: &Call,
    ) -> Result<Option<&mut ImageEncoder>> {
        let is_required = search.image.is_some();
        let do_without = |why: &str| -> Result<()> {
            require!(!is_required, "an image cannot be searched for: {why}");
            Ok(())
        };
        let Some(name) = &encoders.image_encoder else {
            do_without("`image_encoder` is empty; name a SigLIP model")?;
            return Ok(None);
        };
        let has_pictures = if search.needs_text { store.has_captions()? } else { store.has_pictures()? };
        if !has_pictures {
            do_without("the library has no pictures; add some")?;
            return Ok(None);
        }
        let Some((stored_name, stored_hash)) = store.image_encoder()? else {
            do_without("the library's pictures have no vectors yet; run `ragwell reindex --pictures`")?;
            return Ok(None);
        };

        self.try_loading(is_required, encoders, call)?;
        if let Some(failure) = &self.failure {
            call.note(failure.note.as_str())?;
            return Ok(None);
        }
        ensure!(
            self.model.as_ref().is_none_or(|model| model.hash == stored_hash),
            "the pictures were embedded with `{stored_name}`, but `image_encoder` selects other weights, \
             `{name}`; set it back, or run `ragwell reindex`"
        );
        Ok(self.model.as_mut())
    }

    /// Unless the encoder is required, a failure is remembered in place of being returned.
    fn try_loading(&mut self, is_required: bool, encoders: &Encoders, call: &Call) -> Result<()> {
        self.failure.take_if(|failure| is_required || failure.at.elapsed() > RETRY_AFTER);
        if self.model.is_some() || self.failure.is_some() {
            return Ok(());
        }
        match encoders.load_image_encoder(call) {
            Ok(model) => self.model = model,
            Err(error) if is_required || error.is::<Fault>() => return Err(error),
            Err(error) => {
                let note = format!("pictures are found only by their words: {error:#}");
                self.failure = Some(LoadFailure { at: Instant::now(), note });
            }
        }
        Ok(())
    }

    pub fn has_failed(&self) -> bool {
        self.failure.is_some()
    }

    pub fn release(&mut self) {
        self.model = None;
    }
}
