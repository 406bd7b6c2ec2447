//! A layer's seven projections as four matrices: those that read the same input are stacked.

use std::ops::Range;

use ragwell_weights::architecture::{Architecture, Projection};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stack {
    /// Queries, keys and values.
    Heads,
    Output,
    GateAndUp,
    Down,
}

/// One projection of a stack.
pub struct Part {
    pub projection: Projection,
    /// Its place among the stack's projections.
    pub index: usize,
    /// Its outputs among the stack's.
    pub outputs: Range<usize>,
}

impl Part {
    /// Its columns among those of the stack's low-rank values.
    pub fn low(&self, rank: usize) -> Range<usize> {
        self.index * rank..(self.index + 1) * rank
    }
}

impl Stack {
    pub const ALL: [Self; 4] = [Self::Heads, Self::Output, Self::GateAndUp, Self::Down];

    pub fn projections(self) -> &'static [Projection] {
        match self {
            Self::Heads => &[Projection::Query, Projection::Key, Projection::Value],
            Self::Output => &[Projection::Output],
            Self::GateAndUp => &[Projection::Gate, Projection::Up],
            Self::Down => &[Projection::Down],
        }
    }

    pub fn parts(self, shape: &Architecture) -> impl Iterator<Item = Part> {
        let mut end = 0;
        self.projections().iter().enumerate().map(move |(index, &projection)| {
            let start = end;
            end += shape.shape(projection)[0];
            Part { projection, index, outputs: start..end }
        })
    }

    /// Outputs and inputs.
    pub fn shape(self, shape: &Architecture) -> [usize; 2] {
        [self.parts(shape).map(|part| part.outputs.len()).sum(), shape.shape(self.projections()[0])[1]]
    }

    /// In a packed file.
    pub fn name(self, layer: usize) -> String {
        format!("{layer}.{self:?}")
    }
}
