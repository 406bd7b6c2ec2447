//! The `tojson` filter of chat templates. It writes what Python's `json.dumps` writes, and escapes no HTML.

use minijinja::value::{Kwargs, ValueKind};
use minijinja::{Error, ErrorKind, Value};

use crate::chat::SEAM;

pub fn tojson(
    value: &Value,
    ensure_ascii: Option<Value>,
    indent: Option<Value>,
    separators: Option<Value>,
    named: Kwargs,
) -> Result<String, Error> {
    let ensure_ascii = ensure_ascii.or(named.get::<Option<Value>>("ensure_ascii")?);
    let indent = indent.or(named.get::<Option<Value>>("indent")?);
    let separators = separators.or(named.get::<Option<Value>>("separators")?);
    let sort_keys = named.get::<Option<Value>>("sort_keys")?;
    named.assert_all_used()?;

    let mut style = Style {
        item_separator: String::from(if indent.is_some() { "," } else { ", " }),
        key_separator: String::from(": "),
        indent: indent.map(|indent| match indent.as_str() {
            Some(text) => text.to_string(),
            None => " ".repeat(indent.as_usize().unwrap_or(0)),
        }),
        sort_keys: sort_keys.is_some_and(|flag| flag.is_true()),
        ensure_ascii: ensure_ascii.is_some_and(|flag| flag.is_true()),
    };
    if let Some(separators) = separators {
        style.item_separator = separators.get_item_by_index(0)?.to_string();
        style.key_separator = separators.get_item_by_index(1)?.to_string();
    }
    style.dump(value, 0)
}

struct Style {
    item_separator: String,
    key_separator: String,
    indent: Option<String>,
    sort_keys: bool,
    ensure_ascii: bool,
}

impl Style {
    fn dump(&self, value: &Value, depth: usize) -> Result<String, Error> {
        let mut items = Vec::new();
        match value.kind() {
            ValueKind::Map => {
                let mut keys: Vec<Value> = value.try_iter()?.collect();
                if self.sort_keys {
                    keys.sort();
                }
                for key in keys {
                    let item = self.dump(&value.get_item(&key)?, depth + 1)?;
                    let mut name = self.scalar(&key)?;
                    if key.kind() != ValueKind::String {
                        name = format!("\"{name}\"");
                    }
                    items.push(format!("{name}{}{item}", self.key_separator));
                }
                Ok(format!("{{{}}}", self.join(&items, depth)))
            }
            ValueKind::Seq | ValueKind::Iterable => {
                for item in value.try_iter()? {
                    items.push(self.dump(&item, depth + 1)?);
                }
                Ok(format!("[{}]", self.join(&items, depth)))
            }
            _ => self.scalar(value),
        }
    }

    fn join(&self, items: &[String], depth: usize) -> String {
        match &self.indent {
            Some(indent) if !items.is_empty() => {
                let outer = format!("\n{}", indent.repeat(depth));
                let separator = format!("{}{outer}{indent}", self.item_separator);
                format!("{outer}{indent}{}{outer}", items.join(separator.as_str()))
            }
            _ => items.join(self.item_separator.as_str()),
        }
    }

    fn scalar(&self, value: &Value) -> Result<String, Error> {
        let json =
            serde_json::to_string(value).map_err(|error| Error::new(ErrorKind::InvalidOperation, error.to_string()))?;
        if !self.ensure_ascii {
            return Ok(json);
        }
        let mut ascii = String::new();
        for character in json.chars() {
            // A seam is no part of the text, and must reach the tokenizer as it is.
            if character <= '~' || character == SEAM {
                ascii.push(character);
                continue;
            }
            let mut units = [0u16; 2];
            for unit in character.encode_utf16(&mut units).iter() {
                ascii += &format!("\\u{unit:04x}");
            }
        }
        Ok(ascii)
    }
}
