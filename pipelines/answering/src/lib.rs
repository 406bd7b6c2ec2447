//! How a question is answered: Request → Plan → Evidence → Draft → Answer.
//!
//! The library, the model and the judge are the traits in [`parts`], so this crate decides and owns nothing else.

pub mod candidate;
pub mod chat;
pub mod citations;
pub mod computing;
pub mod english;
pub mod gather;
pub mod labels;
pub mod parts;
pub mod plan;
pub mod ranking;
pub mod refusal;
pub mod rewording;
pub mod settings;
pub mod support;
pub mod tables;
pub mod task;
pub mod text;

mod abstaining;
mod cells;
mod deliver;
mod draft;
mod evidence;
mod extent;
mod naming;
mod prompting;
mod rarity;
mod reply;
mod request;
mod spelling;
mod understand;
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
    let understood = understand::understand(request, parts, call)?;
    let mut verified = Vec::new();
    for plan in &understood.plans {
        let evidence = gather::gather(request, plan, parts, call)?;
        let draft = write::write(request, plan, &evidence, parts, call)?;
        verified.push(verify::verify(request, plan, &evidence, &draft, parts, call)?);
        // A correction is for the whole question.
        if evidence.is_correction() {
            break;
        }
    }
    deliver::deliver(request, &understood, verified, parts, call)
}
