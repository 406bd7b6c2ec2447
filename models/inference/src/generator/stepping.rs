//! llama.cpp as an engine for batching.

use anyhow::{Context, Result};
use llama_cpp_2::model::RopeType;
use ragwell_core::images::IMAGE_ROW;
use ragwell_weights::adapter::Adapter;

use super::Generator;
use crate::engine::{Engine, Piece, Step};
use crate::llama::{Input, Row};

/// A token's position, and the one after all so far. In Qwen2.5-VL an image's vectors share their first position, and
/// together take as many as the longer side of their grid.
#[derive(Clone, Copy, Default)]
pub(super) struct Place {
    own: usize,
    next: usize,
}

impl Engine for Generator {
    fn add_adapter(&mut self, id: &str, adapter: &Adapter) -> Result<()> {
        // llama.cpp takes an adapter only as a file.
        let folder = tempfile::tempdir()?;
        let file = folder.path().join("adapter.gguf");
        ragwell_weights::gguf::write_adapter(adapter, &file)?;
        self.session.load_adapter(id, &file)
    }

    fn remove_adapter(&mut self, id: &str) -> Result<()> {
        self.session.free_adapter(id)
    }

    fn step(&mut self, Step { adapter, pieces, .. }: Step) -> Result<Vec<Vec<f32>>> {
        self.session.apply(adapter)?;
        let (mut rows, knows_cells) = (Vec::new(), self.session.model().rope_type() == Some(RopeType::MRope));
        for &Piece { sequence, start, ref tokens, ref image_rows, outputs } in pieces {
            let (places, mut image_rows) = (self.places.entry(sequence).or_default(), image_rows.iter());
            places.truncate(start);
            for (index, &token) in tokens.iter().enumerate() {
                let seen =
                    (token == IMAGE_ROW).then(|| image_rows.next().context("an image is missing")).transpose()?;
                let [down, across] = seen.filter(|_| knows_cells).map_or([0, 0], |seen| seen.cell);
                let last = places.last().copied().unwrap_or_default();
                let own = if down + across > 0 { last.own } else { last.next };
                places.push(Place { own, next: last.next.max(own + down.max(across) + 1) });
                rows.push(Row {
                    input: seen.map_or(Input::Token(token), |seen| Input::Vector(&seen.vector)),
                    position: [own, own + down, own + across],
                    sequence,
                    is_output: index + outputs >= tokens.len(),
                });
            }
        }
        self.session.decode(&rows)
    }

    fn branch(&mut self, from: usize, to: usize, length: usize) -> Result<()> {
        let mut places = self.places.get(&from).cloned().unwrap_or_default();
        let end = places.get(length).map(|first_lost| first_lost.own).or(places.last().map(|last| last.next));
        places.truncate(length);
        self.places.insert(to, places);
        self.session.branch(from, to, end.unwrap_or(0))
    }

    fn can_rewind(&self) -> bool {
        !self.session.model().is_recurrent() && !self.session.model().is_hybrid()
    }

    fn as_llama(&mut self) -> Option<&mut Generator> {
        Some(self)
    }
}
