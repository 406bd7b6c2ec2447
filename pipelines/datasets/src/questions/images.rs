//! The images that a file of questions names.

use std::path::Path;

use anyhow::{Context as _, Result, ensure};
use ragwell_core::digest;
use ragwell_core::images::{ID_LENGTH, Image, MOST_IMAGES};

use super::values::{Row, list};

const MAX_FILE_BYTES: u64 = 256 << 20;

/// The image for a data URL or a path. An image with a path must go through [`locate`] before it is used.
pub fn named(name: &str) -> Image {
    let is_data_url = name.get(..5).is_some_and(|start| start.eq_ignore_ascii_case("data:"));
    if is_data_url { Image::Sent(name.into()) } else { Image::File { path: name.into(), digest: String::new() } }
}

pub fn is_link(name: &str) -> bool {
    name.contains("://")
}

/// Takes a row's `images`, or its one `image`.
pub fn of_row(row: &mut Row) -> Result<Vec<Image>> {
    // In a data set of text, `image` may be a link or an object that the question has nothing to do with.
    let single = row.take(&["image"]).filter(|name| name.as_str().is_some_and(|name| !is_link(name)));
    let names = list(row.take(&["images"]).or(single));
    ensure!(names.len() <= MOST_IMAGES, "it has {} images, and the limit is {MOST_IMAGES}", names.len());
    let mut images = Vec::new();
    for name in &names {
        let name = name.as_str().context("`images` must be paths or data URLs")?.trim();
        if !name.is_empty() {
            images.push(named(name));
        }
    }
    Ok(images)
}

/// Finds an image's file from `folder`, and gives the image its absolute path and its digest.
pub fn locate(image: &Image, folder: &Path) -> Result<Image> {
    let Image::File { path: written, .. } = image else { return Ok(image.clone()) };
    let mut path = folder.join(written);
    if !path.exists() {
        // The questions may have been written on Windows.
        path = folder.join(written.to_string_lossy().replace('\\', "/"));
    }
    let path = std::path::absolute(path)?;
    let digest = file_digest(&path).with_context(|| {
        format!("cannot read the image {}; give its path from the questions' folder", path.display())
    })?;
    Ok(Image::File { path, digest })
}

fn file_digest(path: &Path) -> Result<String> {
    let metadata = path.metadata()?;
    ensure!(metadata.is_file() && metadata.len() <= MAX_FILE_BYTES, "it is not a file of at most 256 MiB");
    let bytes = std::fs::read(path)?;
    Ok(digest(bytes)[..ID_LENGTH].into())
}
