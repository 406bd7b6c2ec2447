//! Views of f32 matrices. Every element of a view lies inside its slice, which the unsafe kernels rely on.

use std::ops::Range;

/// What a product does with its output's old values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Write {
    Replace,
    Add,
}

#[derive(Clone, Copy, Debug)]
pub struct Matrix<'a> {
    pub(crate) values: &'a [f32],
    pub(crate) rows: usize,
    pub(crate) columns: usize,
    pub(crate) row_stride: usize,
    pub(crate) column_stride: usize,
}

impl<'a> Matrix<'a> {
    /// `values` holds whole rows, one after the other.
    pub fn new(values: &'a [f32], columns: usize) -> Self {
        assert_eq!(values.len() % columns, 0);
        Self { values, rows: values.len() / columns, columns, row_stride: columns, column_stride: 1 }
    }

    pub fn columns(self, range: Range<usize>) -> Self {
        assert!(range.start < range.end && range.end <= self.columns);
        Self { values: &self.values[range.start * self.column_stride..], columns: range.len(), ..self }
    }

    pub fn transposed(self) -> Self {
        let Self { values, rows, columns, row_stride, column_stride } = self;
        Self { values, rows: columns, columns: rows, row_stride: column_stride, column_stride: row_stride }
    }

    #[inline]
    pub fn at(&self, row: usize, column: usize) -> f32 {
        self.values[row * self.row_stride + column * self.column_stride]
    }
}

#[derive(Debug)]
pub struct MatrixMut<'a> {
    pub(crate) values: &'a mut [f32],
    pub(crate) rows: usize,
    pub(crate) columns: usize,
    pub(crate) row_stride: usize,
}

impl<'a> MatrixMut<'a> {
    /// `values` holds whole rows, one after the other.
    pub fn new(values: &'a mut [f32], columns: usize) -> Self {
        assert_eq!(values.len() % columns, 0);
        Self { rows: values.len() / columns, values, columns, row_stride: columns }
    }

    pub fn columns(self, range: Range<usize>) -> Self {
        assert!(range.start < range.end && range.end <= self.columns);
        Self { values: &mut self.values[range.start..], columns: range.len(), ..self }
    }

    pub fn copy_from(self, from: Matrix) {
        assert_eq!((self.rows, self.columns), (from.rows, from.columns));
        for (row, values) in self.values.chunks_mut(self.row_stride).take(self.rows).enumerate() {
            for (column, value) in values[..self.columns].iter_mut().enumerate() {
                *value = from.at(row, column);
            }
        }
    }
}
