//! The Retriever owns the embedder, the reranker, the image encoder and the vector index. It finds passages by keyword
//! and vector search, fused and then reranked, and figures by their pictures.

mod actor;
mod cache;
mod embedder;
mod figures;
mod image_encoder;
mod labelling;
mod messages;
mod reranking;
mod search;
mod vectors;

pub use actor::{Retriever, RetrieverParts};
pub use messages::{BertScore, Embed, EmbedChoice, Rank, Relevance, Resemblance, Search};
pub use ragwell_search::retrieve::MAX_HITS;

pub use crate::embedding::EmbedPassages;
