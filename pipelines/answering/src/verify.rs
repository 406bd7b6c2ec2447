//! Step 4: turns the draft into an answer with citations and support, or into a refusal.

use anyhow::Result;
use ragwell_core::prompt::REFUSAL;
use ragwell_core::{Call, Passage, Style, mean};

use crate::citations::Citation;
use crate::draft::{Draft, Reply};
use crate::evidence::{Evidence, Passages, Sections};
use crate::parts::{Parts, SearchMode};
use crate::plan::Plan;
use crate::reply::Answer;
use crate::request::Request;
use crate::{citations, refusal, support};

const MOST_CLOSEST: usize = 3;

pub fn verify(
    request: &Request,
    plan: &Plan,
    evidence: &Evidence,
    draft: &Draft,
    parts: &Parts,
    call: &Call,
) -> Result<Answer> {
    let accepted = refusal::accepted(draft);
    let mut answer = match evidence {
        // A chat has no documents to speak of, so the model's own words stand even when it declines.
        Evidence::Conversation(_) => Answer {
            answer: draft.replies.iter().map(|reply| reply.text.as_str()).collect(),
            refused: accepted.is_empty(),
            truncated: draft.truncated,
            ..Answer::default()
        },
        Evidence::Nothing => refused(),
        _ if accepted.is_empty() => refused(),
        Evidence::Exact { text, citations, .. } => {
            Answer { answer: text.clone(), citations: citations.clone(), support: 1.0, ..Answer::default() }
        }
        Evidence::Correction { .. } => checked(&plan.question.question, accepted[0], parts, call)?,
        Evidence::Passages(passages) => from_passages(request, plan, passages, draft, accepted[0], parts, call)?,
        Evidence::Sections(sections) => from_sections(sections, draft, &accepted, parts, call)?,
    };
    if answer.refused && request.is_from_person() {
        answer.closest = closest(plan, evidence, draft, parts, call)?;
    }
    answer.passages_read = draft.shown.len();
    answer.turns_left_out = draft.turns_left_out;
    answer.usage = draft.usage;
    match evidence {
        Evidence::Exact { .. } | Evidence::Nothing => answer.adapter = request.adapter_set.text.clone(),
        Evidence::Correction { id, .. } => {
            answer.id = id.clone();
            answer.corrected = true;
            answer.adapter = request.adapter_set.text.clone();
        }
        Evidence::Passages(Passages { view, .. }) => {
            answer.adapter = view.adapter.clone();
            answer.images_read = view.images.len();
            answer.passages_left_out = draft.passages_left_out;
        }
        Evidence::Conversation(view) | Evidence::Sections(Sections { view, .. }) => {
            answer.adapter = view.adapter.clone()
        }
    }
    Ok(answer)
}

fn refused() -> Answer {
    Answer { answer: REFUSAL.into(), refused: true, ..Answer::default() }
}

/// The passages that came nearest to answering, best first.
fn closest(plan: &Plan, evidence: &Evidence, draft: &Draft, parts: &Parts, call: &Call) -> Result<Vec<Citation>> {
    let passages = match evidence {
        Evidence::Correction { .. } | Evidence::Conversation(_) | Evidence::Exact { .. } => Vec::new(),
        Evidence::Passages(passages) if !draft.shown.is_empty() || !passages.view.images.is_empty() => {
            draft.shown.clone()
        }
        Evidence::Passages(_) | Evidence::Sections(_) | Evidence::Nothing => {
            // The Retriever remembers a search of this size from the gathering.
            let limit = parts.settings.retrieval.passages;
            parts.library.search(&plan.query, limit, &plan.scope, SearchMode::Text, call)?
        }
    };
    let worded = passages.iter().filter(|passage| !passage.text.is_empty());
    Ok(worded.take(MOST_CLOSEST).map(|passage| citations::closest(&plan.query, passage)).collect())
}

/// The reply with its citations.
fn cited(question: &str, reply: &Reply) -> Answer {
    let citations = citations::cite(question, &reply.text, &reply.passages);
    Answer { answer: reply.text.clone(), citations, ..Answer::default() }
}

/// The reply with its citations and its support.
fn checked(question: &str, reply: &Reply, parts: &Parts, call: &Call) -> Result<Answer> {
    let claims = support::claims(question, &reply.text, &reply.passages);
    let checked = support::check(vec![claims], parts.judge, call)?.remove(0);
    Ok(Answer { support: checked.support, unsupported: checked.unsupported, ..cited(question, reply) })
}

fn from_passages(
    request: &Request,
    plan: &Plan,
    evidence: &Passages,
    draft: &Draft,
    reply: &Reply,
    parts: &Parts,
    call: &Call,
) -> Result<Answer> {
    let question = &plan.question.question;
    // What an image shows cannot be checked, and the gate has no time to check phrases.
    let is_from_text = evidence.view.images.is_empty();
    let wants_check = request.is_from_person() || request.is_checked || plan.style == Style::Full;
    let mut answer =
        if is_from_text && wants_check { checked(question, reply, parts, call)? } else { cited(question, reply) };
    if evidence.opens_with_figure {
        let figure = &evidence.passages[0];
        answer.citations.retain(|citation| citation.figure.is_none() && !figure.text.contains(&citation.quote));
        answer.citations.insert(0, citations::of_figure(figure));
    }
    answer.truncated = draft.truncated;
    let wants_everything = plan.kind.wants_everything() && plan.retrieves() && is_from_text;
    answer.partial = wants_everything && draft.shown.len() < parts.library.passage_count()?;
    Ok(answer)
}

/// One line for each section that had something to say.
fn from_sections(
    evidence: &Sections,
    draft: &Draft,
    accepted: &[&Reply],
    parts: &Parts,
    call: &Call,
) -> Result<Answer> {
    let Sections { question, sections, .. } = evidence;
    let has_headings = sections.iter().any(|section| heading(&section[0]) != heading(&sections[0][0]));
    let mut answer = Answer::default();
    let mut lines = Vec::new();
    let mut supports = Vec::new();
    for reply in accepted {
        let part = checked(question, reply, parts, call)?;
        lines.push(if has_headings {
            format!("{}: {}", heading(&reply.passages[0]), part.answer)
        } else {
            part.answer
        });
        supports.push(part.support);
        answer.citations.extend(part.citations);
        answer.unsupported.extend(part.unsupported);
        call.keep_alive()?;
    }
    answer.answer = lines.join("\n");
    // The product over so many sentences would be near 0 for any summary.
    answer.support = mean(&supports);
    answer.truncated = draft.truncated;
    answer.passages_left_out = draft.passages_left_out;
    let skips_a_section =
        evidence.is_about_the_whole && draft.replies.iter().any(|reply| refusal::declines(&reply.raw));
    answer.partial = !evidence.covers_scope || draft.truncated || draft.passages_left_out > 0 || skips_a_section;
    Ok(answer)
}

/// The passage's own heading, or else its file's name.
fn heading(passage: &Passage) -> &str {
    let heading = passage.title.rsplit(" > ").next().filter(|heading| !heading.is_empty());
    heading.or(passage.source.rsplit('/').next()).unwrap_or_default()
}
