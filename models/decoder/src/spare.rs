//! Short-lived buffers that each thread keeps for its next task, so that they stay in its cache and are not cleared.

use std::cell::RefCell;
use std::ops::{Deref, DerefMut};

use ragwell_kernels::{Aligned, zeros};

thread_local! {
    static BUFFERS: RefCell<Vec<Aligned<f32>>> = const { RefCell::new(Vec::new()) };
}

/// It begins with whatever was left in it.
pub struct Spare {
    values: Aligned<f32>,
    length: usize,
}

impl Spare {
    pub fn take(length: usize) -> Self {
        let values = BUFFERS.with_borrow_mut(Vec::pop).filter(|values| values.len() >= length);
        Self { values: values.unwrap_or_else(|| zeros(length)), length }
    }

    pub fn zeroed(length: usize) -> Self {
        let mut spare = Self::take(length);
        spare.fill(0.0);
        spare
    }
}

impl Drop for Spare {
    fn drop(&mut self) {
        let values = std::mem::replace(&mut self.values, zeros(0));
        BUFFERS.with_borrow_mut(|buffers| buffers.push(values));
    }
}

impl Deref for Spare {
    type Target = [f32];

    fn deref(&self) -> &[f32] {
        &self.values[..self.length]
    }
}

impl DerefMut for Spare {
    fn deref_mut(&mut self) -> &mut [f32] {
        &mut self.values[..self.length]
    }
}
