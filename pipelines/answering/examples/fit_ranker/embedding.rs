//! Gets the vectors of the questions' words and the tables' names from a running daemon.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use ragwell_answering::computing::likeness::{Vectors, question_texts, table_texts};
use serde::Deserialize;

use crate::sets::Set;

const BATCH: usize = 512;

#[derive(Deserialize)]
struct Reply {
    data: Vec<Item>,
}

#[derive(Deserialize)]
struct Item {
    embedding: Vec<f32>,
}

pub fn vectors(daemon: &str, sets: &[Set]) -> Result<Vectors> {
    let of_questions = sets.iter().flat_map(|set| &set.rows).flat_map(|row| question_texts(&row.question));
    let of_tables =
        sets.iter().flat_map(|set| set.documents.values()).flat_map(|one| table_texts(&one.name, &one.table));
    let texts = Vec::from_iter(of_questions.chain(of_tables).collect::<BTreeSet<String>>());
    let mut vectors = Vectors::default();
    for batch in texts.chunks(BATCH) {
        let request = ureq::post(format!("{daemon}/v1/embeddings")).content_type("application/json");
        let sent = request.send(serde_json::json!({ "input": batch }).to_string());
        let body = sent
            .with_context(|| format!("no daemon answers at {daemon}; start `ragwell serve`"))?
            .into_body()
            .read_to_string()?;
        let reply: Reply = serde_json::from_str(&body)?;
        vectors.0.extend(batch.iter().cloned().zip(reply.data.into_iter().map(|item| item.embedding)));
    }
    Ok(vectors)
}
