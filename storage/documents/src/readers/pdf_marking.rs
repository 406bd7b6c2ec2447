//! A PDF's page as a picture, with a quote marked on it.

use std::ops::Range;

use anyhow::{Context, Result, ensure};
use hayro::hayro_interpret::InterpreterCache;
use hayro::hayro_syntax::Pdf;
use hayro::kurbo::{Rect, Vec2};
use serde::{Deserialize, Serialize};

use super::damaged;
use super::hyphens::without_ligatures;
use super::pdf_pictures;
use super::pdf_print::Glyph;
use crate::Picture;
use crate::picture::MAX_MEGAPIXELS;

/// A shorter piece of a quote may be on the page by chance.
const LEAST_LETTERS: usize = 10;

#[derive(Debug, Serialize, Deserialize)]
pub struct MarkedPage {
    pub picture: Picture,
    /// The left, top, width and height of each line of the quote, as shares of the page. A scan has none.
    pub marks: Vec<[f64; 4]>,
    /// The file's number of pages.
    pub pages: usize,
}

/// `number` counts from 1.
pub fn marked_page(bytes: Vec<u8>, number: u32, quote: &str) -> Result<MarkedPage> {
    let pdf = Pdf::new(bytes).map_err(|_| damaged("it cannot be drawn"))?;
    let pages = pdf.pages().len();
    let page = number.checked_sub(1).and_then(|index| pdf.pages().get(index as usize));
    let page = page.with_context(|| format!("it has no page {number}; choose one from 1 to {pages}"))?;
    let ink = pdf_pictures::ink(page, &InterpreterCache::new());
    ensure!(!ink.is_vast, "the page is past the limit of {MAX_MEGAPIXELS} megapixels; download the file");
    let whole = ink.drawings.page;
    let as_shares = |line: Rect| {
        [
            line.x0 / whole.width(),
            line.y0 / whole.height(),
            line.width() / whole.width(),
            line.height() / whole.height(),
        ]
    };
    let marks = lines_of(quote, ink.print.glyphs()).into_iter().map(as_shares).collect();
    Ok(MarkedPage { picture: Picture::of(&pdf_pictures::render_part(page, whole))?, marks, pages })
}

/// Reading changes a text's spaces, hyphens and ligatures, so only its letters and digits are compared.
fn letters(text: &str) -> Vec<char> {
    without_ligatures(text).chars().filter(|sign| sign.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

fn lines_of(quote: &str, glyphs: &[Glyph]) -> Vec<Rect> {
    let (printed, boxes): (Vec<char>, Vec<Rect>) =
        glyphs.iter().flat_map(|glyph| letters(&glyph.text).into_iter().map(|letter| (letter, glyph.bounds))).unzip();
    let mut lines: Vec<Rect> = Vec::new();
    for &letter in find(&letters(quote), &printed).into_iter().flat_map(|span| &boxes[span]) {
        // A glyph's box stands on its baseline.
        let letter = letter + Vec2::new(0.0, 0.2 * letter.height());
        match lines.last_mut().filter(|line| (line.y1 - letter.y1).abs() < 0.5 * letter.height()) {
            Some(line) => *line = line.union(letter),
            None => lines.push(letter),
        }
    }
    lines
}

/// Where the page has the letters or, if it does not print them in one run, each half of them.
fn find(wanted: &[char], printed: &[char]) -> Vec<Range<usize>> {
    if wanted.is_empty() {
        return Vec::new();
    }
    let mut spans = Vec::new();
    if let Some(start) = printed.windows(wanted.len()).position(|window| window == wanted) {
        spans.push(start..start + wanted.len());
    } else if wanted.len() >= 2 * LEAST_LETTERS {
        let (first, second) = wanted.split_at(wanted.len() / 2);
        spans.extend(find(first, printed));
        spans.extend(find(second, printed));
    }
    spans
}
