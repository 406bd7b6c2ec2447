//! A file to train on, with its part in a mix of files.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use ragwell_datasets::questions;
use ragwell_improving::examples::orders::Rows;

use super::error::{Error, Result};

/// Labelled questions, chats or preference pairs, for [`Training::mixing`](crate::Training::mixing).
#[derive(Clone, Debug, PartialEq)]
pub struct DataFile {
    path: PathBuf,
    weight: f64,
    reward_threshold: Option<f64>,
}

impl DataFile {
    /// With a weight of 1, and the settings' reward threshold.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), weight: 1.0, reward_threshold: None }
    }

    /// Files are drawn from in proportion to their weights, whatever their sizes.
    pub fn weight(self, weight: f64) -> Self {
        Self { weight, ..self }
    }

    /// In `dapo`, an answer to one of its questions earns nothing with an F1 under this, from 0 to 1.
    pub fn reward_threshold(self, threshold: f64) -> Self {
        Self { reward_threshold: Some(threshold), ..self }
    }

    /// Reads `FILE[:weight=W][:threshold=T]`. A file that has the very name is taken as it is.
    pub fn parse(text: OsString) -> Result<Self> {
        Self::with_options(text).map_err(Error::new)
    }

    pub(crate) fn read(&self) -> Result<Rows> {
        self.check().map_err(Error::new)?;
        let mut questions = questions::read(&self.path).map_err(Error::new)?;
        // Training ignores a row's kind, so it must not decide whether a paused run resumes.
        for question in &mut questions {
            question.kind = None;
        }
        Ok(Rows { questions, weight: self.weight, reward_threshold: self.reward_threshold })
    }

    fn with_options(text: OsString) -> anyhow::Result<Self> {
        if Path::new(&text).exists() {
            return Ok(Self::new(text));
        }
        let Some((rest, name, value)) = text.to_str().and_then(last_option) else { return Ok(Self::new(text)) };
        let file = match name.trim().to_lowercase().as_str() {
            "weight" => Self::with_options(rest.into())?.weight(number(value)?),
            "threshold" => Self::with_options(rest.into())?.reward_threshold(number(value)?),
            _ => bail!("`{name}` is not an option of a file; write FILE:weight=2:threshold=0.4"),
        };
        file.check()?;
        Ok(file)
    }

    fn check(&self) -> anyhow::Result<()> {
        let path = self.path.display();
        let weight = self.weight;
        let threshold = self.reward_threshold.unwrap_or(0.0);
        ensure!((1e-6..=1e9).contains(&weight), "{path} has the weight {weight}; give one from 0.000001 to a billion");
        ensure!((0.0..=1.0).contains(&threshold), "{path} has the threshold {threshold}; give one from 0 to 1");
        Ok(())
    }
}

/// Splits `REST:NAME=VALUE` into its three parts.
fn last_option(text: &str) -> Option<(&str, &str, &str)> {
    let (rest, option) = text.rsplit_once(':')?;
    let (name, value) = option.split_once('=')?;
    Some((rest, name, value))
}

fn number(text: &str) -> anyhow::Result<f64> {
    text.trim().parse().ok().with_context(|| format!("`{text}` is not a number; write it like 0.5"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_follow_the_path_in_any_order_and_a_colon_may_be_part_of_it() {
        let parse = |text: &str| DataFile::parse(text.into()).map_err(|error| error.to_string());
        assert_eq!(
            parse("a:b.json:Threshold=0.4:weight=2"),
            Ok(DataFile::new("a:b.json").weight(2.0).reward_threshold(0.4))
        );
        assert_eq!(parse("12:30.jsonl"), Ok(DataFile::new("12:30.jsonl")));
        for (text, cause) in [
            ("a:weight=0", "weight 0"),
            ("a:weight=0,5", "not a number"),
            ("a:threshold=30", "0 to 1"),
            ("a:w=1", "`w`"),
        ] {
            assert!(parse(text).is_err_and(|message| message.contains(cause)), "{text}");
        }
    }
}
