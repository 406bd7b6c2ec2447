//! What one drawing of a PDF page tells about its text: its columns, false bold, form, margins and figures.

use std::panic::{AssertUnwindSafe, catch_unwind};

use hayro::hayro_interpret::InterpreterCache;
use hayro::hayro_syntax::page::Page;
use hayro::kurbo::Rect;

use super::pdf_annotations::Field;
use super::pdf_margins::{self, Margin};
use super::pdf_print::{Overprint, Print};
use super::{SAVE_AGAIN, pdf_columns, pdf_forms, pdf_mending, pdf_pictures, pdf_scans, pdf_text};
use crate::figures::Gallery;
use crate::outline::Block;
use crate::picture::MAX_MEGAPIXELS;

#[derive(Default)]
pub struct Survey {
    pub needs_ocr: bool,
    /// In reading order, where the PDF library gives the text line by line across the page.
    pub columns: Vec<Rect>,
    pub margins: Vec<Margin>,
    /// Each with its caption.
    pub figures: Vec<(Rect, String)>,
    false_bold: Vec<Vec<Overprint>>,
    /// Only a page with fields keeps its glyphs.
    form: Option<(Vec<Field>, Print)>,
}

impl Survey {
    pub fn without_drawing(typed: &pdf_text::Page) -> Self {
        Self { needs_ocr: typed.words.is_empty(), ..Self::default() }
    }

    /// A page that cannot be drawn keeps its typed text, and leaves a gap in the gallery.
    pub fn of<'a>(
        page: &Page<'a>,
        typed: &pdf_text::Page,
        mut fields: Vec<Field>,
        cache: &InterpreterCache<'a>,
        gallery: &mut Gallery,
    ) -> Self {
        let Ok(ink) = catch_unwind(AssertUnwindSafe(|| pdf_pictures::ink(page, cache))) else {
            gallery.miss(&format!("the page cannot be drawn; {SAVE_AGAIN}"));
            return Self::default();
        };
        if ink.is_vast {
            gallery.miss(&format!("it is past the limit of {MAX_MEGAPIXELS} megapixels; shrink it"));
            return Self::default();
        }
        for field in &mut fields {
            field.bounds = pdf_pictures::as_shown(page, field.bounds);
        }
        let lines = ink.print.lines();
        let mut survey = Self {
            needs_ocr: pdf_scans::needs_ocr(typed, &ink),
            margins: pdf_margins::candidates(&lines, ink.drawings.page),
            false_bold: ink.print.overprinted(),
            form: (!fields.is_empty()).then_some((fields, ink.print)),
            ..Self::default()
        };
        if typed.lacks_layout {
            survey.columns = ink.lines.regions(pdf_columns::is_right_to_left(&typed.words));
        }
        if ink.drawings.may_hold_a_figure() {
            survey.figures = ink.drawings.figures(&lines);
        }
        survey
    }

    /// Reads false bold once, and puts the form's values beside their labels.
    pub fn mend(&mut self, blocks: &mut Vec<Block>) {
        for line in &self.false_bold {
            pdf_mending::undouble_line(blocks, line);
        }
        if let Some((fields, print)) = self.form.take() {
            pdf_forms::fill_in(blocks, fields, &print);
        }
    }
}
