//! Finds the columns of prose on a PDF page, for the text that the PDF library gives line by line across the page.
//! Lengths are in points from the top left, or in ems of a line's own size.

use std::ops::Range;

use hayro::kurbo::Rect;

use super::pdf_rows;

/// In ems. A wider space in a line parts two columns or two cells.
const WIDEST_SPACE: f64 = 0.8;
/// In ems. Columns end at a taller blank strip across the page.
const TALLEST_GAP: f64 = 2.0;
/// In ems. A shorter line is no full line of prose.
const LEAST_WIDTH: f64 = 11.0;
const LEAST_COLUMN_LINES: usize = 3;
/// Of two columns together. Each blank line across both asks for more, since a table has one after every row.
const LEAST_LINES: usize = 8;
const LINES_PER_BLANK_LINE: usize = 16;
/// The places across the page that are tried as a gutter.
const GUTTER_STEPS: u32 = 100;
const MAX_DEPTH: usize = 8;

/// A line of one column, or of one cell.
#[derive(Clone, Copy)]
pub struct Line {
    pub bounds: Rect,
    pub size: f64,
    /// Whether it starts with a capital or a digit, as most cells do and few lines of prose.
    pub starts_anew: bool,
}

impl Line {
    fn touches(&self, other: Rect) -> bool {
        let space = self.bounds.x0.max(other.x0) - self.bounds.x1.min(other.x1);
        space < WIDEST_SPACE * self.size && (self.bounds.center().y - other.center().y).abs() < 0.5 * self.size
    }

    /// A line of a skewed scan may reach a little over the gutter.
    fn crosses(&self, gutter: f64) -> bool {
        self.bounds.x0 < gutter - self.size && self.bounds.x1 > gutter + self.size
    }
}

/// A page's lines, gathered from its glyphs.
#[derive(Default)]
pub struct Lines(Vec<Line>);

impl Lines {
    /// `character` is asked for only if the glyph starts a line.
    pub fn add(&mut self, glyph: Rect, character: impl FnOnce() -> Option<char>) {
        if !glyph.is_finite() {
            return;
        }
        let mut joined: Option<Line> = None;
        let mut bounds = glyph;
        // Where words are set from right to left, a word reaches its line only with its last glyph.
        while let Some(earlier) = self.0.pop_if(|earlier| earlier.touches(bounds)) {
            bounds = bounds.union(earlier.bounds);
            joined = Some(Line { bounds, ..earlier });
        }
        self.0.push(joined.unwrap_or_else(|| {
            let starts_anew = character().is_some_and(|first| first.is_uppercase() || first.is_numeric());
            Line { bounds, size: glyph.height(), starts_anew }
        }));
    }

    /// The boxes of the columns, and of what stands above and below them, in reading order.
    pub fn regions(mut self, is_right_to_left: bool) -> Vec<Rect> {
        self.0.sort_by(|a, b| a.bounds.y0.total_cmp(&b.bounds.y0));
        regions(&self.0, is_right_to_left, 0)
    }
}

/// Cuts out the longest pair of columns, and then looks for more in each piece. `lines` go from the top down.
fn regions(lines: &[Line], is_right_to_left: bool, depth: usize) -> Vec<Rect> {
    let Some(whole) = bounds(lines) else { return Vec::new() };
    if depth == MAX_DEPTH {
        return vec![whole];
    }
    let gutters = (1..GUTTER_STEPS).map(|step| whole.x0 + whole.width() * f64::from(step) / f64::from(GUTTER_STEPS));
    let longest = gutters
        .flat_map(|gutter| bands(lines, gutter).into_iter().map(move |band| (gutter, band)))
        .filter(|(gutter, band)| has_columns(&lines[band.clone()], *gutter))
        .max_by_key(|(_, band)| band.len());
    let Some((gutter, band)) = longest else { return vec![whole] };
    let within = |piece: &[Line]| regions(piece, is_right_to_left, depth + 1);
    let above = within(&lines[..band.start]);
    let below = within(&lines[band.end..]);
    let mut columns = sides(&lines[band.clone()], gutter);
    // Only the longest band is judged, since a few lines out of a table's middle may look like prose.
    if pdf_rows::are_cells(&columns[0], &columns[1]) {
        if above.len() <= 1 && below.len() <= 1 {
            return vec![whole];
        }
        return above.into_iter().chain(bounds(&lines[band])).chain(below).collect();
    }
    if is_right_to_left {
        columns.reverse();
    }
    [above, within(&columns[0]), within(&columns[1]), below].concat()
}

fn bounds(lines: &[Line]) -> Option<Rect> {
    lines.iter().map(|line| line.bounds).reduce(|all, line| all.union(line))
}

/// The height of the blank strip above each line, in ems.
fn gaps(lines: &[Line]) -> impl Iterator<Item = f64> {
    let mut bottom = lines.first().map_or(0.0, |first| first.bounds.y0);
    lines.iter().map(move |line| {
        let gap = (line.bounds.y0 - bottom) / line.size;
        bottom = bottom.max(line.bounds.y1);
        gap
    })
}

/// The runs of lines that leave the gutter free.
fn bands(lines: &[Line], gutter: f64) -> Vec<Range<usize>> {
    let mut bands = Vec::new();
    let mut start = 0;
    for (index, gap) in gaps(lines).enumerate() {
        if lines[index].crosses(gutter) {
            bands.push(start..index);
            start = index + 1;
        } else if gap > TALLEST_GAP {
            bands.push(start..index);
            start = index;
        }
    }
    bands.push(start..lines.len());
    bands
}

/// The lines to the left of the gutter, and those to its right.
fn sides(band: &[Line], gutter: f64) -> [Vec<Line>; 2] {
    let mut sides = [Vec::new(), Vec::new()];
    for line in band {
        sides[usize::from(line.bounds.center().x > gutter)].push(*line);
    }
    sides
}

fn has_columns(band: &[Line], gutter: f64) -> bool {
    let blank_lines = gaps(band).filter(|gap| *gap > 1.0).count();
    if band.len() < LEAST_LINES + LINES_PER_BLANK_LINE * blank_lines {
        return false;
    }
    let sides = sides(band, gutter);
    let Some(left) = bounds(&sides[0]) else { return false };
    let Some(right) = bounds(&sides[1]) else { return false };
    let stand_side_by_side = left.y0.max(right.y0) < left.y1.min(right.y1);
    stand_side_by_side && sides.iter().all(|side| is_prose(side))
}

/// Most lines of prose fill their column and start within a sentence. Few of a table's cells do both.
fn is_prose(lines: &[Line]) -> bool {
    if lines.len() < LEAST_COLUMN_LINES {
        return false;
    }
    let mut widths = Vec::from_iter(lines.iter().map(|line| line.bounds.width()));
    widths.sort_by(f64::total_cmp);
    let median = widths[widths.len() / 2];
    let full = lines.iter().filter(|line| line.bounds.width() >= (0.8 * median).max(LEAST_WIDTH * line.size)).count();
    let fresh_starts = lines.iter().filter(|line| line.starts_anew).count();
    3 * full > 2 * lines.len() && 3 * fresh_starts <= 2 * lines.len()
}

/// Whether most of its letters are of the Hebrew, Arabic, Syriac or Thaana script.
pub fn is_right_to_left(words: &[String]) -> bool {
    let letters = || words.iter().flat_map(|word| word.chars());
    let leftward = letters().filter(|letter| matches!(letter, '\u{590}'..='\u{8ff}' | '\u{fb1d}'..='\u{fefc}'));
    2 * leftward.count() > letters().count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn three_columns_are_read_in_the_direction_of_their_script() {
        let left_edges = |text: &str| {
            let mut lines = Lines::default();
            for y in [100.0, 112.0, 124.0, 136.0, 148.0] {
                for x in [50.0, 220.0, 390.0] {
                    lines.add(Rect::new(x, y, x + 150.0, y + 10.0), || text.chars().next());
                }
            }
            let regions = lines.regions(is_right_to_left(&[text.to_owned()]));
            Vec::from_iter(regions.iter().map(|region| region.x0))
        };
        assert_eq!(left_edges("harbour"), [50.0, 220.0, 390.0]);
        assert_eq!(left_edges("נמל"), [390.0, 220.0, 50.0]);
    }

    /// Each letter of `column` is the first of a full line, and each space is a gap of half a line.
    fn add_column(lines: &mut Lines, x: f64, mut y: f64, column: &str) {
        for first in column.chars() {
            if first == ' ' {
                y += 6.0;
            } else {
                lines.add(Rect::new(x, y, x + 150.0, y + 10.0), || Some(first));
                y += 12.0;
            }
        }
    }

    fn region_count(left: &str, right: &str, gutter_width: f64) -> usize {
        let mut lines = Lines::default();
        add_column(&mut lines, 50.0, 100.0, left);
        add_column(&mut lines, 200.0 + gutter_width, 100.0, right);
        lines.regions(false).len()
    }

    #[test]
    fn each_sign_of_a_table_keeps_its_rows() {
        assert_eq!(region_count("a a a a a", "a a a a a", 20.0), 1, "lines that stand far apart");
        assert_eq!(region_count("AaAaAaAa", "AaAaAaAa", 20.0), 1, "capitals on the same lines");
        assert_eq!(region_count("aaaaa aaaaa aaaaa", "aaaaa aaaaa aaaaa", 20.0), 1, "gaps on the same lines");
        assert_eq!(region_count("aa aa aa aa", " aa aa aa aa", 20.0), 1, "many gaps");
        assert_eq!(region_count("aaaaa", "aaaaa", 70.0), 1, "a wide gutter");
    }

    #[test]
    fn prose_may_have_paragraphs_and_start_anew_on_both_sides_by_chance() {
        assert_eq!(region_count("Aaaa Aaaaaaaa", "Aaaaaaaa Aaaa", 20.0), 2);
        assert_eq!(region_count("AaaAaaaAaa", "AaaAaAaaAa", 20.0), 2);
    }

    #[test]
    fn columns_below_a_longer_table_are_still_found() {
        let mut lines = Lines::default();
        for x in [50.0, 220.0] {
            add_column(&mut lines, x, 100.0, "AaAaAaAa");
            add_column(&mut lines, x, 300.0, "Aaaaa");
        }
        let table = Rect::new(50.0, 100.0, 370.0, 194.0);
        let left = Rect::new(50.0, 300.0, 200.0, 358.0);
        let right = Rect::new(220.0, 300.0, 370.0, 358.0);
        assert_eq!(lines.regions(false), [table, left, right]);
    }
}
