//! Picks the evidence for each kind of question.

use anyhow::{Result, ensure};
use ragwell_core::{Call, NoDocuments};

use super::{catalogue, corrections, figures, passages, sections};
use crate::english::about_library::{WELCOME, reply_to_pleasantry};
use crate::evidence::{Evidence, Passages};
use crate::parts::Parts;
use crate::plan::{Kind, Named, Plan};
use crate::request::{Asker, Request};
use crate::view::View;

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
        Kind::Fact => for_model(request, plan, false, parts, call),
        // The whole library would take too long, so there the best passages stand in for it.
        Kind::List | Kind::Summary => {
            for_model(request, plan, !plan.scope.is_whole() && attached.is_empty(), parts, call)
        }
    }
}

fn for_model(request: &Request, plan: &Plan, reads_sections: bool, parts: &Parts, call: &Call) -> Result<Evidence> {
    if let Some(figure) = figures::find(plan, &request.adapter_set, reads_sections, parts, call)? {
        return Ok(Evidence::Passages(figure));
    }
    let view = View::of(&plan.question.images, &request.adapter_set, parts.model, call)?;
    if reads_sections {
        return Ok(Evidence::Sections(sections::find(plan, view, parts, call)?));
    }
    let passages = passages::choose(plan, &view, parts, call)?;
    Ok(Evidence::Passages(Passages { view, passages, opens_with_figure: false }))
}
