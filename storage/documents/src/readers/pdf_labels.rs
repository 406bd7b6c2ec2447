//! Which printed line labels a form's box. Lengths are in points from the top left.

use hayro::kurbo::Rect;

use super::pdf_layout::Line;

/// The farthest that a label stands above or below its box, and to the right of its checkbox.
const NEAR: f64 = 20.0;
/// A wider box is no checkbox.
const WIDEST_CHECKBOX: f64 = 25.0;

pub fn is_level(a: Rect, b: Rect) -> bool {
    (a.y0..a.y1).contains(&b.center().y) || (b.y0..b.y1).contains(&a.center().y)
}

pub fn is_under(lower: Rect, upper: Rect) -> bool {
    lower.x0 < upper.x1 && upper.x0 < lower.x1 && (-0.5 * upper.height()..NEAR).contains(&(lower.y0 - upper.y1))
}

pub struct Form<'a> {
    pub lines: &'a [Line],
    pub boxes: &'a [Rect],
}

impl<'a> Form<'a> {
    fn nearest(&self, distance: impl Fn(&Line) -> Option<f64>) -> Option<&'a Line> {
        let measured = self.lines.iter().filter_map(|line| Some((line, distance(line)?)));
        measured.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(line, _)| line)
    }

    /// The nearest words to the left. A line's number or a currency's sign may stand nearer.
    pub fn row_label(&self, field: Rect) -> Option<&'a Line> {
        self.nearest(|Line { bounds, text }| {
            let is_left =
                is_level(field, *bounds) && bounds.center().x < field.x0 && text.contains(char::is_alphabetic);
            is_left.then_some(field.x0 - bounds.x1 + (bounds.y0 - field.y0).abs())
        })
    }

    /// The row's label, if no other box lies between them.
    pub fn left_of(&self, field: Rect) -> Option<&'a Line> {
        let label = self.row_label(field)?;
        let is_between =
            |other: &Rect| is_level(field, *other) && (label.bounds.x1..field.x0).contains(&other.center().x);
        (!self.boxes.iter().any(is_between)).then_some(label)
    }

    /// A line with a box of its own to its right labels that one.
    fn is_free(&self, line: Rect) -> bool {
        !self.boxes.iter().any(|&other| is_level(other, line) && other.center().x > line.x1)
    }

    pub fn above(&self, field: Rect) -> Option<&'a Line> {
        self.nearest(|&Line { bounds, .. }| {
            let distance = field.y0 - bounds.y1 + 0.1 * (bounds.x0 - field.x0).abs();
            (is_under(field, bounds) && self.is_free(bounds)).then_some(distance)
        })
    }

    /// What stands above the box, or above the boxes that are stacked on it.
    pub fn column_heading(&self, field: Rect) -> Option<&'a Line> {
        let next =
            |lower: &Rect| self.boxes.iter().copied().find(|&upper| upper.y0 < lower.y0 && is_under(*lower, upper));
        std::iter::successors(Some(field), next).find_map(|stacked| self.above(stacked.inflate(3.0, 0.0)))
    }

    /// Whether another box is beside it with no words between them, as in a table.
    pub fn is_in_grid(&self, field: Rect) -> bool {
        let mut beside = self.boxes.iter().filter(|&&other| other != field && is_level(field, other));
        beside.any(|other| {
            let between = field.x1.min(other.x1)..field.x0.max(other.x0);
            !self.lines.iter().any(|line| is_level(field, line.bounds) && between.contains(&line.bounds.center().x))
        })
    }

    /// The label to the left, or else the nearer of those above and below.
    pub fn label(&self, field: Rect) -> Option<&'a Line> {
        let below =
            self.nearest(|line| (is_under(line.bounds, field) && self.is_free(line.bounds)).then_some(line.bounds.y0));
        let gap = |line: &&Line| (line.bounds.y0 - field.y1).max(field.y0 - line.bounds.y1);
        self.left_of(field).or(self.above(field).into_iter().chain(below).min_by(|a, b| gap(a).total_cmp(&gap(b))))
    }

    /// The text that a checkbox stands for, where that is not the question to its left.
    pub fn option(&self, field: Rect) -> Option<&'a Line> {
        let after = |own: Rect| {
            self.nearest(|line| {
                let gap = line.bounds.x0 - own.x1;
                (is_level(own, line.bounds) && (-0.5 * own.width()..NEAR).contains(&gap)).then_some(gap)
            })
        };
        let row = Vec::from_iter(
            self.boxes.iter().filter(|other| is_level(field, **other) && other.width() < WIDEST_CHECKBOX),
        );
        // In "Yes ☐ No ☐", each word belongs to the box after it.
        let last = row.iter().max_by(|a, b| a.x1.total_cmp(&b.x1));
        if row.len() > 1 && last.is_some_and(|last| after(**last).is_none()) {
            self.left_of(field)
        } else {
            after(field)
        }
    }
}
