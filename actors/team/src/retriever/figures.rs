//! The image encoder's work: finding figures, and comparing texts with a figure's picture.

use std::iter::zip;

use anyhow::{Context, Result};
use ragwell_answering::ranking;
use ragwell_core::images::Image;
use ragwell_core::{Call, Invalid, Passage, Scope};
use ragwell_search::retrieve::{PictureQuery, search_pictures};
use ragwell_supervision::Handle;

use super::actor::Retriever;
use super::messages::{Resemblance, Search};
use crate::resources::pictures::picture;

impl Retriever {
    /// The figures whose pictures match the search's words and its image, best first.
    pub(super) fn figures(&mut self, search: &Search, call: &Call) -> Result<Vec<Passage>> {
        let store = &self.store;
        let Some(encoder) = self.image_encoder.load(search, &self.parts.encoders, store, call)? else {
            return Ok(Vec::new());
        };
        let words_vector = if search.has_words() { Some(encoder.embed_text(&search.query)?) } else { None };
        let mut image_vector = None;
        if let Some(image) = &search.image {
            let pixels = image.pixels().context(Invalid("the image cannot be searched for".into()))?;
            image_vector = Some(encoder.embed_image(&pixels)?);
        }

        let logit_of_words = |cosine: f32| encoder.logit(cosine);
        let mut queries = Vec::new();
        if let Some(vector) = words_vector {
            queries.push(PictureQuery { vector, logit: &logit_of_words });
        }
        if let Some(vector) = image_vector {
            queries.push(PictureQuery { vector, logit: &ranking::logit_of_likeness });
        }
        let _snapshot = store.snapshot()?;
        let among = self.scopes.chunks(&search.scope, store)?;
        search_pictures(store, &queries, among, search.needs_text, search.limit)
    }
}

impl Handle<Resemblance> for Retriever {
    fn handle(&mut self, Resemblance { figure, texts }: Resemblance, call: &Call) -> Result<Vec<Option<f32>>> {
        if texts.is_empty() {
            return Ok(Vec::new());
        }
        let among_all_figures = Search { needs_text: false, ..Search::new("", 1, Scope::default()) };
        let Some(encoder) = self.image_encoder.load(&among_all_figures, &self.parts.encoders, &self.store, call)?
        else {
            return Ok(vec![None; texts.len()]);
        };
        let pixels = picture(&Image::Figure { figure }, &self.store)?.pixels()?;
        let picture_vector = encoder.embed_image(&pixels)?;
        let mut logits = Vec::new();
        for text in &texts {
            let text_vector = encoder.embed_text(text)?;
            let cosine: f32 = zip(&text_vector, &picture_vector).map(|(a, b)| a * b).sum();
            logits.push(Some(encoder.logit(cosine)));
        }
        Ok(logits)
    }
}
