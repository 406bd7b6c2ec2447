//! Parts a sheet into its tables, which stand above or beside each other.

use std::collections::BTreeSet;
use std::ops::Range;

use crate::Row;
use crate::english::{is_a_total, is_placeholder};
use crate::header::{filled, has_figures, is_date, is_figure, is_value};
use crate::layout::Layout;

/// A row, with its index in the grid.
type Numbered = (usize, Row);

/// The rows after a gap that are looked at for a header.
const LOOK_AHEAD: usize = 12;

/// The grid's tables in reading order. Lone lines of text give a layout that has only notes or only one column.
pub fn split(grid: Vec<Row>) -> Vec<Layout> {
    let rows: Vec<Numbered> = grid.into_iter().enumerate().filter(|(_, row)| count(row) > 0).collect();
    let blocks = side_by_side(rows).into_iter().flat_map(stacked).flat_map(side_by_side);
    blocks.filter(|block| !block.is_empty()).map(Layout::new).collect()
}

fn count(row: &Row) -> usize {
    filled(row).count()
}

fn stacked(mut rows: Vec<Numbered>) -> Vec<Vec<Numbered>> {
    let mut starts = Vec::new();
    // The current table's last row of several cells, and the number of such rows.
    let mut last: Option<usize> = None;
    let mut height = 0;
    for at in 0..rows.len() {
        let follows_gap = at > 0 && rows[at].0 > rows[at - 1].0 + 1;
        let follows_total = last.is_some_and(|last| last + 1 == at && rows[last].1.iter().any(|cell| is_a_total(cell)));
        if (follows_gap || (follows_total && count(&rows[at].1) > 1))
            && height > 1
            && last.is_some_and(|last| starts_another(&rows[last].1, &rows[at..]))
        {
            starts.push(at);
            height = 0;
        }
        // "Exported: 2026-03-12" is a note on the table below it.
        let is_note = height == 0 && count(&rows[at].1) == 2 && rows[at].1[0].ends_with(':');
        if count(&rows[at].1) > 1 && !is_note {
            last = Some(at);
            height += 1;
        }
    }
    let mut blocks: Vec<Vec<Numbered>> = starts.into_iter().rev().map(|start| rows.split_off(start)).collect();
    blocks.push(rows);
    blocks.reverse();
    blocks
}

/// Whether the rows after a gap have a header of their own: words where the last row had numbers, with data below.
fn starts_another(last: &Row, rows: &[Numbered]) -> bool {
    let rows = &rows[..rows.len().min(LOOK_AHEAD)];
    let mut wide = rows.iter().map(|(_, row)| row).filter(|row| count(row) > 1);
    let Some(first) = wide.next() else { return false };
    let Some(second) = wide.clone().next() else { return false };
    if has_figures(first) || filled(first).any(|(_, cell)| is_date(cell) || is_placeholder(cell) && cell.len() > 1) {
        return false;
    }
    if last.iter().any(|cell| is_value(cell)) {
        let has_words_for_values = filled(first).any(|(column, _)| last.get(column).is_some_and(|cell| is_value(cell)));
        let names_values =
            |row: &Row| filled(first).any(|(column, _)| row.get(column).is_some_and(|cell| is_figure(cell)));
        let is_complete = count(first) >= count(second);
        return has_words_for_values || (is_complete && wide.any(names_values)) || count(second) > count(last);
    }
    // Rows of words differ from a header only in having a title, or values below them.
    let has_title = count(&rows[0].1) == 1 && count(first) != count(last);
    let has_figures_below = second.iter().any(|cell| is_figure(cell));
    has_title || (has_figures_below && count(first) != count(last) && count(first) == count(second))
}

/// An empty column parts two tables if the right one has labels of its own, and either other rows or the same names.
fn side_by_side(rows: Vec<Numbered>) -> Vec<Vec<Numbered>> {
    let used: BTreeSet<usize> = rows.iter().flat_map(|(_, row)| filled(row).map(|(column, _)| column)).collect();
    let mut cuts = Vec::new();
    let starts: Vec<usize> =
        used.iter().copied().filter(|&column| column == 0 || !used.contains(&(column - 1))).collect();
    for (index, &start) in starts.iter().enumerate().skip(1) {
        let left = cuts.last().copied().unwrap_or(0)..start;
        let right = start..starts.get(index + 1).copied().unwrap_or(usize::MAX);
        if are_apart(&rows, left, right) {
            cuts.push(start);
        }
    }
    let mut blocks = vec![rows];
    for cut in cuts.into_iter().rev() {
        let mut right: Vec<Numbered> =
            blocks[0].iter_mut().map(|(origin, row)| (*origin, row.split_off(cut.min(row.len())))).collect();
        right.retain(|(_, row)| count(row) > 0);
        blocks[0].retain(|(_, row)| count(row) > 0);
        blocks.insert(1, right);
    }
    blocks
}

fn are_apart(rows: &[Numbered], left_columns: Range<usize>, right_columns: Range<usize>) -> bool {
    let side = |columns: &Range<usize>| {
        let mut found = Vec::new();
        for (origin, row) in rows {
            let cells: Vec<&String> =
                filled(row).filter(|(at, _)| columns.contains(at)).map(|(_, cell)| cell).collect();
            found.extend((cells.len() > 1).then_some((*origin, cells)));
        }
        found
    };
    let left = side(&left_columns);
    let right = side(&right_columns);
    if left.len() < 2 || right.len() < 2 {
        return false;
    }
    let is_label = |cell: &str| !is_figure(cell) && !is_placeholder(cell);
    let has_labels = right.iter().all(|(_, cells)| is_label(cells[0]));
    let extent = |columns: &Range<usize>| {
        let mut own =
            rows.iter().filter(|(_, row)| filled(row).any(|(at, _)| columns.contains(&at))).map(|(origin, _)| *origin);
        own.next_back()
    };
    let ends_elsewhere = extent(&left_columns) != extent(&right_columns) || left[0].0 != right[0].0;
    has_labels && (ends_elsewhere || right[0].1.iter().any(|name| left[0].1.contains(name)))
}
