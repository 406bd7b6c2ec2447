//! The images that a question is about, and which retrieved figure is worth a look.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
use data_encoding::BASE64;
use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::Passage;
use crate::text::words;

/// Stands in a prompt for the next of its images' vectors.
pub const IMAGE_ROW: u32 = u32::MAX;
/// Of one question, with its conversation.
pub const MOST_IMAGES: usize = 8;
const MAX_FILE_BYTES: u64 = 256 << 20;
/// A picture with more text than this is a scan, and the text model reads what OCR found in it.
const CAPTION_WORDS: usize = 60;
/// In hexadecimal digits, as the library's pictures have.
const ID_LENGTH: usize = 32;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Image {
    /// A data URL.
    Sent(String),
    File {
        path: PathBuf,
        digest: String,
    },
    /// A picture of the library.
    Figure {
        figure: String,
    },
}

impl Image {
    /// As a file of questions names it. A path must be [`found`](Self::found) before it is used.
    pub(crate) fn named(name: &str) -> Self {
        match name.get(..5).is_some_and(|start| start.eq_ignore_ascii_case("data:")) {
            true => Self::Sent(name.into()),
            false => Self::File { path: name.into(), digest: String::new() },
        }
    }

    /// With its path taken from `folder`.
    pub(crate) fn found(&self, folder: &Path) -> Result<Self> {
        let Self::File { path, .. } = self else { return Ok(self.clone()) };
        let as_written = folder.join(path);
        let from_windows = || folder.join(path.to_string_lossy().replace('\\', "/"));
        let path = std::path::absolute(if as_written.exists() { as_written } else { from_windows() })?;
        let attempt = || {
            let file = path.metadata()?;
            ensure!(file.is_file() && file.len() <= MAX_FILE_BYTES, "it is not a file of at most 256 MiB");
            Ok(crate::digest(std::fs::read(&path)?)[..ID_LENGTH].into())
        };
        let digest = attempt().with_context(|| {
            format!("cannot read the image {}; give its path from the questions' folder", path.display())
        })?;
        Ok(Self::File { path, digest })
    }

    /// A digest of its contents, in whichever form it came.
    pub fn id(&self) -> String {
        match self {
            Self::Sent(url) => {
                let bytes = url.split_once(',').and_then(|(_, data)| BASE64.decode(data.as_bytes()).ok());
                crate::digest(bytes.as_deref().unwrap_or(url.as_bytes()))[..ID_LENGTH].into()
            }
            Self::File { digest: id, .. } | Self::Figure { figure: id } => id.clone(),
        }
    }
}

/// An image as one model's prompt shows it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sight {
    pub image: Image,
    /// What the chat template writes for an image.
    pub token: String,
    /// What takes its place: that token for each vector, with the model's marks around them.
    pub markup: String,
    /// The file with its vectors, once the trainer has asked for it.
    pub features: PathBuf,
}

/// The number in "Figure 3" or "Fig. 2-1".
pub fn label(text: &str) -> Option<String> {
    static LABEL: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?i)\bfig(?:ure|\.)?\s*(\d+(?:[-–.]\d+)*)").expect("it is a valid pattern"));
    Some(LABEL.captures(text)?[1].replace(['–', '.'], "-"))
}

/// Sales figures and a novel's plot are no pictures.
fn speaks_of_a_picture(question: &str) -> bool {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| {
        let (plain, doubtful) =
            ("chart|diagram|illustration|photo|photograph|picture|screenshot", "drawing|figure|graph|image|map|plot");
        let pattern = format!(
            r"(?i)\b(({plain})s?|(in|on|from) (the|this|that|which) ({doubtful})|({doubtful}) .*(show|depict)s?)\b"
        );
        Regex::new(&pattern).expect("it is a valid pattern")
    });
    PATTERN.is_match(question)
}

/// As in "What does Figure 3 show?", which a phrase does not answer.
pub fn asks_what_is_shown(question: &str) -> bool {
    let words = words(question);
    match Vec::from_iter(words.iter().map(String::as_str))[..] {
        ["what", "does", "figure" | "fig", .., "show"] => true,
        ["what", "does", "the" | "this", _, "show"] => speaks_of_a_picture(question),
        _ => false,
    }
}

/// The figure among `ranked` that the answer is likely to be in. One under `least` bears on nothing, unless the question
/// speaks of a picture; it may then lie up to `margin` under that, and under the best passage.
pub fn figure_to_look_at<'a>(question: &str, ranked: &'a [Passage], least: f32, margin: f32) -> Option<&'a Passage> {
    let (best, mut figures) = (ranked.first()?, ranked.iter().filter(|passage| passage.figure.is_some()));
    if let Some(number) = label(question) {
        return figures.find(|figure| label(&figure.text).as_ref() == Some(&number));
    }
    if speaks_of_a_picture(question) {
        return figures.next().filter(|figure| figure.score >= best.score.max(least) - margin);
    }
    (best.figure.is_some() && best.score >= least && words(&best.text).len() <= CAPTION_WORDS).then_some(best)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_figure_is_looked_at_when_it_ranks_first_or_is_asked_for() {
        let passage = |text: &str, score, is_figure: bool| Passage {
            text: text.into(),
            score,
            figure: is_figure.then(String::new),
            ..Passage::default()
        };
        let ranked = [
            passage("See Figure 2-1 for the ramp.", 3.0, false),
            passage("Figure 2: The dock", 1.0, true),
            passage("Fig. 2.1 The ramp", -9.0, true),
        ];
        let chosen = |question, ranked| figure_to_look_at(question, ranked, -4.0, 5.0).map(|figure| figure.score);
        assert_eq!(chosen("What does figure 2–1 show?", &ranked), Some(-9.0));
        assert_eq!(chosen("What is in Fig 2?", &ranked), Some(1.0));
        assert_eq!(chosen("What is in the photos of the dock?", &ranked), Some(1.0));
        assert_eq!(chosen("What does the map of the dock show?", &ranked), Some(1.0));
        assert_eq!(chosen("How long is the dock?", &ranked[1..]), Some(1.0));
        let scan = [passage(&"word ".repeat(61), 2.0, true)];
        for (question, ranked) in [
            ("What does Figure 7 show?", &ranked[..]),
            ("How long is the dock?", &ranked),
            ("What were the dock's sales figures?", &ranked),
            ("How do I figure out the plot?", &ranked),
            ("How long is the ramp?", &ranked[2..]),
            ("Who signed the letter?", &scan),
        ] {
            assert_eq!(chosen(question, ranked), None, "{question}");
        }
    }
}
