//! Questions that the program answers itself, exactly, from the list of documents and the keyword index.

use anyhow::Result;
use ragwell_core::Passage;
use ragwell_core::text::one_line;

use crate::citations;
use crate::english::about_library::{documents_heading, mentioned, mentions_heading, namesakes_heading, others_line};
use crate::evidence::Evidence;
use crate::naming::short_names;
use crate::parts::Library;
use crate::plan::Plan;

/// The most documents that a reply names. It counts the rest.
const LISTED: usize = 50;

pub fn documents(plan: &Plan, library: &dyn Library) -> Result<Evidence> {
    let documents = library.documents(&plan.scope)?;
    list(documents_heading(documents.len()), &documents, library)
}

/// The documents that a name could mean, for the asker to pick from.
pub fn namesakes(documents: &[String], library: &dyn Library) -> Result<Evidence> {
    list(namesakes_heading(documents.len()), documents, library)
}

/// A document mentions the subject if one of its passages has all of the subject's words.
pub fn mentions(plan: &Plan, library: &dyn Library) -> Result<Evidence> {
    let subject = mentioned(&plan.question.question).unwrap_or_default().join(" ");
    let found = library.mentions(&subject, &plan.scope, LISTED)?;
    if found.count == 0 {
        return Ok(Evidence::Nothing);
    }
    let citations = found.passages.iter().map(|passage| citations::closest(&subject, passage)).collect();
    let text = lines(mentions_heading(found.count, &subject), &found.passages, found.count);
    Ok(Evidence::Exact { text, citations, passages: found.passages })
}

fn list(heading: String, documents: &[String], library: &dyn Library) -> Result<Evidence> {
    let mut passages = Vec::new();
    for document in documents.iter().take(LISTED) {
        passages.extend(library.first_passage(document)?);
    }
    Ok(Evidence::Exact { text: lines(heading, &passages, documents.len()), citations: Vec::new(), passages })
}

/// `passages` has one passage for each document that is named.
fn lines(heading: String, passages: &[Passage], count: usize) -> String {
    let sources: Vec<&str> = passages.iter().map(|passage| passage.source.as_str()).collect();
    let mut lines = vec![heading];
    lines.extend(short_names(&sources).into_iter().map(|name| format!("- {}", one_line(name))));
    if count > passages.len() {
        lines.push(others_line(count - passages.len()));
    }
    lines.join("\n")
}
