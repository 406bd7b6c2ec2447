//! A PDF page's text as it is printed, line by line with its place. Lengths are in points from the top left.

use std::collections::{HashMap, HashSet};

use hayro::kurbo::Rect;

use super::pdf_layout::Line;

/// In ems. A wider gap between two glyphs is a space, and one past the second parts two columns or two cells.
const SPACE: f64 = 0.15;
const WIDEST_SPACE: f64 = 1.2;
/// A glyph that is drawn again within these shares of its width and its height only makes the first one bolder.
const OVERPRINT: [f64; 2] = [0.45, 0.1];

#[derive(Clone)]
pub struct Glyph {
    pub bounds: Rect,
    pub text: String,
    /// How often it is drawn in this place.
    pub times: usize,
}

pub struct Overprint {
    pub meant: String,
    /// Its characters, each as often as it is drawn.
    pub drawn: String,
}

#[derive(Default)]
pub struct Print {
    glyphs: Vec<Glyph>,
    /// The last glyph of each first character whose corner lies in each square of two points.
    places: HashMap<(char, i32, i32), usize>,
}

impl Print {
    pub fn add(&mut self, bounds: Rect, text: String) {
        let Some(first) = text.chars().next().filter(|_| bounds.is_finite()) else { return };
        let [x, y] = [bounds.x0, bounds.y1].map(|length| (length / 2.0).clamp(-1e6, 1e6).floor() as i32);
        let is_under = |other: &Glyph| {
            other.text == text
                && (other.bounds.x0 - bounds.x0).abs() <= OVERPRINT[0] * bounds.width()
                && (other.bounds.y1 - bounds.y1).abs() <= OVERPRINT[1] * bounds.height()
        };
        let near = (x - 1..=x + 1).flat_map(|x| (y - 1..=y + 1).map(move |y| (first, x, y)));
        match near.filter_map(|place| self.places.get(&place).copied()).find(|&at| is_under(&self.glyphs[at])) {
            Some(at) => self.glyphs[at].times += 1,
            None => {
                self.places.insert((first, x, y), self.glyphs.len());
                self.glyphs.push(Glyph { bounds, text, times: 1 });
            }
        }
    }

    pub fn glyphs(&self) -> &[Glyph] {
        &self.glyphs
    }

    pub fn lines(&self) -> Vec<Line> {
        self.glyphs.chunk_by(goes_on).filter_map(line).collect()
    }

    /// The lines as they are broken by these boxes, without what is printed inside them.
    pub fn lines_around(&self, boxes: &[Rect]) -> Vec<Line> {
        let is_inside = |glyph: &Glyph| boxes.iter().any(|inner| inner.contains(glyph.bounds.center()));
        self.glyphs.split(is_inside).flat_map(|run| run.chunk_by(goes_on)).filter_map(line).collect()
    }

    /// For each line with false bold: the whole line, and then each such stretch of it that is long enough to tell.
    pub fn overprinted(&self) -> Vec<Vec<Overprint>> {
        let is_single = |glyph: &Glyph| glyph.times == 1 && !glyph.text.trim().is_empty();
        let overprint = |run: &[Glyph]| {
            let drawn = run.iter().map(|glyph| glyph.text.trim().repeat(glyph.times)).collect();
            Some(Overprint { meant: line(run)?.text, drawn })
        };
        let is_telling = |stretch: &Overprint| HashSet::<char>::from_iter(stretch.drawn.chars()).len() >= 3;
        let of_line = |line: &[Glyph]| {
            let stretches = Vec::from_iter(line.split(is_single).filter_map(overprint));
            // One glyph may land on its twin by a wrong width.
            let has_false_bold = stretches.iter().any(|stretch| stretch.meant.chars().count() > 1);
            has_false_bold
                .then(|| overprint(line).into_iter().chain(stretches.into_iter().filter(is_telling)).collect())
        };
        self.glyphs.chunk_by(goes_on).filter_map(of_line).collect()
    }
}

fn goes_on(last: &Glyph, next: &Glyph) -> bool {
    let size = last.bounds.height().max(next.bounds.height());
    (next.bounds.y1 - last.bounds.y1).abs() < 0.5 * size
        && (-size..WIDEST_SPACE * size).contains(&(next.bounds.x0 - last.bounds.x1))
}

fn line(glyphs: &[Glyph]) -> Option<Line> {
    let is_space = |glyph: &Glyph| glyph.text.trim().is_empty();
    // Where the spaces are printed, a lesser gap is only loose setting.
    let space = if glyphs.iter().any(is_space) { 0.5 * WIDEST_SPACE } else { SPACE };
    let mut line: Option<Line> = None;
    for word in glyphs.split(is_space) {
        for (index, glyph) in word.iter().enumerate() {
            let line = line.get_or_insert(Line { bounds: glyph.bounds, text: String::new() });
            if !line.text.is_empty() && (index == 0 || glyph.bounds.x0 - line.bounds.x1 > space * glyph.bounds.height())
            {
                line.text.push(' ');
            }
            line.text += &glyph.text;
            line.bounds = line.bounds.union(glyph.bounds);
        }
    }
    line
}
