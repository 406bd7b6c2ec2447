//! A PDF's pages: their text in reading order with headings, tables and figures, and OCR where text is only a picture.

use std::collections::HashSet;
use std::panic::{AssertUnwindSafe, catch_unwind};

use anyhow::{Result, anyhow, ensure};
use hayro::hayro_interpret::InterpreterCache;
use hayro::hayro_syntax::Pdf;
use hayro::kurbo::Rect;
use pdf_inspector::{OCR_REASON_VECTOR_TEXT, PageMarkdown, PdfError, PositionFrame};

use super::pdf_annotations::{self, Annotations};
use super::pdf_pictures::{self, Ink};
use super::{
    SAVE_AGAIN, damaged, encrypted, hyphens, pdf_columns, pdf_figures, pdf_forms, pdf_margins, pdf_markdown,
    pdf_mending,
};
use crate::figures::Gallery;
use crate::ocr::{self, Paragraph};
use crate::outline::{Block, Outline};
use crate::picture::MAX_MEGAPIXELS;
use crate::{Document, Gap, Reading, Tesseract};

const MAX_PAGES: usize = 10_000;
/// A picture is taken for a scan when the page has fewer words than would fit on it, at this many to a page.
const WORDS_ON_A_PAGE: f64 = 300.0;
/// A smaller share of the page is a logo.
const LEAST_PICTURE: f64 = 0.03;
/// With fewer, a page is blank but for its number.
const LEAST_STROKES: usize = 20;
const WHOLE_PAGE: [f32; 4] = [-1e5, -1e5, 1e5, 1e5];

#[derive(Default)]
struct Page {
    blocks: Vec<Block>,
    comments: Vec<Block>,
    /// In lower case.
    words: Vec<String>,
    /// Whether some of its letters are drawn as curves.
    has_outlines: bool,
    /// Whether its text runs line by line across the page, as the library gives a scanner's text layer.
    lacks_layout: bool,
}

fn words(text: &str) -> impl Iterator<Item = String> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase)
}

impl Page {
    fn needs_ocr(&self, ink: &Ink) -> bool {
        // Chinese and Japanese have no spaces to count.
        let count = self.words.len().max(self.words.iter().map(String::len).sum::<usize>() / 8) as f64;
        if self.has_outlines || count > WORDS_ON_A_PAGE {
            return self.has_outlines;
        }
        let letters: usize = self.words.iter().map(|word| word.chars().count()).sum();
        // Beside any visible text, such as a stamp, the library passes over the hidden text.
        let is_recognised = (1..=2 * letters).contains(&ink.hidden_letters);
        match (self.words.is_empty(), ink.pictures >= LEAST_PICTURE) {
            (true, has_picture) => has_picture || ink.strokes >= LEAST_STROKES,
            (false, has_picture) => has_picture && !is_recognised && count < 10.0 + WORDS_ON_A_PAGE * ink.pictures,
        }
    }

    /// Takes the same text in another order. If a region has lost some of it, the old order stays.
    fn reorder(&mut self, regions: Vec<String>) {
        let found: usize = regions.iter().flat_map(|text| words(text)).map(|word| word.len()).sum();
        if found == self.words.iter().map(String::len).sum::<usize>() {
            self.blocks = regions.into_iter().map(Block::Paragraph).collect();
        }
    }

    /// Typed text is exact, so OCR only adds the lines that it lacks.
    fn add_scanned(&mut self, paragraphs: &[Paragraph]) {
        let typed: HashSet<&String> = self.words.iter().collect();
        let is_new =
            |line: &&String| 5 * words(line).filter(|word| !typed.contains(word)).count() > words(line).count();
        self.blocks.extend(paragraphs.iter().map(|lines| Block::Paragraph(ocr::unwrap(lines.iter().filter(is_new)))));
    }
}

pub fn read(bytes: &[u8], reading: Reading) -> Result<Document> {
    let drawing = Pdf::new(bytes.to_vec()).ok();
    let count = drawing.as_ref().map_or(0, |pdf| pdf.pages().len());
    ensure!(count <= MAX_PAGES, "it has {count} pages, and the limit is {MAX_PAGES}; split it");
    let has_annotations = drawing.as_ref().is_some_and(pdf_annotations::are_in);
    // Where that library cannot open the file, the other still gives the form's values, under their internal names.
    let (mut annotations, without_form) =
        has_annotations.then(|| pdf_annotations::read(bytes).ok()).flatten().unwrap_or_default();
    let bytes = without_form.as_deref().unwrap_or(bytes);
    let mut pages = typed_pages(bytes).map_err(|error| match error {
        PdfError::Encrypted => encrypted(),
        other => damaged(other),
    })?;
    let drawing = drawing.filter(|_| count == pages.len() && count > 0);
    annotations.resize_with(pages.len(), Annotations::default);
    let cache = InterpreterCache::new();
    let mut scans = Vec::new();
    let mut figures = vec![Vec::new(); pages.len()];
    let mut margins = vec![Vec::new(); pages.len()];
    let mut gallery = Gallery::new(reading);
    let mut columns: Vec<(u32, Vec<[f32; 4]>)> = Vec::new();
    for ((index, page), annotations) in pages.iter_mut().enumerate().zip(annotations) {
        (reading.tick)()?;
        gallery.page = Some(index as u32 + 1);
        page.comments = annotations.comments;
        if annotations.has_attached_file {
            gallery.leave_out("an attached file is left out; save it by itself, and add that");
        }
        // Its text is read already, and is not to be lost over a drawing.
        let ink = drawing
            .as_ref()
            .map(|pdf| catch_unwind(AssertUnwindSafe(|| pdf_pictures::ink(&pdf.pages()[index], &cache))));
        let ink = match ink {
            Some(Ok(ink)) if ink.is_vast => {
                gallery.miss(&format!("it is past the limit of {MAX_MEGAPIXELS} megapixels; shrink it"));
                continue;
            }
            Some(Err(_)) => {
                gallery.miss(&format!("the page cannot be drawn; {SAVE_AGAIN}"));
                continue;
            }
            ink => ink.and_then(Result::ok),
        };
        scans.extend(ink.as_ref().map_or(page.words.is_empty(), |ink| page.needs_ocr(ink)).then_some(index));
        let Some((ink, pdf)) = ink.zip(drawing.as_ref()) else { continue };
        for line in ink.print.overprinted() {
            pdf_mending::undouble_line(&mut page.blocks, &line);
        }
        let mut fields = annotations.fields;
        if !fields.is_empty() {
            fields
                .iter_mut()
                .for_each(|field| field.bounds = pdf_pictures::as_shown(&pdf.pages()[index], field.bounds));
            pdf_forms::fill_in(&mut page.blocks, fields, &ink.print);
        } else if page.lacks_layout {
            let regions = ink.lines.regions(pdf_columns::is_right_to_left(&page.words));
            if regions.len() > 1 {
                columns.push((index as u32, regions.into_iter().map(corners).collect()));
            }
        }
        let lines = ink.print.lines();
        margins[index] = pdf_margins::candidates(&lines, ink.drawings.page);
        if ink.drawings.may_hold_a_figure() {
            figures[index] = ink.drawings.figures(&lines);
        }
    }
    read_by_columns(bytes, &columns, &mut pages).map_err(damaged)?;
    ensure!(drawing.is_some() || scans.len() < pages.len(), damaged("none of its pages can be read"));
    if let (Some(tesseract), Some(pdf)) = (reading.tesseract, &drawing) {
        let mut illegible = Vec::new();
        for batch in scans.chunks(tesseract.threads) {
            for (&index, paragraphs) in batch.iter().zip(recognise(tesseract, pdf, batch)?) {
                pages[index].add_scanned(&paragraphs);
                illegible.extend((paragraphs.is_empty() && pages[index].words.is_empty()).then_some(index));
            }
            (reading.tick)()?;
        }
        scans = illegible;
    }
    for (index, page) in pages.iter_mut().enumerate() {
        pdf_margins::set_apart(&mut page.blocks, index, &margins);
    }
    hyphens::mend(pages.iter_mut().map(|page| &mut page.blocks));
    let mut outline = Outline::default();
    for ((number, mut page), figures) in (1..).zip(pages).zip(figures) {
        gallery.page = Some(number);
        if let Some(pdf) = &drawing {
            pdf_figures::insert(&pdf.pages()[number as usize - 1], figures, &mut page.blocks, &mut gallery)?;
        }
        outline.turn_to(number, format!("page {number}"));
        outline.add(page.blocks);
        outline.add(page.comments);
    }
    let gap = |&index: &usize| match (Some(index as u32 + 1), &drawing) {
        (page, Some(_)) => reading.gap(page),
        (page, None) => Gap::new(page, format!("it cannot be drawn for OCR; {SAVE_AGAIN}")),
    };
    Ok(Document { gaps: scans.iter().map(gap).chain(gallery.gaps).collect(), ..outline.finish() })
}

fn typed_pages(bytes: &[u8]) -> Result<Vec<Page>, PdfError> {
    let laid_out = pdf_inspector::extract_pages_markdown_mem(bytes, None)?.pages;
    // It gives no Markdown for a page that it would send to OCR. That page's plain text may still be good.
    let doubtful: Vec<_> =
        laid_out.iter().filter(|page| page.needs_ocr).map(|page| (page.page, vec![WHOLE_PAGE])).collect();
    let mut plain = match doubtful.is_empty() {
        true => Vec::new().into_iter(),
        false => pdf_inspector::extract_text_in_regions_mem(bytes, &doubtful)?.into_iter(),
    };
    let page = |PageMarkdown { markdown, needs_ocr, ocr_reason, .. }| {
        let has_outlines = ocr_reason.as_deref() == Some(OCR_REASON_VECTOR_TEXT);
        if !needs_ocr {
            return Page {
                blocks: pdf_markdown::blocks(&markdown),
                words: words(&markdown).collect(),
                has_outlines,
                ..Page::default()
            };
        }
        let regions = plain.next().into_iter().flat_map(|page| page.regions);
        let text: String = regions
            .filter(|region| !region.needs_ocr)
            .map(|region| pdf_markdown::without_pictures(&region.text))
            .collect();
        Page {
            words: words(&text).collect(),
            blocks: vec![Block::Paragraph(text)],
            has_outlines,
            lacks_layout: true,
            ..Page::default()
        }
    };
    Ok(laid_out.into_iter().map(page).collect())
}

fn corners(region: Rect) -> [f32; 4] {
    [region.x0, region.y0, region.x1, region.y1].map(|length| length as f32)
}

/// `columns` has a page's index, and its regions in reading order.
fn read_by_columns(bytes: &[u8], columns: &[(u32, Vec<[f32; 4]>)], pages: &mut [Page]) -> Result<(), PdfError> {
    if columns.is_empty() {
        return Ok(());
    }
    for found in pdf_inspector::extract_text_in_regions_mem_in_frame(bytes, columns, PositionFrame::Display)? {
        let texts = found.regions.iter().map(|region| pdf_markdown::without_pictures(&region.text));
        pages[found.page as usize].reorder(texts.collect());
    }
    Ok(())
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
