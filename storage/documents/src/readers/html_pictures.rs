//! A web page's pictures: those inside it, and those in its own folder. None is fetched.

use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use scraper::ElementRef;

use crate::exclusions::Exclusions;
use crate::figures::{Gallery, LEAST_SIDE};
use crate::outline::Block;
use crate::{Format, Picture, Reading};

const ELSEWHERE: &str = "it is on the web or outside the page's folder; save the page with its pictures";

pub struct Pictures<'a> {
    pub gallery: Gallery<'a>,
    /// `None` for a page that is not a file, such as a message.
    folder: Option<&'a Path>,
    exclusions: Exclusions<'a>,
}

impl<'a> Pictures<'a> {
    pub fn new(folder: Option<&'a Path>, reading: Reading<'a>) -> Self {
        Self { gallery: Gallery::new(reading), folder, exclusions: Exclusions::new(reading.off_limits) }
    }

    pub fn figure(&mut self, image: ElementRef, caption: &str) -> Result<Option<Block>> {
        let side = |name| image.attr(name).and_then(|value| value.trim().trim_end_matches("px").parse::<usize>().ok());
        let source = image.attr("src").unwrap_or_default().trim();
        if source.is_empty() || ["width", "height"].into_iter().filter_map(side).any(|side| side < LEAST_SIDE) {
            return Ok(None);
        }
        let bytes = match self.folder {
            _ if source.get(..5).is_some_and(|scheme| scheme.eq_ignore_ascii_case("data:")) => {
                Picture::from_data_url(source).map(|picture| picture.0)
            }
            Some(folder) => beside(folder, source, &mut self.exclusions),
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

/// A page from anywhere must not pull other files of this machine into the library.
fn beside(folder: &Path, source: &str, exclusions: &mut Exclusions) -> Result<Vec<u8>> {
    let relative = percent_encoding::percent_decode_str(source.split(['?', '#']).next().unwrap_or_default());
    let relative = relative.decode_utf8_lossy().replace('\\', "/");
    ensure!(!relative.starts_with('/'), ELSEWHERE);
    let named = without_parent_steps(&folder.join(relative));
    let path = named.canonicalize().context(ELSEWHERE)?;
    let within = path.strip_prefix(folder.canonicalize()?).ok().filter(|_| path.is_file()).context(ELSEWHERE)?;
    ensure!(!within.iter().any(|name| name.as_encoded_bytes().starts_with(b".")), "it is a hidden file; rename it");
    // A rule may name a link or the file that it leads to, and the page's folder may itself be a link.
    exclusions.check(&named)?;
    exclusions.check(&folder.join(within))?;
    Format::Image.check_size(path.metadata()?.len())?;
    std::fs::read(path).context("it cannot be read; check its permissions")
}

/// As in a browser, `..` undoes the name before it, even that of a link.
fn without_parent_steps(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in path.components() {
        if component == Component::ParentDir && plain.file_name().is_some() {
            plain.pop();
        } else {
            plain.push(component);
        }
    }
    plain
}
