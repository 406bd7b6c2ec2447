//! The questions that were written about the passages.

use anyhow::Result;
use rusqlite::params;

use crate::collections::untrained_documents;
use crate::documents::{SELECT_CHUNKS, stored_chunk};
use crate::{Chunk, Store, StoredChunk};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Example {
    pub sentence: String,
    pub question: String,
    pub answer: String,
    /// Factual, language and relevance.
    pub marks: [f64; 3],
    pub cross_modal: Option<f64>,
    /// It is asked with the passage's picture.
    pub of_picture: bool,
}

/// What a person made of an example.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Review {
    Accepted,
    Fixed,
    Rejected,
}

impl Review {
    pub fn name(self) -> &'static str {
        ["accepted", "fixed", "rejected"][self as usize]
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct StoredExample {
    pub id: i64,
    pub passage: StoredChunk,
    pub example: Example,
    pub review: Option<Review>,
    pub gate_uses: u32,
}

impl Store {
    /// Passages with the rounds that the writer has spent on each. The least used come first, and among those the
    /// documents take turns, so that a long one does not crowd out the others.
    pub fn passages_to_write_on(&self, limit: u32) -> Result<Vec<(StoredChunk, u32)>> {
        self.least_written_on("text != ''", false, limit)
    }

    /// The same for figures' pictures, each once.
    pub fn figures_to_write_on(&self, limit: u32) -> Result<Vec<(StoredChunk, u32)>> {
        let untrained = untrained_documents();
        let first = format!(
            "id IN (SELECT min(id) FROM chunks WHERE picture IS NOT NULL AND document NOT IN {untrained} GROUP BY picture)"
        );
        self.least_written_on(&first, true, limit)
    }

    fn least_written_on(&self, condition: &str, of_picture: bool, limit: u32) -> Result<Vec<(StoredChunk, u32)>> {
        let untrained = untrained_documents();
        let sql = format!(
            "SELECT id, coalesce(rounds, 0) AS done FROM chunks LEFT JOIN written ON passage = digest AND of_picture = ?
                   WHERE {condition} AND document NOT IN {untrained}
                   ORDER BY done, row_number() OVER (PARTITION BY document ORDER BY digest), digest, id LIMIT ?"
        );
        let (mut passages, by_id) = (Vec::new(), format!("{SELECT_CHUNKS} WHERE chunks.id = ?"));
        for (id, rounds) in
            self.rows(&sql, params![of_picture, limit], |row| Ok((row.get::<_, i64>(0)?, row.get(1)?)))?
        {
            passages.extend(self.rows(&by_id, [id], stored_chunk)?.pop().map(|chunk| (chunk, rounds)));
        }
        Ok(passages)
    }

    /// Records a round on each passage that the library still has, or on its picture.
    pub fn put_examples(&self, rounds: &[(&Chunk, Vec<Example>)], on_pictures: bool) -> Result<()> {
        let count = "INSERT INTO written VALUES (?, ?, 1) ON CONFLICT DO UPDATE SET rounds = rounds + 1";
        let insert = "INSERT INTO examples (passage, sentence, question, answer, factual, language, relevance, cross_modal, of_picture)
                      VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)";
        self.write(|transaction| {
            for (chunk, examples) in rounds {
                let digest = chunk.digest();
                if self.chunk_with(&digest)?.is_none() {
                    continue;
                }
                transaction.execute(count, params![digest, on_pictures])?;
                for Example {
                    sentence,
                    question,
                    answer,
                    marks: [factual, language, relevance],
                    cross_modal,
                    of_picture,
                } in examples
                {
                    let values = params![
                        digest,
                        sentence,
                        question,
                        answer,
                        factual,
                        language,
                        relevance,
                        cross_modal,
                        of_picture
                    ];
                    transaction.execute(insert, values)?;
                }
            }
            Ok(())
        })
    }

    /// Oldest first, without those of collections that must not be trained on.
    pub fn examples(&self) -> Result<Vec<StoredExample>> {
        let untrained = untrained_documents();
        let sql = format!("SELECT chunks.id, source, page, title, text, place, NULL, picture, examples.id, sentence, question, answer, factual,
                   language, relevance, review, gate_uses, cross_modal, of_picture FROM examples
                   JOIN chunks ON chunks.id = (SELECT min(id) FROM chunks WHERE digest = passage AND document NOT IN {untrained})
                   JOIN documents ON documents.id = document ORDER BY examples.id");
        self.rows(&sql, [], |row| {
            let (marks, review) = ([row.get(12)?, row.get(13)?, row.get(14)?], row.get::<_, Option<String>>(15)?);
            Ok(StoredExample {
                id: row.get(8)?,
                passage: stored_chunk(row)?,
                example: Example {
                    sentence: row.get(9)?,
                    question: row.get(10)?,
                    answer: row.get(11)?,
                    marks,
                    cross_modal: row.get(17)?,
                    of_picture: row.get(18)?,
                },
                review: [Review::Accepted, Review::Fixed, Review::Rejected]
                    .into_iter()
                    .find(|one| review.as_deref() == Some(one.name())),
                gate_uses: row.get(16)?,
            })
        })
    }

    /// Stores the verdict, and the example's text as the person left it.
    pub fn review_example(&self, id: i64, review: Review, example: &Example) -> Result<()> {
        self.write(|transaction| {
            let sql = "UPDATE examples SET review = ?, sentence = ?, question = ?, answer = ? WHERE id = ?";
            transaction.execute(sql, params![review.name(), example.sentence, example.question, example.answer, id])?;
            if review == Review::Accepted { Ok(()) } else { self.count_retraction() }
        })
    }
}
