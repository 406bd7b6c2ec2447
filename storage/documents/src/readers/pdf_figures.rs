//! Cuts a PDF's figures out of its pages.

use anyhow::Result;
use hayro::hayro_syntax::page::Page;
use hayro::kurbo::Rect;

use super::pdf_pictures;
use crate::figures::Gallery;
use crate::outline::{Block, one_line};

/// Of a caption: enough to find it in the page's text, which may break its lines elsewhere.
const OPENING_CHARS: usize = 16;

/// `figures` has the bounds and the caption of each.
pub fn insert<'a>(
    page: &'a Page<'a>,
    figures: Vec<(Rect, String)>,
    blocks: &mut Vec<Block>,
    gallery: &mut Gallery,
) -> Result<()> {
    for (bounds, caption) in figures {
        if let Some(figure) = gallery.drawing(|| pdf_pictures::render_part(page, bounds), &caption)? {
            blocks.insert(place_of(&caption, blocks), figure);
        }
    }
    Ok(())
}

/// Before its caption, which puts it under the right heading.
fn place_of(caption: &str, blocks: &[Block]) -> usize {
    let opening = String::from_iter(caption.chars().take(OPENING_CHARS));
    let holds_it = |block: &Block| match block {
        Block::Paragraph(text) | Block::Heading(_, text) => !opening.is_empty() && one_line(text).contains(&opening),
        _ => false,
    };
    blocks.iter().position(holds_it).unwrap_or(blocks.len())
}
