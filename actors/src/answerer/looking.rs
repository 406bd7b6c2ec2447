//! Whether a question goes to the vision model, and with which image.

use std::sync::Arc;

use anyhow::Result;
use ragwell_task::images::{self, Image, MOST_IMAGES, Sight};
use ragwell_task::{Invalid, Passage, follow_up, prompt, require};

use super::{Answerer, Ask};
use crate::generator::{Generate, Order};
use crate::retriever::Search;
use crate::supervision::{Call, Fault};
use crate::{Environment, Lineup, Modality, Progress, passages};

/// A figure that is asked for by its number need not rank first.
const SEARCHED: usize = 12;

/// The model that answers, and what it is shown.
pub(super) struct View {
    pub environment: Arc<Environment>,
    pub images: Vec<Sight>,
    /// If the image was retrieved: its figure, and then other passages.
    pub retrieved: Vec<Passage>,
}

impl View {
    pub fn adapter(&self, lineup: &Lineup) -> Option<String> {
        lineup.adapter(self.environment.modality)
    }

    pub fn generate(&self, order: Order, lineup: &Lineup) -> Generate {
        let (order, images) =
            (Order { adapter: self.adapter(lineup), ..order }, self.images.iter().map(|sight| sight.image.clone()));
        Generate { order, modality: self.environment.modality, images: images.collect(), stream: false }
    }
}

impl Answerer {
    /// `None` if the text model's adapter was named, and that model cannot see.
    fn allowed_to_see(&self, environment: Arc<Environment>, lineup: &Lineup) -> Option<Arc<Environment>> {
        (lineup.only != Some(Modality::Text) || environment.modality == Modality::Text).then_some(environment)
    }

    pub(super) fn view_of(&self, attached: &[Image], lineup: &Lineup, call: &Call) -> Result<View> {
        let count = attached.len();
        require!(count <= MOST_IMAGES, "there are {count} images, and the limit is {MOST_IMAGES}; send fewer");
        let modality = if count > 0 { Modality::Image } else { lineup.only.unwrap_or_default() };
        let environment = self.environment.of(modality, call)?;
        let Some(environment) = self.allowed_to_see(environment, lineup) else {
            anyhow::bail!(Invalid(format!(
                "the adapter belongs to the text-only model `{}`, which cannot read images; leave out the adapter or the image",
                self.environment.settings.model
            )));
        };
        Ok(View { images: environment.sights(attached, &self.store, call)?, environment, retrieved: Vec::new() })
    }

    /// For a question that brings nothing along. One that `sweeps` is shown a picture only if its scope has nothing else.
    pub(super) fn view_of_figure(&self, ask: &Ask, sweeps: bool, call: &Call) -> Result<Option<View>> {
        let Ask { question, scope, lineup, .. } = ask;
        if !question.images.is_empty() || !question.contexts.is_empty() || !self.store.has_pictures()? {
            return Ok(None);
        }
        let Some(environment) = self.environment.seeing(call)?.and_then(|one| self.allowed_to_see(one, lineup)) else {
            return Ok(None);
        };
        let (settings, query) = (self.environment.settings.retrieval, follow_up::search_query(question));
        let search = Search { needs_text: false, ..Search::new(&query, SEARCHED, scope.clone()) };
        let found = self.team.retriever.call(search, call)?;
        let figure = match &found[..] {
            [alone] if alone.figure.is_some() && alone.text.is_empty() && !scope.is_whole() => Some(alone),
            _ if sweeps => None,
            ranked => images::figure_to_look_at(&query, ranked, settings.refusal_threshold, settings.margin),
        };
        let Some(figure) = figure else { return Ok(None) };
        let attempt = || {
            let picture = Vec::from_iter(figure.figure.clone().map(|figure| Image::Figure { figure }));
            let images = environment.sights(&picture, &self.store, call)?;
            let request = prompt::Request {
                images: &images,
                ..passages::request(question, question.style, &environment.settings)
            };
            let (encoder, least) =
                (environment.encoder(call)?, settings.refusal_threshold.max(figure.score - settings.margin));
            // What a figure's number finds besides is about anything, and a small model would answer from that.
            let least = if images::label(&query).is_some() { f32::MAX } else { least };
            let others = found.iter().filter(|other| other.figure.is_none() && other.score >= least);
            // The caption is dropped last.
            let caption = Passage { score: f32::MAX, ..figure.clone() };
            let shown = [caption].into_iter().chain(others.take(settings.passages - 1).cloned()).collect();
            let retrieved =
                passages::split_oversized(&*encoder, shown, prompt::room_for_passages(&*encoder, request)?)?;
            anyhow::Ok(Some(View { environment, images, retrieved }))
        };
        match attempt() {
            Err(error) if !error.is::<Fault>() => call
                .report(Progress::Note(format!("figures are known only by their captions: {error:#}")))
                .map(|()| None),
            other => other,
        }
    }
}
