//! Which reader a file gets: by its name or, where that does not tell, by its first bytes.

use std::io::Read;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Result, ensure};
use regex::bytes::Regex;
use serde::{Deserialize, Serialize};

const CODE: &str = "c cc cfg conf cpp cs css cxx dart ex exs go h hpp hs ini java jl js jsx kt lua m php pl proto ps1 py \
    r rb rs scala sh sql swift tf toml ts tsx vue xml yaml yml zig";
const PLAIN_NAMES: [&str; 7] = ["readme", "license", "licence", "changelog", "makefile", "dockerfile", "containerfile"];
/// Text that programs write for themselves, and editors' leftovers.
const NOT_FOR_READERS: &str = "asc bak cer crt csr env gpg lock log map msf old orig ovpn part pem pid ppk pub \
    sum swp tfstate tmp";
pub(crate) const BEGINNING_BYTES: usize = 8 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Format {
    /// Source code too.
    Text,
    Markdown,
    Html,
    Csv,
    Json,
    Mail,
    Mailbox,
    Pdf,
    Word,
    Slides,
    Sheets,
    OpenText,
    RichText,
    Epub,
    Image,
    Zip,
}

impl Format {
    /// Fails with what to do instead. A gzip file has the format of what it holds.
    pub fn of(path: &Path) -> Result<Self, String> {
        Self::of_content(path, || {
            let mut beginning = Vec::new();
            // Opening a pipe would wait for its writer.
            if let Some(file) = path.is_file().then(|| std::fs::File::open(path).ok()).flatten() {
                let file: Box<dyn Read> =
                    if is_gzip(path) { Box::new(flate2::read::GzDecoder::new(file)) } else { Box::new(file) };
                // What has been read before an error is enough to go by.
                let _ = file.take(BEGINNING_BYTES as u64).read_to_end(&mut beginning);
            }
            beginning
        })
    }

    /// `beginning` is called only if the name does not tell.
    pub(crate) fn of_content(path: &Path, beginning: impl FnOnce() -> Vec<u8>) -> Result<Self, String> {
        let path = if is_gzip(path) { path.with_extension("") } else { path.into() };
        let name = lower(path.file_name());
        let extension = lower(path.extension());
        let is_among = |known: &str| known.split(' ').any(|known| known == extension);
        let folder = lower(path.parent().and_then(Path::file_name));
        let is_named_by_maildir =
            name.split_once('.').is_some_and(|(time, _)| time.len() == 10 && time.parse::<u64>().is_ok());
        Ok(match extension.as_str() {
            _ if name.starts_with("~$") => return Err("it is Office's lock on an open file".into()),
            "txt" | "text" | "rst" | "adoc" | "org" | "tex" | "srt" | "vtt" => Self::Text,
            "md" | "markdown" | "mdx" => Self::Markdown,
            "html" | "htm" | "xhtml" => Self::Html,
            "csv" | "tsv" => Self::Csv,
            "json" | "jsonl" | "ndjson" => Self::Json,
            "eml" | "msg" => Self::Mail,
            "mbox" | "mbx" => Self::Mailbox,
            "zip" => Self::Zip,
            "pdf" => Self::Pdf,
            "docx" | "docm" | "doc" => Self::Word,
            "pptx" | "pptm" | "ppsx" | "ppt" => Self::Slides,
            "xlsx" | "xlsm" | "xlsb" | "xls" | "ods" => Self::Sheets,
            "odt" => Self::OpenText,
            "rtf" => Self::RichText,
            "epub" => Self::Epub,
            "png" | "jpg" | "jpeg" | "tif" | "tiff" | "bmp" | "gif" | "webp" => Self::Image,
            _ if is_among(CODE) || PLAIN_NAMES.contains(&name.as_str()) => Self::Text,
            _ if is_named_by_maildir && (folder == "cur" || folder == "new") => Self::Mail,
            _ if is_named_by_maildir && folder == "tmp" => return Err("it is mail that is still arriving".into()),
            _ if is_among(NOT_FOR_READERS)
                || name.ends_with('~')
                || name.starts_with("dovecot")
                || name.contains(".log.")
                || name.starts_with("syslog") =>
            {
                return Err("a program keeps it for itself; to add it all the same, end its name with .txt".into());
            }
            other if let Some(remedy) = remedy(other) => return Err(format!(".{other} files are not read; {remedy}")),
            other => return Self::of_beginning(&beginning(), other),
        })
    }

    fn of_beginning(beginning: &[u8], extension: &str) -> Result<Self, String> {
        static SECRET: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"PRIVATE KEY|(?im-u)^\W*(?:export +)?[\w.-]*(?:password|secret|token|api_?key|key-data)[\w.-]*["']? *(?:=|: *\S+,?$)"#)
                .expect("a test compiles it")
        });
        static MAILBOX: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"(?-u)\AFrom \S+ .*\d{4}.*\n[\w-]+: ").expect("a test compiles it"));
        let is_text = !beginning.is_empty() && content_inspector::inspect(beginning).is_text();
        match extension {
            _ if MAILBOX.is_match(beginning) => Ok(Self::Mailbox),
            _ if is_text && SECRET.is_match(beginning) => {
                Err("it seems to hold a key or a password; to add it all the same, end its name with .txt".into())
            }
            _ if is_text => Ok(Self::Text),
            "" => Err("its name has no extension, and it is not text; add one that says what it is".into()),
            other => Err(format!(".{other} files are not read; save it as PDF or as .txt")),
        }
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

pub(crate) fn is_gzip(path: &Path) -> bool {
    lower(path.extension()) == "gz"
}

fn lower(part: Option<&std::ffi::OsStr>) -> String {
    part.unwrap_or_default().to_string_lossy().to_lowercase()
}

fn remedy(extension: &str) -> Option<&'static str> {
    Some(match extension {
        "7z" | "rar" | "tar" | "tgz" | "bz2" | "xz" | "zst" => "unpack it, and add the files",
        "pst" | "ost" => "export its folders as .mbox files",
        "odp" | "key" => "save it as .pptx",
        "dwg" | "dxf" | "eps" | "ps" => "save it as PDF",
        "numbers" => "save it as .xlsx",
        "heic" | "heif" | "avif" | "svg" | "jxl" => "save it as .png or .jpg",
        "mobi" | "azw" | "azw3" => "convert it to .epub",
        "mp3" | "m4a" | "wav" | "flac" | "ogg" | "mp4" | "mov" | "mkv" | "webm" => "add a transcript of it",
        _ => return None,
    })
}
