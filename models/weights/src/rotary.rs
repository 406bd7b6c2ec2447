//! The frequencies at which attention heads are rotated.

use std::f64::consts::TAU;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use crate::architecture::{REMEDY, positive};

#[derive(Clone, Debug, PartialEq)]
pub struct Rotary {
    pub theta: f32,
    pub scaling: Option<Llama3Scaling>,
}

/// Slows the pairs that turn few times within the context that the model was first trained on.
#[derive(Clone, Debug, PartialEq)]
pub struct Llama3Scaling {
    factor: f64,
    low_turns: f64,
    high_turns: f64,
    original_positions: f64,
}

impl Rotary {
    /// Transformers 5 writes `rope_parameters`; published checkpoints have `rope_theta` and `rope_scaling`.
    pub fn from_config(config: &Value) -> Result<Self> {
        let rope =
            if config["rope_scaling"].is_object() { &config["rope_scaling"] } else { &config["rope_parameters"] };
        let theta = positive(&config["rope_parameters"], "rope_theta")?.or(positive(config, "rope_theta")?);
        let number =
            |key: &str| positive(rope, key)?.with_context(|| format!("config.json's rotary scaling has no `{key}`"));
        let scaling = match rope["rope_type"].as_str().or(rope["type"].as_str()).unwrap_or("default") {
            "default" => None,
            "llama3" => {
                let (low_turns, high_turns) = (number("low_freq_factor")?, number("high_freq_factor")?);
                ensure!(low_turns <= high_turns, "config.json's `low_freq_factor` is over its `high_freq_factor`");
                let original_positions = number("original_max_position_embeddings")?;
                Some(Llama3Scaling { factor: number("factor")?, low_turns, high_turns, original_positions })
            }
            other => bail!("its rotary scaling `{other}` is not supported; {REMEDY}"),
        };
        Ok(Self { theta: theta.unwrap_or(10_000.0) as f32, scaling })
    }

    fn unscaled(&self, pair: usize, head_size: usize) -> f64 {
        f64::from(self.theta).powf(-2.0 * pair as f64 / head_size as f64)
    }

    /// What the scaling divides the pair's frequency by.
    pub fn slowdown(&self, pair: usize, head_size: usize) -> f64 {
        let Some(Llama3Scaling { factor, low_turns, high_turns, original_positions }) = self.scaling else {
            return 1.0;
        };
        let turns = original_positions * self.unscaled(pair, head_size) / TAU;
        let unchanged = ((turns - low_turns) / (high_turns - low_turns).max(f64::EPSILON)).clamp(0.0, 1.0);
        (unchanged + (1.0 - unchanged) / factor).recip()
    }

    /// In radians for each position.
    pub fn frequency(&self, pair: usize, head_size: usize) -> f64 {
        self.unscaled(pair, head_size) / self.slowdown(pair, head_size)
    }
}
