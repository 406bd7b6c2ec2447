//! Puts each value of a filled form beside its printed label.

use std::ops::Range;
use std::sync::LazyLock;

use hayro::kurbo::Rect;
use regex::Regex;

use super::pdf_annotations::{Field, Value};
use super::pdf_labels::{Form, is_level, is_under};
use super::pdf_layout::Line;
use super::pdf_mending::{places, replace, texts};
use super::pdf_print::Print;
use crate::outline::Block;

/// Finding a label compares every box with every line. On a page with more boxes, the fields' own names are used.
const MAX_LABELLED: usize = 500;

/// The line that a value is written on.
static RULE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\s*(_{3,}|\.{5,})").expect("a test compiles it"));

/// A line of the filled form, and the printed line whose place it takes.
struct Entry<'a> {
    place: Option<&'a Line>,
    text: String,
}

/// `fields` have their bounds in the same frame as the print.
pub fn fill_in(blocks: &mut Vec<Block>, mut fields: Vec<Field>, print: &Print) {
    fields.sort_by_key(|field| reading_order(field.bounds));
    let boxes = Vec::from_iter(fields.iter().map(|field| field.bounds).filter(|_| fields.len() <= MAX_LABELLED));
    let mut lines = print.lines_around(&boxes);
    lines.retain(|line| !boxes.is_empty() && line.text.contains(char::is_alphanumeric));
    let printed = print.lines();
    let form = Form { lines: &lines, boxes: &boxes };
    let is_checkbox = |field: &&Field| matches!(field.value, Value::Ticked(_));
    let options = Vec::from_iter(fields.iter().filter(is_checkbox).filter_map(|field| form.option(field.bounds)));

    let mut entries: Vec<Entry> = Vec::new();
    let mut question: Option<(&Line, Rect)> = None;
    let mut last_in_grid: Option<Rect> = None;
    for field @ Field { bounds, value, .. } in &fields {
        let inside = printed.iter().find(|line| is_label_inside(line, field));
        let heading = (inside.is_none() && form.is_in_grid(*bounds)).then(|| form.column_heading(*bounds)).flatten();
        let follows =
            std::mem::replace(&mut last_in_grid, heading.map(|_| *bounds)).is_some_and(|last| is_level(last, *bounds));
        match (heading, value) {
            (Some(heading), _) => {
                let row = form.row_label(*bounds);
                let entry = Entry { place: row.or(Some(heading)), text: text(field, [row, Some(heading)]) };
                match entries.last_mut().filter(|_| follows && row.is_none()) {
                    // Without a label, only their line keeps a row's cells together.
                    Some(last) => last.text += &format!("; {}", entry.text),
                    None => entries.push(entry),
                }
            }
            (None, Value::Typed(_)) => {
                let label = inside.or(form.label(*bounds));
                entries.push(Entry { place: label, text: text(field, [label, None]) });
            }
            (None, Value::Ticked(_)) => {
                let option = form.option(*bounds);
                let start = option.map_or(*bounds, |option| option.bounds.union(*bounds));
                let beside = question.filter(|(_, last)| is_level(*last, *bounds));
                let over = question.filter(|(_, last)| is_under(*bounds, *last));
                let own = form.left_of(start).or(form.above(start).filter(|_| beside.is_none()));
                let own = own.filter(|own| options.iter().all(|option| option.bounds != own.bounds));
                question = own.or(beside.or(over).map(|(line, _)| line)).map(|line| (line, *bounds));
                entries.extend(own.map(|line| Entry { place: Some(line), text: String::new() }));
                entries
                    .push(Entry { place: option.or(own), text: text(field, [question.map(|(line, _)| line), option]) });
            }
        }
    }
    put(blocks, entries, &printed);
}

fn reading_order(bounds: Rect) -> (i64, i64) {
    ((bounds.center().y / 6.0).round() as i64, bounds.x0 as i64)
}

/// What is printed in a box is its value, or else its label.
fn is_label_inside(line: &Line, field: &Field) -> bool {
    let Value::Typed(value) = &field.value else { return false };
    field.bounds.contains(line.bounds.center())
        && line.text.contains(char::is_alphabetic)
        && !value.replace(' ', "").contains(&line.text.replace(' ', ""))
}

fn text(field: &Field, labels: [Option<&Line>; 2]) -> String {
    let mut names =
        Vec::from_iter(labels.iter().flatten().map(|line| line.text.trim_matches(['_', '.', '…', ':', ' ', '*'])));
    let is_labelled = !names.is_empty();
    names.extend((!is_labelled && !field.name.is_empty()).then_some(field.name.as_str()));
    match &field.value {
        Value::Ticked(is_ticked) => format!("{} ({}ticked)", names.join(": "), if *is_ticked { "" } else { "not " }),
        Value::Typed(value) if value.is_empty() && !is_labelled => String::new(),
        Value::Typed(value) if value.is_empty() => format!("{}: (not filled in)", names.join(", ")),
        Value::Typed(value) if names.is_empty() => value.clone(),
        Value::Typed(value) => format!("{}: {value}", names.join(", ")),
    }
}

/// Each label gives way to its entries. Those whose label cannot be told in the page's text follow that.
fn put(blocks: &mut Vec<Block>, entries: Vec<Entry>, printed: &[Line]) {
    let mut placed: Vec<((usize, Range<usize>), String)> = Vec::new();
    let mut others = String::new();
    for Entry { place, text } in entries {
        let place = place.and_then(|label| place_of(label, blocks, printed));
        let overlaps = |(index, span): &(usize, Range<usize>)| {
            place.as_ref().is_some_and(|(own, at)| own == index && at.start < span.end && span.start < at.end)
        };
        match (placed.iter_mut().find(|(other, _)| overlaps(other)), place.clone()) {
            (Some((_, earlier)), _) => *earlier += &format!("\n{text}"),
            (None, Some(place)) => placed.push((place, text)),
            (None, None) => others += &format!("\n{text}"),
        }
    }
    placed.sort_by_key(|((index, span), _)| std::cmp::Reverse((*index, span.start)));
    let filled = |text: &str| text.lines().filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n");
    for (place, text) in placed {
        replace(blocks, place, &filled(&text));
    }
    for text in texts(blocks) {
        *text = RULE.replace_all(text, "").into();
    }
    blocks.push(Block::Paragraph(filled(&others)));
}

/// A label that the page repeats, such as "Name", is the same one of them in the text as in the print.
fn place_of(label: &Line, blocks: &[Block], printed: &[Line]) -> Option<(usize, Range<usize>)> {
    let found = places(blocks, &label.text);
    let namesakes = Vec::from_iter(printed.iter().filter(|line| line.text.starts_with(&label.text)));
    let before = namesakes.iter().filter(|line| reading_order(line.bounds) < reading_order(label.bounds)).count();
    let rank = match found.len() {
        1 if namesakes.len() <= 1 => 0,
        count if count == namesakes.len() => before,
        _ => return None,
    };
    found.into_iter().nth(rank).filter(|(index, _)| matches!(blocks[*index], Block::Paragraph(_)))
}
