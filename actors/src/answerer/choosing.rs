//! Which passages a question is answered from.

use anyhow::Result;
use ragwell_task::context_gate::{Choice, CutOff};
use ragwell_task::questions::Question;
use ragwell_task::text::{share, stems};
use ragwell_task::{Passage, follow_up, prompt};
use ragwell_weights::adapter_files;
use serde::{Deserialize, Serialize};

use super::{Answerer, View};
use crate::retriever::{Depict, Rank, Search};
use crate::settings::Chooser;
use crate::supervision::{Call, Handle, Request};
use crate::{Lineup, Scope, passages};

/// Under this score of the reranker, a question in a conversation may mean more than it says.
const WEAK: f32 = 0.0;

/// Replies with the passages that the base model would answer the question from.
#[derive(Serialize, Deserialize)]
pub struct Choose(pub Question, pub Scope);

/// Replies with what a context gate would choose from; `None` if there is nothing for it to choose.
#[derive(Serialize, Deserialize)]
pub struct Offer(pub Question, pub Scope);

impl Request for Choose {
    type Reply = Vec<Passage>;
}

impl Request for Offer {
    type Reply = Option<Choice>;
}

impl Handle<Choose> for Answerer {
    fn handle(&mut self, Choose(question, scope): Choose, call: &Call) -> Result<Vec<Passage>> {
        let view = self.view_of(&question.images, &Lineup::default(), call)?;
        self.choose(&question, &scope, &view, None, call)
    }
}

impl Handle<Offer> for Answerer {
    fn handle(&mut self, Offer(question, scope): Offer, call: &Call) -> Result<Option<Choice>> {
        let view = self.view_of(&question.images, &Lineup::default(), call)?;
        let choice =
            (!question.sums_up_its_contexts()).then(|| self.offer(&question, &scope, &view, call)).transpose()?;
        Ok(choice.filter(|choice| !choice.passages.is_empty()))
    }
}

impl Answerer {
    /// Best first; none if nothing in the library bears on the question.
    pub(super) fn choose(
        &self,
        question: &Question,
        scope: &Scope,
        view: &View,
        adapter: Option<&str>,
        call: &Call,
    ) -> Result<Vec<Passage>> {
        let settings = self.environment.settings.retrieval;
        if !question.images.is_empty() {
            // The image may be all that the question is about, so only what bears on it strongly is added.
            let is_given = !question.contexts.is_empty();
            let found = (is_given || !self.store.is_empty()?)
                .then(|| self.ranked(question, scope, view, settings.cut_off(), call));
            return Ok(found.transpose()?.into_iter().flatten().filter(|one| is_given || one.score >= WEAK).collect());
        }
        let gated = adapter.filter(|_| settings.chooser == Chooser::Gate && !question.sums_up_its_contexts());
        match gated.map(|id| adapter_files::load_gate(&self.environment.adapter_path(id))).transpose()?.flatten() {
            Some(gate) => Ok(self.offer(question, scope, view, call)?.shown(Some(&gate))),
            None => self.ranked(question, scope, view, settings.cut_off(), call),
        }
    }

    fn offer(&self, question: &Question, scope: &Scope, view: &View, call: &Call) -> Result<Choice> {
        let settings = self.environment.settings.retrieval;
        let wide = CutOff { passages: settings.gate_candidates.max(settings.passages), ..CutOff::NONE };
        let (query, mut passages) =
            (follow_up::search_query(question), self.ranked(question, scope, view, wide, call)?);
        // A lone passage that came with the question needs no order, but the gate reads its score.
        if question.contexts.len() == 1 && passages.first().is_some_and(|first| first.score == 0.0) {
            passages = self.team.retriever.call(Rank { query: query.clone(), passages }, call)?;
        }
        let cut_off = if question.contexts.is_empty() { settings.cut_off() } else { CutOff::NONE };
        self.team.retriever.call(Depict { query, passages, cut_off }, call)
    }

    /// `cut_off` is for those that are retrieved.
    fn ranked(
        &self,
        question: &Question,
        scope: &Scope,
        view: &View,
        cut_off: CutOff,
        call: &Call,
    ) -> Result<Vec<Passage>> {
        let (encoder, request) =
            (view.environment.encoder(call)?, passages::request(question, question.style, &self.environment.settings));
        let room = prompt::room_for_passages(&*encoder, prompt::Request { images: &view.images, ..request })?;
        let (query, mut found) = (follow_up::search_query(question), passages::given(question));
        let retrieved = found.is_empty();
        if retrieved {
            found = self.retrieve(&query, scope, cut_off, call)?;
            let is_weak = found.first().is_none_or(|best| best.score < WEAK);
            if let Some(longer) = follow_up::in_context(question).filter(|longer| is_weak && *longer != query) {
                // The earlier question would find its own passage again, whatever this one is about.
                let again = self.retrieve(&longer, scope, cut_off, call)?;
                if again.first().is_some_and(|best| share(&stems(&query), &stems(&best.titled())) >= 0.5) {
                    found = again;
                }
            }
        }
        // A text that came to be summed up is read from its start.
        if question.sums_up_its_contexts() {
            return passages::split_oversized(&*encoder, found, room);
        }
        let (count, other_rows) = (found.len(), passages::narrow_tables(&*encoder, &mut found, &query, room)?);
        let mut fitted = passages::split_oversized(&*encoder, found, room)?;
        if fitted.len() > 1 && (!retrieved || fitted.len() > count) {
            fitted = self.team.retriever.call(Rank { query, passages: fitted }, call)?;
        }
        // They come last, to be counted as left out.
        let score = fitted.last().map_or(0.0, |last| last.score) - 1.0;
        fitted.extend(
            passages::split_oversized(&*encoder, other_rows, room)?.into_iter().map(|rows| Passage { score, ..rows }),
        );
        Ok(fitted)
    }

    fn retrieve(&self, query: &str, scope: &Scope, cut_off: CutOff, call: &Call) -> Result<Vec<Passage>> {
        let found = self.team.retriever.call(Search::new(query, cut_off.passages, scope.clone()), call)?;
        let bears =
            found.first().is_some_and(|best| best.score >= self.environment.settings.retrieval.refusal_threshold);
        Ok(if bears { cut_off.apply(found) } else { Vec::new() })
    }
}
