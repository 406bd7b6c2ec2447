//! sentence-transformers' Pooling module, which makes one vector of the tokens' vectors.

use anyhow::{Context, Result, ensure};
use candle_core::Tensor;
use serde_json::Value;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Cls,
    Max,
    Mean,
    MeanSqrtLen,
    WeightedMean,
    LastToken,
}

/// Each mode with the flag that selects it in older files, in the order in which their vectors are joined.
const FLAGS: [(Mode, &str); 6] = [
    (Mode::Cls, "pooling_mode_cls_token"),
    (Mode::Max, "pooling_mode_max_tokens"),
    (Mode::Mean, "pooling_mode_mean_tokens"),
    (Mode::MeanSqrtLen, "pooling_mode_mean_sqrt_len_tokens"),
    (Mode::WeightedMean, "pooling_mode_weightedmean_tokens"),
    (Mode::LastToken, "pooling_mode_lasttoken"),
];

impl Mode {
    /// As `pooling_mode` spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Cls => "cls",
            Self::Max => "max",
            Self::Mean => "mean",
            Self::MeanSqrtLen => "mean_sqrt_len_tokens",
            Self::WeightedMean => "weightedmean",
            Self::LastToken => "lasttoken",
        }
    }

    fn named(name: &Value) -> Result<Self> {
        let known = FLAGS.iter().map(|&(mode, _)| mode).find(|mode| name.as_str() == Some(mode.name()));
        known.with_context(|| format!("its pooling mode {name} is not supported; use another embedder"))
    }

    /// `tokens` is `[count, hidden]`, and `skipped` tokens came before it.
    fn pool(self, tokens: &Tensor, skipped: usize) -> candle_core::Result<Tensor> {
        let count = tokens.dim(0)?;
        match self {
            Self::Cls => tokens.get(0),
            Self::Max => tokens.max(0),
            Self::Mean => tokens.mean(0),
            Self::MeanSqrtLen => tokens.sum(0)? / (count as f64).sqrt(),
            Self::WeightedMean => {
                let positions: Vec<f32> = (1..=count).map(|position| (skipped + position) as f32).collect();
                let total: f32 = positions.iter().sum();
                let weights = Tensor::from_vec(positions, (count, 1), tokens.device())?;
                tokens.broadcast_mul(&weights)?.sum(0)? / f64::from(total)
            }
            Self::LastToken => tokens.get(count - 1),
        }
    }
}

pub struct Pooling {
    /// Their vectors are joined end to end.
    pub modes: Vec<Mode>,
    pub include_prompt: bool,
}

impl Pooling {
    pub fn from_config(config: &Value) -> Result<Self> {
        let modes = match &config["pooling_mode"] {
            Value::Null => flagged_modes(config),
            Value::Array(names) => names.iter().map(Mode::named).collect::<Result<Vec<_>>>()?,
            name => vec![Mode::named(name)?],
        };
        ensure!(!modes.is_empty(), "its `pooling_mode` is empty; fetch the model again");
        Ok(Self { modes, include_prompt: config["include_prompt"].as_bool().unwrap_or(true) })
    }

    /// Pools `hidden`, which is `[tokens, hidden]`, without its first `skipped` tokens.
    pub fn apply(&self, hidden: &Tensor, skipped: usize) -> Result<Tensor> {
        let tokens = hidden.narrow(0, skipped, hidden.dim(0)? - skipped)?;
        let mut parts = Vec::new();
        for mode in &self.modes {
            parts.push(mode.pool(&tokens, skipped)?);
        }
        Ok(Tensor::cat(&parts, 0)?)
    }
}

fn flagged_modes(config: &Value) -> Vec<Mode> {
    let modes: Vec<Mode> = FLAGS.iter().filter(|&&(_, flag)| config[flag] == true).map(|&(mode, _)| mode).collect();
    if modes.is_empty() { vec![Mode::Mean] } else { modes }
}
