//! The prompts for a question that passages answer. Serving and training examples both get them here.

use anyhow::Result;
use ragwell_core::prompt::{self, Prompt};
use ragwell_core::{Call, Passage, Question, Turn};

use crate::english::follow_up::leans_back;
use crate::english::remarks::{CHART_TEXT, for_verdict};
use crate::evidence::Passages;
use crate::parts::Parts;
use crate::plan::{Kind, Plan};

const RECENT_TURNS: usize = 4;
const MAX_CHART_CHARS: usize = 600;

/// Asks `question`, which is the plan's own or a part of it, about the evidence.
pub fn for_reply(question: &str, plan: &Plan, evidence: &Passages, parts: &Parts, call: &Call) -> Result<Prompt> {
    let encoder = parts.model.encoder(evidence.view.modality, call)?;
    let mut request = prompt::Request { question, ..evidence.view.prompt_request(plan, parts) };
    let needed_turns = needed_turns(&plan.question);
    if evidence.focus.is_some() {
        request.history = &needed_turns;
    }
    let mut passages = evidence.focus.as_ref().map_or(&evidence.passages, |focus| &focus.narrowed).clone();
    if is_reversed(plan, evidence) {
        passages.reverse();
    }
    passages.extend(chart_labels(evidence));
    prompt::build(&*encoder, request, &passages)
}

pub fn wants_verdict(plan: &Plan, evidence: &Passages) -> bool {
    plan.kind == Kind::YesOrNo && evidence.focus.is_some()
}

/// `passages` are those that [`for_reply`] found room for.
pub fn for_yes_or_no(plan: &Plan, passages: &[Passage]) -> Vec<Turn> {
    let text: String = passages.iter().map(|passage| format!("{}\n\n", passage.titled())).collect();
    vec![Turn::new("user", text + &for_verdict(plan.asking()))]
}

/// The passages that a reply to the prompt may cite: whole, and best first.
pub fn citable(prompt: &Prompt, plan: &Plan, evidence: &Passages) -> Vec<Passage> {
    let labels = chart_labels(evidence);
    let mut shown = prompt.passages.clone();
    // A chart's labels are from no document.
    shown.retain(|passage| Some(passage) != labels.as_ref());
    if let Some(focus) = &evidence.focus {
        let is_read = |whole: &&Passage| shown.iter().any(|part| part.id == whole.id && part.source == whole.source);
        return focus.passages.iter().filter(is_read).cloned().collect();
    }
    if is_reversed(plan, evidence) {
        shown.reverse();
    }
    shown
}

/// Where passages differ, a small model goes by the one that is nearest to the question.
fn is_reversed(plan: &Plan, evidence: &Passages) -> bool {
    plan.retrieves() && !evidence.opens_with_figure
}

fn chart_labels(evidence: &Passages) -> Option<Passage> {
    evidence.printed.as_deref().map(|printed| Passage {
        title: CHART_TEXT.into(),
        text: printed.replace('\n', "; ").chars().take(MAX_CHART_CHARS).collect(),
        ..Passage::default()
    })
}

/// The system messages, and the last exchanges if the question leans on them. Earlier turns take long to read, and a
/// short answer comes from the passages alone.
fn needed_turns(question: &Question) -> Vec<Turn> {
    let spoken = question.history.iter().filter(|turn| turn.role != "system").count();
    let needed = if leans_back(&question.question) { RECENT_TURNS } else { 0 };
    prompt::kept_turns(&question.history, spoken.saturating_sub(needed))
}
