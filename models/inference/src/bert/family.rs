//! RoBERTa and DistilBERT compute what BERT does under other names, and DeBERTa nearly so. Here they get BERT's.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use candle_core::{DType, Device, Shape, Tensor};
use candle_nn::var_builder::SimpleBackend;
use candle_transformers::models::bert::Config;
use ragwell_weights::tensors::Checkpoint;
use serde_json::{Value, json};

use super::relative::Buckets;

const POSITIONS: &str = "embeddings.position_embeddings.weight";
const SEGMENTS: &str = "embeddings.token_type_embeddings.weight";
const DISTILLED_NAMES: [(&str, &str); 9] = [
    ("encoder.layer", "transformer.layer"),
    ("attention.self.query", "attention.q_lin"),
    ("attention.self.key", "attention.k_lin"),
    ("attention.self.value", "attention.v_lin"),
    ("attention.output.dense", "attention.out_lin"),
    ("attention.output.LayerNorm", "sa_layer_norm"),
    ("intermediate.dense", "ffn.lin1"),
    ("output.dense", "ffn.lin2"),
    ("output.LayerNorm", "output_layer_norm"),
];
const DEBERTA_NAMES: [(&str, &str); 3] =
    [("self.query.", "self.query_proj."), ("self.key.", "self.key_proj."), ("self.value.", "self.value_proj.")];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Bert,
    Roberta,
    Distilbert,
    Deberta,
}

impl Family {
    pub fn of(config: &Value) -> Result<(Self, Config)> {
        let family = match config["model_type"].as_str().unwrap_or("unknown") {
            "bert" => Self::Bert,
            "roberta" => Self::Roberta,
            "distilbert" => Self::Distilbert,
            "deberta-v2" => Self::Deberta,
            kind => {
                bail!("its architecture `{kind}` is not supported; use a bert, roberta, distilbert or deberta-v3 model")
            }
        };
        let as_bert = match family {
            Self::Distilbert => json!({
                "vocab_size": config["vocab_size"], "hidden_size": config["dim"], "num_hidden_layers": config["n_layers"],
                "num_attention_heads": config["n_heads"], "intermediate_size": config["hidden_dim"],
                "hidden_act": config["activation"], "max_position_embeddings": config["max_position_embeddings"],
                "hidden_dropout_prob": 0.0, "type_vocab_size": 1, "initializer_range": 0.0, "layer_norm_eps": 1e-12,
                "pad_token_id": 0,
            }),
            _ => config.clone(),
        };
        if family == Self::Deberta {
            Buckets::of(&serde_json::from_value(config.clone())?)?;
        }
        let mut config: Config = serde_json::from_value(as_bert)?;
        if family == Self::Deberta {
            config.type_vocab_size = 1;
        }
        config.max_position_embeddings = config.max_position_embeddings.saturating_sub(family.first_position(&config));
        ensure!(
            config.type_vocab_size > 0 && config.hidden_size.checked_rem(config.num_attention_heads) == Some(0),
            "its config.json describes no possible model; fetch it again"
        );
        Ok((family, config))
    }

    /// RoBERTa counts positions from after its padding token's id.
    fn first_position(self, config: &Config) -> usize {
        if self == Self::Roberta { config.pad_token_id + 1 } else { 0 }
    }

    /// The layers before and after the activation.
    pub fn classifier_names(self) -> Option<[&'static str; 2]> {
        match self {
            Self::Bert | Self::Deberta => Some(["pooler.dense", "classifier"]),
            Self::Roberta => Some(["classifier.dense", "classifier.out_proj"]),
            Self::Distilbert => None,
        }
    }
}

/// A checkpoint that is read by the names that a bare BERT has.
#[derive(Clone)]
pub struct Renamed {
    checkpoint: Arc<Checkpoint>,
    family: Family,
    first_position: usize,
}

impl Renamed {
    pub fn open(folder: &Path, family: Family, config: &Config) -> Result<Self> {
        Ok(Self { checkpoint: Checkpoint::open(folder)?.into(), family, first_position: family.first_position(config) })
    }

    fn stored_name(&self, name: &str) -> String {
        let renames = match self.family {
            Family::Distilbert => &DISTILLED_NAMES[..],
            Family::Deberta => &DEBERTA_NAMES[..],
            Family::Bert | Family::Roberta => &[],
        };
        let bare = renames.iter().fold(name.to_string(), |name, (bert, own)| name.replace(bert, own));
        let under_a_head = format!("{}.{bare}", ["bert", "roberta", "distilbert", "deberta"][self.family as usize]);
        if self.checkpoint.has(&under_a_head) { under_a_head } else { bare }
    }

    fn read(&self, name: &str, shape: &[usize]) -> Result<Tensor> {
        let is_absent = match self.family {
            Family::Distilbert => name == SEGMENTS,
            Family::Deberta => name == SEGMENTS || name == POSITIONS,
            Family::Bert | Family::Roberta => false,
        };
        if is_absent {
            return Ok(Tensor::zeros(shape, DType::F32, &Device::Cpu)?);
        }
        let skipped = if name == POSITIONS { self.first_position } else { 0 };
        let stored = [&[skipped + shape[0]], &shape[1..]].concat();
        self.checkpoint.read_rows(&self.stored_name(name), &stored, skipped..stored[0])
    }

    pub fn word_vectors(&self, tokens: &[u32], shape: [usize; 2]) -> Result<Vec<f32>> {
        crate::layers::word_vectors(
            &self.checkpoint,
            &self.stored_name("embeddings.word_embeddings.weight"),
            tokens,
            shape,
        )
    }
}

impl SimpleBackend for Renamed {
    fn get(&self, shape: Shape, name: &str, _: candle_nn::Init, _: DType, to: &Device) -> candle_core::Result<Tensor> {
        self.read(name, shape.dims()).map_err(|error| candle_core::Error::Msg(format!("{error:#}")))?.to_device(to)
    }

    fn get_unchecked(&self, name: &str, _: DType, _: &Device) -> candle_core::Result<Tensor> {
        candle_core::bail!("`{name}` was asked for without its shape")
    }

    fn contains_tensor(&self, name: &str) -> bool {
        self.checkpoint.has(&self.stored_name(name))
    }
}
