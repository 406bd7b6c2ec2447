//! The shape of a decoder, read from `config.json`.

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use crate::rotary::Rotary;

pub(crate) const REMEDY: &str = "use another model, or a ready-made GGUF file to answer without training";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Llama,
    Qwen2,
    Qwen3,
}

impl Family {
    /// The name in both `config.json` and GGUF.
    pub fn name(self) -> &'static str {
        match self {
            Self::Llama => "llama",
            Self::Qwen2 => "qwen2",
            Self::Qwen3 => "qwen3",
        }
    }
}

/// The seven matrices of a layer. Each carries an adapter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Projection {
    Query,
    Key,
    Value,
    Output,
    Gate,
    Up,
    Down,
}

impl Projection {
    pub const ALL: [Self; 7] = [Self::Query, Self::Key, Self::Value, Self::Output, Self::Gate, Self::Up, Self::Down];

    /// The module's name in a safetensors checkpoint.
    pub fn module(self, layer: usize) -> String {
        let block = if matches!(self, Self::Gate | Self::Up | Self::Down) { "mlp" } else { "self_attn" };
        format!("model.layers.{layer}.{block}.{}", self.short_name())
    }

    pub fn short_name(self) -> &'static str {
        ["q_proj", "k_proj", "v_proj", "o_proj", "gate_proj", "up_proj", "down_proj"][self as usize]
    }

    pub fn gguf_module(self, layer: usize) -> String {
        let name = ["attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"][self as usize];
        format!("blk.{layer}.{name}")
    }
}

pub const EMBEDDING: &str = "model.embed_tokens.weight";
/// What a vision-language model has in place of `model.` in its decoder's names.
pub const BESIDE_VISION: &str = "model.text_model.";
pub const FINAL_NORM: &str = "model.norm.weight";

/// The names of the norms before a layer's attention and before its MLP.
pub fn layer_norms(layer: usize) -> [String; 2] {
    ["input_layernorm", "post_attention_layernorm"].map(|name| format!("model.layers.{layer}.{name}.weight"))
}

#[derive(Clone, Debug, PartialEq)]
pub struct Architecture {
    pub family: Family,
    pub vocabulary: usize,
    pub hidden: usize,
    pub intermediate: usize,
    pub layers: usize,
    pub heads: usize,
    pub kv_heads: usize,
    pub head_size: usize,
    pub max_positions: usize,
    pub norm_epsilon: f32,
    pub rotary: Rotary,
    pub tied_embeddings: bool,
    /// It is SmolVLM's, whose folder has a vision encoder too.
    pub has_vision: bool,
}

impl Architecture {
    pub fn from_config(config: &Value) -> Result<Self> {
        if config["model_type"] == "idefics3" {
            let tied_embeddings = config["tie_word_embeddings"].as_bool().unwrap_or(false);
            return Ok(Self { tied_embeddings, has_vision: true, ..Self::from_config(&config["text_config"])? });
        }
        let family = match config["model_type"].as_str().context("config.json has no `model_type`")? {
            "llama" => Family::Llama,
            "qwen2" => Family::Qwen2,
            "qwen3" => Family::Qwen3,
            other => bail!("its architecture `{other}` is not llama, qwen2, qwen3 or idefics3; {REMEDY}"),
        };
        refuse_variants(config)?;
        let size = |key: &str| {
            let size = config[key].as_u64().filter(|size| (1..1 << 24).contains(size));
            size.map(|size| size as usize).with_context(|| format!("config.json has no usable `{key}`"))
        };
        let size_or = |key: &str, default| if config[key].is_null() { Ok(default) } else { size(key) };
        let (hidden, heads) = (size("hidden_size")?, size("num_attention_heads")?);
        let architecture = Self {
            family,
            vocabulary: size("vocab_size")?,
            hidden,
            intermediate: size("intermediate_size")?,
            layers: size("num_hidden_layers")?,
            heads,
            kv_heads: size_or("num_key_value_heads", heads)?,
            head_size: size_or("head_dim", if family == Family::Qwen3 { 128 } else { hidden / heads })?,
            max_positions: size("max_position_embeddings")?,
            norm_epsilon: positive(config, "rms_norm_eps")?.unwrap_or(1e-6) as f32,
            rotary: Rotary::from_config(config)?,
            tied_embeddings: config["tie_word_embeddings"].as_bool().unwrap_or(false),
            has_vision: false,
        };
        let Self { kv_heads, head_size, layers, .. } = architecture;
        // llama.cpp aborts on more layers.
        ensure!(
            layers <= 512 && heads <= 512 && head_size <= 512,
            "config.json has {layers} layers and {heads} heads of size {head_size}, and the limit for each is 512"
        );
        ensure!(
            family != Family::Qwen2 || heads * head_size == hidden,
            "its `head_dim` is not `hidden_size` over its heads, which llama.cpp requires of qwen2; use another model"
        );
        ensure!(
            heads % kv_heads == 0 && head_size > 0 && head_size % 2 == 0,
            "config.json's {heads} heads of size {head_size} with {kv_heads} key heads do not fit together"
        );
        Ok(architecture)
    }

    /// Outputs and inputs.
    pub fn shape(&self, projection: Projection) -> [usize; 2] {
        match projection {
            Projection::Query => [self.heads * self.head_size, self.hidden],
            Projection::Key | Projection::Value => [self.kv_heads * self.head_size, self.hidden],
            Projection::Output => [self.hidden, self.heads * self.head_size],
            Projection::Gate | Projection::Up => [self.intermediate, self.hidden],
            Projection::Down => [self.hidden, self.intermediate],
        }
    }

    pub fn has_bias(&self, projection: Projection) -> bool {
        self.family == Family::Qwen2 && matches!(projection, Projection::Query | Projection::Key | Projection::Value)
    }

    /// The names of the norms that each query head and each key head goes through; none for most families.
    pub fn head_norms(&self, layer: usize) -> Vec<String> {
        let names: &[&str] = if self.has_head_norms() { &["q_norm", "k_norm"] } else { &[] };
        names.iter().map(|name| format!("model.layers.{layer}.self_attn.{name}.weight")).collect()
    }

    pub fn has_head_norms(&self) -> bool {
        self.family == Family::Qwen3
    }

    /// The name of the matrix that turns the last hidden state into logits.
    pub fn head(&self) -> &'static str {
        if self.tied_embeddings { EMBEDDING } else { "lm_head.weight" }
    }

    /// Every layer's every projection, in the order that adapters store them.
    pub fn projections(&self) -> impl Iterator<Item = (usize, Projection)> + use<> {
        (0..self.layers).flat_map(|layer| Projection::ALL.map(|projection| (layer, projection)))
    }

    /// The cosines and sines that rotate a head at `position`.
    pub fn rotation(&self, position: usize) -> impl Iterator<Item = (f32, f32)> {
        (0..self.head_size / 2).map(move |pair| {
            let (sin, cos) = (position as f64 * self.rotary.frequency(pair, self.head_size)).sin_cos();
            (cos as f32, sin as f32)
        })
    }
}

/// `None` if it is left out.
pub(crate) fn positive(config: &Value, key: &str) -> Result<Option<f64>> {
    let number = config[key].as_f64().filter(|&number| number > 0.0 && (number as f32).is_normal());
    ensure!(number.is_some() || config[key].is_null(), "config.json's `{key}` is {}, and must be above 0", config[key]);
    Ok(number)
}

/// These would load without complaint and then compute something else.
fn refuse_variants(config: &Value) -> Result<()> {
    for flag in ["attention_bias", "mlp_bias", "use_sliding_window"] {
        ensure!(config[flag] != true, "its `{flag}` is not supported; {REMEDY}");
    }
    for part in [config, &config["rope_parameters"]] {
        let share = positive(part, "partial_rotary_factor")?;
        ensure!(share.is_none_or(|share| share == 1.0), "its `partial_rotary_factor` is not supported; {REMEDY}");
    }
    let activation = config["hidden_act"].as_str().unwrap_or("silu");
    ensure!(activation == "silu", "its activation `{activation}` is not supported; {REMEDY}");
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_value_that_would_abort_or_mislead_is_refused_by_name() {
        for (key, value, expected) in [
            ("num_hidden_layers", json!(513), "513 layers"),
            ("rms_norm_eps", json!(-1), "`rms_norm_eps` is -1"),
            ("rope_theta", json!(0), "`rope_theta` is 0"),
            ("rope_theta", json!(1e300), "`rope_theta`"),
            ("head_dim", json!(64), "`head_dim`"),
            ("num_key_value_heads", json!(0), "`num_key_value_heads`"),
            ("partial_rotary_factor", json!(0.5), "`partial_rotary_factor`"),
            ("rope_scaling", json!({ "type": "yarn" }), "`yarn`"),
            ("rope_scaling", json!({ "rope_type": "llama3" }), "`low_freq_factor`"),
        ] {
            let mut config = crate::random::config("qwen2.5-7b").unwrap();
            config[key] = value;
            let error = Architecture::from_config(&config).unwrap_err().to_string();
            assert!(error.contains(expected), "{error}");
        }
    }
}
