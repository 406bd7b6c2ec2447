//! Prints what the readers make of each file, as a line of JSON. `OCR_LANGUAGES=eng` turns OCR on.

use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Error, Result};
use ragwell_documents::{Format, Reading, Tesseract};
use serde_json::json;

fn main() -> Result<()> {
    let languages = std::env::var("OCR_LANGUAGES").ok();
    let tesseract = languages.as_ref().map(|languages| Tesseract::find("tesseract", languages, 1)).transpose()?;
    let reading = Reading {
        tesseract: tesseract.as_ref(),
        ocr_follows: false,
        languages: languages.as_deref().unwrap_or("eng"),
        off_limits: &[],
        tick: &|| Ok(()),
    };
    for path in std::env::args_os().skip(1).map(PathBuf::from) {
        let began = Instant::now();
        let read = Format::of(&path).map_err(Error::msg).and_then(|format| reading.read(&path, format));
        let seconds = began.elapsed().as_secs_f64();
        let mut line = json!({"path": path, "seconds": seconds});
        match read {
            Ok(document) => {
                let parts = document.parts.iter().map(|part| {
                    let is_figure = part.picture.is_some();
                    json!({"place": part.place, "title": part.section.title, "text": part.section.text, "is_figure": is_figure})
                });
                line["parts"] = parts.collect();
                line["gaps"] = json!(document.gaps);
            }
            Err(error) => line["error"] = json!(format!("{error:#}")),
        }
        println!("{line}");
    }
    Ok(())
}
