//! Images that come with a question or a search.

use std::path::Path;

use ragwell_core::images::Image;
use ragwell_documents::Picture;

use super::error::{Error, ErrorKind, Result};

/// A URL such as `data:image/png;base64,…` that is known to decode.
#[derive(Clone, Debug)]
pub struct ImageUrl(String);

impl ImageUrl {
    /// Fails for any other URL. Nothing is ever fetched.
    pub fn new(url: impl Into<String>) -> Result<Self> {
        let url = url.into();
        decode_data_url(&url)?;
        Ok(Self(url))
    }

    pub(super) fn into_image(self) -> Image {
        Image::Sent(self.0)
    }
}

/// Returns an image file's contents, and fails for a file that is damaged or too large.
pub fn read(path: impl AsRef<Path>) -> Result<Vec<u8>> {
    let picture = Picture::read(path.as_ref()).map_err(Error::new)?;
    Ok(picture.0)
}

/// Returns the bytes in a URL such as `data:image/png;base64,…`.
pub fn decode_data_url(url: &str) -> Result<Vec<u8>> {
    match Picture::from_data_url(url) {
        Ok(picture) => Ok(picture.0),
        Err(cause) => Err(Error::with_message(ErrorKind::InvalidRequest, cause.to_string())),
    }
}
