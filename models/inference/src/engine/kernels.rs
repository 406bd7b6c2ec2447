//! The decoder's forward pass on ragwell's 8-bit CPU kernels. A sequence gets the same logits, to the bit, however its
//! tokens are cut into steps and whatever else is in them.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use ragwell_core::images::IMAGE_ROW;
use ragwell_kernels::{Aligned, Isa, Matrix, MatrixMut, Quantized, TILE_ROWS, Write, zeros};
use ragwell_weights::adapter::{Adapter, Layout};
use ragwell_weights::architecture::Architecture;
use ragwell_weights::architecture::Projection::{self, Down, Gate, Key, Output, Query, Up, Value};
use rayon::ThreadPool;
use rayon::prelude::*;

use super::attention::attend;
use super::cache::Cache;
use super::weights::{Linear, Weights};
use super::{Engine, Piece, Step};

pub struct KernelEngine {
    isa: Isa,
    shape: Architecture,
    weights: Weights,
    adapters: HashMap<String, Turned>,
    caches: HashMap<usize, Cache>,
    /// For steps that somebody waits for, and for the others.
    threads: [ThreadPool; 2],
}

/// An adapter with each matrix transposed, as the f32 product takes it, and with its scale in B.
struct Turned {
    layout: Layout,
    values: Aligned<f32>,
}

impl KernelEngine {
    /// `gguf` is the conversion of a model of this shape.
    pub fn load(gguf: &Path, shape: &Architecture, isa: Isa, threads: [ThreadPool; 2]) -> Result<Self> {
        let weights = threads[0]
            .install(|| Weights::load(gguf, shape, isa))
            .with_context(|| format!("{} is damaged; delete it, and it is made again", gguf.display()))?;
        Ok(Self { isa, shape: shape.clone(), weights, adapters: HashMap::new(), caches: HashMap::new(), threads })
    }
}

impl Engine for KernelEngine {
    fn add_adapter(&mut self, id: &str, adapter: &Adapter) -> Result<()> {
        let (layout, mut values) = (adapter.layout().clone(), zeros(adapter.values().len()));
        for (layer, projection) in self.shape.projections() {
            let ranges = layout.ranges(layer, projection);
            for (range, [rows, columns]) in ranges.iter().zip(adapter.shapes(projection)) {
                let from = Matrix::new(&adapter.values()[range.clone()], columns);
                MatrixMut::new(&mut values[range.clone()], rows).copy_from(from.transposed());
            }
            values[ranges[1].clone()].iter_mut().for_each(|value| *value *= adapter.scale());
        }
        self.adapters.insert(id.into(), Turned { layout, values });
        Ok(())
    }

    fn remove_adapter(&mut self, id: &str) -> Result<()> {
        self.adapters.remove(id);
        Ok(())
    }

    fn step(&mut self, Step { adapter, pieces, background }: Step) -> Result<Vec<Vec<f32>>> {
        let adapter = adapter.map(|id| self.adapters.get(id).context("the adapter is not loaded")).transpose()?;
        let pass = Pass { isa: self.isa, shape: &self.shape, weights: &self.weights, adapter };
        self.threads[usize::from(background)].install(|| pass.run(pieces, &mut self.caches))
    }

    fn branch(&mut self, from: usize, to: usize, length: usize) -> Result<()> {
        let mut cache = self.caches.get(&from).cloned().unwrap_or_default();
        cache.truncate(length);
        self.caches.insert(to, cache);
        Ok(())
    }
}

struct Row<'a> {
    sequence: usize,
    position: usize,
    token: u32,
    /// An image's, in place of the token's.
    vector: Option<&'a [f32]>,
    /// A head's cosines, and then its sines.
    angles: Vec<f32>,
    is_output: bool,
}

/// Rows that pass through a layer together.
struct Tile<'a> {
    rows: &'a [Row<'a>],
    hidden: Vec<f32>,
    queries: Vec<f32>,
}

/// The left side of a product.
struct Input {
    values: Vec<f32>,
    width: usize,
    rounded: Quantized,
}

struct Pass<'a> {
    isa: Isa,
    shape: &'a Architecture,
    weights: &'a Weights,
    adapter: Option<&'a Turned>,
}

impl Pass<'_> {
    fn run(&self, pieces: &[Piece], caches: &mut HashMap<usize, Cache>) -> Result<Vec<Vec<f32>>> {
        let (shape, rows) = (self.shape, Vec::from_iter(pieces.iter().flat_map(|piece| self.rows(piece))));
        let tile_rows = rows.len().div_ceil(rows.len().div_ceil(TILE_ROWS)).next_multiple_of(4);
        let mut tiles: Vec<Tile> = rows.chunks(tile_rows).map(|rows| self.embed(rows)).collect::<Result<_>>()?;
        let kv_width = shape.kv_heads * shape.head_size;
        for layer in 0..shape.layers {
            let opened: Vec<[Vec<f32>; 2]> = tiles.par_iter_mut().map(|tile| self.open(layer, tile)).collect();
            for (tile, [keys, values]) in tiles.iter().zip(opened) {
                for (row, (keys, values)) in tile.rows.iter().zip(keys.chunks(kv_width).zip(values.chunks(kv_width))) {
                    caches.entry(row.sequence).or_default().put(shape, layer, row.position, keys, values);
                }
            }
            if layer + 1 == shape.layers {
                tiles.retain(|tile| tile.rows.iter().any(|row| row.is_output));
            }
            tiles.par_iter_mut().for_each(|tile| self.close(layer, tile, caches));
        }
        let states = tiles.iter().flat_map(|tile| tile.rows.iter().zip(tile.hidden.chunks_exact(shape.hidden)));
        let wanted: Vec<&[f32]> = states.filter(|(row, _)| row.is_output).map(|(_, hidden)| hidden).collect();
        if wanted.is_empty() {
            return Ok(Vec::new());
        }
        let input = self.input(self.norm(&wanted.concat(), &self.weights.final_norm), shape.hidden);
        Ok(self.multiply(self.weights.head(), &input, None).chunks_exact(shape.vocabulary).map(Vec::from).collect())
    }

    fn rows<'p>(&self, piece: &'p Piece) -> impl Iterator<Item = Row<'p>> {
        let mut vectors = piece.image_rows.iter().map(|row| &row.vector[..]);
        let first_output = piece.start + piece.tokens.len() - piece.outputs;
        (piece.start..).zip(&piece.tokens).map(move |(position, &token)| {
            let (cosines, sines): (Vec<f32>, Vec<f32>) = self.shape.rotation(position).unzip();
            let (angles, is_output) = ([cosines, sines].concat(), position >= first_output);
            let vector = if token == IMAGE_ROW { vectors.next() } else { None };
            Row { sequence: piece.sequence, position, token, vector, angles, is_output }
        })
    }

    fn embed<'r>(&self, rows: &'r [Row<'r>]) -> Result<Tile<'r>> {
        let mut hidden = vec![0.0; rows.len() * self.shape.hidden];
        for (row, hidden) in rows.iter().zip(hidden.chunks_exact_mut(self.shape.hidden)) {
            match row.vector {
                Some(vector) => {
                    ensure!(vector.len() == hidden.len(), "an image's vectors do not suit the model");
                    hidden.copy_from_slice(vector);
                }
                None => self.weights.embed(row.token as usize, hidden)?,
            }
        }
        Ok(Tile { rows, hidden, queries: Vec::new() })
    }

    /// Sets the tile's queries, and returns its keys and values.
    fn open(&self, layer: usize, tile: &mut Tile) -> [Vec<f32>; 2] {
        let weights = &self.weights.layers[layer];
        let input = self.input(self.norm(&tile.hidden, &weights.norms[0]), self.shape.hidden);
        let rotated = |projection: Projection| {
            let mut heads = self.project(layer, projection, &input);
            if let Some(weight) = weights.head_norms.get(projection as usize) {
                heads = self.norm(&heads, weight);
            }
            for (heads, row) in heads.chunks_exact_mut(self.shape.shape(projection)[0]).zip(tile.rows) {
                self.isa.rotate(heads, &row.angles, 1.0);
            }
            heads
        };
        let (queries, shared) = rayon::join(|| rotated(Query), || [rotated(Key), self.project(layer, Value, &input)]);
        tile.queries = queries;
        shared
    }

    /// Attention and the MLP.
    fn close(&self, layer: usize, tile: &mut Tile, caches: &HashMap<usize, Cache>) {
        let (isa, shape, width) = (self.isa, self.shape, self.shape.heads * self.shape.head_size);
        let mut attended = std::mem::take(&mut tile.queries);
        let mut rest = &mut attended[..];
        let runs = tile.rows.chunk_by(|a, b| a.sequence == b.sequence);
        let runs: Vec<_> = runs.filter_map(|run| Some((&run[0], rest.split_off_mut(..run.len() * width)?))).collect();
        runs.into_par_iter()
            .for_each(|(first, queries)| attend(isa, shape, layer, &caches[&first.sequence], first.position, queries));
        isa.add(&self.project(layer, Output, &self.input(attended, width)), &mut tile.hidden);

        let input = self.input(self.norm(&tile.hidden, &self.weights.layers[layer].norms[1]), shape.hidden);
        let (gate, mut up) = rayon::join(|| self.project(layer, Gate, &input), || self.project(layer, Up, &input));
        isa.gate_by(&gate, &mut up);
        isa.add(&self.project(layer, Down, &self.input(up, shape.intermediate)), &mut tile.hidden);
    }

    fn norm(&self, rows: &[f32], weight: &[f32]) -> Vec<f32> {
        let mut normed = vec![0.0; rows.len()];
        self.isa.rms_norm(rows, weight, self.shape.norm_epsilon, &mut normed);
        normed
    }

    fn input(&self, values: Vec<f32>, width: usize) -> Input {
        let mut rounded = Quantized::default();
        rounded.fill(self.isa, &values, width);
        Input { values, width, rounded }
    }

    fn project(&self, layer: usize, projection: Projection, input: &Input) -> Vec<f32> {
        let linear = &self.weights.layers[layer].projections[projection as usize];
        let Some(Turned { layout, values }) = self.adapter else { return self.multiply(linear, input, None) };
        let ([a, b], rank) = (layout.ranges(layer, projection).map(|range| &values[range]), layout.rank);
        let (left, mut low) =
            (Matrix::new(&input.values, input.width), vec![0.0; input.values.len() / input.width * rank]);
        self.isa.multiply(left, Matrix::new(a, rank), Write::Replace, MatrixMut::new(&mut low, rank));
        self.multiply(linear, input, Some([Matrix::new(&low, rank), Matrix::new(b, b.len() / rank)]))
    }

    /// `input · linearᵀ`, plus the product of the two matrices in `extra`.
    fn multiply(&self, linear: &Linear, input: &Input, extra: Option<[Matrix; 2]>) -> Vec<f32> {
        let rows = input.values.len() / input.width;
        let parts = linear.parts.par_iter().map(|(outputs, packed)| {
            let mut out = vec![0.0; rows * outputs.len()];
            packed.multiply(&input.rounded, Write::Replace, &mut out);
            if let Some([low, b]) = extra {
                self.isa.multiply(low, b.columns(outputs.clone()), Write::Add, MatrixMut::new(&mut out, outputs.len()));
            }
            if let Some(bias) = &linear.bias {
                out.chunks_exact_mut(outputs.len()).for_each(|row| self.isa.add(&bias[outputs.clone()], row));
            }
            out
        });
        let parts: Vec<Vec<f32>> = parts.collect();
        let in_order = (0..rows)
            .flat_map(|row| parts.iter().map(move |part| &part[row * part.len() / rows..][..part.len() / rows]));
        in_order.collect::<Vec<_>>().concat()
    }
}
