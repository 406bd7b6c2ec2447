//! Step 1: mends a question's spelling, and makes a plan for each thing that it asks.

use std::borrow::Cow;

use anyhow::Result;
use ragwell_core::{Call, Question, Style, Turn};

use crate::english::{comparing, follow_up, wording};
use crate::gather;
use crate::parts::Parts;
use crate::plan::{self, Kind, MAX_RECOGNISED_BYTES, Plan};
use crate::request::Request;
use crate::spelling;

/// A text with more questions than this is answered as a whole.
const MAX_PARTS: usize = 4;

pub struct Understood<'a> {
    /// One for each part of the question, or for each side that it compares.
    pub plans: Vec<Plan<'a>>,
    /// The question with its spelling mended, if it needed that.
    pub read_as: Option<String>,
}

pub fn understand<'a>(request: &'a Request, parts: &Parts, call: &Call) -> Result<Understood<'a>> {
    let is_guarded = request.wants_check() && parts.settings.guards_replies() && request.question.images.is_empty();
    let plan_for =
        |question| anyhow::Ok(Plan { is_guarded, ..plan::in_library(question, &request.scope, parts.library)? });
    let mut whole = plan_for(Cow::Borrowed(&request.question))?;
    let is_about_documents = !matches!(whole.kind, Kind::Chat | Kind::Greeting | Kind::Catalogue);
    let is_short = whole.question.question.len() <= MAX_RECOGNISED_BYTES;
    if !(is_guarded && is_about_documents && is_short && whole.retrieves()) || parts.library.is_empty()? {
        return Ok(Understood { plans: vec![whole], read_as: None });
    }

    let read_as = spelling::mended(&whole.question.question, &request.scope, parts, call)?;
    if let Some(text) = &read_as {
        whole = plan_for(Cow::Owned(Question { question: text.clone(), ..whole.question.into_owned() }))?;
    }
    let mut plans = Vec::new();
    // A file that the whole question names holds for each of its parts.
    let plan_for = |question| {
        anyhow::Ok(Plan {
            is_guarded,
            is_a_part: true,
            ..plan::in_library(Cow::Owned(question), &whole.scope, parts.library)?
        })
    };
    let asked = wording::parts(&whole.question.question);
    if let Some(sides) = comparing::sides(&whole.question.question)
        && gather::compute(request, &whole, parts, call)?.is_none()
    {
        for (side, lookup) in sides {
            let plan = plan_for(Question { question: lookup, ..Question::default() })?;
            plans.push(Plan { kind: Kind::Explanation, side: Some(side), ..plan });
        }
    } else if (2..=MAX_PARTS).contains(&asked.len()) && whole.question.style != Style::Full {
        let mut history = whole.question.history.clone();
        for part in asked {
            let leans_back = follow_up::leans_back(&part);
            let earlier = if leans_back { history.clone() } else { whole.question.history.clone() };
            history.push(Turn::new("user", &part));
            history.push(Turn::new("assistant", ""));
            plans.push(plan_for(Question { question: part, history: earlier, ..whole.question.clone().into_owned() })?);
        }
    }
    Ok(Understood { plans: if plans.is_empty() { vec![whole] } else { plans }, read_as })
}
