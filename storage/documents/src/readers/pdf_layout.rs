//! Where a PDF page's figures are, from the boxes of its drawings and lines. Lengths are in points, from the top left.

use hayro::kurbo::Rect;

use crate::figures::is_caption;
use crate::ocr;

/// Marks that are this close belong to one drawing.
const TOUCHING: f64 = 6.0;
/// The most that lies between a figure and its caption, or between two of its panels.
const NEAR: f64 = 45.0;
const LEAST_SIDE: f64 = 30.0;
/// Shares of the page. A smaller picture without a caption is a logo, and any larger mark is a scan or a background.
const LEAST_PICTURE: f64 = 0.02;
const BACKGROUND: f64 = 0.8;
/// Past this many, a mark joins the last drawing, so that a dense plot takes no more than linear time.
const MAX_DRAWINGS: usize = 500;
const MAX_CAPTION_LINES: usize = 12;
/// A longer line is prose, and no label of a drawing. In bytes, since a Chinese sign says more than a letter.
const MAX_LABEL_BYTES: usize = 50;

#[derive(Clone)]
pub struct Line {
    pub bounds: Rect,
    pub text: String,
}

/// What a page draws besides text.
#[derive(Default)]
pub struct Drawings {
    pub page: Rect,
    /// Pictures and paths, joined where they touch.
    all: Vec<Rect>,
    pictures: Vec<Rect>,
}

fn join(drawings: &mut Vec<Rect>, mut mark: Rect, reach: f64) {
    while let Some(index) = drawings.iter().rposition(|drawing| drawing.inflate(reach, reach).overlaps(mark)) {
        mark = mark.union(drawings.swap_remove(index));
    }
    if drawings.len() >= MAX_DRAWINGS {
        mark = drawings.pop().map_or(mark, |last| last.union(mark));
    }
    drawings.push(mark);
}

/// The space between two boxes, across and down.
fn gaps(a: Rect, b: Rect) -> (f64, f64) {
    ((a.x0.max(b.x0) - a.x1.min(b.x1)).max(0.0), (a.y0.max(b.y0) - a.y1.min(b.y1)).max(0.0))
}

fn is_sizeable(drawing: &Rect) -> bool {
    drawing.width().min(drawing.height()) >= LEAST_SIDE
}

impl Drawings {
    pub fn on(page: Rect) -> Self {
        Self { page, ..Self::default() }
    }

    pub fn add(&mut self, mark: Rect, is_picture: bool) {
        if mark.area() < BACKGROUND * self.page.area() {
            join(&mut self.all, mark, TOUCHING);
            is_picture.then(|| join(&mut self.pictures, mark, 1.0));
        }
    }

    pub fn may_hold_a_figure(&self) -> bool {
        self.all.iter().any(is_sizeable)
    }

    /// Each with its caption. Paths alone need one, since a table's rules look the same.
    pub fn figures(&self, lines: &[Line]) -> Vec<(Rect, String)> {
        let (captions, mut free) = (captions(lines), Vec::from_iter(self.all.iter().copied().filter(is_sizeable)));
        // Every caption gets its nearest drawing before any takes a second.
        let firsts = Vec::from_iter(captions.iter().map(|caption| take_nearest(&mut free, caption.bounds)));
        let mut figures = Vec::new();
        for (caption, first) in captions.into_iter().zip(firsts) {
            let Some(mut figure) = first else { continue };
            while let Some(index) = free.iter().position(|&panel| is_panel(panel, figure, caption.bounds, lines)) {
                figure = figure.union(free.swap_remove(index));
            }
            figures.push((with_labels(figure, caption.bounds, lines).intersect(self.page), caption.text));
        }
        let is_alone = |picture: &&Rect| {
            // One that prose is typed on is a background.
            let mut prose = lines.iter().filter(|line| !is_label(line) && picture.contains(line.bounds.center()));
            is_sizeable(picture)
                && prose.nth(1).is_none()
                && (LEAST_PICTURE..BACKGROUND).contains(&(picture.area() / self.page.area()))
                && !figures.iter().any(|(figure, _)| figure.contains(picture.center()))
        };
        let alone = Vec::from_iter(self.pictures.iter().filter(is_alone).map(|picture| (*picture, String::new())));
        [figures, alone].concat()
    }
}

/// Each with the lines that go on from it.
fn captions(lines: &[Line]) -> Vec<Line> {
    let whole = |first: &Line| {
        let follows = |last: &&Line| {
            let (above, height) = (last.bounds, last.bounds.height());
            lines.iter().find(|Line { bounds, text }| {
                (0.5 * height..1.5 * height).contains(&(bounds.y1 - above.y1))
                    && gaps(*bounds, above).0 == 0.0
                    && (bounds.height() - height).abs() < 0.1 * height
                    && !is_caption(text)
            })
        };
        let all = Vec::from_iter(std::iter::successors(Some(first), follows).take(MAX_CAPTION_LINES));
        let bounds = all.iter().fold(first.bounds, |bounds, line| bounds.union(line.bounds));
        Line { bounds, text: ocr::unwrap(all.iter().map(|line| &line.text)) }
    };
    let mut captions = Vec::from_iter(lines.iter().filter(|line| is_caption(&line.text)).map(whole));
    captions.sort_by(|a, b| a.bounds.y0.total_cmp(&b.bounds.y0));
    captions
}

/// Most captions stand under their figure, and a short one may end to the left of it.
fn take_nearest(drawings: &mut Vec<Rect>, caption: Rect) -> Option<Rect> {
    let distance = |drawing: &Rect| {
        let (across, down) = gaps(*drawing, caption);
        down + 0.25 * across + if drawing.center().y > caption.y1 { NEAR / 3.0 } else { 0.0 }
    };
    let (index, least) = drawings.iter().map(distance).enumerate().min_by(|a, b| a.1.total_cmp(&b.1))?;
    (least <= NEAR).then(|| drawings.swap_remove(index))
}

/// Whether it is another part of the figure: close by, on the caption's same side, and with no prose between them.
fn is_panel(panel: Rect, figure: Rect, caption: Rect, lines: &[Line]) -> bool {
    let ((across, down), both) = (gaps(panel, figure), figure.union(panel));
    let is_between = |line: &&Line| {
        let center = line.bounds.center();
        both.contains(center) && !figure.contains(center) && !panel.contains(center)
    };
    across.max(down) <= NEAR
        && gaps(panel, caption).0 == 0.0
        && (panel.center().y < caption.y0) == (figure.center().y < caption.y0)
        && lines.iter().filter(is_between).all(is_label)
}

fn is_label(line: &Line) -> bool {
    line.text.len() <= MAX_LABEL_BYTES && !is_caption(&line.text)
}

/// A chart's ticks and the names of its axes are text beside its drawing.
fn with_labels(figure: Rect, caption: Rect, lines: &[Line]) -> Rect {
    let labels = || lines.iter().filter(|line| is_label(line) && !caption.contains(line.bounds.center()));
    let grown = |figure: Rect| {
        let reach = figure.inflate(TOUCHING, TOUCHING);
        labels().filter(|line| reach.overlaps(line.bounds)).fold(figure, |all, line| all.union(line.bounds))
    };
    grown(grown(figure)).inflate(2.0, 2.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn line(x: f64, y: f64, text: &str) -> Line {
        Line { bounds: Rect::new(x, y, x + 5.0 * text.len() as f64, y + 10.0), text: text.into() }
    }

    #[test]
    fn each_column_s_caption_finds_its_own_drawing_and_a_ruled_table_is_no_figure() {
        let mut drawings = Drawings::on(Rect::new(0.0, 0.0, 600.0, 800.0));
        drawings.add(drawings.page, true);
        for [x, y] in [[50.0, 100.0], [170.0, 100.0], [350.0, 100.0], [50.0, 500.0]] {
            drawings.add(Rect::new(x, y, x + 100.0, y + 100.0), false);
        }
        drawings.add(Rect::new(350.0, 500.0, 550.0, 600.0), true);
        drawings.add(Rect::new(10.0, 10.0, 50.0, 50.0), true);
        drawings.add(Rect::new(50.0, 690.0, 550.0, 750.0), true);
        let lines = [
            line(60.0, 700.0, &"Typed on a tinted picture. ".repeat(3)),
            line(60.0, 712.0, &"Typed on a tinted picture. ".repeat(3)),
            line(350.0, 220.0, "Figure 2: Winch"),
            line(50.0, 220.0, "Figure 1: Tides in spring (left) and in"),
            line(50.0, 232.0, "autumn (right)."),
            line(50.0, 260.0, "Figure 1 shows the tides."),
            line(380.0, 203.0, "tonnes"),
        ];
        let mut found = drawings.figures(&lines);
        found.sort_by(|a, b| a.1.cmp(&b.1));
        let expected = [
            (Rect::new(350.0, 500.0, 550.0, 600.0), ""),
            (Rect::new(48.0, 98.0, 272.0, 202.0), "Figure 1: Tides in spring (left) and in autumn (right)."),
            (Rect::new(348.0, 98.0, 452.0, 215.0), "Figure 2: Winch"),
        ];
        assert_eq!(found, expected.map(|(bounds, text)| (bounds, text.to_owned())));
    }
}
