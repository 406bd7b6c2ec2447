//! The refusals that come before any reply is weighed; `verify/confidence.rs` decides the rest.
//!
//! 1. No passage is relevant enough ([`is_relevant`], `is_worth_reading`, `relevant_for_list`), so the model is not asked at all.
//! 2. The model, or the person who corrected it, says that the documents do not tell ([`declines`]).

use ragwell_core::{Passage, prompt};

use crate::draft::{Draft, Reply};
use crate::plan::{Kind, Plan};
use crate::settings::{Retrieval, Settings};

/// Whether the best passage that a search found is worth showing to the model.
pub fn is_relevant(best: &Passage, settings: &Settings) -> bool {
    best.log_odds() >= settings.retrieval.refusal_threshold
}

/// The reranker scores a passage low if it has other words than the question, as "pets" for "my dog". Where a short
/// reply will be weighed anyway, such a passage is read too.
pub(crate) fn is_worth_reading(best: &Passage, plan: &Plan, settings: &Settings) -> bool {
    let Retrieval { refusal_threshold, margin, .. } = settings.retrieval;
    let is_weighed = plan.is_guarded && matches!(plan.kind, Kind::Fact | Kind::YesOrNo) && !plan.is_in_conversation();
    best.log_odds() >= refusal_threshold - if is_weighed { margin } else { 0.0 }
}

/// The hits, given best first, that a list or a summary of one subject reads.
pub(crate) fn relevant_for_list<'a>(hits: &'a [Passage], settings: &Settings) -> impl Iterator<Item = &'a Passage> {
    let Retrieval { refusal_threshold, margin, .. } = settings.retrieval;
    let best = hits.first().map_or(f32::MIN, Passage::log_odds);
    // Once one passage is relevant, the list's other items may rank somewhat under the threshold.
    let allowance = if best < refusal_threshold { 0.0 } else { margin };
    let least = (best - 1.5 * margin).max(refusal_threshold - allowance);
    hits.iter().filter(move |hit| hit.log_odds() >= least)
}

/// Whether a reply is empty, or opens with the sentence that the model is trained to refuse with.
pub fn declines(reply: &str) -> bool {
    prompt::is_refusal(reply)
}

/// The replies that go into the answer. With none, the answer is a refusal.
pub(crate) fn accepted(draft: &Draft) -> Vec<&Reply> {
    draft.replies.iter().filter(|reply| !declines(&reply.raw) && !reply.text.is_empty()).collect()
}
