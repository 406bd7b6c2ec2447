//! Reads pictures of text with the `tesseract` program.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Cursor, Write};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use image::imageops::FilterType;
use image::{DynamicImage, ImageFormat};
use serde::{Deserialize, Serialize};

use crate::Picture;

/// Of 100. What Tesseract makes of photographs and drawings stays under it.
const LEAST_CONFIDENCE: f64 = 40.0;
/// Tesseract's modes. The first turns a page that lies on its side.
const AS_A_PAGE: &str = "1";
const AS_SCATTERED_TEXT: &str = "11";
/// In pixels. A chart's labels are too small to be read at their own size.
const LABELS_SIDE: u32 = 1800;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tesseract {
    program: String,
    languages: String,
    /// Pages that are read at once.
    pub(crate) threads: usize,
}

/// Its lines.
pub type Paragraph = Vec<String>;

impl Tesseract {
    /// `languages` are Tesseract's own names, such as `eng+deu`.
    pub fn find(program: &str, languages: &str, threads: usize) -> Result<Self> {
        ensure!(!program.is_empty(), "`parsing.tesseract` is empty; set it to `tesseract`");
        let Ok(listed) = Command::new(program).arg("--list-langs").stdin(Stdio::null()).output() else {
            bail!("`{program}` is not installed; install the package tesseract-ocr");
        };
        let listed = String::from_utf8_lossy(&listed.stdout);
        if let Some(missing) = languages.split('+').find(|wanted| !listed.lines().any(|line| line == *wanted)) {
            let package = missing.to_lowercase().replace('_', "-");
            bail!("Tesseract lacks the language `{missing}`; install the package tesseract-ocr-{package}");
        }
        Ok(Self { program: program.into(), languages: languages.into(), threads })
    }

    /// The paragraphs of each page. `image` must be an image: Tesseract takes anything else for a list of files to read.
    pub(crate) fn read(
        &self,
        image: &[u8],
        dots_per_inch: Option<u32>,
        tick: &dyn Fn() -> Result<()>,
    ) -> Result<Vec<Vec<Paragraph>>> {
        self.run(image, AS_A_PAGE, dots_per_inch, tick)
    }

    /// The scattered words and numbers of a figure, such as a chart's labels.
    pub fn labels(&self, picture: &Picture) -> Result<String> {
        let pixels = DynamicImage::from(picture.pixels()?).into_luma8();
        let enlarged = DynamicImage::from(pixels).resize(LABELS_SIDE, LABELS_SIDE, FilterType::CatmullRom);
        let mut bytes = Cursor::new(Vec::new());
        enlarged.write_to(&mut bytes, ImageFormat::Png)?;
        Ok(self.run(bytes.get_ref(), AS_SCATTERED_TEXT, None, &|| Ok(()))?.concat().concat().join("\n"))
    }

    fn run(
        &self,
        image: &[u8],
        mode: &str,
        dots_per_inch: Option<u32>,
        tick: &dyn Fn() -> Result<()>,
    ) -> Result<Vec<Vec<Paragraph>>> {
        let mut command = Command::new(&self.program);
        // Its own threads gain less than a page for each core does.
        command.args(["stdin", "stdout", "--psm", mode, "-l", &self.languages]).env("OMP_THREAD_LIMIT", "1");
        command.args(dots_per_inch.iter().flat_map(|dots| ["--dpi".into(), dots.to_string()]));
        command
            .args(["-c", "tessedit_create_tsv=1", "-c", "tessedit_create_txt=1", "-c", "preserve_interword_spaces=1"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = command.spawn().with_context(|| format!("cannot run `{}`", self.program))?;
        let (Some(mut input), Some(output), Some(log)) = (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            bail!("Tesseract has no pipes");
        };
        let (table, logged) = std::thread::scope(|scope| {
            scope.spawn(move || input.write_all(image));
            let table = scope.spawn(move || std::io::read_to_string(output));
            // It logs each page of a TIFF file.
            let logged = BufReader::new(log).lines().try_fold(String::new(), |_, line| tick().and_then(|()| Ok(line?)));
            if logged.is_err() {
                let _ = child.kill();
            }
            (table.join(), logged)
        });
        let (status, last_words) = (child.wait()?, logged?);
        ensure!(status.success(), "Tesseract failed on it ({status}: {last_words}); save it again as PNG or PDF");
        Ok(pages(&table.ok().context("Tesseract's output was lost")??))
    }
}

struct Word<'a> {
    /// The page, block, paragraph and line.
    place: [&'a str; 4],
    confidence: f64,
    text: &'a str,
}

/// The table has a row for each page, block, paragraph, line and word; the first column says which, from 1 to 5. In
/// Thai and Korean, its words are mere syllables, so the spaces are taken from the plain text that comes with it.
fn pages(table: &str) -> Vec<Vec<Paragraph>> {
    let plain = table.lines().filter(|line| !line.contains('\t'));
    let spaced: HashMap<String, &str> = plain.map(|line| (line.split_whitespace().collect(), line)).collect();
    let mut pages: Vec<Vec<Word>> = Vec::new();
    for row in table.lines() {
        match (&row.split('\t').collect::<Vec<_>>()[..], pages.last_mut()) {
            (["1", ..], _) => pages.push(Vec::new()),
            (&["5", page, block, paragraph, line, .., confidence, text], Some(words)) if !text.trim().is_empty() => {
                let confidence = confidence.parse().unwrap_or(0.0);
                words.push(Word { place: [page, block, paragraph, line], confidence, text });
            }
            _ => {}
        }
    }
    let is_legible = |words: &&[Word]| {
        words.iter().map(|word| word.confidence).sum::<f64>() >= LEAST_CONFIDENCE * words.len() as f64
            && words.iter().any(|word| word.text.contains(char::is_alphanumeric))
    };
    let line = |words: &[Word]| match spaced.get(&String::from_iter(words.iter().map(|word| word.text))) {
        Some(text) => join(text.split_whitespace(), false),
        None => join(words.iter().map(|word| word.text), false),
    };
    // Tesseract gives the Thai vowel "am" as its two halves.
    let whole = |words: &[Word]| line(words).replace("\u{e4d}\u{e32}", "\u{e33}");
    let lines = |words: &[Word]| words.chunk_by(|a, b| a.place == b.place).map(whole).collect();
    let paragraphs =
        |words: &Vec<Word>| words.chunk_by(|a, b| a.place[..3] == b.place[..3]).filter(is_legible).map(lines).collect();
    pages.iter().map(paragraphs).collect()
}

/// One paragraph from its printed lines.
pub fn unwrap<'a>(lines: impl IntoIterator<Item = &'a String>) -> String {
    join(lines.into_iter().map(String::as_str), true)
}

fn join<'a>(pieces: impl Iterator<Item = &'a str>, are_lines: bool) -> String {
    // Thai has spaces between its phrases, but breaks a line between any two words.
    let is_thai = |c: char| are_lines && matches!(c, '\u{e00}'..='\u{eff}');
    let is_unspaced = |c: char| is_thai(c) || matches!(c, '\u{3000}'..='\u{9fff}' | '\u{ff00}'..='\u{ffef}');
    pieces.fold(String::new(), |mut text, piece| {
        let is_broken = text.strip_suffix('-').is_some_and(|stem| stem.ends_with(char::is_alphabetic));
        if are_lines && is_broken && piece.starts_with(char::is_lowercase) {
            text.pop();
        } else if !(text.is_empty() || text.ends_with(is_unspaced) && piece.starts_with(is_unspaced)) {
            text.push(' ');
        }
        text + piece
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn syllables_are_spaced_as_the_plain_text_has_them() {
        let row = |line: u8, word: &str| format!("5\t1\t1\t1\t{line}\t1\t0\t0\t9\t9\t90\t{word}\n");
        let korean = ["항", "구는", "여", "섯"].map(|word| row(1, word)).concat();
        let thai = [(2, "ท"), (2, "ํางาน"), (3, "ทุก"), (3, "วัน")].map(|(line, word)| row(line, word)).concat();
        let output = format!("1\t1\n{korean}{thai}항구는   여섯\nทํางาน\nทุกวัน\n\u{c}");
        assert_eq!(unwrap(&pages(&output)[0][0]), "항구는 여섯 ทำงานทุกวัน");
    }
}
