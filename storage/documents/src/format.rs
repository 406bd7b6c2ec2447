//! Which reader a file gets, by its name.

use std::path::Path;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

const CODE: &str = "c cc cfg conf cpp cs css cxx dart ex exs go h hpp hs ini java jl js jsx kt lua m php pl proto ps1 py \
    r rb rs scala sh sql swift tf toml ts tsx vue xml yaml yml zig";
const PLAIN_NAMES: [&str; 7] = ["readme", "license", "licence", "changelog", "makefile", "dockerfile", "containerfile"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Format {
    /// Source code too.
    Text,
    Markdown,
    Html,
    Csv,
    Json,
    Mail,
    Pdf,
    Word,
    Slides,
    Sheets,
    OpenText,
    RichText,
    Epub,
    Image,
}

impl Format {
    /// Fails with what to do instead.
    pub fn of(path: &Path) -> Result<Self, String> {
        let lower = |part: Option<&std::ffi::OsStr>| part.unwrap_or_default().to_string_lossy().to_lowercase();
        let (name, extension) = (lower(path.file_name()), lower(path.extension()));
        Ok(match extension.as_str() {
            _ if name.starts_with("~$") => return Err("it is Office's lock on an open file".into()),
            "txt" | "text" | "rst" | "adoc" | "org" | "tex" | "srt" | "vtt" => Self::Text,
            "md" | "markdown" | "mdx" => Self::Markdown,
            "html" | "htm" | "xhtml" => Self::Html,
            "csv" | "tsv" => Self::Csv,
            "json" | "jsonl" | "ndjson" => Self::Json,
            "eml" => Self::Mail,
            "pdf" => Self::Pdf,
            "docx" | "docm" | "doc" => Self::Word,
            "pptx" | "pptm" | "ppsx" | "ppt" => Self::Slides,
            "xlsx" | "xlsm" | "xlsb" | "xls" | "ods" => Self::Sheets,
            "odt" => Self::OpenText,
            "rtf" => Self::RichText,
            "epub" => Self::Epub,
            "png" | "jpg" | "jpeg" | "tif" | "tiff" | "bmp" | "gif" | "webp" => Self::Image,
            _ if CODE.split(' ').any(|code| code == extension) || PLAIN_NAMES.contains(&name.as_str()) => Self::Text,
            "" => return Err("its name has no extension; add one that says what it is, such as .txt".into()),
            other => return Err(format!(".{other} files are not read; {}", remedy(other))),
        })
    }

    pub fn check_size(self, bytes: u64) -> Result<()> {
        let most = match self {
            Self::Text | Self::Markdown | Self::Html | Self::Csv | Self::Json => 64,
            _ => 512,
        };
        ensure!(bytes <= most << 20, "it has {} MiB, and the limit is {most} MiB; split it", bytes.div_ceil(1 << 20));
        Ok(())
    }
}

fn remedy(extension: &str) -> &'static str {
    match extension {
        "zip" | "7z" | "rar" | "tar" | "gz" | "tgz" | "bz2" | "xz" | "zst" => "unpack it, and add the files",
        "msg" | "pst" | "ost" | "mbox" => "save the messages as .eml files",
        "odp" | "key" => "save it as .pptx",
        "numbers" => "save it as .xlsx",
        "heic" | "heif" | "avif" | "svg" | "jxl" => "save it as .png or .jpg",
        "mobi" | "azw" | "azw3" => "convert it to .epub",
        "mp3" | "m4a" | "wav" | "flac" | "ogg" | "mp4" | "mov" | "mkv" | "webm" => "add a transcript of it",
        _ => "save it as PDF or as .txt",
    }
}
