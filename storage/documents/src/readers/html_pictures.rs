//! A web page's pictures: those inside it, and those in its own folder. None is fetched.

use std::path::Path;

use anyhow::Result;
use scraper::ElementRef;

use super::html_folder::{self, Folder};
use crate::figures::{Gallery, LEAST_SIDE};
use crate::outline::Block;
use crate::{Format, Picture, Reading};

pub struct Pictures<'a> {
    pub gallery: Gallery<'a>,
    /// `None` for a page that is not a file, such as a message.
    pub folder: Option<Folder<'a>>,
}

impl<'a> Pictures<'a> {
    pub fn new(folder: Option<&'a Path>, reading: Reading<'a>) -> Self {
        Self { gallery: Gallery::new(reading), folder: folder.map(|path| Folder::new(path, reading.off_limits)) }
    }

    pub fn figure(&mut self, image: ElementRef, caption: &str) -> Result<Option<Block>> {
        let side = |name| image.attr(name).and_then(|value| value.trim().trim_end_matches("px").parse::<usize>().ok());
        let source = image.attr("src").unwrap_or_default().trim();
        if source.is_empty() || ["width", "height"].into_iter().filter_map(side).any(|side| side < LEAST_SIDE) {
            return Ok(None);
        }
        let bytes = match &mut self.folder {
            _ if source.get(..5).is_some_and(|scheme| scheme.eq_ignore_ascii_case("data:")) => {
                Picture::from_data_url(source).map(|picture| picture.0)
            }
            Some(folder) => folder.find(source).and_then(|path| html_folder::read(&path, Format::Image)),
            // A message's own pictures are among its attachments.
            None => return Ok(None),
        };
        match bytes {
            Ok(bytes) => self.gallery.file(&bytes, caption, image.attr("alt").unwrap_or_default()),
            Err(error) => {
                self.gallery.miss(&error.to_string());
                Ok(None)
            }
        }
    }
}
