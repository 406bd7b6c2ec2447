//! Turns bytes into text.

use anyhow::{Result, ensure};
use encoding_rs::{Encoding, UTF_8};

use crate::Reading;

/// The detector is slow, so it gets only this much beyond the plain ASCII at the start, which it skips.
const SAMPLE_BYTES: usize = 16 << 10;
/// The languages in Latin letters that Windows-1252 cannot write.
const EASTERN_LATIN: [&str; 12] = ["bos", "ces", "est", "hrv", "hun", "lav", "lit", "pol", "ron", "slk", "slv", "tur"];

pub fn decode(bytes: &[u8], reading: Reading) -> String {
    let sample = &bytes[..bytes.len().min(Encoding::ascii_valid_up_to(bytes) + SAMPLE_BYTES)];
    // With no country to go by, the detector takes "£950" for the Polish "Ł950".
    let country = EASTERN_LATIN.iter().all(|other| !reading.languages.contains(other)).then_some(&b"uk"[..]);
    let mut detector = chardetng::EncodingDetector::new();
    detector.feed(sample, sample.len() == bytes.len());
    detector.guess(country, true).decode(bytes).0.into_owned()
}

/// A web page may declare another encoding than UTF-8.
pub fn decode_page(bytes: &[u8], reading: Reading) -> String {
    match fhp_encoding::detect(bytes) {
        usual if usual == UTF_8 => decode(bytes, reading),
        declared => declared.decode(bytes).0.into_owned(),
    }
}

/// With every line ended by `\n`.
pub fn lines(text: String) -> Result<String> {
    ensure!(!text.contains('\0'), "it is not text, or is UTF-16 without a byte order mark; save it as UTF-8");
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}
