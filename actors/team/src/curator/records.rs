//! The passages to write about and the written examples, in the database.

use anyhow::Result;
use ragwell_core::images::Image;
use ragwell_core::{Passage, Scope};
use ragwell_improving::examples::parts::{Records, Round, StoredPassage};
use ragwell_improving::examples::pool::{Pool, WrittenExample};
use ragwell_search::{passage_of, scope};
use ragwell_store::{Chunk, Example, Store, StoredChunk};

use crate::pool;
use crate::resources::pictures::picture;

pub struct StoredRecords<'a>(pub &'a Store);

impl Records for StoredRecords<'_> {
    fn revision(&self) -> Result<i64> {
        self.0.revision()
    }

    fn training_scope(&self) -> Result<Scope> {
        scope::for_training(self.0)
    }

    fn has_trainable_documents(&self) -> Result<bool> {
        Ok(self.0.collection_records()?.iter().any(|one| one.documents > 0 && one.training))
    }

    fn passages_to_write_on(&self, limit: u32) -> Result<Vec<StoredPassage>> {
        Ok(self.0.passages_to_write_on(limit)?.into_iter().map(stored_passage).collect())
    }

    fn figures_to_write_on(&self, limit: u32) -> Result<Vec<StoredPassage>> {
        Ok(self.0.figures_to_write_on(limit)?.into_iter().map(stored_passage).collect())
    }

    fn pool(&self) -> Result<Pool> {
        pool::load(self.0)
    }

    fn put_rounds(&self, rounds: Vec<Round>, on_pictures: bool) -> Result<()> {
        let mut chunks = Vec::new();
        let mut examples: Vec<Vec<Example>> = Vec::new();
        for round in rounds {
            chunks.push(chunk_of(round.passage));
            examples.push(round.examples.into_iter().map(example_of).collect());
        }
        let rounds: Vec<_> = chunks.iter().zip(examples).collect();
        self.0.put_examples(&rounds, on_pictures)
    }

    fn data_url(&self, image: &Image) -> Result<String> {
        Ok(picture(image, self.0)?.to_data_url())
    }
}

fn stored_passage((stored, rounds): (StoredChunk, u32)) -> StoredPassage {
    StoredPassage { number: stored.id, passage: passage_of(stored), rounds }
}

fn chunk_of(passage: Passage) -> Chunk {
    let Passage { page, place, title, text, figure, .. } = passage;
    Chunk { page, place, title, text, picture: figure }
}

fn example_of(written: WrittenExample) -> Example {
    let WrittenExample { sentence, question, answer, marks, cross_modal, of_picture } = written;
    Example { sentence, question, answer, marks, cross_modal, of_picture }
}
