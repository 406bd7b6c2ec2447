//! Files a correction or a pin under the passage that it rests on, within what its asker could see.

use std::collections::BTreeSet;

use anyhow::Result;
use ragwell_answering::english::follow_up;
use ragwell_answering::refusal::is_relevant;
use ragwell_core::{Call, NoDocuments, Passage, Question, Scope};
use ragwell_improving::examples::drafts::right_passage;
use ragwell_improving::gate;
use ragwell_search::passage_of;
use ragwell_store::{Asked, Correction, Excerpt};

use super::actor::Notebook;
use crate::corrections;
use crate::retriever::Search;

/// How many passages are searched for the one that bears a correction or a pin out.
const SEARCHED: usize = 5;

impl Notebook {
    /// The passages that bear on the question, after those that were shown.
    pub(super) fn candidates(
        &self,
        question: &Question,
        scope: Scope,
        mut shown: Vec<Passage>,
        call: &Call,
    ) -> Result<Vec<Passage>> {
        let search = Search::new(follow_up::search_query(question), SEARCHED, scope);
        let found = match self.parts.retriever.call(search, call) {
            Err(error) if error.is::<NoDocuments>() => Vec::new(),
            other => other?,
        };
        shown.extend(found.into_iter().filter(|passage| is_relevant(passage, &self.parts.settings)));
        Ok(shown)
    }

    /// `proposer` is the collections of the key that proposed it, which may be fewer than the first asker's.
    pub(super) fn correct(
        &self,
        id: &str,
        asked: &Asked,
        text: &str,
        liked: bool,
        proposer: Option<Vec<String>>,
        call: &Call,
    ) -> Result<()> {
        let allowed = match (asked.collections.clone(), proposer) {
            (Some(mut own), Some(proposer)) => {
                own.retain(|name| proposer.contains(name));
                Some(if own.is_empty() { proposer } else { own })
            }
            (own, proposer) => own.or(proposer),
        };
        let scope = Scope { allowed: allowed.clone(), ..Scope::default() }.choosing(asked.sources());
        let question = corrections::question_of(asked)?;
        let shown = self.store.shown(id)?.into_iter().map(passage_of).collect();
        let candidates = self.candidates(&question, scope, shown, call)?;
        let holder = holder(&question, text, &candidates);
        let basis = candidates.get(holder.unwrap_or(0));
        let own = match basis {
            Some(basis) => self.store.collection_of(&basis.source)?,
            None => None,
        };

        let mut others = BTreeSet::new();
        // Words that no passage bears out may come from any that the asker was shown.
        if holder.is_none() {
            for source in self.store.sources_shown(id)? {
                others.extend(self.store.trace_at(&source)?.map(|trace| trace.collection));
            }
        }
        others.retain(|name| Some(name) != own.as_ref());
        // With no passage at all, it belongs to everything that the asker could see.
        let others = if basis.is_none() && others.is_empty() { allowed } else { Some(Vec::from_iter(others)) };
        let audience = others.clone().map(|others| BTreeSet::from_iter(others.into_iter().chain(own)));

        let mut replaces = Vec::new();
        let identity = corrections::identity(asked)?;
        for earlier in corrections::of(asked, &self.store)? {
            if corrections::identity(&earlier.asked)? == identity
                && corrections::audience(&earlier, &self.store)? == audience
            {
                replaces.push(earlier.id);
            }
        }
        let basis = basis.map(excerpt);
        self.store
            .put_correction(id, Correction { text, liked, basis, audience: others.as_deref(), replaces: &replaces })
    }
}

pub(super) fn excerpt(passage: &Passage) -> Excerpt<'_> {
    Excerpt { source: &passage.source, text: &passage.text }
}

/// The index of the passage that holds the answer.
pub(super) fn holder(question: &Question, answer: &str, candidates: &[Passage]) -> Option<usize> {
    right_passage(&gate::pinned(&question.question, Some(answer)), candidates)
}
