//! Picks the evidence for each kind of question.

use anyhow::{Result, ensure};
use ragwell_core::{Call, NoDocuments};

use super::{corrections, figures, passages, sections};
use crate::evidence::{Evidence, Passages};
use crate::parts::Parts;
use crate::plan::{Kind, Plan};
use crate::request::{Asker, Request};
use crate::view::View;

pub fn gather(request: &Request, plan: &Plan, parts: &Parts, call: &Call) -> Result<Evidence> {
    let attached = &plan.question.images;
    let view = || View::of(attached, &request.adapter_set, parts.model, call);
    let reads_sections = match plan.kind {
        Kind::Chat => return Ok(Evidence::Conversation(view()?)),
        Kind::Fact => false,
        // The whole library would take too long, so there the best passages stand in for it.
        Kind::List | Kind::Summary => !plan.scope.is_whole() && attached.is_empty(),
    };
    // Search checks this too, but only after a model has been downloaded.
    ensure!(!plan.retrieves() || !attached.is_empty() || !parts.library.is_empty()?, NoDocuments::at_all());

    if request.asker == Asker::Person
        && let Some(correction) = corrections::find(request, parts, call)?
    {
        return Ok(correction);
    }
    if let Some(figure) = figures::find(plan, &request.adapter_set, reads_sections, parts, call)? {
        return Ok(Evidence::Passages(figure));
    }
    let view = view()?;
    if reads_sections {
        return Ok(Evidence::Sections(sections::find(plan, view, parts, call)?));
    }
    let passages = passages::choose(plan, &view, parts, call)?;
    Ok(Evidence::Passages(Passages { view, passages, opens_with_figure: false }))
}
