//! Tells a table with long cells from two columns of prose, by how its lines are spaced and where they start anew.
//! To part a table's rows does more harm than to mix two columns, so any one sign of a table is enough.

use super::pdf_columns::Line;

/// In ems, from baseline to baseline. Tesseract measures letters a little small, so prose has up to about 1.4.
const LOOSEST_PITCH: f64 = 1.45;
/// In ems. A line that stands this much lower than usual starts a paragraph or a row.
const LEAST_GAP: f64 = 0.25;
/// In ems. Prose fills its columns, and leaves no wider strip between them.
const WIDEST_GUTTER: f64 = 5.0;
/// One side of a gutter may hold several columns, so the line above another is among this many before it.
const MAX_LINES_BACK: usize = 16;

/// The lines on one side of a gutter. A first line is in neither list, since it starts anew in prose too.
struct Side {
    pitch: f64,
    /// The baselines of the lines that stand below a gap.
    gaps: Vec<f64>,
    /// The baselines of the lines that start with a capital or a digit.
    fresh_starts: Vec<f64>,
    line_count: usize,
}

impl Side {
    fn of(lines: &[Line], em: f64) -> Self {
        let steps = Vec::from_iter((0..lines.len()).filter_map(|index| Some((lines[index], step(lines, index)?))));
        let pitch = median(steps.iter().map(|(_, step)| *step));
        let mut side = Self { pitch, gaps: Vec::new(), fresh_starts: Vec::new(), line_count: lines.len() };
        for (line, step) in steps {
            if step > pitch + LEAST_GAP * em {
                side.gaps.push(line.bounds.y1);
            }
            if line.starts_anew {
                side.fresh_starts.push(line.bounds.y1);
            }
        }
        side.gaps.sort_by(f64::total_cmp);
        side.fresh_starts.sort_by(f64::total_cmp);
        side
    }

    fn is_spaced_like_cells(&self, em: f64) -> bool {
        self.pitch > LOOSEST_PITCH * em || 3 * self.gaps.len() > self.line_count
    }
}

/// Whether the lines to the left and right of a gutter are cells. Each side's lines go from the top down.
pub fn are_cells(left: &[Line], right: &[Line]) -> bool {
    let em = median(left.iter().chain(right).map(|line| line.size));
    let gutter_start = left.iter().map(|line| line.bounds.x1).fold(f64::NEG_INFINITY, f64::max);
    let gutter_end = right.iter().map(|line| line.bounds.x0).fold(f64::INFINITY, f64::min);
    let left = Side::of(left, em);
    let right = Side::of(right, em);
    gutter_end - gutter_start > WIDEST_GUTTER * em
        || left.is_spaced_like_cells(em)
        || right.is_spaced_like_cells(em)
        || coincide(&left.gaps, &right.gaps, em)
        || coincide(&left.fresh_starts, &right.fresh_starts, em)
}

/// How far a line's baseline is below that of the line above it.
fn step(lines: &[Line], index: usize) -> Option<f64> {
    let own = lines[index].bounds;
    let mut earlier = lines[..index].iter().rev().take(MAX_LINES_BACK);
    let above = earlier.find(|line| line.bounds.x0 < own.x1 && own.x0 < line.bounds.x1)?;
    Some(own.y1 - above.bounds.y1)
}

/// Whether two sorted lists share more of their baselines than two columns of prose do by chance.
fn coincide(left: &[f64], right: &[f64], em: f64) -> bool {
    let is_shared = |baseline: f64| {
        let nearest = right.partition_point(|other| *other <= baseline - 0.5 * em);
        right.get(nearest).is_some_and(|other| *other < baseline + 0.5 * em)
    };
    let shared = left.iter().filter(|baseline| is_shared(**baseline)).count();
    2 * shared > left.len().min(right.len()) && 3 * shared > left.len().max(right.len())
}

/// The lower one of two middle values, and 0 of none.
fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    values.get(values.len().saturating_sub(1) / 2).copied().unwrap_or(0.0)
}
