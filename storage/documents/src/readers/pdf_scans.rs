//! The pages of a PDF whose text is only a picture, and their OCR.

use std::collections::HashSet;

use anyhow::{Result, anyhow};
use hayro::hayro_syntax::Pdf;

use super::pdf_pictures::{self, Ink};
use super::pdf_text::{Page, words};
use crate::Tesseract;
use crate::ocr::{self, Paragraph};
use crate::outline::Block;

/// A picture is taken for a scan when the page has fewer words than would fit on it, at this many to a page.
const WORDS_ON_A_PAGE: f64 = 300.0;
/// A smaller share of the page is a logo.
const LEAST_PICTURE: f64 = 0.03;
/// With fewer, a page is blank but for its number.
const LEAST_STROKES: usize = 20;

pub fn needs_ocr(page: &Page, ink: &Ink) -> bool {
    // Chinese and Japanese have no spaces to count.
    let count = page.words.len().max(page.words.iter().map(String::len).sum::<usize>() / 8) as f64;
    if page.has_outlines || count > WORDS_ON_A_PAGE {
        return page.has_outlines;
    }
    let letters: usize = page.words.iter().map(|word| word.chars().count()).sum();
    // Beside any visible text, such as a stamp, the library passes over the hidden text.
    let is_recognised = (1..=2 * letters).contains(&ink.hidden_letters);
    match (page.words.is_empty(), ink.pictures >= LEAST_PICTURE) {
        (true, has_picture) => has_picture || ink.strokes >= LEAST_STROKES,
        (false, has_picture) => has_picture && !is_recognised && count < 10.0 + WORDS_ON_A_PAGE * ink.pictures,
    }
}

/// Adds the text of the pages at the indices `scans`. Returns those that still have none.
pub fn read(
    tesseract: &Tesseract,
    pdf: &Pdf,
    scans: &[usize],
    pages: &mut [Page],
    tick: &dyn Fn() -> Result<()>,
) -> Result<Vec<usize>> {
    let mut illegible = Vec::new();
    for batch in scans.chunks(tesseract.threads) {
        for (&index, paragraphs) in batch.iter().zip(recognise(tesseract, pdf, batch)?) {
            add_scanned(&mut pages[index], &paragraphs);
            illegible.extend((paragraphs.is_empty() && pages[index].words.is_empty()).then_some(index));
        }
        tick()?;
    }
    Ok(illegible)
}

/// Typed text is exact, so OCR only adds the lines that it lacks.
fn add_scanned(page: &mut Page, paragraphs: &[Paragraph]) {
    let typed: HashSet<&String> = page.words.iter().collect();
    let is_new = |line: &&String| 5 * words(line).filter(|word| !typed.contains(word)).count() > words(line).count();
    page.blocks.extend(paragraphs.iter().map(|lines| Block::Paragraph(ocr::unwrap(lines.iter().filter(is_new)))));
}

/// Each of the pages has its own Tesseract.
fn recognise(tesseract: &Tesseract, pdf: &Pdf, pages: &[usize]) -> Result<Vec<Vec<Paragraph>>> {
    std::thread::scope(|scope| {
        let start = |&index: &usize| {
            let (image, dots_per_inch) = pdf_pictures::render(&pdf.pages()[index]);
            scope.spawn(move || tesseract.read(&image, Some(dots_per_inch), &|| Ok(())))
        };
        let running: Vec<_> = pages.iter().map(start).collect();
        running.into_iter().map(|page| Ok(page.join().map_err(|_| anyhow!("OCR crashed"))??.concat())).collect()
    })
}
