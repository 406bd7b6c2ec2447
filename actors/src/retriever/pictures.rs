//! Search among the figures, by what their pictures show.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use ragwell_store::StoredChunk;
use ragwell_task::images::Image;
use ragwell_task::{Invalid, Passage, ranking, require};
use serde::{Deserialize, Serialize};

use super::{Retriever, Search, chunks_in_scope};
use crate::environment::loaded;
use crate::supervision::{Call, Fault, Handle, Request};
use crate::{Progress, Scope, passages, vision};

/// A download that fails may take long to do so.
const RETRY_AFTER: Duration = Duration::from_secs(600);

/// Replies with the logit that each text describes the figure's picture, if there is an image encoder.
#[derive(Serialize, Deserialize)]
pub struct Resemblance {
    pub figure: String,
    pub texts: Vec<String>,
}

impl Request for Resemblance {
    type Reply = Vec<Option<f32>>;
}

impl Handle<Resemblance> for Retriever {
    fn handle(&mut self, Resemblance { figure, texts }: Resemblance, call: &Call) -> Result<Vec<Option<f32>>> {
        let search = Search { needs_text: false, ..Search::new("", 1, Scope::default()) };
        let is_loaded = !texts.is_empty() && self.load_image_encoder(&search, call)?;
        let Some(encoder) = self.image_encoder.as_mut().filter(|_| is_loaded) else {
            return Ok(vec![None; texts.len()]);
        };
        let picture = encoder.embed_image(&vision::picture(&Image::Figure { figure }, &self.store)?.pixels()?)?;
        let logit = |text: &String| {
            let cosine = encoder.embed_text(text)?.iter().zip(&picture).map(|(a, b)| a * b).sum();
            Ok(Some(encoder.logit(cosine)))
        };
        texts.iter().map(logit).collect()
    }
}

impl Retriever {
    /// Loads the model that the pictures' vectors came from. Returns false if a search in words must do without it.
    fn load_image_encoder(&mut self, search: &Search, call: &Call) -> Result<bool> {
        let (store, name) = (&self.store, &self.environment.settings.image_encoder);
        let has_pictures = if search.needs_text { store.has_captions()? } else { store.has_pictures()? };
        let Some((stored_name, hash)) = store.image_encoder()?.filter(|_| has_pictures && !name.is_empty()) else {
            let why = match has_pictures {
                _ if name.is_empty() => "`image_encoder` is empty; name a SigLIP model",
                false => "the library has no pictures; add some",
                true => "the library's pictures have no vectors yet; run `ragwell reindex`",
            };
            require!(search.image.is_none(), "an image cannot be searched for: {why}");
            return Ok(false);
        };
        self.image_encoder_failure.take_if(|(when, _)| when.elapsed() > RETRY_AFTER || search.image.is_some());
        if self.image_encoder_failure.is_none() {
            match loaded(&mut self.image_encoder, || self.environment.image_encoder(call)) {
                Ok(encoder) => ensure!(
                    encoder.hash == hash,
                    "the pictures were embedded with `{stored_name}`, but `image_encoder` selects other weights, \
                     `{name}`; set it back, or run `ragwell reindex`"
                ),
                Err(error) if search.image.is_some() || error.is::<Fault>() => return Err(error),
                Err(error) => {
                    let note = format!("pictures are found only by their words: {error:#}");
                    self.image_encoder_failure = Some((Instant::now(), note));
                }
            }
        }
        let Some((_, note)) = &self.image_encoder_failure else { return Ok(true) };
        call.report(Progress::Note(note.clone())).map(|()| false)
    }

    /// Best first, with scores on the reranker's scale.
    pub(super) fn figures(&mut self, search: &Search, call: &Call) -> Result<Vec<Passage>> {
        let (is_loaded, store) = (self.load_image_encoder(search, call)?, &self.store);
        let Some(encoder) = self.image_encoder.as_mut().filter(|_| is_loaded) else { return Ok(Vec::new()) };
        let by_words = (!search.query.trim().is_empty()).then(|| encoder.embed_text(&search.query)).transpose()?;
        let pixels = search
            .image
            .as_ref()
            .map(|image| image.pixels().context(Invalid("the image cannot be searched for".into())));
        let by_image = pixels.transpose()?.map(|pixels| encoder.embed_image(&pixels)).transpose()?;

        let _snapshot = store.snapshot()?;
        let among = chunks_in_scope(&mut self.scoped, store, &search.scope)?;
        let (mut scores, parts) = (HashMap::<i64, f32>::new(), by_words.iter().chain(&by_image).count() as f32);
        let logits: [&dyn Fn(f32) -> f32; 2] = [&|cosine| encoder.logit(cosine), &ranking::logit_of_likeness];
        for (vector, logit) in [&by_words, &by_image].into_iter().zip(logits) {
            let Some(vector) = vector else { continue };
            for one in store.score_pictures(vector, among, search.needs_text)? {
                *scores.entry(one.id).or_default() += logit(one.score) / parts;
            }
        }
        let mut ids = Vec::from_iter(scores.keys().copied());
        ids.sort_by(|a, b| scores[b].total_cmp(&scores[a]).then(a.cmp(b)));
        ids.truncate(search.limit);
        let passage = |stored: StoredChunk| Passage { score: scores[&stored.id], ..passages::stored(stored) };
        Ok(store.chunks(&ids)?.into_iter().map(passage).collect())
    }
}
