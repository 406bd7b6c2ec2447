//! JSON values, taken as loosely as people and programs write them.

use anyhow::{Result, anyhow, bail, ensure};
use ragwell_core::Style;
use ragwell_core::text::one_line;
use serde_json::{Map, Value};

const ID_FIELDS: [&str; 4] = ["id", "_id", "question_id", "questionid"];

/// An object whose keys are in lower case, and whose nulls are gone.
pub struct Row(Map<String, Value>);

impl Row {
    /// `shape` tells the user what was expected, if the value is not an object.
    pub fn new(value: Value, shape: &str) -> Result<Self> {
        let Value::Object(written) = value else { bail!("it is not an object; {shape}") };
        let mut fields = Map::new();
        for (key, value) in written {
            if !value.is_null() {
                fields.insert(key.trim().to_lowercase(), value);
            }
        }
        Ok(Self(fields))
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    /// Takes the first of these fields that the row has.
    pub fn take(&mut self, names: &[&str]) -> Option<Value> {
        names.iter().find_map(|name| self.0.remove(*name))
    }

    /// Takes the first of these fields that the row has, as text.
    pub fn text(&mut self, names: &[&str]) -> Result<Option<String>> {
        let Some(value) = self.take(names) else { return Ok(None) };
        Ok(Some(scalar(value, names[0])?))
    }

    /// Takes a field that is true or false, as text.
    pub fn flag(&mut self, name: &str) -> Result<Option<String>> {
        match self.take(&[name]) {
            Some(Value::Bool(flag)) => Ok(Some(flag.to_string())),
            Some(other) => scalar(other, name).map(Some),
            None => Ok(None),
        }
    }

    /// Takes the row's id. A row without one is known by its `number`.
    pub fn id(&mut self, number: usize) -> Result<String> {
        Ok(self.text(&ID_FIELDS)?.unwrap_or_else(|| number.to_string()))
    }
}

/// An array's items. Any other value is a list of one.
pub fn list(value: Option<Value>) -> Vec<Value> {
    match value {
        Some(Value::Array(items)) => items,
        Some(single) => vec![single],
        None => Vec::new(),
    }
}

/// A string or a number, as text. `field` names the value in the error.
pub fn scalar(value: Value, field: &str) -> Result<String> {
    match value {
        Value::String(text) => Ok(text.trim().into()),
        Value::Number(number) => Ok(number.to_string()),
        other => bail!("`{field}` should be text, not {other}"),
    }
}

/// The style of this name, or the default for a row that names none.
pub fn style(name: Option<String>) -> Result<Style> {
    let Some(name) = name else { return Ok(Style::default()) };
    name.parse::<Style>().map_err(|error| anyhow!(error))
}

/// A row's kind, in one spelling for any letter case.
pub fn kind(name: Option<String>) -> Option<String> {
    name.filter(|name| !name.is_empty()).map(|name| one_line(&name).to_lowercase())
}

/// Whether a row with this `scoped` field is asked of its `source` alone. Fails if it is, and has none.
pub fn is_scoped(written: Option<String>, source: Option<&str>) -> Result<bool> {
    let is_scoped = match written.unwrap_or_default().to_lowercase().as_str() {
        "true" | "yes" | "1" => true,
        "false" | "no" | "0" | "" => false,
        other => bail!("`scoped` should be true or false, not `{other}`"),
    };
    ensure!(
        !is_scoped || source.is_some_and(|name| !name.is_empty()),
        "the row is `scoped` and has no `source`; name the file to ask, or leave out `scoped`"
    );
    Ok(is_scoped)
}

/// Two columns of a table as pairs. Hugging Face's exports turn a list of objects into an object of lists.
pub fn rows_of(mut table: Value, columns: [&str; 2]) -> Vec<Value> {
    let firsts = list(table.get_mut(columns[0]).map(Value::take));
    let seconds = list(table.get_mut(columns[1]).map(Value::take));
    std::iter::zip(firsts, seconds).map(|(first, second)| Value::Array(vec![first, second])).collect()
}
