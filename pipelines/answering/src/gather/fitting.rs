//! Cuts passages down to the room that a prompt has for them.

use anyhow::Result;
use ragwell_core::Passage;
use ragwell_core::prompt::{ChatEncoder, passage_tokens};

use crate::parts::{Library, PieceSize};
use crate::tables::Table;

/// The most tokens that stand around a passage in a prompt.
const SEPARATOR_TOKENS: usize = 8;

pub struct Fitter<'a> {
    pub encoder: &'a dyn ChatEncoder,
    pub library: &'a dyn Library,
    /// The tokens that the question leaves for passages.
    pub room: usize,
}

impl Fitter<'_> {
    /// Cuts each table that cannot fit down to the rows that bear most on `query`. Returns the other rows.
    pub fn narrow_tables(&self, passages: &mut [Passage], query: &str) -> Result<Vec<Passage>> {
        let row_tokens = |row: &str| self.count_tokens(row).saturating_add(1);
        let mut other_rows = Vec::new();
        for passage in passages {
            let Some(table) = Table::whole(&passage.text) else { continue };
            let header = Passage { text: table.head.into(), ..passage.clone() };
            let room = self.room.saturating_sub(passage_tokens(self.encoder, &header)? + SEPARATOR_TOKENS);
            let [kept, rest] = table.parted(query, room, row_tokens);
            if !kept.is_empty() && !rest.is_empty() {
                other_rows.push(Passage { text: table.with_rows(&rest), ..passage.clone() });
                passage.text = table.with_rows(&kept);
            }
        }
        Ok(other_rows)
    }

    /// Splits each passage that cannot fit even alone.
    pub fn split_oversized(&self, passages: Vec<Passage>) -> Result<Vec<Passage>> {
        let count_tokens = |text: &str| self.count_tokens(text);
        let size =
            PieceSize { max_tokens: self.room - SEPARATOR_TOKENS, overlap: self.room / 5, count_tokens: &count_tokens };
        let mut fitted = Vec::new();
        for passage in passages {
            if passage_tokens(self.encoder, &passage)? <= self.room {
                fitted.push(passage);
            } else {
                fitted.extend(self.library.split(&passage, size)?);
            }
        }
        Ok(fitted)
    }

    /// A text that cannot be encoded fits nowhere.
    fn count_tokens(&self, text: &str) -> usize {
        self.encoder.encode_text(text).map_or(usize::MAX, |ids| ids.len())
    }
}
