//! JSON and JSON Lines: a paragraph for each record, with a line for each of its values.

use anyhow::{Result, anyhow};
use serde_json::Value;

use crate::Document;
use crate::outline::Outline;

pub fn read(text: &str) -> Result<Document> {
    let mut outline = Outline::default();
    for value in serde_json::Deserializer::from_str(text).into_iter() {
        let value =
            value.map_err(|error| anyhow!("it is not valid JSON ({error}); correct it, or rename it to .txt"))?;
        let mut lines = String::new();
        write(&value, "", &mut lines);
        outline.text(lines.trim());
    }
    Ok(outline.finish())
}

fn write(value: &Value, name: &str, lines: &mut String) {
    match value {
        Value::Null => {}
        Value::Object(fields) => {
            for (key, value) in fields {
                write(value, format!("{name} {key}").trim_start(), lines);
            }
        }
        Value::Array(items) => {
            for item in items {
                write(item, name, lines);
                lines.extend(item.is_object().then_some('\n'));
            }
        }
        plain => {
            let text = plain.as_str().map_or_else(|| plain.to_string(), String::from);
            lines.extend([name, if name.is_empty() { "" } else { ": " }, &text, "\n"]);
        }
    }
}
