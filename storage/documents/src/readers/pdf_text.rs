//! The typed text of a PDF's pages, as the PDF library gives it.

use hayro::kurbo::Rect;
use pdf_inspector::{OCR_REASON_VECTOR_TEXT, PageMarkdown, PdfError, PositionFrame};

use super::pdf_markdown;
use crate::outline::Block;

const WHOLE_PAGE: [f32; 4] = [-1e5, -1e5, 1e5, 1e5];

#[derive(Default)]
pub struct Page {
    pub blocks: Vec<Block>,
    /// In lower case.
    pub words: Vec<String>,
    /// Whether some of its letters are drawn as curves.
    pub has_outlines: bool,
    /// Whether its text runs line by line across the page, as the library gives a scanner's text layer.
    pub lacks_layout: bool,
}

pub fn words(text: &str) -> impl Iterator<Item = String> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase)
}

impl Page {
    /// Takes the same text in another order. If a region has lost some of it, the old order stays.
    fn reorder(&mut self, regions: Vec<String>) {
        let found: usize = regions.iter().flat_map(|text| words(text)).map(|word| word.len()).sum();
        if found == self.words.iter().map(String::len).sum::<usize>() {
            self.blocks = regions.into_iter().map(Block::Paragraph).collect();
        }
    }
}

pub fn typed_pages(bytes: &[u8]) -> Result<Vec<Page>, PdfError> {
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
        Page { words: words(&text).collect(), blocks: vec![Block::Paragraph(text)], has_outlines, lacks_layout: true }
    };
    Ok(laid_out.into_iter().map(page).collect())
}

/// `columns` has each page's regions in reading order.
pub fn read_by_columns<'a>(
    bytes: &[u8],
    columns: impl Iterator<Item = &'a [Rect]>,
    pages: &mut [Page],
) -> Result<(), PdfError> {
    let corners = |region: &Rect| [region.x0, region.y0, region.x1, region.y1].map(|length| length as f32);
    let wanted: Vec<(u32, Vec<[f32; 4]>)> = (0..)
        .zip(columns)
        .filter(|(_, regions)| regions.len() > 1)
        .map(|(index, regions)| (index, regions.iter().map(corners).collect()))
        .collect();
    if wanted.is_empty() {
        return Ok(());
    }
    for found in pdf_inspector::extract_text_in_regions_mem_in_frame(bytes, &wanted, PositionFrame::Display)? {
        let texts = found.regions.iter().map(|region| pdf_markdown::without_pictures(&region.text));
        pages[found.page as usize].reorder(texts.collect());
    }
    Ok(())
}
