//! An image's bytes and pixels, from wherever it is.

use anyhow::{Context, Result};
use ragwell_core::images::Image;
use ragwell_core::{Invalid, Missing};
use ragwell_documents::Picture;
use ragwell_store::Store;

pub fn picture(image: &Image, store: &Store) -> Result<Picture> {
    match image {
        Image::Sent(url) => Picture::from_data_url(url).context(unusable_image()),
        Image::File { path, .. } => Picture::read(path),
        Image::Figure { figure } => {
            let bytes = store.picture(figure)?;
            bytes.map(Picture).context(Missing("the figure has just left the library; try again".into()))
        }
    }
}

pub fn unusable_image() -> Invalid {
    Invalid("the image cannot be used".into())
}
