//! An adapter in the form that the float product takes.

use ragwell_kernels::{Isa, Matrix, PairsBuffer};
use ragwell_weights::adapter::{Adapter, Layout};
use rayon::prelude::*;

use crate::stack::Stack;

/// For one stack and one direction.
#[derive(Default)]
pub struct Factors {
    /// Its projections' A, one under the other.
    pub a: PairsBuffer,
    /// Each projection's B.
    pub b: [PairsBuffer; 3],
}

pub struct LoadedAdapter {
    pub(crate) layout: Layout,
    pub(crate) scale: f32,
    /// For each layer and stack, transposed.
    pub(crate) forward: Vec<[Factors; 4]>,
    /// The same as they are; none unless it trains.
    pub(crate) backward: Vec<[Factors; 4]>,
}

impl LoadedAdapter {
    pub fn for_answering(isa: Isa, adapter: &Adapter) -> Self {
        Self::new(isa, adapter, 0)
    }

    pub fn for_training(isa: Isa, adapter: &Adapter) -> Self {
        Self::new(isa, adapter, adapter.architecture().layers)
    }

    fn new(isa: Isa, adapter: &Adapter, backward_layers: usize) -> Self {
        let empty = |layers: usize| (0..layers).map(|_| Default::default()).collect();
        let mut loaded = Self {
            layout: adapter.layout().clone(),
            scale: adapter.scale(),
            forward: empty(adapter.architecture().layers),
            backward: empty(backward_layers),
        };
        loaded.set(isa, adapter);
        loaded
    }

    /// Takes another adapter of the same model into the same memory.
    pub fn set(&mut self, isa: Isa, adapter: &Adapter) {
        self.layout = adapter.layout().clone();
        self.scale = adapter.scale();
        for (layers, is_transposed) in [(&mut self.forward, true), (&mut self.backward, false)] {
            layers.par_iter_mut().enumerate().for_each(|(layer, factors)| {
                for stack in Stack::ALL {
                    fill(isa, adapter, layer, stack, is_transposed, &mut factors[stack as usize]);
                }
            });
        }
    }
}

fn fill(isa: Isa, adapter: &Adapter, layer: usize, stack: Stack, is_transposed: bool, factors: &mut Factors) {
    let fill_with = |pairs: &mut PairsBuffer, matrix: Matrix| {
        pairs.fill(isa, if is_transposed { matrix.transposed() } else { matrix });
    };
    let mut stacked = Vec::new();
    for part in stack.parts(adapter.architecture()) {
        let [a, b] = adapter.layout().ranges(layer, part.projection).map(|range| &adapter.values()[range]);
        stacked.extend_from_slice(a);
        fill_with(&mut factors.b[part.index], Matrix::new(b, adapter.layout().rank));
    }
    fill_with(&mut factors.a, Matrix::new(&stacked, stack.shape(adapter.architecture())[1]));
}
