//! Step 3: the model writes a draft from the evidence.

use std::collections::HashSet;

use anyhow::Result;
use ragwell_core::generation::{Decoding, Usage};
use ragwell_core::text::{one_line, words};
use ragwell_core::{Call, Passage, Question, Turn, prompt};

use crate::chat;
use crate::draft::{Draft, Reply};
use crate::english::charts;
use crate::english::follow_up::leans_back;
use crate::english::remarks::{CHART_TEXT, VERDICT_TOKENS, for_verdict, without_preamble};
use crate::evidence::{Evidence, Passages, Sections};
use crate::gather::section_request;
use crate::parts::{Completion, Parts};
use crate::plan::{Kind, Plan};
use crate::request::Request;
use crate::text::sentences;
use crate::view::View;

/// The most sentences that a summary keeps for one section.
const SUMMARY_SENTENCES: usize = 3;
const RECENT_TURNS: usize = 4;
const MAX_CHART_CHARS: usize = 600;

pub fn write(request: &Request, plan: &Plan, evidence: &Evidence, parts: &Parts, call: &Call) -> Result<Draft> {
    match evidence {
        Evidence::Nothing | Evidence::NotComputed | Evidence::Computed(_) => Ok(Draft::default()),
        Evidence::Correction { text, passages, .. } | Evidence::Exact { text, passages, .. } => {
            let reply = Reply { raw: text.clone(), text: text.clone(), passages: passages.clone() };
            Ok(Draft { replies: vec![reply], ..Draft::default() })
        }
        Evidence::Conversation(view) => from_conversation(request, view, parts, call),
        Evidence::Passages(passages) if passages.is_only_quoted => Ok(Draft::default()),
        Evidence::Passages(passages) => from_passages(request, plan, passages, parts, call),
        Evidence::Sections(sections) => from_sections(request, plan, sections, parts, call),
    }
}

fn from_conversation(request: &Request, view: &View, parts: &Parts, call: &Call) -> Result<Draft> {
    let prompt = chat::prompt(&request.question.turns(), view, parts.model, call)?;
    let generation =
        parts.model.generate(completion(request, view, prompt, parts.settings.answer.full_tokens), call)?;
    Ok(Draft {
        replies: vec![Reply::whole(generation.text, Vec::new())],
        truncated: generation.truncated,
        usage: generation.usage,
        ..Draft::default()
    })
}

fn from_passages(request: &Request, plan: &Plan, evidence: &Passages, parts: &Parts, call: &Call) -> Result<Draft> {
    let view = &evidence.view;
    let encoder = parts.model.encoder(view.modality, call)?;
    let mut prompt_request = view.prompt_request(plan, parts);
    let needed_turns = needed_turns(&plan.question);
    if evidence.focus.is_some() {
        prompt_request.history = &needed_turns;
    }
    let mut passages = evidence.focus.as_ref().map_or(&evidence.passages, |focus| &focus.narrowed).clone();
    // Where passages differ, a small model goes by the one that is nearest to the question.
    let is_reversed = plan.retrieves() && !evidence.opens_with_figure;
    if is_reversed {
        passages.reverse();
    }
    let labels = evidence.printed.as_deref().map(|printed| Passage {
        title: CHART_TEXT.into(),
        text: printed.replace('\n', "; ").chars().take(MAX_CHART_CHARS).collect(),
        ..Passage::default()
    });
    passages.extend(labels.clone());
    let prompt = prompt::build(&*encoder, prompt_request, &passages)?;
    let mut shown = prompt.passages.clone();
    // A chart's labels are from no document, and cannot be cited.
    shown.retain(|passage| Some(passage) != labels.as_ref());
    if let Some(focus) = &evidence.focus {
        let is_read = |whole: &&Passage| shown.iter().any(|part| part.id == whole.id && part.source == whole.source);
        shown = focus.passages.iter().filter(is_read).cloned().collect();
    } else if is_reversed {
        shown.reverse();
    }
    let unread =
        evidence.focus.as_ref().map_or(0, |focus| evidence.passages.len().saturating_sub(focus.passages.len()));
    let mut draft = Draft { shown, passages_left_out: prompt.passages_left_out + unread, ..Draft::default() };
    // With nothing to read, the model could only make an answer up.
    if draft.shown.is_empty() && view.images.is_empty() {
        return Ok(draft);
    }
    if plan.kind == Kind::YesOrNo && evidence.focus.is_some() {
        let (yes, usage) = verdict(request, &for_verdict(plan.asking()), &prompt.passages, view, parts, call)?;
        return Ok(Draft { yes: Some(yes), usage, ..draft });
    }
    if let Some(calculation) = charts::calculation(plan.asking()).filter(|_| evidence.printed.is_some()) {
        for (_, question) in &calculation.values {
            let prompt = prompt::build(&*encoder, prompt::Request { question, ..prompt_request }, &passages)?;
            let completion = Completion {
                decoding: Decoding { max_tokens: Some(prompt_request.limits.answer), ..Decoding::default() },
                ..completion(request, view, prompt.ids, 0)
            };
            let reading = parts.model.generate(completion, call)?;
            draft.usage += reading.usage;
            draft.replies = vec![Reply::whole(reading.text.clone(), draft.shown.clone())];
            draft.readings.push(reading);
        }
        return Ok(draft);
    }
    let mut completion = completion(request, view, prompt.ids, prompt_request.limits.answer);
    let will_be_verified = evidence.is_verified(plan.is_guarded);
    completion.stream = request.is_from_person() && !will_be_verified && !plan.is_a_part;
    if will_be_verified {
        // Half a reply cannot be verified, so the caller's limits are applied afterwards.
        completion.decoding.max_tokens = Some(prompt_request.limits.answer);
        completion.decoding.stop.clear();
    }
    let generation = parts.model.generate(completion, call)?;
    let mut reply = Reply::whole(generation.text, draft.shown.clone());
    if will_be_verified {
        reply.text = without_preamble(&reply.text, &prompt.passages);
    }
    draft.replies.push(reply);
    draft.turns_left_out = prompt.turns_left_out;
    draft.log_probabilities = generation.log_probabilities;
    draft.truncated = generation.truncated;
    draft.usage = generation.usage;
    Ok(draft)
}

/// The system messages, and the last exchanges if the question leans on them. Earlier turns take long to read, and a
/// short answer comes from the passages alone.
fn needed_turns(question: &Question) -> Vec<Turn> {
    let spoken = question.history.iter().filter(|turn| turn.role != "system").count();
    let needed = if leans_back(&question.question) { RECENT_TURNS } else { 0 };
    prompt::kept_turns(&question.history, spoken.saturating_sub(needed))
}

/// The model's log-odds that the answer is yes. They are read from the reply's first token, and nothing is written.
fn verdict(
    request: &Request,
    question: &str,
    passages: &[Passage],
    view: &View,
    parts: &Parts,
    call: &Call,
) -> Result<(f64, Usage)> {
    let encoder = parts.model.encoder(view.modality, call)?;
    let text: String = passages.iter().map(|passage| format!("{}\n\n", passage.titled())).collect();
    let prompt = encoder.encode_chat(&[Turn::new("user", text + question)], &[])?;
    let mut completion = completion(request, view, prompt, 0);
    for spelling in VERDICT_TOKENS.as_flattened() {
        completion.watched.extend(encoder.encode_text(spelling)?.first());
    }
    let generation = parts.model.generate(completion, call)?;
    let chance = |spellings: &[f32]| spellings.iter().map(|&log| f64::from(log).exp()).sum::<f64>();
    let (yes, no) = generation.openings.split_at(generation.openings.len() / 2);
    Ok(((chance(yes) / chance(no)).ln(), generation.usage))
}

/// Where there are more sections than `answer.sections`, those that are read are evenly spread.
fn from_sections(request: &Request, plan: &Plan, evidence: &Sections, parts: &Parts, call: &Call) -> Result<Draft> {
    let Sections { view, question, sections, .. } = evidence;
    let encoder = parts.model.encoder(view.modality, call)?;
    let system = prompt::kept_turns(&plan.question.history, usize::MAX);
    let prompt_request = section_request(question, &system, plan, view, parts);
    let count = sections.len().min(parts.settings.answer.sections);
    let mut draft = Draft::default();
    let mut said = HashSet::new();
    for done in 0..count {
        call.count("reading sections", done, count)?;
        let tokens_left = request.decoding.max_tokens.unwrap_or(usize::MAX) - draft.usage.generated_tokens;
        if tokens_left == 0 {
            draft.truncated = true;
            break;
        }
        let prompt = prompt::build(&*encoder, prompt_request, &sections[done * sections.len() / count])?;
        let limit = prompt_request.limits.answer.min(tokens_left);
        let generation = parts.model.generate(completion(request, view, prompt.ids, limit), call)?;
        draft.usage += generation.usage;
        draft.truncated |= generation.truncated && plan.kind == Kind::List;

        let written = without_preamble(generation.text.trim(), &prompt.passages);
        let mut kept = sentences(if plan.is_guarded { &written } else { &generation.text });
        if generation.truncated && kept.len() > 1 {
            kept.pop();
        }
        if plan.kind == Kind::Summary {
            kept.truncate(SUMMARY_SENTENCES);
        }
        // Passages overlap, so neighbouring sections may say the same.
        kept.retain(|sentence| said.insert(words(sentence)));
        let text = if prompt.passages.is_empty() { String::new() } else { one_line(&kept.join(" ")) };
        draft.shown.extend(prompt.passages.clone());
        draft.replies.push(Reply { raw: generation.text, text, passages: prompt.passages });
    }
    draft.passages_left_out = sections.iter().map(Vec::len).sum::<usize>() - draft.shown.len();
    Ok(draft)
}

/// An unstreamed completion of at most `limit` tokens.
fn completion(request: &Request, view: &View, prompt: Vec<u32>, limit: usize) -> Completion {
    let max_tokens = request.decoding.max_tokens.map_or(limit, |asked| asked.min(limit));
    Completion {
        key_name: request.name.clone(),
        decoding: Decoding { max_tokens: Some(max_tokens), ..request.decoding.clone() },
        background: !request.is_from_person(),
        ..view.completion(prompt)
    }
}
