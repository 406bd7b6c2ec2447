//! SmolVLM's vision encoder, as its `config.json` describes it and as the projector file that mtmd loads.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use candle_core::quantized::GgmlDType;
use candle_core::quantized::gguf_file::Value;
use serde::Deserialize;

use crate::base::ModelFolder;
use crate::files;
use crate::gguf::{OnTensor, Quantization};
use crate::gguf_writer::{self, Entry};
use crate::tensors::{Checkpoint, ROWS_AT_ONCE};

pub const TOWER: &str = "model.vision_model";
pub const CONNECTOR: &str = "model.connector.modality_projection.proj.weight";

#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Encoder {
    pub vision_config: Tower,
    /// This many patches across and down make one vector.
    pub scale_factor: usize,
}

/// What is left out has Transformers' default.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default)]
pub struct Tower {
    pub hidden_size: usize,
    pub intermediate_size: usize,
    pub num_hidden_layers: usize,
    pub num_attention_heads: usize,
    pub layer_norm_eps: f32,
    pub image_size: usize,
    pub patch_size: usize,
}

impl Default for Tower {
    fn default() -> Self {
        Self {
            hidden_size: 1152,
            intermediate_size: 3072,
            num_hidden_layers: 12,
            num_attention_heads: 16,
            layer_norm_eps: 1e-6,
            image_size: 224,
            patch_size: 32,
        }
    }
}

impl Encoder {
    pub fn of(model: &ModelFolder) -> Result<Self> {
        let config = files::read_json(&model.path.join("config.json"))?;
        let encoder: Self = serde_json::from_value(config).context("config.json describes no vision encoder")?;
        let Tower { hidden_size, num_attention_heads, image_size, .. } = encoder.vision_config;
        ensure!(
            (1..=4096).contains(&image_size)
                && image_size.is_multiple_of(encoder.cell())
                && hidden_size > 0
                && hidden_size.is_multiple_of(num_attention_heads),
            "the sizes in config.json's `vision_config` do not fit together"
        );
        Ok(encoder)
    }

    /// The pixels across that one vector stands for.
    pub fn cell(&self) -> usize {
        self.vision_config.patch_size.saturating_mul(self.scale_factor)
    }

    /// Each tensor's name, its name in the projector file, and its shape.
    fn tensors(&self, outputs: usize) -> Vec<(String, String, Vec<usize>)> {
        let Tower { hidden_size: width, intermediate_size: wide, image_size, patch_size: patch, .. } =
            self.vision_config;
        let mut all = vec![
            (CONNECTOR.into(), "mm.model.fc.weight".into(), vec![outputs, width * self.scale_factor.pow(2)]),
            (
                format!("{TOWER}.embeddings.position_embedding.weight"),
                "v.position_embd.weight".into(),
                vec![(image_size / patch).pow(2), width],
            ),
        ];
        let mut with_bias = |from: &str, to: &str, shape: &[usize]| {
            for (part, shape) in [("weight", shape), ("bias", &shape[..1])] {
                all.push((format!("{TOWER}.{from}.{part}"), format!("v.{to}.{part}"), shape.into()));
            }
        };
        with_bias("embeddings.patch_embedding", "patch_embd", &[width, 3, patch, patch]);
        with_bias("post_layernorm", "post_ln", &[width]);
        for layer in 0..self.vision_config.num_hidden_layers {
            for (from, to, shape) in [
                ("layer_norm1", "ln1", &[width][..]),
                ("layer_norm2", "ln2", &[width]),
                ("self_attn.q_proj", "attn_q", &[width, width]),
                ("self_attn.k_proj", "attn_k", &[width, width]),
                ("self_attn.v_proj", "attn_v", &[width, width]),
                ("self_attn.out_proj", "attn_out", &[width, width]),
                ("mlp.fc1", "ffn_up", &[wide, width]),
                ("mlp.fc2", "ffn_down", &[width, wide]),
            ] {
                with_bias(&format!("encoder.layers.{layer}.{from}"), &format!("blk.{layer}.{to}"), shape);
            }
        }
        all
    }

    fn metadata(&self, outputs: usize) -> Vec<(String, Value)> {
        let (tower, count) = (self.vision_config, |count: usize| Value::U32(count as u32));
        let halves = || Value::Array(vec![Value::F32(0.5); 3]);
        let entries = [
            ("projector_type", Value::String("idefics3".into())),
            ("has_vision_encoder", Value::Bool(true)),
            ("use_gelu", Value::Bool(true)),
            ("vision.embedding_length", count(tower.hidden_size)),
            ("vision.feed_forward_length", count(tower.intermediate_size)),
            ("vision.block_count", count(tower.num_hidden_layers)),
            ("vision.attention.head_count", count(tower.num_attention_heads)),
            ("vision.attention.layer_norm_epsilon", Value::F32(tower.layer_norm_eps)),
            ("vision.projection_dim", count(outputs)),
            ("vision.projector.scale_factor", count(self.scale_factor)),
            ("vision.image_size", count(tower.image_size)),
            // ragwell cuts the tiles itself, and mtmd must not enlarge one to cut it again.
            ("vision.preproc_image_size", count(tower.image_size)),
            ("vision.patch_size", count(tower.patch_size)),
            ("vision.image_mean", halves()),
            ("vision.image_std", halves()),
        ];
        let entries = entries.into_iter().map(|(key, value)| (format!("clip.{key}"), value));
        entries.chain([("general.architecture".into(), Value::String("clip".into()))]).collect()
    }
}

pub fn convert(model: &ModelFolder, quantization: Quantization, path: &Path, progress: OnTensor) -> Result<()> {
    let (encoder, outputs, checkpoint) =
        (Encoder::of(model)?, model.architecture.hidden, &Checkpoint::open(&model.path)?);
    let tensors = encoder.tensors(outputs);
    let total = tensors.len();
    let entry = |(index, (from, name, shape)): (usize, (String, String, Vec<usize>))| Entry {
        dtype: match shape[..] {
            [_, inputs] if !name.contains("position") => quantization.at_least_8_bits().dtype(inputs),
            _ => GgmlDType::F32,
        },
        name,
        shape: shape.clone(),
        rows: Box::new(move |rows| {
            if rows.start == 0 {
                progress(index, total)?;
            }
            checkpoint.read_rows(&from, &shape, rows)
        }),
    };
    let entries = Vec::from_iter(tensors.into_iter().enumerate().map(entry));
    gguf_writer::write(path, &encoder.metadata(outputs), &entries, ROWS_AT_ONCE)
}
