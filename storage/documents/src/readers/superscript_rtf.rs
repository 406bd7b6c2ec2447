//! The RTF library drops superscript, so that 10³ would read as 103. A `^` is written into the file that it gets.

use std::borrow::Cow;

use anyhow::Result;
use regex::bytes::Regex;

use super::superscript::starts_a_power;

/// A control word, a byte in hexadecimal, a control symbol, a brace, or text.
const TOKEN: &str = r"(?s-u)\\[a-zA-Z]+(?:-?[0-9]+)? ?|\\'[0-9a-fA-F]{2}|\\.|[{}]|[^\\{}\r\n]+";
/// In half points. Text that is moved up by less is only lined up with its neighbours.
const LEAST_UP: i32 = 4;

enum Token<'a> {
    Open,
    Close,
    /// A control word or symbol, with its parameter.
    Control(&'a str, Option<i32>),
    /// Only the first character of the text.
    Text(char),
}

impl<'a> Token<'a> {
    fn parse(bytes: &'a [u8]) -> Self {
        match bytes {
            b"{" => Self::Open,
            b"}" => Self::Close,
            b"\\_" => Self::Text('-'),
            b"\\*" => Self::Control("*", None),
            b"\\-" => Self::Control("-", None),
            b"\\\n" | b"\\\r" => Self::Control("par", None),
            [b'\\', b'\'', digits @ ..] => {
                let digits = std::str::from_utf8(digits).unwrap_or_default();
                Self::byte(u8::from_str_radix(digits, 16).unwrap_or_default())
            }
            [b'\\', word @ ..] if word.first().is_some_and(u8::is_ascii_alphabetic) => {
                Self::word(std::str::from_utf8(word).unwrap_or_default().trim_end())
            }
            _ => Self::byte(bytes[0]),
        }
    }

    /// What a byte past ASCII means depends on the code page. Those of Windows agree on the en dash.
    fn byte(byte: u8) -> Self {
        Self::Text(match byte {
            0x96 => '–',
            0..=0x7f => char::from(byte),
            _ => char::REPLACEMENT_CHARACTER,
        })
    }

    fn word(word: &'a str) -> Self {
        let name = word.trim_end_matches(|c: char| !c.is_ascii_alphabetic());
        let parameter: Option<i32> = word[name.len()..].parse().ok();
        match (name, parameter) {
            // The parameter is a UTF-16 unit, which may be written as a signed number.
            ("u", Some(unit)) => Self::Text(char::from_u32(u32::from(unit as u16)).unwrap_or_default()),
            ("endash", _) => Self::Text('–'),
            ("tab" | "emdash", _) => Self::Text(' '),
            _ => Self::Control(name, parameter),
        }
    }
}

/// The formatting that holds until a group's closing brace.
#[derive(Clone, Copy, Default)]
struct Group {
    is_superscript: bool,
    is_moved_up: bool,
    /// Whether it holds a picture, a field's code or the like in the place of text.
    is_data: bool,
}

impl Group {
    fn apply(&mut self, name: &str, parameter: Option<i32>) {
        match name {
            "super" => self.is_superscript = parameter != Some(0),
            "sub" | "nosupersub" => self.is_superscript = false,
            "up" => self.is_moved_up = parameter.is_none_or(|half_points| half_points >= LEAST_UP),
            "dn" => self.is_moved_up = false,
            "plain" => *self = Self { is_data: self.is_data, ..Self::default() },
            "*" | "pict" | "fldinst" | "listtext" | "pntext" => self.is_data = true,
            // A note's text stands inside the group of its raised mark.
            "footnote" | "shptxt" => *self = Self::default(),
            _ => {}
        }
    }
}

/// The file with a `^` before each raised number.
pub fn marked(rtf: &[u8]) -> Result<Cow<'_, [u8]>> {
    let tokens = Regex::new(TOKEN)?;
    let mut group = Group::default();
    let mut outer_groups = Vec::new();
    let mut was_raised = false;
    let mut copy = Vec::new();
    let mut copied = 0;
    let mut position = 0;
    while let Some(token) = tokens.find_at(rtf, position) {
        position = token.end();
        match Token::parse(token.as_bytes()) {
            Token::Open => outer_groups.push(group),
            Token::Close => group = outer_groups.pop().unwrap_or_default(),
            // Raw bytes follow, which may look like braces.
            Token::Control("bin", length) => {
                let length = usize::try_from(length.unwrap_or(0)).unwrap_or(0);
                position = rtf.len().min(position + length);
            }
            Token::Control("par" | "line" | "cell" | "nestcell", _) => was_raised = false,
            Token::Control(name, parameter) => group.apply(name, parameter),
            Token::Text(_) if group.is_data => {}
            Token::Text(first) => {
                let is_raised = group.is_superscript || group.is_moved_up;
                if is_raised && !was_raised && starts_a_power(first.encode_utf8(&mut [0; 4])) {
                    copy.extend_from_slice(&rtf[copied..token.start()]);
                    copy.push(b'^');
                    copied = token.start();
                }
                was_raised = is_raised;
            }
        }
    }
    if copy.is_empty() {
        return Ok(Cow::Borrowed(rtf));
    }
    copy.extend_from_slice(&rtf[copied..]);
    Ok(Cow::Owned(copy))
}
