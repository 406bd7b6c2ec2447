//! Running headers and footers: the lines that recur in the margins of a PDF's pages.

use std::ops::Range;
use std::sync::LazyLock;

use hayro::kurbo::Rect;
use regex::Regex;

use super::pdf_layout::Line;
use super::pdf_mending::{places, replace};
use crate::outline::Block;

/// The share of the page's height, at its top and at its foot.
const MARGIN: f64 = 0.12;
/// In points, between the same line on two pages.
const DRIFT: f64 = 4.0;
/// A book's left and right pages have different headers, so a line is looked for this many pages away.
const REACH: usize = 4;
/// A margin with more pieces of text holds a table.
const MOST_LINES: usize = 8;

/// The body hardly has so long a line by chance.
const TELLING_BYTES: usize = 20;

#[derive(Clone)]
pub struct Margin {
    line: Line,
    is_header: bool,
}

/// The lines that stand in a margin, apart from the body.
pub fn candidates(lines: &[Line], page: Rect) -> Vec<Margin> {
    let mut found = Vec::new();
    for is_header in [true, false] {
        // From the page's edge to a line's near and far side.
        let depth = |Line { bounds, .. }: &Line| {
            if is_header { [bounds.y0, bounds.y1] } else { [page.y1 - bounds.y1, page.y1 - bounds.y0] }
        };
        let mut inwards = Vec::from_iter(lines);
        inwards.sort_by(|a, b| depth(a)[0].total_cmp(&depth(b)[0]));
        let within =
            inwards.iter().take(MOST_LINES).take_while(|line| depth(line)[1] <= MARGIN * page.height()).count();
        let stands_apart = |&count: &usize| {
            let last = inwards[count - 1];
            inwards.get(count).is_some_and(|next| depth(next)[0] - depth(last)[1] >= 0.6 * last.bounds.height())
        };
        found.extend(
            inwards[..(1..=within).rfind(stands_apart).unwrap_or(0)]
                .iter()
                .map(|&line| Margin { line: line.clone(), is_header }),
        );
    }
    found
}

/// Whether `later`, so many pages on, says the same but for the page's number.
fn recurs(line: &Line, later: &Line, pages_on: usize) -> bool {
    static NUMBER: LazyLock<Regex> = LazyLock::new(|| Regex::new("[0-9]+").expect("a test compiles it"));
    let is_in_step = |(own, other): (regex::Match, regex::Match)| {
        let counted_on = own.as_str().parse::<usize>().ok().and_then(|number| number.checked_add(pages_on));
        own.as_str() == other.as_str() || counted_on.is_some_and(|number| other.as_str().parse() == Ok(number))
    };
    (line.bounds.y1 - later.bounds.y1).abs() <= DRIFT
        && NUMBER.split(&line.text).eq(NUMBER.split(&later.text))
        && NUMBER.find_iter(&line.text).zip(NUMBER.find_iter(&later.text)).all(is_in_step)
}

/// Takes a page's running lines out of its text. Each stays on the first page that has it, as a paragraph of its own.
/// So does one with a number that changes, unless that is the page's own: the next invoice's number is also one higher.
pub fn set_apart(blocks: &mut Vec<Block>, page: usize, candidates: &[Vec<Margin>]) {
    let lines =
        |page: Option<usize>| page.and_then(|page| candidates.get(page)).into_iter().flatten().map(|one| &one.line);
    let without_folio = |line: &Line, page: usize| line.text.replacen(&(page + 1).to_string(), "", 1);
    for Margin { line, is_header } in candidates[page].iter().rev() {
        let earlier = (1..=REACH).flat_map(|back| lines(page.checked_sub(back)).map(move |other| (other, back)));
        let earlier = Vec::from_iter(earlier.filter(|(other, back)| recurs(other, line, *back)));
        let is_on = |other: usize| {
            let distance = other.abs_diff(page);
            lines(Some(other))
                .any(|own| if other < page { recurs(own, line, distance) } else { recurs(line, own, distance) })
        };
        let near = (page.saturating_sub(REACH)..candidates.len().min(page + REACH + 1)).filter(|&other| other != page);
        let (with, without): (Vec<usize>, Vec<usize>) = near.partition(|&other| is_on(other));
        // A first page or a chapter's often has no header.
        let is_on_most = !with.is_empty() && with.len() >= 2 * without.len();
        let is_on_its_side = with.len() >= 2 && without.iter().all(|other| other % 2 != page % 2);
        let Some(place) = (is_on_most || is_on_its_side).then(|| place_of(line, blocks)).flatten() else { continue };
        let is_repeat = earlier.iter().any(|(other, back)| {
            other.text == line.text || without_folio(other, page - back) == without_folio(line, page)
        });
        let is_title = *is_header && matches!(&blocks[place.0], Block::Heading(_, text) if text.len() == place.1.len());
        if is_title && earlier.iter().all(|(other, _)| other.text != line.text) {
            continue;
        }
        replace(blocks, place, "");
        // "Total: 340" is each page's own, however often it recurs.
        if !is_repeat || line.text.contains(": ") {
            blocks.insert(if *is_header { 0 } else { blocks.len() }, Block::Paragraph(line.text.clone()));
        }
    }
}

/// The body may have the same words, so a line is taken only where it stands alone, or if the page has it only once.
fn place_of(line: &Line, blocks: &[Block]) -> Option<(usize, Range<usize>)> {
    let found = places(blocks, &line.text);
    let is_only = found.len() == 1;
    found.into_iter().find(|(index, span)| {
        let (Block::Paragraph(text) | Block::Heading(_, text)) = &blocks[*index] else { return false };
        let is_at_an_end = span.start == 0 || span.end == text.len();
        span.len() == text.len() || (is_only && (is_at_an_end || span.len() > TELLING_BYTES))
    })
}
