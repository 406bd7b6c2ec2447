//! Views of matrices. Every element of a view lies inside what it borrows, which the unsafe kernels rely on.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ops::Range;

/// What a product does with its output's old values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Write {
    Replace,
    Add,
}

/// One of its strides is 1.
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

    pub fn rows(self, range: Range<usize>) -> Self {
        self.transposed().columns(range).transposed()
    }

    pub fn transposed(self) -> Self {
        let Self { values, rows, columns, row_stride, column_stride } = self;
        Self { values, rows: columns, columns: rows, row_stride: column_stride, column_stride: row_stride }
    }

    #[inline]
    pub fn at(&self, row: usize, column: usize) -> f32 {
        self.values[row * self.row_stride + column * self.column_stride]
    }

    /// The view must not be a transposed one.
    #[inline]
    pub fn row(&self, row: usize) -> &'a [f32] {
        assert!(row < self.rows && self.column_stride == 1);
        &self.values[row * self.row_stride..][..self.columns]
    }
}

/// Unlike a slice, it can be cut by its columns, so that threads write their own parts of the same rows.
#[derive(Debug)]
pub struct MatrixMut<'a, T = f32> {
    pub(crate) start: *mut T,
    pub(crate) rows: usize,
    pub(crate) columns: usize,
    pub(crate) row_stride: usize,
    borrowed: PhantomData<&'a mut [T]>,
}

// SAFETY: a view is the only way to its elements, as a `&mut [T]` is.
unsafe impl<T: Send> Send for MatrixMut<'_, T> {}

impl<'a, T> MatrixMut<'a, T> {
    /// `values` holds whole rows, one after the other.
    pub fn new(values: &'a mut [T], columns: usize) -> Self {
        assert_eq!(values.len() % columns, 0);
        let rows = values.len() / columns;
        Self { start: values.as_mut_ptr(), rows, columns, row_stride: columns, borrowed: PhantomData }
    }

    pub fn columns(self, range: Range<usize>) -> Self {
        assert!(range.start < range.end && range.end <= self.columns);
        Self { start: self.start.wrapping_add(range.start), columns: range.len(), ..self }
    }

    /// Parts of `width` columns, each with the columns that it has. The last may be narrower.
    pub fn split_columns(self, width: usize) -> impl Iterator<Item = (Range<usize>, Self)> {
        let Self { start, rows, columns, row_stride, borrowed } = self;
        (0..columns).step_by(width).map(move |first| {
            let range = first..columns.min(first + width);
            (range.clone(), Self { start: start.wrapping_add(first), rows, columns: range.len(), row_stride, borrowed })
        })
    }

    /// Parts of `height` rows, each with the rows that it has. The last may be lower.
    pub fn split_rows(self, height: usize) -> impl Iterator<Item = (Range<usize>, Self)> {
        let Self { start, rows, columns, row_stride, borrowed } = self;
        (0..rows).step_by(height).map(move |first| {
            let range = first..rows.min(first + height);
            let start = start.wrapping_add(first * row_stride);
            (range.clone(), Self { start, rows: range.len(), columns, row_stride, borrowed })
        })
    }

    /// The same view, for a shorter time.
    pub fn reborrow(&mut self) -> MatrixMut<'_, T> {
        MatrixMut { borrowed: PhantomData, ..*self }
    }

    #[inline]
    pub fn row(&mut self, row: usize) -> &mut [T] {
        assert!(row < self.rows);
        // SAFETY: the row is one of this view's, and the parts that a view is split into do not overlap.
        unsafe { std::slice::from_raw_parts_mut(self.start.add(row * self.row_stride), self.columns) }
    }
}

impl MatrixMut<'_> {
    pub fn copy_from(mut self, from: Matrix) {
        assert_eq!((self.rows, self.columns), (from.rows, from.columns));
        for row in 0..self.rows {
            self.row(row).copy_from_slice(from.row(row));
        }
    }
}
