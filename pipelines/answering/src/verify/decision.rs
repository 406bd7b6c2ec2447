//! Turns each sort of evidence, with its draft, into an answer or a refusal.

use anyhow::Result;
use ragwell_core::prompt::REFUSAL;
use ragwell_core::text::one_line;
use ragwell_core::{Call, Passage, Style, mean};

use super::offer::Case;
use super::{chart, prose, selection};
use crate::citations::{self, Citation, Place};
use crate::draft::{Draft, Reply};
use crate::english::remarks;
use crate::evidence::{Computed, Evidence, Passages, Sections};
use crate::parts::{Parts, SearchMode};
use crate::plan::Plan;
use crate::refusal;
use crate::reply::Answer;
use crate::request::Request;
use crate::tables::Table;
use crate::text::{has_own_line, is_headline, is_row, sentences};

const MOST_CLOSEST: usize = 3;
/// An answer from prose that is this sure stands, whatever a table gives.
const SURE_PROSE: f64 = 0.7;

/// An answer, with what is needed to keep it for feedback.
pub struct Verified {
    pub answer: Answer,
    /// The passages that it came from. It is erased with any of their documents.
    pub basis: Vec<Passage>,
    /// Only the model's own answer to one prompt of text can be trained on, so only that has a style.
    pub style: Option<Style>,
    pub is_kept: bool,
    /// Whether the text waited for its checks, and has yet to be streamed.
    pub is_held_back: bool,
}

pub fn verify(
    request: &Request,
    plan: &Plan,
    evidence: &Evidence,
    draft: &Draft,
    parts: &Parts,
    call: &Call,
) -> Result<Verified> {
    let accepted = refusal::accepted(draft);
    let mut answer = match evidence {
        // A chat has no documents to speak of, so the model's own words stand even when it declines.
        Evidence::Conversation(_) => Answer {
            answer: draft.replies.iter().map(|reply| reply.text.as_str()).collect(),
            refused: accepted.is_empty(),
            truncated: draft.truncated,
            ..Answer::default()
        },
        Evidence::NotComputed => Answer { answer: format!("{REFUSAL} {}", remarks::NOT_COMPUTED), ..refused() },
        Evidence::Passages(passages) => from_passages(request, &Case { plan, evidence: passages, draft, parts, call })?,
        Evidence::Computed(computed) => from_table(computed),
        Evidence::Nothing => refused(),
        _ if accepted.is_empty() => refused(),
        Evidence::Exact { text, citations, .. } => {
            Answer { answer: text.clone(), citations: citations.clone(), support: 1.0, ..Answer::default() }
        }
        Evidence::Correction { .. } => prose::marked(&plan.question.question, accepted[0], parts, call)?,
        Evidence::Sections(sections) => from_sections(plan, sections, draft, &accepted, parts, call)?,
    };
    if let Evidence::Passages(passages) = evidence
        && let Some(computed) = &passages.computed
        && answer.support < computed.confidence.min(SURE_PROSE)
        && (answer.refused || !computed.is_refusal)
    {
        return verify(request, plan, &Evidence::Computed(computed.clone()), draft, parts, call);
    }
    if answer.refused && request.is_from_person() {
        answer.closest = closest(plan, evidence, parts, call)?;
    }
    answer.passages_read = draft.shown.len();
    answer.turns_left_out = draft.turns_left_out;
    answer.usage = draft.usage;
    answer.adapter = request.adapter_set.text.clone();
    let mut verified = Verified { answer, basis: draft.shown.clone(), style: None, is_kept: true, is_held_back: false };
    match evidence {
        Evidence::Nothing | Evidence::NotComputed => {}
        Evidence::Computed(computed) => {
            verified.basis = computed.passages.clone();
            verified.answer.usage += computed.usage;
            verified.is_held_back = true;
        }
        Evidence::Exact { passages, .. } => verified.basis = passages.clone(),
        Evidence::Correction { id, passages, .. } => {
            verified.basis = passages.clone();
            verified.answer.id = id.clone();
            verified.answer.corrected = true;
            verified.is_kept = false;
        }
        Evidence::Passages(passages) => complete(&mut verified, plan, passages, draft),
        Evidence::Sections(sections) => verified.answer.adapter = sections.view.adapter.clone(),
        Evidence::Conversation(view) => {
            verified.answer.adapter = view.adapter.clone();
            verified.is_kept = false;
        }
    }
    Ok(verified)
}

fn refused() -> Answer {
    Answer { answer: REFUSAL.into(), refused: true, ..Answer::default() }
}

fn from_table(computed: &Computed) -> Answer {
    Answer {
        answer: computed.text.clone(),
        refused: computed.is_refusal,
        citations: computed.citations.clone(),
        support: if computed.is_refusal { 0.0 } else { computed.confidence },
        partial: computed.is_partial,
        ..Answer::default()
    }
}

/// Adds what an answer from passages has beyond its text, and the remark on an older version.
fn complete(verified: &mut Verified, plan: &Plan, evidence: &Passages, draft: &Draft) {
    let Verified { answer, basis, .. } = verified;
    answer.adapter = evidence.view.adapter.clone();
    answer.images_read = evidence.view.images.len();
    answer.passages_left_out = draft.passages_left_out;
    let is_cited = |passage: &&Passage| {
        answer.citations.iter().any(|cited| cited.source == passage.source && cited.passage == passage.text)
    };
    let quotable = evidence.excerpt.iter().flat_map(|excerpt| &excerpt.passages);
    for passage in evidence.search.ranked.iter().chain(quotable).filter(is_cited) {
        if basis.iter().all(|known| known.id != passage.id) {
            basis.push(passage.clone());
        }
    }
    verified.is_held_back = evidence.is_verified(plan.is_guarded);
    verified.style = evidence.view.images.is_empty().then_some(plan.style);
    let is_from_newer = |best: &Passage| answer.citations.iter().any(|cited| cited.source == best.source);
    if let Some(outdated) = &evidence.search.outdated
        && plan.is_guarded
        && evidence.search.ranked.first().is_some_and(is_from_newer)
    {
        let remark = remarks::older_version_differs(outdated.source.rsplit('/').next().unwrap_or_default());
        answer.answer = format!("{}\n{remark}", answer.answer);
        answer.citations.push(Citation { supports: vec![remark], ..citations::closest(plan.asking(), outdated) });
        basis.push(outdated.clone());
        verified.style = None;
    }
}

/// The passages that came nearest to answering, best first.
fn closest(plan: &Plan, evidence: &Evidence, parts: &Parts, call: &Call) -> Result<Vec<Citation>> {
    let passages = match evidence {
        Evidence::Correction { .. } | Evidence::Conversation(_) | Evidence::Exact { .. } => Vec::new(),
        Evidence::Passages(evidence) if !evidence.passages.is_empty() || !evidence.view.images.is_empty() => {
            evidence.passages.clone()
        }
        _ if !plan.retrieves() => plan.question.given_passages(),
        _ => {
            parts.library.search(&plan.query, parts.settings.retrieval.passages, &plan.scope, SearchMode::Text, call)?
        }
    };
    let worded = passages.iter().filter(|passage| !passage.text.is_empty() || passage.figure.is_some());
    Ok(worded.take(MOST_CLOSEST).map(|passage| citations::closest(&plan.query, passage)).collect())
}

fn from_passages(request: &Request, case: &Case) -> Result<Answer> {
    let Case { plan, evidence, draft, parts, call } = *case;
    let question = &plan.question.question;
    let is_from_text = evidence.view.images.is_empty();
    let accepted = refusal::accepted(draft);
    // A model that has learned to refuse is taken at its word.
    let has_declined = draft.replies.iter().any(|reply| refusal::declines(&reply.raw));
    let mut answer = match accepted.first() {
        _ if has_declined => return Ok(refused()),
        _ if plan.is_guarded && is_from_text => selection::select(case)?,
        None => return Ok(refused()),
        Some(reply) if let Some(printed) = &evidence.printed => {
            let candidate = chart::candidate(case, printed, &reply.text);
            let support = candidate.confidence;
            if support < parts.settings.answer.min_confidence {
                let answer = format!("{REFUSAL} {}", remarks::CHART_UNCLEAR);
                return Ok(Answer { answer, candidates: vec![candidate], ..refused() });
            }
            let citations = citations::cite(question, &reply.text, &reply.passages);
            Answer {
                answer: candidate.text.clone(),
                citations,
                support,
                truncated: draft.truncated,
                candidates: vec![candidate],
                ..Answer::default()
            }
        }
        // What an image shows cannot be checked, and the gate has no time to check phrases.
        Some(reply) if is_from_text && (request.wants_check() || plan.style == Style::Full) => {
            Answer { truncated: draft.truncated, ..prose::marked(question, reply, parts, call)? }
        }
        Some(reply) => {
            let citations = citations::cite(question, &reply.text, &reply.passages);
            Answer { answer: reply.text.clone(), citations, truncated: draft.truncated, ..Answer::default() }
        }
    };
    if answer.answer.is_empty() {
        return Ok(Answer { candidates: answer.candidates, ..refused() });
    }
    if evidence.opens_with_figure {
        let figure = &evidence.passages[0];
        answer.citations.retain(|citation| citation.figure.is_none() && !figure.text.contains(&citation.quote));
        answer.citations.insert(0, citations::of_figure(figure));
    }
    let wants_everything = plan.kind.wants_everything() && plan.retrieves() && is_from_text && !evidence.is_only_quoted;
    answer.partial |= wants_everything && draft.shown.len() < parts.library.passage_count()?;
    Ok(answer)
}

/// A line, or a list, for each section that had something to say.
fn from_sections(
    plan: &Plan,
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
        call.keep_alive()?;
        let mut part = if evidence.is_about_the_whole
            && let Some(outline) = outline_of_copied_table(reply)
        {
            outline
        } else if plan.is_guarded {
            prose::guarded(plan, question, reply, false, parts, call)?
        } else {
            prose::marked(question, reply, parts, call)?
        };
        answer.withheld += part.withheld;
        if part.answer.is_empty() && evidence.is_about_the_whole {
            let is_prose = |sentence: &&str| !is_row(sentence) && !is_headline(sentence);
            part = quotation(&reply.passages[0], sentences(&reply.passages[0].text).into_iter().find(is_prose));
        } else if part.answer.is_empty() && plan.style == Style::Full {
            part = quotation(&reply.passages[0], Some(citations::closest_sentence(question, &reply.passages[0])));
        }
        if part.answer.is_empty() {
            continue;
        }
        lines.push(if has_headings {
            let gap = if has_own_line(&part.answer) { '\n' } else { ' ' };
            format!("{}:{gap}{}", heading(&reply.passages[0]), part.answer)
        } else {
            part.answer
        });
        supports.push(part.support);
        answer.citations.extend(part.citations);
        answer.unsupported.extend(part.unsupported);
    }
    if lines.is_empty() {
        return Ok(refused());
    }
    answer.answer = lines.join("\n");
    answer.support = mean(&supports);
    answer.truncated = draft.truncated;
    answer.passages_left_out = draft.passages_left_out;
    let skips_a_section = evidence.is_about_the_whole && lines.len() < draft.replies.len();
    answer.partial = !evidence.covers_scope || draft.truncated || draft.passages_left_out > 0 || skips_a_section;
    Ok(answer)
}

/// Asked to summarize a table, a model may copy its first rows. Its columns say more.
fn outline_of_copied_table(reply: &Reply) -> Option<Answer> {
    if !is_row(&reply.text) {
        return None;
    }
    let (passage, table) =
        reply.passages.iter().find_map(|passage| Some((passage, Table::all_in(&passage.text).into_iter().next()?)))?;
    let outline = remarks::table_outline(&table.layout.header)?;
    let mut citations = Vec::new();
    citations::add(&mut citations, Place { passage, quote: table.head.lines().next()? }, &outline);
    Some(Answer { answer: outline, citations, support: 1.0, ..Answer::default() })
}

/// A sentence of a section stands in for what the model wrote about it, if all of that has failed.
fn quotation(passage: &Passage, quote: Option<&str>) -> Answer {
    let Some(quote) = quote.filter(|quote| !quote.is_empty()) else { return Answer::default() };
    let mut answer = Answer { answer: format!("\"{}\"", one_line(quote)), support: 1.0, ..Answer::default() };
    citations::add(&mut answer.citations, Place { passage, quote }, quote);
    answer
}

/// The passage's own heading, or else its file's name.
fn heading(passage: &Passage) -> &str {
    let heading = passage.title.rsplit(" > ").next().filter(|heading| !heading.is_empty());
    heading.or(passage.source.rsplit('/').next()).unwrap_or_default()
}
