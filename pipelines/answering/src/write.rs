//! Step 3: the model writes a draft from the evidence.

use std::collections::HashSet;

use anyhow::Result;
use ragwell_core::generation::Decoding;
use ragwell_core::text::{one_line, words};
use ragwell_core::{Call, prompt};

use crate::chat;
use crate::draft::{Draft, Reply};
use crate::evidence::{Evidence, Passages, Sections};
use crate::gather::section_request;
use crate::parts::{Completion, Parts};
use crate::plan::{Kind, Plan};
use crate::request::Request;
use crate::text::sentences;
use crate::view::View;

/// The most sentences that a summary keeps for one section.
const SUMMARY_SENTENCES: usize = 3;

pub fn write(request: &Request, plan: &Plan, evidence: &Evidence, parts: &Parts, call: &Call) -> Result<Draft> {
    match evidence {
        Evidence::Nothing => Ok(Draft::default()),
        Evidence::Correction { text, passages, .. } | Evidence::Exact { text, passages, .. } => {
            let reply = Reply { raw: text.clone(), text: text.clone(), passages: passages.clone() };
            Ok(Draft { replies: vec![reply], ..Draft::default() })
        }
        Evidence::Conversation(view) => from_conversation(request, view, parts, call),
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
    let prompt_request = view.prompt_request(plan, parts);
    let prompt = prompt::build(&*encoder, prompt_request, &evidence.passages)?;
    let mut draft = Draft {
        shown: prompt.passages,
        passages_left_out: prompt.passages_left_out,
        turns_left_out: prompt.turns_left_out,
        ..Draft::default()
    };
    // With nothing to read, the model could only make an answer up.
    if draft.shown.is_empty() && view.images.is_empty() {
        return Ok(draft);
    }
    let mut completion = completion(request, view, prompt.ids, prompt_request.limits.answer);
    completion.stream = request.is_from_person();
    let generation = parts.model.generate(completion, call)?;
    draft.replies.push(Reply::whole(generation.text, draft.shown.clone()));
    draft.truncated = generation.truncated;
    draft.usage = generation.usage;
    Ok(draft)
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

        let mut kept = sentences(&generation.text);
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
