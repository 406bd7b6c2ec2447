//! Turns what the conversion library makes of a file into blocks.

use std::collections::HashMap;

use anydoc::ConvertError;
use anydoc::model::{self, Asset, CellSlot, ImageSource, Inline, Table, TableKind};
use anyhow::{Result, anyhow};

use super::package::Package;
use super::{annotations, damaged, encrypted, equations};
use crate::figures::Gallery;
use crate::outline::{Block, flatten};
use crate::tables::{Spanning, spread};

const EMBEDDED_FILE: &str = "application/vnd.ms-ole-object";

pub fn parse(bytes: &[u8], format: anydoc::Format) -> Result<model::Document> {
    anydoc::to_document(bytes, format).map_err(|error| match error {
        ConvertError::Encrypted => encrypted(),
        ConvertError::ResourceLimit { detail, .. } => anyhow!("it is past a limit ({detail}); split it"),
        other => damaged(other),
    })
}

pub struct Converter<'a> {
    parsed: &'a model::Document,
    /// Holds the pictures, where the library got a copy without them.
    package: Option<Package<'a>>,
    pub gallery: Gallery<'a>,
    /// The number that each note is shown with.
    notes: HashMap<&'a str, usize>,
}

impl<'a> Converter<'a> {
    pub fn new(parsed: &'a model::Document, package: Option<Package<'a>>, gallery: Gallery<'a>) -> Self {
        let notes = parsed.notes.iter().map(|note| note.id.as_str()).zip(1..).collect();
        Self { parsed, package, gallery, notes }
    }

    /// The body, and then its footnotes and endnotes.
    pub fn whole(&mut self) -> Result<Vec<Block>> {
        let parsed = self.parsed;
        let mut blocks = self.blocks(&parsed.blocks)?;
        for (number, note) in (1..).zip(&parsed.notes) {
            let text = self.flat(&note.blocks, &mut blocks)?;
            blocks.push(Block::Paragraph(format!("[{number}] {text}")));
        }
        Ok(blocks)
    }

    pub fn blocks(&mut self, given: &[model::Block]) -> Result<Vec<Block>> {
        let mut blocks = Vec::new();
        for block in given {
            self.add(block, &mut blocks)?;
        }
        Ok(blocks)
    }

    fn add(&mut self, block: &model::Block, blocks: &mut Vec<Block>) -> Result<()> {
        match block {
            model::Block::Heading { level, content, .. } => {
                let text = self.text(content, blocks)?;
                blocks.push(Block::Heading(*level, text));
            }
            model::Block::Paragraph(content) => {
                let text = self.text(content, blocks)?;
                blocks.push(Block::Paragraph(text));
            }
            model::Block::List(list) => {
                for (number, item) in (list.start..=u64::MAX).zip(&list.items) {
                    let label = item.marker_label.clone().unwrap_or_else(|| list.marker.label(number));
                    let mut content = self.blocks(&item.blocks)?;
                    // An item that opens with an inner list shows no label of its own.
                    if !matches!(item.blocks.first(), Some(model::Block::List(_))) {
                        put_label(&label, &mut content);
                    }
                    blocks.append(&mut content);
                }
            }
            model::Block::Table(layout) if layout.kind == TableKind::Layout => {
                for cell in layout.grid.iter().flat_map(|row| cells(row)) {
                    blocks.extend(self.blocks(&cell.blocks)?);
                }
            }
            model::Block::Table(data) => self.add_table(data, blocks)?,
            model::Block::BlockQuote(inner) => blocks.extend(self.blocks(inner)?),
            model::Block::CodeBlock { text, .. } => blocks.push(Block::Paragraph(text.clone())),
            model::Block::Math(latex) => blocks.push(Block::Paragraph(equations::plain(latex))),
            model::Block::Rule => {}
        }
        Ok(())
    }

    fn add_table(&mut self, table: &Table, blocks: &mut Vec<Block>) -> Result<()> {
        let mut rows = Vec::new();
        for row in &table.grid {
            let mut spanning = Vec::new();
            for cell in cells(row) {
                let text = self.flat(&cell.blocks, blocks)?;
                spanning.push(Spanning { text, columns: cell.col_span as usize, rows: cell.row_span as usize });
            }
            rows.push(spanning);
        }
        blocks.push(Block::Table(spread(rows)));
        Ok(())
    }

    /// The blocks as one line. Their pictures go to `figures`.
    fn flat(&mut self, given: &[model::Block], figures: &mut Vec<Block>) -> Result<String> {
        let mut blocks = self.blocks(given)?;
        figures.extend(blocks.extract_if(.., |block| matches!(block, Block::Figure(_))));
        Ok(flatten(blocks))
    }

    fn text(&mut self, content: &[Inline], figures: &mut Vec<Block>) -> Result<String> {
        let mut line = String::new();
        for inline in content {
            match inline {
                Inline::Text { text, .. } => line += text,
                Inline::Math(latex) => line += &equations::plain(latex),
                Inline::Link { content, .. } => line += &self.text(content, figures)?,
                Inline::Image { alt, source } => match self.figure(alt, source)? {
                    Some(figure) => figures.push(figure),
                    None => line += alt,
                },
                Inline::NoteRef(id) => line.extend(self.notes.get(id.as_str()).map(|number| format!(" [{number}]"))),
                Inline::Checkbox(is_ticked) => line += annotations::checkbox(*is_ticked),
                Inline::LineBreak => line.push('\n'),
                Inline::Anchor(_) => {}
            }
        }
        Ok(line)
    }

    fn figure(&mut self, description: &str, source: &ImageSource) -> Result<Option<Block>> {
        let asset: &Asset = match source {
            ImageSource::Asset(id) => &self.parsed.assets[id.0],
            ImageSource::External(_) => {
                self.gallery.miss("it is linked, and not inside the file; embed it");
                return Ok(None);
            }
            ImageSource::Unavailable => return Ok(None),
        };
        if asset.media_type == EMBEDDED_FILE {
            self.gallery.leave_out("an embedded object is left out; save it as a file of its own, and add that");
            return Ok(None);
        }
        match &mut self.package {
            Some(package) => self.gallery.file(&package.bytes(&asset.origin_part)?, "", description),
            None => self.gallery.file(&asset.bytes, "", description),
        }
    }
}

fn put_label(label: &str, content: &mut [Block]) {
    let first = content.iter_mut().find(|block| !matches!(block, Block::Figure(_)));
    if let Some(Block::Paragraph(text) | Block::Heading(_, text)) = first
        && !text.trim().is_empty()
    {
        *text = format!("{label} {}", text.trim_start());
    }
}

fn cells(row: &[CellSlot]) -> impl Iterator<Item = &model::Cell> {
    row.iter().filter_map(|slot| if let CellSlot::Origin(cell) = slot { Some(cell) } else { None })
}
