//! Photographs and scans of text.

use anyhow::{Result, ensure};

use super::damaged;
use crate::outline::Outline;
use crate::{Document, Reading, ocr};

const MAX_MEGAPIXELS: usize = 150;

pub fn read(bytes: &[u8], reading: Reading) -> Result<Document> {
    let size = imagesize::blob_size(bytes).map_err(damaged)?;
    let megapixels = size.width.saturating_mul(size.height) / 1_000_000;
    ensure!(
        megapixels <= MAX_MEGAPIXELS,
        "it has {megapixels} megapixels, and the limit is {MAX_MEGAPIXELS}; shrink it"
    );
    let Some(tesseract) = reading.tesseract else {
        return Ok(Document { parts: Vec::new(), gaps: vec![reading.gap(None)] });
    };
    let (pages, mut outline, mut gaps) = (tesseract.read(bytes, None, reading.tick)?, Outline::default(), Vec::new());
    for (number, paragraphs) in (1..).zip(&pages) {
        if pages.len() > 1 {
            outline.turn_to(number, format!("page {number}"));
        }
        gaps.extend((paragraphs.is_empty() && pages.len() > 1).then(|| reading.gap(Some(number))));
        paragraphs.iter().for_each(|lines| outline.text(&ocr::unwrap(lines)));
    }
    Ok(Document { gaps, ..outline.finish() })
}
