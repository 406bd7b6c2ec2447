//! Step 5: keeps a person's answer, so that it can be rated and learned from.

use anyhow::Result;

use crate::draft::Draft;
use crate::evidence::Evidence;
use crate::parts::History;
use crate::plan::Plan;
use crate::reply::Answer;
use crate::request::Request;

/// Returns the answer with the id that it is kept under.
pub fn record(
    request: &Request,
    plan: &Plan,
    evidence: &Evidence,
    draft: &Draft,
    mut answer: Answer,
    history: &dyn History,
) -> Result<Answer> {
    // Only an answer from one prompt of text can be trained on, so only that has a style.
    let style = match evidence {
        Evidence::Correction { .. } | Evidence::Conversation(_) => return Ok(answer),
        Evidence::Passages(passages) if passages.view.images.is_empty() => Some(plan.style),
        Evidence::Passages(_) | Evidence::Sections(_) | Evidence::Exact { .. } | Evidence::Nothing => None,
    };
    if request.is_from_person() {
        // Feedback is filed under the first passage, so the cited one goes first.
        let quote = answer.citations.first().map(|citation| citation.quote.as_str());
        // An answer is erased with the documents of its passages, so a list of documents has one of each.
        let mut shown =
            if let Evidence::Exact { passages, .. } = evidence { passages.clone() } else { draft.shown.clone() };
        shown.sort_by_key(|passage| !quote.is_some_and(|quote| passage.text.contains(quote)));
        answer.id = history.record(request, &answer, &shown, style)?;
    }
    Ok(answer)
}
