//! Dropout on the adapter's inputs. A step drops the same ones for all of its tokens, which is to mask A's columns, so
//! no decoder needs to know of it.

use ragwell_core::Random;
use ragwell_weights::adapter::Adapter;
use rand::RngExt;

pub struct Mask {
    /// Where each A lies, and a factor for each of its columns.
    matrices: Vec<(std::ops::Range<usize>, Vec<f32>)>,
}

impl Mask {
    pub fn draw(adapter: &Adapter, chance: f64, random: &mut Random) -> Self {
        let kept = (1.0 / (1.0 - chance)) as f32;
        let matrix = |(layer, projection)| {
            let ([a, _], [[_, inputs], _]) = (adapter.layout().ranges(layer, projection), adapter.shapes(projection));
            (a, (0..inputs).map(|_| if random.random_bool(chance) { 0.0 } else { kept }).collect())
        };
        Self { matrices: adapter.architecture().projections().map(matrix).collect() }
    }

    /// To an adapter's values or to their gradient.
    pub fn apply(&self, values: &mut [f32]) {
        for (range, factors) in &self.matrices {
            values[range.clone()].iter_mut().zip(factors.iter().cycle()).for_each(|(value, factor)| *value *= factor);
        }
    }
}
