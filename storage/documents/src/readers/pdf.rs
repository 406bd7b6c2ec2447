//! A PDF's pages: their text in reading order with headings, tables and figures, and OCR where text is only a picture.

use std::iter::zip;

use anyhow::{Result, ensure};
use hayro::hayro_interpret::InterpreterCache;
use hayro::hayro_syntax::Pdf;
use pdf_inspector::PdfError;

use super::pdf_annotations::{self, Annotations};
use super::pdf_survey::Survey;
use super::{SAVE_AGAIN, damaged, encrypted, hyphens, pdf_figures, pdf_margins, pdf_scans, pdf_text};
use crate::figures::Gallery;
use crate::outline::Outline;
use crate::{Document, Gap, Reading};

const MAX_PAGES: usize = 10_000;

pub fn read(bytes: &[u8], reading: Reading) -> Result<Document> {
    let drawing = Pdf::new(bytes.to_vec()).ok();
    let count = drawing.as_ref().map_or(0, |pdf| pdf.pages().len());
    ensure!(count <= MAX_PAGES, "it has {count} pages, and the limit is {MAX_PAGES}; split it");
    let has_annotations = drawing.as_ref().is_some_and(pdf_annotations::are_in);
    // Where that library cannot open the file, the other still gives the form's values, under their internal names.
    let (mut annotations, without_form) =
        has_annotations.then(|| pdf_annotations::read(bytes).ok()).flatten().unwrap_or_default();
    let bytes = without_form.as_deref().unwrap_or(bytes);
    let mut pages = pdf_text::typed_pages(bytes).map_err(|error| match error {
        PdfError::Encrypted => encrypted(),
        other => damaged(other),
    })?;
    let drawing = drawing.filter(|_| count == pages.len() && count > 0);
    annotations.resize_with(pages.len(), Annotations::default);

    let cache = InterpreterCache::new();
    let mut gallery = Gallery::new(reading);
    let mut surveys = Vec::new();
    for (index, (page, annotations)) in zip(&pages, &mut annotations).enumerate() {
        (reading.tick)()?;
        gallery.page = Some(index as u32 + 1);
        if annotations.has_attached_file {
            gallery.leave_out("an attached file is left out; save it by itself, and add that");
        }
        let fields = std::mem::take(&mut annotations.fields);
        surveys.push(match &drawing {
            Some(pdf) => Survey::of(&pdf.pages()[index], page, fields, &cache, &mut gallery),
            None => Survey::without_drawing(page),
        });
    }
    let mut scans = Vec::from_iter((0..surveys.len()).filter(|&index| surveys[index].needs_ocr));
    ensure!(drawing.is_some() || scans.len() < pages.len(), damaged("none of its pages can be read"));
    // This takes the text from the library anew, so it comes before any mending.
    pdf_text::read_by_columns(bytes, surveys.iter().map(|survey| &survey.columns[..]), &mut pages).map_err(damaged)?;
    for (page, survey) in zip(&mut pages, &mut surveys) {
        survey.mend(&mut page.blocks);
    }
    if let (Some(tesseract), Some(pdf)) = (reading.tesseract, &drawing) {
        scans = pdf_scans::read(tesseract, pdf, &scans, &mut pages, reading.tick)?;
    }
    let margins = Vec::from_iter(surveys.iter_mut().map(|survey| std::mem::take(&mut survey.margins)));
    for (index, page) in pages.iter_mut().enumerate() {
        pdf_margins::set_apart(&mut page.blocks, index, &margins);
    }
    hyphens::mend(pages.iter_mut().map(|page| &mut page.blocks));

    let is_read_again = reading.ocr_follows && !scans.is_empty();
    let mut outline = Outline::default();
    for (index, ((mut page, survey), annotations)) in zip(pages, surveys).zip(annotations).enumerate() {
        let number = index as u32 + 1;
        gallery.page = Some(number);
        if let Some(pdf) = drawing.as_ref().filter(|_| !is_read_again) {
            pdf_figures::insert(&pdf.pages()[index], survey.figures, &mut page.blocks, &mut gallery)?;
        }
        outline.turn_to(number, format!("page {number}"));
        outline.add(page.blocks);
        outline.add(annotations.comments);
    }
    let gap = |&index: &usize| match (Some(index as u32 + 1), &drawing) {
        (page, Some(_)) => reading.gap(page),
        (page, None) => Gap::new(page, format!("it cannot be drawn for OCR; {SAVE_AGAIN}")),
    };
    Ok(Document { gaps: scans.iter().map(gap).chain(gallery.gaps).collect(), ..outline.finish() })
}
