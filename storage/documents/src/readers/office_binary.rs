//! Word and PowerPoint files in their formats from before 2007.

use anyhow::Result;
use undoc::model::RevisionType;
use undoc::{Cell, Paragraph, Table};

use super::binary_extras::{self, Labels};
use super::{damaged, encrypted, superscript};
use crate::figures::{Gallery, find_captions, find_captions_on_a_slide};
use crate::outline::{Block, Outline, flatten};
use crate::tables::{Spanning, spread};
use crate::{Document, Reading};

pub fn read(bytes: &[u8], has_slides: bool, reading: Reading) -> Result<Document> {
    let parsed = undoc::parse_bytes(bytes).map_err(|error| match error {
        undoc::Error::Encrypted => encrypted(),
        other => damaged(other),
    })?;
    let mut outline = Outline::default();
    let mut gallery = Gallery::new(reading);
    let mut labels = if has_slides { Labels::default() } else { Labels::of_word_file(bytes) };
    let margin = |paragraphs: &Option<Vec<Paragraph>>| {
        Vec::from_iter(paragraphs.iter().flatten().map(|text| paragraph(text, &mut Labels::default())))
    };
    for (number, section) in (1..).zip(&parsed.sections) {
        if has_slides {
            outline.start(number, format!("slide {number}"));
            gallery.page = Some(number);
        }
        outline.add(margin(&section.header));
        outline.add(margin(&section.footer));
        let mut content = Vec::new();
        for block in &section.content {
            for (id, description) in pictures(block) {
                match parsed.resources.get(id) {
                    Some(file) => content.extend(gallery.file(&file.data, "", description.unwrap_or_default())?),
                    None => gallery.miss("it is linked, and not inside the file; embed it"),
                }
            }
            content.extend(blocks(block, &mut labels));
        }
        if has_slides {
            find_captions_on_a_slide(&mut content)
        } else {
            find_captions(&mut content)
        }
        outline.add(content);
        outline.add(margin(&section.notes));
    }
    gallery.gaps.extend(binary_extras::left_out(bytes));
    Ok(Document { gaps: gallery.gaps, ..outline.finish() })
}

/// Each picture's id among the document's resources, and its description.
type Shown<'a> = Vec<(&'a str, Option<&'a str>)>;

fn pictures(block: &undoc::Block) -> Shown<'_> {
    fn in_paragraph(paragraph: &Paragraph) -> Shown<'_> {
        paragraph.images.iter().map(|image| (image.resource_id.as_str(), image.alt_text.as_deref())).collect()
    }
    fn in_table(table: &Table) -> Shown<'_> {
        let cells = table.rows.iter().flat_map(|row| &row.cells);
        cells
            .flat_map(|cell| {
                cell.content.iter().flat_map(in_paragraph).chain(cell.nested_tables.iter().flat_map(in_table))
            })
            .collect()
    }
    match block {
        undoc::Block::Paragraph(paragraph) => in_paragraph(paragraph),
        undoc::Block::Table(table) => in_table(table),
        undoc::Block::Image { resource_id, alt_text, .. } => vec![(resource_id, alt_text.as_deref())],
        _ => Vec::new(),
    }
}

fn blocks(block: &undoc::Block, labels: &mut Labels) -> Vec<Block> {
    match block {
        undoc::Block::Paragraph(text) => vec![paragraph(text, labels)],
        undoc::Block::Table(cells) => {
            vec![Block::Paragraph(cells.caption.clone().unwrap_or_default()), table(cells, labels)]
        }
        undoc::Block::Note { label, content } => {
            vec![Block::Paragraph(format!(
                "[{label}] {}",
                flatten(content.iter().map(|text| paragraph(text, labels)).collect())
            ))]
        }
        undoc::Block::Image { alt_text, .. } => vec![Block::Paragraph(alt_text.clone().unwrap_or_default())],
        _ => Vec::new(),
    }
}

fn paragraph(paragraph: &Paragraph, labels: &mut Labels) -> Block {
    let mut text = String::new();
    let mut bare = String::new();
    let mut was_raised = false;
    for run in paragraph.runs.iter().filter(|run| run.revision != RevisionType::Deleted) {
        let is_power = run.style.superscript && !was_raised && superscript::starts_a_power(&run.text);
        bare += &run.text;
        was_raised = run.style.superscript;
        text.extend([if is_power { "^" } else { "" }, &run.text]);
        text.extend(run.note.iter().map(|label| format!(" [{label}]")));
        text.extend((run.line_break || run.page_break).then_some('\n'));
    }
    let counted =
        paragraph.list_info.as_ref().map(|item| item.number.map_or("-".into(), |number| format!("{number}.")));
    let may_have_label = !text.trim().is_empty() && (counted.is_some() || paragraph.is_heading());
    if may_have_label && let Some(label) = labels.take(&bare).or(counted.filter(|_| !paragraph.is_heading())) {
        text = format!("{label} {text}");
    }
    if paragraph.is_heading() { Block::Heading(paragraph.heading.level(), text) } else { Block::Paragraph(text) }
}

fn table(cells: &Table, labels: &mut Labels) -> Block {
    let mut cell = |cell: &Cell| {
        let mut content = Vec::from_iter(cell.content.iter().map(|text| paragraph(text, labels)));
        content.extend(cell.nested_tables.iter().map(|inner| table(inner, labels)));
        Spanning { text: flatten(content), columns: cell.col_span as usize, rows: cell.row_span as usize }
    };
    Block::Table(spread(cells.rows.iter().map(|row| row.cells.iter().map(&mut cell).collect())))
}
