//! How a question is answered: Request → Plan → Evidence → Draft → Answer.
//!
//! The library, the model and the judge are the traits in [`parts`], so this crate decides and owns nothing else.

pub mod chat;
pub mod citations;
pub mod english;
pub mod gather;
pub mod parts;
pub mod plan;
pub mod ranking;
pub mod refusal;
pub mod settings;
pub mod support;
pub mod tables;
pub mod text;

mod draft;
mod evidence;
mod naming;
mod record;
mod reply;
mod request;
mod verify;
mod view;
mod write;

use anyhow::Result;
use ragwell_core::Call;

pub use parts::Parts;
pub use reply::Answer;
pub use request::{Asker, Request};

/// Answers a question from the documents, or refuses. Serving, evaluation and the gate all come through here.
pub fn answer(request: &Request, parts: &Parts, call: &Call) -> Result<Answer> {
    request.check()?;
    let plan = plan::in_library(&request.question, &request.scope, parts.library)?;
    let evidence = gather::gather(request, &plan, parts, call)?;
    let draft = write::write(request, &plan, &evidence, parts, call)?;
    let answer = verify::verify(request, &plan, &evidence, &draft, parts, call)?;
    record::record(request, &plan, &evidence, &draft, answer, parts.history)
}
