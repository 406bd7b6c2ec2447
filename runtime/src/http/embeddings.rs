//! Embeddings, as OpenAI serves them.

use actix_web::web::{Data, Json};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::failure::{Failure, Reply};
use super::json::{JsonReply, Lenient, Texts};
use super::models::{EMBEDDER, check_encoder};
use super::parameters::{check_lengths, require};
use super::server::Server;
use crate::models::Embeddings;

const MAX_INPUTS: usize = 2048;

/// Texts to embed.
#[derive(Deserialize, JsonSchema)]
pub struct EmbeddingRequest {
    /// `ragwell-embed`, or the embedder's own name.
    model: Option<String>,
    /// A text, or up to 2048 texts.
    #[schemars(extend("minItems" = 1, "maxItems" = MAX_INPUTS))]
    input: Lenient<Texts>,
    /// `float`, which is the default, or `base64`.
    #[schemars(extend("enum" = ["float", "base64", null]))]
    encoding_format: Option<String>,
    /// The length of a vector, which can only be the embedder's own.
    dimensions: Option<usize>,
}

/// The texts' vectors.
#[derive(Serialize, JsonSchema)]
pub struct EmbeddingResponse {
    /// Always `list`.
    #[schemars(extend("const" = "list"))]
    object: &'static str,
    /// Always `ragwell-embed`.
    model: &'static str,
    /// An item for each text, in the texts' order.
    data: Vec<Embedding>,
    /// The tokens that the texts took.
    usage: EmbeddingUsage,
}

/// One text's vector.
#[derive(Serialize, JsonSchema)]
struct Embedding {
    /// Always `embedding`.
    #[schemars(extend("const" = "embedding"))]
    object: &'static str,
    /// The text's position in `input`.
    index: usize,
    /// The vector, in the format that was asked for.
    embedding: Vector,
}

/// A vector in one of the two formats.
#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
enum Vector {
    /// The numbers themselves.
    Floats(Vec<f32>),
    /// Little-endian 32-bit floats, in base64.
    #[schemars(extend("contentEncoding" = "base64"))]
    Base64(String),
}

/// The tokens that texts took.
#[derive(Serialize, JsonSchema)]
struct EmbeddingUsage {
    /// The tokens of all the texts.
    prompt_tokens: usize,
    /// Equal to `prompt_tokens`.
    total_tokens: usize,
}

impl EmbeddingRequest {
    fn texts(&self) -> Reply<Vec<String>> {
        let Some(input) = &self.input.0 else {
            // Token ids are those of OpenAI's tokenizer, which mean other words to the embedder.
            let complaint = "must be text or a list of texts, not token ids; in LangChain, give OpenAIEmbeddings \
                             `check_embedding_ctx_length=False`";
            return Err(Failure::parameter("input", complaint));
        };
        let texts = input.to_vec();
        require((1..=MAX_INPUTS).contains(&texts.len()), "input", &format!("must have from 1 to {MAX_INPUTS} texts"))?;
        require(texts.iter().all(|text| !text.trim().is_empty()), "input", "has an empty text; leave that out")?;
        check_lengths(&texts, "input")?;
        Ok(texts)
    }

    fn wants_base64(&self) -> Reply<bool> {
        match self.encoding_format.as_deref() {
            None | Some("float") => Ok(false),
            Some("base64") => Ok(true),
            Some(_) => Err(Failure::parameter("encoding_format", "must be float or base64")),
        }
    }
}

pub async fn embed(server: Data<Server>, Json(request): Json<EmbeddingRequest>) -> Reply<JsonReply<EmbeddingResponse>> {
    check_encoder(request.model.as_deref(), EMBEDDER, server.daemon.ragwell().embedder_name())?;
    let texts = request.texts()?;
    let wants_base64 = request.wants_base64()?;
    let Embeddings { vectors, tokens, .. } = server.compute(move |ragwell| Ok(ragwell.embed(&texts)?)).await?;
    let size = vectors[0].len();
    require(request.dimensions.is_none_or(|wanted| wanted == size), "dimensions", &format!("can only be {size}"))?;
    let mut data = Vec::new();
    for (index, vector) in vectors.into_iter().enumerate() {
        let embedding = if wants_base64 { Vector::Base64(base64(&vector)) } else { Vector::Floats(vector) };
        data.push(Embedding { object: "embedding", index, embedding });
    }
    let usage = EmbeddingUsage { prompt_tokens: tokens, total_tokens: tokens };
    Ok(JsonReply(EmbeddingResponse { object: "list", model: EMBEDDER, data, usage }))
}

fn base64(vector: &[f32]) -> String {
    let bytes: Vec<u8> = vector.iter().flat_map(|value| value.to_le_bytes()).collect();
    data_encoding::BASE64.encode(&bytes)
}
