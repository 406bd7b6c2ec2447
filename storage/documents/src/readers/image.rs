//! An image file: its picture, and the text that OCR finds in it.

use anyhow::Result;

use crate::outline::Outline;
use crate::picture::Unsupported;
use crate::{Document, Gap, Part, Picture, Reading, Section, Tesseract, ocr};

pub fn read(bytes: &[u8], reading: Reading) -> Result<Document> {
    let decoded = match Picture::copy_of(bytes) {
        // Tesseract reads more kinds of TIFF.
        Err(error) if error.is::<Unsupported>() => Err(error),
        decoded => Ok(decoded?),
    };
    (reading.tick)()?;
    let mut document = match reading.tesseract {
        Some(tesseract) => recognise(bytes, tesseract, reading)?,
        None => Document { gaps: vec![reading.gap(None)], ..Document::default() },
    };
    match (decoded, document.parts.first_mut().filter(|first| first.page.unwrap_or(1) == 1)) {
        (Ok(picture), Some(first)) => first.picture = Some(picture),
        (Ok(picture), None) => {
            let section = Section { title: String::new(), text: String::new() };
            document.parts.push(Part { page: None, place: None, section, picture: Some(picture) });
        }
        (Err(error), _) => {
            document.gaps.push(Gap::new(None, format!("its picture is left out: {error}")));
        }
    }
    Ok(document)
}

fn recognise(bytes: &[u8], tesseract: &Tesseract, reading: Reading) -> Result<Document> {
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
