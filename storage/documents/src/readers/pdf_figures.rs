//! Cuts a PDF's figures out of its pages.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use hayro::hayro_syntax::Pdf;
use hayro::kurbo::Rect;
use pdf_inspector::types::ItemType;
use pdf_inspector::{PositionFrame, TextItem};

use super::pdf_layout::{Drawings, Line};
use super::{SAVE_AGAIN, pdf_pictures};
use crate::figures::Gallery;
use crate::outline::{Block, one_line};

/// Of a caption: enough to find it in the page's text, which may break its lines elsewhere.
const OPENING_CHARS: usize = 16;

/// Adds the figures to the blocks of the pages that `drawn` has, by their indices.
pub fn insert(
    (bytes, pdf): (&[u8], &Pdf),
    drawn: &BTreeMap<usize, Drawings>,
    pages: &mut [&mut Vec<Block>],
    gallery: &mut Gallery,
) -> Result<()> {
    if drawn.is_empty() {
        return Ok(());
    }
    let numbers = HashSet::from_iter(drawn.keys().map(|&index| index as u32 + 1));
    let Ok(mut items) =
        pdf_inspector::extract_text_with_positions_mem_in_frame(bytes, Some(&numbers), PositionFrame::Display)
    else {
        gallery.miss(&format!("the captions cannot be read; {SAVE_AGAIN}"));
        return Ok(());
    };
    items.retain(|item| matches!(item.item_type, ItemType::Text) && !item.text.trim().is_empty());
    items.sort_by_key(|item| item.page);
    for (&index, drawings) in drawn {
        let start = |page: usize| items.partition_point(|item| (item.page as usize) < page);
        let lines = lines(&items[start(index + 1)..start(index + 2)], drawings.page.height());
        gallery.page = Some(index as u32 + 1);
        for (bounds, caption) in drawings.figures(&lines) {
            let draw = || pdf_pictures::render_part(&pdf.pages()[index], bounds);
            if let Some(figure) = gallery.drawing(draw, &caption)? {
                let place = place_of(&caption, pages[index]);
                pages[index].insert(place, figure);
            }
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

/// The library gives pieces of text, each with its height above the foot of the page.
fn lines(items: &[TextItem], page_height: f64) -> Vec<Line> {
    let mut lines: Vec<Line> = Vec::new();
    for item in items {
        let [x, y, width, height] = [item.x, item.y, item.width, item.height].map(f64::from);
        let bounds = Rect::new(x, page_height - y - height, x + width, page_height - y).abs();
        let goes_on = |line: &&mut Line| {
            let size = line.bounds.height().max(height);
            (bounds.y1 - line.bounds.y1).abs() < 0.5 * size && (-size..1.2 * size).contains(&(x - line.bounds.x1))
        };
        match lines.last_mut().filter(goes_on) {
            Some(line) => {
                line.text.extend([if x - line.bounds.x1 > 0.1 * height { " " } else { "" }, &item.text]);
                line.bounds = line.bounds.union(bounds);
            }
            None => lines.push(Line { bounds, text: item.text.clone() }),
        }
    }
    lines.into_iter().map(|line| Line { text: one_line(&line.text), ..line }).collect()
}
