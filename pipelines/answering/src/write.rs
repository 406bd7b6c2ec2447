//! Step 3: the model writes a draft from the evidence.

use std::collections::HashSet;

use anyhow::Result;
use ragwell_core::generation::{Decoding, Generation};
use ragwell_core::text::words;
use ragwell_core::{Call, prompt};

use crate::draft::{Draft, Reply};
use crate::english::charts;
use crate::english::remarks::{UNDECIDED, VERDICT_TOKENS, without_preamble};
use crate::evidence::{Evidence, Passages, Sections};
use crate::gather::section_request;
use crate::parts::{Completion, Parts};
use crate::plan::{Kind, Plan};
use crate::request::Request;
use crate::text::{joined, list_item, sentences};
use crate::view::View;
use crate::{abstaining, chat, prompting};

/// The most sentences that a summary keeps for one section, apart from list items.
const SUMMARY_SENTENCES: usize = 3;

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
    let answer_tokens = view.prompt_request(plan, parts).limits.answer;
    let prompt = prompting::for_reply(&plan.question.question, plan, evidence, parts, call)?;
    let shown = prompting::citable(&prompt, plan, evidence);
    let unread =
        evidence.focus.as_ref().map_or(0, |focus| evidence.passages.len().saturating_sub(focus.passages.len()));
    let mut draft = Draft { shown, passages_left_out: prompt.passages_left_out + unread, ..Draft::default() };
    // With nothing to read, the model could only make an answer up.
    if draft.shown.is_empty() && view.images.is_empty() {
        return Ok(draft);
    }
    let abstains = plan.is_guarded && abstaining::was_taught(view, parts.model)?;
    let encoder = parts.model.encoder(view.modality, call)?;
    if prompting::wants_verdict(plan, evidence) {
        let prompt = encoder.encode_chat(&prompting::for_yes_or_no(plan, &prompt.passages), &[])?;
        let mut completion = completion(request, view, prompt, 0);
        for spelling in VERDICT_TOKENS.as_flattened().iter().chain(abstains.then_some(&UNDECIDED)) {
            completion.watched.extend(encoder.encode_text(spelling)?.first());
        }
        return Ok(with_verdict(draft, &parts.model.generate(completion, call)?));
    }
    if let Some(calculation) = charts::calculation(plan.asking()).filter(|_| evidence.printed.is_some()) {
        for (_, question) in &calculation.values {
            let prompt = prompting::for_reply(question, plan, evidence, parts, call)?;
            let completion = Completion {
                decoding: Decoding { max_tokens: Some(answer_tokens), ..Decoding::default() },
                ..completion(request, view, prompt.ids, 0)
            };
            let reading = parts.model.generate(completion, call)?;
            draft.usage += reading.usage;
            draft.replies = vec![Reply::whole(reading.text.clone(), draft.shown.clone())];
            draft.readings.push(reading);
        }
        return Ok(draft);
    }
    let mut completion = completion(request, view, prompt.ids, answer_tokens);
    let will_be_verified = evidence.is_verified(plan.is_guarded);
    completion.stream = request.is_from_person() && !will_be_verified && !plan.is_a_part;
    if will_be_verified {
        // Half a reply cannot be verified, so the caller's limits are applied afterwards.
        completion.decoding.max_tokens = Some(answer_tokens);
        completion.decoding.stop.clear();
    }
    let generation = if abstains && will_be_verified {
        let (generation, abstention) = abstaining::insist(completion, evidence.focus.is_none(), parts.model, call)?;
        draft.abstention = Some(abstention);
        generation
    } else {
        parts.model.generate(completion, call)?
    };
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

/// A verdict is read from the chances of the reply's first token, and nothing is written.
fn with_verdict(draft: Draft, generation: &Generation) -> Draft {
    let chance = |spellings: &[f32]| spellings.iter().map(|&log| f64::from(log).exp()).sum::<f64>();
    let (yes, rest) = generation.openings.split_at(VERDICT_TOKENS[0].len());
    let (no, undecided) = rest.split_at(VERDICT_TOKENS[1].len());
    Draft {
        yes: Some((chance(yes) / chance(no)).ln()),
        abstention: undecided.first().map(|_| chance(undecided) / chance(&generation.openings)),
        usage: generation.usage,
        ..draft
    }
}

/// Where there are more sections than `answer.sections`, those that are read are evenly spread.
fn from_sections(request: &Request, plan: &Plan, evidence: &Sections, parts: &Parts, call: &Call) -> Result<Draft> {
    let Sections { view, question, sections, .. } = evidence;
    let encoder = parts.model.encoder(view.modality, call)?;
    let system = prompt::kept_turns(&plan.question.history, usize::MAX);
    let prompt_request = section_request(question, &system, plan, view, parts);
    let count = sections.len().min(parts.settings.answer.sections);
    let mut draft = Draft::default();
    let abstains = plan.is_guarded && abstaining::was_taught(view, parts.model)?;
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
        let completion = completion(request, view, prompt.ids, limit);
        let generation = if abstains {
            abstaining::insist(completion, true, parts.model, call)?.0
        } else {
            parts.model.generate(completion, call)?
        };
        draft.usage += generation.usage;
        draft.truncated |= generation.truncated && plan.kind == Kind::List;

        let written = without_preamble(generation.text.trim(), &prompt.passages);
        let mut kept = sentences(if plan.is_guarded { &written } else { &generation.text });
        if generation.truncated && kept.len() > 1 {
            kept.pop();
        }
        if plan.kind == Kind::Summary {
            // Steps with the last ones missing would mislead, so a list stays whole.
            let mut prose = (0..kept.len()).filter(|&at| list_item(kept[at]).is_none());
            kept.truncate(prose.nth(SUMMARY_SENTENCES).unwrap_or(kept.len()));
        }
        // Passages overlap, so neighbouring sections may say the same.
        kept.retain(|sentence| said.insert(words(sentence)));
        let text = if prompt.passages.is_empty() { String::new() } else { joined(&kept) };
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
