//! OpenDocument text, RTF and EPUB.

use anydoc::ConvertError;
use anydoc::model::{self, CellSlot, Table, TableKind, inlines_to_plain_text};
use anyhow::{Result, anyhow};

use super::{damaged, encrypted, superscript_epub, superscript_rtf, superscript_xml};
use crate::Document;
use crate::outline::{Block, Outline, flatten};
use crate::tables::{Spanning, spread};

pub fn read_odt(bytes: &[u8]) -> Result<Document> {
    read(&superscript_xml::marked_odt(bytes).map_err(damaged)?, anydoc::Format::Odt)
}

pub fn read_epub(bytes: &[u8]) -> Result<Document> {
    read(&superscript_epub::marked(bytes).map_err(damaged)?, anydoc::Format::Epub)
}

pub fn read_rtf(bytes: &[u8]) -> Result<Document> {
    read(&superscript_rtf::marked(bytes)?, anydoc::Format::Rtf)
}

fn read(bytes: &[u8], format: anydoc::Format) -> Result<Document> {
    let parsed = anydoc::to_document(bytes, format).map_err(|error| match error {
        ConvertError::Encrypted => encrypted(),
        ConvertError::ResourceLimit { detail, .. } => anyhow!("it is past a limit ({detail}); split it"),
        other => damaged(other),
    })?;
    let notes = parsed.notes.iter().flat_map(|note| &note.blocks);
    Ok(Outline::of(parsed.blocks.iter().chain(notes).flat_map(blocks).collect()))
}

fn all(inner: &[model::Block]) -> Vec<Block> {
    inner.iter().flat_map(blocks).collect()
}

fn blocks(block: &model::Block) -> Vec<Block> {
    match block {
        model::Block::Heading { level, content, .. } => vec![Block::Heading(*level, inlines_to_plain_text(content))],
        model::Block::Paragraph(content) => vec![Block::Paragraph(inlines_to_plain_text(content))],
        model::Block::List(list) => {
            let mut items = Vec::new();
            for (number, item) in (list.start..=u64::MAX).zip(&list.items) {
                let (first, mut content) = (items.len(), all(&item.blocks));
                items.append(&mut content);
                if let Some(Block::Paragraph(text) | Block::Heading(_, text)) = items.get_mut(first) {
                    *text =
                        format!("{} {text}", item.marker_label.clone().unwrap_or_else(|| list.marker.label(number)));
                }
            }
            items
        }
        model::Block::Table(layout) if layout.kind == TableKind::Layout => {
            layout.grid.iter().flat_map(|row| cells(row)).flat_map(|cell| all(&cell.blocks)).collect()
        }
        model::Block::Table(data) => vec![table(data)],
        model::Block::BlockQuote(inner) => all(inner),
        model::Block::CodeBlock { text, .. } | model::Block::Math(text) => vec![Block::Paragraph(text.clone())],
        model::Block::Rule => Vec::new(),
    }
}

fn cells(row: &[CellSlot]) -> impl Iterator<Item = &model::Cell> {
    row.iter().filter_map(|slot| if let CellSlot::Origin(cell) = slot { Some(cell) } else { None })
}

fn table(table: &Table) -> Block {
    let cell = |cell: &model::Cell| Spanning {
        text: flatten(all(&cell.blocks)),
        columns: cell.col_span as usize,
        rows: cell.row_span as usize,
    };
    Block::Table(spread(table.grid.iter().map(|row| cells(row).map(cell).collect())))
}
