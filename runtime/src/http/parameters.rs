//! Checks that several routes make of their parameters.

use super::failure::{Failure, Reply};
use crate::images::ImageUrl;
use crate::models::Turn;

pub const MAX_LISTED: u32 = 1000;
pub const MAX_TURNS: usize = 1000;
const MAX_TEXT_BYTES: usize = 64 << 10;

/// Fails unless `holds`. The message is the parameter's name, followed by `complaint`.
pub fn require(holds: bool, parameter: &'static str, complaint: &str) -> Reply<()> {
    if holds { Ok(()) } else { Err(Failure::parameter(parameter, complaint)) }
}

/// The length of a list, from the parameter `limit`.
pub fn limit(asked: Option<u32>, default: u32) -> Reply<u32> {
    let limit = asked.unwrap_or(default);
    require((1..=MAX_LISTED).contains(&limit), "limit", &format!("must be from 1 to {MAX_LISTED}"))?;
    Ok(limit)
}

/// A role is written into the prompt as it is, so only the known ones pass.
pub fn check_turns(turns: &[Turn], parameter: &'static str) -> Reply<()> {
    require(turns.len() <= MAX_TURNS, parameter, &format!("has over {MAX_TURNS} messages; send the last ones"))?;
    let has_known_roles = turns.iter().all(|turn| ["system", "user", "assistant"].contains(&turn.role.as_str()));
    require(has_known_roles, parameter, "may hold only the roles system, user and assistant")
}

pub fn check_lengths(texts: &[String], parameter: &'static str) -> Reply<()> {
    require(texts.iter().all(|text| text.len() <= MAX_TEXT_BYTES), parameter, "has a text of over 64 KiB; split it")
}

pub fn image_urls(urls: Vec<String>, parameter: &'static str) -> Reply<Vec<ImageUrl>> {
    let refuse =
        |cause: crate::Error| Failure::parameter(parameter, &format!("has an image that cannot be used: {cause}"));
    urls.into_iter().map(|url| ImageUrl::new(url).map_err(refuse)).collect()
}
