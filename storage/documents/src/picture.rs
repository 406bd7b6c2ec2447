//! Image files as pixels, and the small copy of each that the library keeps.

use std::io::Cursor;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use data_encoding::BASE64;
use image::codecs::jpeg::JpegEncoder;
use image::imageops::FilterType;
use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageError, ImageReader, Rgb, RgbImage};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::jpeg;

pub(crate) const MAX_MEGAPIXELS: usize = 150;
/// Of an image that is decoded outside the process that reads files, with no bound on its memory.
const MAX_SENT_MEGAPIXELS: usize = 64;
/// Of the copy. A chart's labels stay legible, and a photograph takes a few hundred kilobytes.
pub(crate) const LONGEST_SIDE: u32 = 1280;
const JPEG_QUALITY: u8 = 90;
const SAVE_AGAIN: &str = "save it again as PNG or JPEG";

/// An image file's bytes.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Picture(pub Vec<u8>);

/// The file may be sound, but is of a kind that cannot be decoded.
#[derive(Debug, thiserror::Error)]
#[error("its kind of image is not read; {SAVE_AGAIN}")]
pub(crate) struct Unsupported;

impl Picture {
    pub fn read(path: &Path) -> Result<Self> {
        let attempt = || {
            crate::Format::Image.check_size(path.metadata()?.len())?;
            let bytes = std::fs::read(path)?;
            check(&bytes, MAX_SENT_MEGAPIXELS).map(|()| Self(bytes))
        };
        attempt().with_context(|| format!("cannot use the image {}", path.display()))
    }

    /// From a URL such as `data:image/png;base64,…`. Nothing is ever fetched.
    pub fn from_data_url(url: &str) -> Result<Self> {
        let (head, data) = url.trim().split_once(',').unwrap_or_default();
        let head = head.to_ascii_lowercase();
        ensure!(head.starts_with("data:") && head.ends_with(";base64"), "send it as data:image/png;base64,…");
        let data =
            Vec::from_iter(percent_encoding::percent_decode_str(data).filter(|byte| !byte.is_ascii_whitespace()));
        BASE64.decode(&data).map(Self).context("its base64 is damaged; encode it again")
    }

    pub fn to_data_url(&self) -> String {
        let kind = image::guess_format(&self.0).map_or("application/octet-stream", |format| format.to_mime_type());
        format!("data:{kind};base64,{}", BASE64.encode(&self.0))
    }

    /// Upright, and on white where it is transparent.
    pub fn pixels(&self) -> Result<RgbImage> {
        Ok(decode(&self.0, MAX_SENT_MEGAPIXELS)?.0)
    }

    /// The library's copy of an image file.
    pub(crate) fn copy_of(bytes: &[u8]) -> Result<Self> {
        let (pixels, is_unchanged) = decode(bytes, MAX_MEGAPIXELS)?;
        // Compressing it a second time would shift its vector.
        is_unchanged.then(|| jpeg::bare(bytes)).flatten().map_or_else(|| Self::of(&pixels), |bare| Ok(Self(bare)))
    }

    /// A JPEG file.
    pub fn of(pixels: &RgbImage) -> Result<Self> {
        let mut bytes = Vec::new();
        JpegEncoder::new_with_quality(&mut bytes, JPEG_QUALITY).encode_image(pixels)?;
        Ok(Self(bytes))
    }
}

/// No larger than the library's copy; and whether it needed neither shrinking nor turning.
fn decode(bytes: &[u8], megapixels: usize) -> Result<(RgbImage, bool)> {
    check(bytes, megapixels)?;
    let attempt = || {
        let mut reader = ImageReader::new(Cursor::new(bytes)).with_guessed_format()?;
        // Its own limit, of 512 MiB, is under what the most pixels take.
        reader.limits({
            let mut limits = image::Limits::default();
            limits.max_alloc = Some(8 * 1_000_000 * (MAX_MEGAPIXELS as u64 + 1));
            limits
        });
        let mut decoder = reader.into_decoder()?;
        let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
        Ok((DynamicImage::from_decoder(decoder)?, orientation))
    };
    let (image, orientation) = attempt().map_err(|error| match error {
        ImageError::Unsupported(_) => Unsupported.into(),
        other => damaged(other),
    })?;
    let mut image = DynamicImage::from(on_white(image));
    let fits = image.width().max(image.height()) <= LONGEST_SIDE;
    if !fits {
        image = image.resize(LONGEST_SIDE, LONGEST_SIDE, FilterType::CatmullRom);
    }
    image.apply_orientation(orientation);
    Ok((image.into_rgb8(), fits && orientation == Orientation::NoTransforms))
}

fn damaged(cause: impl std::fmt::Display) -> anyhow::Error {
    anyhow!("it is damaged, or not an image ({cause}); {SAVE_AGAIN}")
}

/// All that can be told without decoding it.
fn check(bytes: &[u8], limit: usize) -> Result<()> {
    let size = imagesize::blob_size(bytes).map_err(damaged)?;
    let megapixels = size.width.saturating_mul(size.height) / 1_000_000;
    ensure!(megapixels <= limit, "it has {megapixels} megapixels, and the limit is {limit}; shrink it");
    ensure!(size.width.min(size.height) > 0, damaged("it has no pixels"));
    ensure!(!jpeg::is_jpeg(bytes) || jpeg::bare(bytes).is_some(), damaged("it is cut short"));
    Ok(())
}

fn on_white(image: DynamicImage) -> RgbImage {
    if !image.has_alpha() {
        return image.into_rgb8();
    }
    let image = image.into_rgba8();
    RgbImage::from_fn(image.width(), image.height(), |x, y| {
        let [red, green, blue, alpha] = image.get_pixel(x, y).0.map(u32::from);
        Rgb([red, green, blue].map(|value| ((value * alpha + 255 * (255 - alpha) + 127) / 255) as u8))
    })
}

impl std::fmt::Debug for Picture {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "Picture({} bytes)", self.0.len())
    }
}

/// As a list of numbers, JSON would take nearly four times the bytes.
impl Serialize for Picture {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&BASE64.encode(&self.0))
    }
}

impl<'de> Deserialize<'de> for Picture {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        BASE64.decode(String::deserialize(deserializer)?.as_bytes()).map(Self).map_err(serde::de::Error::custom)
    }
}
