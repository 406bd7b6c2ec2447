//! A web page's style sheets: those inside it, and those in its own folder. None is fetched.

use std::collections::HashSet;

use scraper::ElementRef;

use super::html_folder::{self, Folder};
use super::superscript_css::{Cascade, is_style_sheet, rules};
use crate::Format;

/// A sheet that cannot be read is passed over, since it holds none of the page's text.
pub fn cascade(root: ElementRef, mut folder: Option<&mut Folder>) -> Cascade {
    let mut cascade = Cascade::default();
    let mut linked = HashSet::new();
    for element in root.descendent_elements() {
        match element.value().name() {
            "style" => cascade.add(&rules(&String::from_iter(element.text()))),
            "link" if element.attr("rel").is_some_and(is_style_sheet) => {
                let Some(folder) = &mut folder else { continue };
                let Ok(path) = folder.find(element.attr("href").unwrap_or_default().trim()) else { continue };
                if linked.insert(path.clone()) {
                    let css = html_folder::read(&path, Format::Text).unwrap_or_default();
                    cascade.add(&rules(&String::from_utf8_lossy(&css)));
                }
            }
            _ => {}
        }
    }
    cascade
}
