//! The pictures inside a document: which of them are figures, and which paragraph is each one's caption.

use std::collections::HashSet;
use std::hash::{BuildHasher, Hash};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::LazyLock;

use anyhow::Result;
use image::RgbImage;
use regex::Regex;

use crate::outline::{Block, one_line};
use crate::readers::SAVE_AGAIN;
use crate::{Gap, Picture, Reading, picture};

/// In pixels. Anything smaller is an icon or a rule.
pub const LEAST_SIDE: usize = 48;
const MAX_FIGURES: usize = 5000;
const MAX_BYTES: usize = 256 << 20;

/// A label and a number, but not a sentence that goes on from them, as "Figure 3 shows" does.
static CAPTION: LazyLock<Regex> = LazyLock::new(|| {
    let labels = "fig|figure|figura|figuur|abb|abbildung|bild|chart|diagram|exhibit|graph|illustration|image|photo|\
                  picture|plate|рис|рисунок|图|図|圖|그림";
    let number = r"\p{Lu}?[-.]?\d+(?:[-.–]\d+)*[a-z]?";
    Regex::new(&format!(r"^\W?(?i:{labels})\.?\s*{number}(?:$|[:：\]>]|\.(?:$|\D)|\s+[^\p{{Ll}}\s(,])"))
        .expect("a test compiles it")
});

pub fn is_caption(text: &str) -> bool {
    CAPTION.is_match(text.trim())
}

pub struct Figure {
    pub picture: Picture,
    pub caption: String,
    /// What its author wrote for those who cannot see it.
    pub description: String,
}

impl Figure {
    pub fn text(&self) -> String {
        let mut lines = vec![one_line(&self.caption), one_line(&self.description)];
        lines.dedup();
        lines.join("\n").trim().into()
    }
}

fn caption_in(block: &Block) -> Option<&String> {
    match block {
        Block::Paragraph(text) if is_caption(text) => Some(text),
        _ => None,
    }
}

/// Gives each figure that has none the caption next to it. Between two, it takes the one on the document's usual side.
pub fn find_captions(blocks: &mut [Block]) {
    // Each is a paragraph's or a table's index, or those of figures that follow each other.
    let (mut runs, mut descriptions) = (Vec::<Vec<usize>>::new(), String::new());
    let is_figure = |index: &usize| matches!(blocks[*index], Block::Figure(_));
    for (index, block) in blocks.iter().enumerate() {
        match block {
            Block::Figure(figure) => descriptions.extend(figure.description.split_whitespace()),
            Block::Paragraph(text) if text.trim().is_empty() => continue,
            // A web page's text has its pictures' descriptions, too.
            Block::Paragraph(text)
                if String::from_iter(text.split_whitespace()) == descriptions && !is_caption(text) =>
            {
                descriptions.clear();
                continue;
            }
            _ => descriptions.clear(),
        }
        match runs.last_mut().filter(|run| is_figure(&index) && is_figure(&run[0])) {
            Some(run) => run.push(index),
            None => runs.push(vec![index]),
        }
    }
    let mut captions = Vec::from_iter(runs.iter().map(|run| caption_in(&blocks[run[0]]).cloned()));
    let figures = Vec::from_iter((0..runs.len()).filter(|&place| is_figure(&runs[place][0])));
    let mut sides = [1, -1];
    let count = |side: &isize| {
        figures.iter().filter_map(|place| captions.get(place.checked_add_signed(*side)?)?.as_ref()).count()
    };
    sides.sort_by_key(|side| std::cmp::Reverse(count(side)));
    for side in sides {
        for &place in &figures {
            let mut bare = runs[place].clone();
            bare.retain(|&index| matches!(&blocks[index], Block::Figure(figure) if figure.caption.is_empty()));
            let beside = place.checked_add_signed(side).and_then(|next| captions.get_mut(next));
            let Some(caption) = beside.filter(|_| !bare.is_empty()).and_then(Option::take) else { continue };
            bare.into_iter().for_each(|index| give(&mut blocks[index], &caption));
        }
    }
}

/// A slide's text comes before its pictures, whatever its layout, so only their numbers can pair them.
pub fn find_captions_on_a_slide(blocks: &mut [Block]) {
    let captions = Vec::from_iter(blocks.iter().filter_map(caption_in).cloned());
    let figures = Vec::from_iter(blocks.iter_mut().filter(|block| matches!(block, Block::Figure(_))));
    if captions.len() == 1 || captions.len() == figures.len() {
        figures.into_iter().zip(captions.iter().cycle()).for_each(|(figure, caption)| give(figure, caption));
    }
}

fn give(block: &mut Block, caption: &str) {
    if let Block::Figure(figure) = block {
        figure.caption = caption.into();
    }
}

/// One document's figures: each once, and no more than the limits.
pub struct Gallery<'a> {
    reading: Reading<'a>,
    seen: HashSet<u64>,
    bytes: usize,
    /// Of the figures that come next.
    pub page: Option<u32>,
    pub gaps: Vec<Gap>,
}

impl<'a> Gallery<'a> {
    pub fn new(reading: Reading<'a>) -> Self {
        Self { reading, seen: HashSet::new(), bytes: 0, page: None, gaps: Vec::new() }
    }

    /// From an image file inside the document. One that cannot be read leaves a gap.
    pub fn file(&mut self, bytes: &[u8], caption: &str, description: &str) -> Result<Option<Block>> {
        let is_small = imagesize::blob_size(bytes).is_ok_and(|size| size.width.min(size.height) < LEAST_SIDE);
        if is_small || !self.has_room() || !self.is_new((bytes, caption)) {
            return Ok(None);
        }
        let decoded = match imagesize::image_type(bytes) {
            Ok(_) => Picture::copy_of(bytes),
            // Such as SVG and Office's EMF.
            Err(_) => Err(picture::Unsupported.into()),
        };
        match decoded {
            Ok(picture) => self.keep(picture, caption, description).map(Some),
            Err(error) => {
                self.miss(&format!("{error:#}"));
                Ok(None)
            }
        }
    }

    /// From a part of a page, which is drawn only if there is room for it.
    pub fn drawing(&mut self, draw: impl FnOnce() -> RgbImage, caption: &str) -> Result<Option<Block>> {
        (self.reading.tick)()?;
        match self.has_room().then(|| catch_unwind(AssertUnwindSafe(draw))) {
            Some(Ok(pixels)) if self.is_new((pixels.as_raw(), caption)) => {
                return self.keep(Picture::of(&pixels)?, caption, "").map(Some);
            }
            Some(Err(_)) => self.miss(&format!("it cannot be drawn; {SAVE_AGAIN}")),
            _ => {}
        }
        Ok(None)
    }

    pub fn miss(&mut self, why: &str) {
        self.leave_out(&format!("a picture is left out: {why}"));
    }

    /// Lists a gap, once for each page.
    pub fn leave_out(&mut self, reason: &str) {
        let gap = Gap::new(self.page, reason);
        if !self.gaps.iter().rev().take_while(|known| known.page == gap.page).any(|known| *known == gap) {
            self.gaps.push(gap);
        }
    }

    fn has_room(&mut self) -> bool {
        let has_room = self.seen.len() < MAX_FIGURES && self.bytes < MAX_BYTES;
        if !has_room {
            self.miss(&format!("the file is past the limit of {MAX_FIGURES} pictures or 256 MiB of them; split it"));
        }
        has_room
    }

    /// A logo on every page is kept once.
    fn is_new(&mut self, content: impl Hash) -> bool {
        self.seen.insert(self.seen.hasher().hash_one(content))
    }

    fn keep(&mut self, picture: Picture, caption: &str, description: &str) -> Result<Block> {
        self.bytes += picture.0.len();
        (self.reading.tick)()?;
        Ok(Block::Figure(Figure { picture, caption: caption.into(), description: description.into() }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_caption_is_told_from_a_sentence_about_a_figure() {
        for caption in
            ["Figure 1: Tides", "FIG. 7-26. Nuts", "Fig.3 The dock", "Abb. A.2 Kran", "[그림 2] 항구", "Chart 4"]
        {
            assert!(is_caption(caption), "{caption}");
        }
        for text in
            ["Figure 3 shows the dock.", "Figure 2.1 and 2.2", "Figure 4, above", "Figures lie.", "Table 1: Bays"]
        {
            assert!(!is_caption(text), "{text}");
        }
    }

    #[test]
    fn captions_may_stand_above_or_below_and_serve_several_pictures() {
        let captions = |find: fn(&mut [Block]), layout: &str| {
            let block = |sign| match sign {
                '#' => {
                    Block::Figure(Figure { picture: Picture(vec![]), caption: "".into(), description: "A dock".into() })
                }
                't' => Block::Paragraph("Text.".into()),
                'd' => Block::Paragraph("A dock".into()),
                ' ' => Block::Paragraph(String::new()),
                digit => Block::Paragraph(format!("Figure {digit}")),
            };
            let mut blocks = Vec::from_iter(layout.chars().map(block));
            find(&mut blocks);
            let digit =
                |block| if let Block::Figure(one) = block { one.caption.chars().last().or(Some('-')) } else { None };
            String::from_iter(blocks.into_iter().filter_map(digit))
        };
        let layouts = ["t# 1#2t#t", "1#2#t", "##1t", "1t#t", "#d1#d2", "t1#2#3t"];
        assert_eq!(layouts.map(|layout| captions(find_captions, layout)), ["12-", "12", "11", "-", "12", "23"]);
        let slides = ["12t##", "1##", "12#"];
        assert_eq!(slides.map(|layout| captions(find_captions_on_a_slide, layout)), ["12", "11", "-"]);
    }
}
