//! Ragwell's CPU decoder as an engine. A sequence gets the same logits, to the bit, however its tokens are cut into
//! steps and whatever else is in them.

use std::collections::HashMap;
use std::iter::zip;

use anyhow::{Context, Result};
use ragwell_core::images::IMAGE_ROW;
use ragwell_decoder::{Cache, Decoder, Input, Keep, LoadedAdapter, Row, Sequence, Span, Weights};
use ragwell_weights::adapter::Adapter;
use rayon::ThreadPool;

use super::{Engine, Piece, Step};

pub struct KernelEngine {
    decoder: Decoder,
    adapters: HashMap<String, LoadedAdapter>,
    caches: HashMap<usize, Cache>,
    /// For steps that somebody waits for, and for the others.
    threads: [ThreadPool; 2],
}

impl KernelEngine {
    pub fn new(weights: Weights, threads: [ThreadPool; 2]) -> Self {
        Self { decoder: Decoder::new(weights), adapters: HashMap::new(), caches: HashMap::new(), threads }
    }
}

impl Engine for KernelEngine {
    fn add_adapter(&mut self, id: &str, adapter: &Adapter) -> Result<()> {
        let isa = self.decoder.isa();
        let loaded = self.threads[0].install(|| LoadedAdapter::for_answering(isa, adapter));
        self.adapters.insert(id.into(), loaded);
        Ok(())
    }

    fn remove_adapter(&mut self, id: &str) -> Result<()> {
        self.adapters.remove(id);
        Ok(())
    }

    fn step(&mut self, Step { adapter, pieces, background }: Step) -> Result<Vec<Vec<f32>>> {
        let adapter = adapter.map(|id| self.adapters.get(id).context("the adapter is not loaded")).transpose()?;
        let mut caches =
            Vec::from_iter(pieces.iter().map(|piece| self.caches.remove(&piece.sequence).unwrap_or_default()));
        let threads = &self.threads[usize::from(background)];
        let logits = threads.install(|| run(&mut self.decoder, adapter, pieces, &mut caches));
        self.caches.extend(zip(pieces.iter().map(|piece| piece.sequence), caches));
        logits
    }

    fn branch(&mut self, from: usize, to: usize, length: usize) -> Result<()> {
        let mut cache = self.caches.get(&from).cloned().unwrap_or_default();
        cache.truncate(length);
        self.caches.insert(to, cache);
        Ok(())
    }
}

fn run(
    decoder: &mut Decoder,
    adapter: Option<&LoadedAdapter>,
    pieces: &[Piece],
    caches: &mut [Cache],
) -> Result<Vec<Vec<f32>>> {
    let mut rows = Vec::new();
    let mut sequences = Vec::new();
    for (piece, cache) in zip(pieces, caches) {
        let mut image_rows = piece.image_rows.iter();
        for (position, &token) in zip(piece.start.., &piece.tokens) {
            let input = match token {
                IMAGE_ROW => Input::Vector(&image_rows.next().context("an image is missing")?.vector),
                _ => Input::Token(token),
            };
            rows.push(Row { input, position });
        }
        let span = Span { first: piece.start, count: piece.tokens.len(), wanted: piece.outputs };
        sequences.push(Sequence { span, cache, branches: &[] });
    }
    let hidden = decoder.forward(adapter, &rows, &mut sequences, Keep::Caches)?;
    if hidden.is_empty() {
        return Ok(Vec::new());
    }
    let vocabulary = decoder.shape().vocabulary;
    Ok(decoder.logits(&hidden).chunks_exact(vocabulary).map(Vec::from).collect())
}
