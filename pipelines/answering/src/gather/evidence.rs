//! Picks the evidence for each kind of question.

use std::collections::HashSet;

use anyhow::{Result, ensure};
use ragwell_core::text::words;
use ragwell_core::{Call, NoDocuments, Passage, Style};

use super::{catalogue, charts, corrections, excerpt, figures, focus, passages, search, sections, tables};
use crate::english::about_library::{WELCOME, reply_to_pleasantry};
use crate::english::{computing, wording};
use crate::evidence::{Computed, Evidence, Passages};
use crate::parts::Parts;
use crate::plan::{Kind, Named, Plan};
use crate::request::{Asker, Request};
use crate::tables::has_rows;
use crate::text::keys;
use crate::view::View;

/// A total that is this sure stands, whatever prose is on its subject.
const SURE_TOTAL: f64 = 0.9;

pub fn gather(request: &Request, plan: &Plan, parts: &Parts, call: &Call) -> Result<Evidence> {
    let attached = &plan.question.images;
    let needs_documents = !matches!(plan.kind, Kind::Chat | Kind::Greeting) && plan.retrieves() && attached.is_empty();
    // Search checks this too, but only after a model has been downloaded.
    ensure!(!needs_documents || !parts.library.is_empty()?, NoDocuments::at_all());
    if request.asker == Asker::Person
        && plan.kind != Kind::Chat
        && let Some(correction) = corrections::find(request, parts, call)?
    {
        return Ok(correction);
    }
    match &plan.named {
        // An answer from some other document would be a wrong one.
        Named::Missing => return Ok(Evidence::Nothing),
        Named::Ambiguous(documents) => return catalogue::namesakes(documents, parts.library),
        Named::NoSingleOne | Named::Whole | Named::Part => {}
    }
    match plan.kind {
        Kind::Chat => Ok(Evidence::Conversation(View::of(attached, &request.adapter_set, parts.model, call)?)),
        Kind::Greeting => {
            let text = reply_to_pleasantry(&plan.question.question).unwrap_or(WELCOME).into();
            Ok(Evidence::Exact { text, citations: Vec::new(), passages: Vec::new() })
        }
        Kind::Catalogue => catalogue::documents(plan, parts.library),
        Kind::Mentions => catalogue::mentions(plan, parts.library),
        Kind::Fact | Kind::YesOrNo | Kind::Choice | Kind::Explanation | Kind::Draft => {
            for_model(request, plan, false, parts, call)
        }
        // The whole library would take too long, so there the best passages stand in for it.
        Kind::List | Kind::Summary => {
            for_model(request, plan, !plan.scope.is_whole() && attached.is_empty(), parts, call)
        }
    }
}

fn for_model(request: &Request, plan: &Plan, reads_sections: bool, parts: &Parts, call: &Call) -> Result<Evidence> {
    if let Some(figure) = figures::find(plan, &request.adapter_set, reads_sections, parts, call)? {
        let printed = charts::printed_text(request, plan, &figure.view, parts)?;
        return Ok(Evidence::Passages(Passages { printed, ..figure }.into()));
    }
    let view = View::of(&plan.question.images, &request.adapter_set, parts.model, call)?;
    let computed = tables::find(request, plan, parts, call)?;
    if reads_sections {
        return Ok(match computed {
            Some(computed) => Evidence::Computed(computed),
            None => Evidence::Sections(sections::find(plan, view, parts, call)?),
        });
    }
    let passages::Chosen { passages, search } = passages::choose(plan, &view, parts, call)?;
    let needs_computing = plan.is_guarded && needs_computing(plan, &passages);
    match computed {
        Some(computed) if needs_computing || !has_rival(&computed, &passages) => {
            return Ok(Evidence::Computed(computed));
        }
        None if needs_computing => return Ok(Evidence::NotComputed),
        _ => {}
    }
    let wants_excerpt = match plan.kind {
        Kind::Summary | Kind::Draft => false,
        Kind::Explanation | Kind::List => true,
        _ => plan.style == Style::Full || plan.wants_context(),
    };
    let excerpt = if plan.is_guarded && wants_excerpt { excerpt::find(plan, &search, parts, call)? } else { None };
    let wants_phrases = plan.kind == Kind::List && plan.style == Style::Short && !plan.wants_context();
    let excerpt = excerpt.filter(|excerpt| excerpt.has_list || !wants_phrases);
    let is_quotable = match plan.kind {
        Kind::Explanation => !wording::wants_own_words(&plan.question.question),
        Kind::List => plan.wants_context() || excerpt.as_ref().is_some_and(|excerpt| excerpt.has_list),
        _ => false,
    };
    let is_only_quoted = is_quotable && excerpt.is_some() && plan.question.style == Style::Auto;
    let is_brief = plan.style == Style::Short || plan.kind == Kind::YesOrNo;
    let wants_focus = plan.is_guarded && is_brief && !is_only_quoted && !passages.is_empty();
    let printed = charts::printed_text(request, plan, &view, parts)?;
    let focus = wants_focus.then(|| focus::find(plan, &passages, &search, parts, call)).transpose()?;
    Ok(Evidence::Passages(
        Passages {
            view,
            passages,
            opens_with_figure: false,
            search,
            excerpt,
            focus,
            is_only_quoted,
            printed,
            computed,
        }
        .into(),
    ))
}

/// Whether the search puts another document's prose first, as a policy is for "How many days of leave are there?".
fn has_rival(computed: &Computed, passages: &[Passage]) -> bool {
    let is_rival =
        |best: &Passage| best.source != computed.source && best.log_odds() >= search::WEAK && !has_rows(&best.text);
    passages.first().is_some_and(is_rival) && !(computed.is_total && computed.confidence >= SURE_TOTAL)
}

/// Whether the question asks a table for a total, an average or an order that the passages do not speak of.
fn needs_computing(plan: &Plan, passages: &[Passage]) -> bool {
    let has_table = |passage: &Passage| has_rows(&passage.text);
    let Some(best) = passages.first().filter(|_| plan.kind != Kind::Summary) else { return false };
    let stated: HashSet<String> = passages.iter().flat_map(|passage| words(&passage.titled())).collect();
    let stated_keys: HashSet<String> = passages.iter().flat_map(|passage| keys(&passage.titled())).collect();
    let is_stated = |operation: &String| stated.contains(operation) || !keys(operation).is_disjoint(&stated_keys);
    let reads_table = |operation: &String| {
        if computing::is_arithmetic(operation) { passages.iter().any(has_table) } else { has_table(best) }
    };
    computing::operations(plan.asking()).iter().any(|operation| reads_table(operation) && !is_stated(operation))
}
