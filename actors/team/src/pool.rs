//! Reads the written examples from the database.

use anyhow::Result;
use ragwell_improving::examples::pool::{Pool, Review, StoredExample, WrittenExample};
use ragwell_search::passage_of;
use ragwell_store::{self as store, Store};

pub fn load(store: &Store) -> Result<Pool> {
    Ok(Pool::new(store.examples()?.into_iter().map(example_of).collect()))
}

fn example_of(stored: store::StoredExample) -> StoredExample {
    let store::Example { sentence, question, answer, marks, cross_modal, of_picture } = stored.example;
    StoredExample {
        id: stored.id,
        passage: passage_of(stored.passage),
        example: WrittenExample { sentence, question, answer, marks, cross_modal, of_picture },
        review: stored.review.map(review_of),
        gate_uses: stored.gate_uses,
    }
}

fn review_of(review: store::Review) -> Review {
    match review {
        store::Review::Accepted => Review::Accepted,
        store::Review::Fixed => Review::Fixed,
        store::Review::Rejected => Review::Rejected,
    }
}
