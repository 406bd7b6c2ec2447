//! People's questions, ratings and pins, in the database.

use anyhow::Result;
use ragwell_core::{Passage, Question};
use ragwell_improving::examples::parts::{Feedback, Provenance, QuestionKey, Rating};
use ragwell_search::passage_of;
use ragwell_store::{Basis, Store};

use crate::corrections;

pub struct StoredFeedback<'a>(pub &'a Store);

impl Feedback for StoredFeedback<'_> {
    fn rating_count(&self) -> Result<usize> {
        Ok(self.0.ratings()?.len())
    }

    fn current_ratings(&self, admits: &dyn Fn(&Provenance) -> Result<bool>) -> Result<Vec<Rating>> {
        let mut ratings = Vec::new();
        for rating in self.0.ratings()? {
            let Basis::Current(basis) = rating.basis else { continue };
            let provenance = Provenance {
                answer_id: &rating.id,
                source: &basis.source,
                collections: rating.audience.as_deref().unwrap_or_default(),
                has_history: rating.asked.history != "[]",
            };
            if !admits(&provenance)? {
                continue;
            }
            let (wording, within, images) = corrections::identity(&rating.asked)?;
            ratings.push(Rating {
                answer_id: rating.id,
                question: corrections::question_of(&rating.asked)?,
                key: QuestionKey { wording, within, images },
                answer: rating.answer,
                liked: rating.liked,
                correction: rating.correction,
                basis: passage_of(basis),
                is_from_one_prompt: rating.asked.style.is_some(),
            });
        }
        Ok(ratings)
    }

    fn unrated_questions(&self, limit: usize) -> Result<Vec<Question>> {
        self.0.unrated_questions(limit as u32)?.iter().map(corrections::question_of).collect()
    }

    fn pinned_questions(&self) -> Result<Vec<String>> {
        Ok(self.0.pins()?.into_iter().map(|pin| pin.question).collect())
    }

    fn passages_shown(&self, answer_id: &str) -> Result<Vec<Passage>> {
        Ok(self.0.shown(answer_id)?.into_iter().map(passage_of).collect())
    }

    fn sources_shown(&self, answer_id: &str) -> Result<Vec<String>> {
        self.0.sources_shown(answer_id)
    }

    fn collection_of(&self, source: &str) -> Result<Option<String>> {
        self.0.collection_of(source)
    }

    fn may_train_on(&self, collection: &str) -> Result<bool> {
        self.0.may_train_on(collection)
    }

    fn may_learn_from(&self, source: &str) -> Result<bool> {
        self.0.may_learn_from(source)
    }
}
