//! The names of the recipe's stages.

use serde::{Deserialize, Serialize};

/// A stage of training.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase", try_from = "String")]
#[schemars(!try_from)]
#[non_exhaustive]
pub enum Stage {
    /// Learns the labelled answers.
    Sft,
    /// Learns a gate that chooses the passages, and learns to answer from those.
    Context,
    /// Samples answers, and learns from how well they match the labels.
    Dapo,
    /// Learns from the model's own ranking of its answers, and from people's. It needs an adapter to start from.
    Cream,
}

impl std::fmt::Display for Stage {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.pad(["sft", "context", "dapo", "cream"][*self as usize])
    }
}

impl std::str::FromStr for Stage {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let known = [Self::Sft, Self::Context, Self::Dapo, Self::Cream]
            .into_iter()
            .find(|stage| name.trim().eq_ignore_ascii_case(&stage.to_string()));
        known.ok_or_else(|| format!("`{name}` is not a stage; use sft, context, dapo or cream"))
    }
}

impl TryFrom<String> for Stage {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        name.parse()
    }
}
