//! What the library for Office's formats from before 2007 gets wrong or passes over.

use std::collections::{HashMap, VecDeque};
use std::io::{Cursor, Read};

use anydoc::model::{Block, CellSlot, Inline, inlines_to_plain_text};
use cfb::CompoundFile;

use crate::Gap;

/// Where a Word file's header counts the characters of its comments and of its text boxes ([MS-DOC] 2.5.4).
const WORD_COUNTS: [usize; 2] = [0x5c, 0x64];
/// The record that opens the text of an Excel comment or text box ([MS-XLS] 2.4.329).
const TEXT_OBJECT: u16 = 0x01b6;

/// The numbers that Word shows before paragraphs and headings. The conversion library knows them, but drops raised
/// numbers and headers, so it lends only these.
#[derive(Default)]
pub struct Labels(HashMap<String, VecDeque<String>>);

impl Labels {
    pub fn of_word_file(bytes: &[u8]) -> Self {
        let mut labels = Self::default();
        labels.gather(&anydoc::to_document(bytes, anydoc::Format::Doc).unwrap_or_default().blocks);
        labels
    }

    /// That of the next numbered paragraph with this text.
    pub fn take(&mut self, text: &str) -> Option<String> {
        self.0.get_mut(&key(text))?.pop_front()
    }

    fn add(&mut self, content: &[Inline], label: String) {
        self.0.entry(key(&inlines_to_plain_text(content))).or_default().push_back(label);
    }

    fn gather(&mut self, blocks: &[Block]) {
        for block in blocks {
            match block {
                Block::Heading { content, .. } if let [Inline::Text { text, .. }, rest @ ..] = &content[..] => {
                    self.add(rest, text.trim().into());
                }
                Block::List(list) => {
                    for (number, item) in (list.start..=u64::MAX).zip(&list.items) {
                        if let Some(Block::Paragraph(content)) = item.blocks.first() {
                            self.add(content, item.marker_label.clone().unwrap_or_else(|| list.marker.label(number)));
                        }
                        self.gather(&item.blocks);
                    }
                }
                Block::Table(table) => {
                    for slot in table.grid.iter().flatten() {
                        if let CellSlot::Origin(cell) = slot {
                            self.gather(&cell.blocks);
                        }
                    }
                }
                _ => {}
            }
        }
    }
}

fn key(text: &str) -> String {
    text.chars().filter(|sign| sign.is_alphanumeric()).collect()
}

/// A gap if a .doc or .xls file has comments or text boxes.
pub fn left_out(bytes: &[u8]) -> Option<Gap> {
    let mut file = CompoundFile::open(Cursor::new(bytes)).ok()?;
    let mut stream = |name: &str| {
        let mut content = Vec::new();
        file.open_stream(name)
            .and_then(|mut stream| stream.read_to_end(&mut content))
            .map(|_| content)
            .unwrap_or_default()
    };
    let word = stream("WordDocument");
    let workbook = stream("Workbook");
    let number = |at: usize| Some(u16::from_le_bytes(workbook.get(at..at + 2)?.try_into().ok()?));
    let mut records = std::iter::successors(Some(0), |&at| Some(at + 4 + usize::from(number(at + 2)?)));
    let has_any = WORD_COUNTS.iter().any(|&at| word.get(at..at + 4).is_some_and(|count| count != [0; 4]))
        || records.any(|at| number(at) == Some(TEXT_OBJECT));
    has_any.then(|| Gap::new(None, "its comments and text boxes are left out; save it as .docx or .xlsx"))
}
