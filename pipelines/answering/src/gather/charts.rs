//! The text that is printed in a chart, which the vision model's reading is held against.

use anyhow::Result;
use ragwell_core::Style;

use crate::parts::Parts;
use crate::plan::Plan;
use crate::request::Request;
use crate::text::has_digit;
use crate::view::View;

/// An image with fewer printed numbers is a picture, of which nothing can be checked.
const MIN_NUMBERS: usize = 2;

/// `None` unless the view has a chart, and a short answer about it is to be verified.
pub fn printed_text(request: &Request, plan: &Plan, view: &View, parts: &Parts) -> Result<Option<String>> {
    if !request.wants_check() || parts.settings.answer.min_confidence == 0.0 || plan.style == Style::Full {
        return Ok(None);
    }
    let mut texts = Vec::new();
    for shown in &view.images {
        texts.extend(parts.library.printed_text(&shown.image)?);
    }
    Ok(Some(texts.join("\n"))
        .filter(|text| text.split_whitespace().filter(|word| has_digit(word)).count() >= MIN_NUMBERS))
}
