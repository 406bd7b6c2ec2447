//! The written examples, each with its side, its quality and what that means for its use.

use anyhow::Result;
use ragwell_store::{Example, Review, Store, StoredExample};
use ragwell_task::holdout::{Side, side_of};
use ragwell_task::quality::{Scale, Status};

/// A gate that asked the same questions for ever would in the end promote luck.
const GATE_USES: u32 = 5;
/// What a no and a yes count as in the fit. With 0 and 10, turning down doubtful examples would sink good ones too.
const FITTED_RATINGS: [f64; 2] = [5.0, 8.5];

pub struct Pooled {
    pub stored: StoredExample,
    pub side: Side,
    pub quality: f64,
    pub status: Status,
}

pub struct Pool {
    /// Oldest first.
    pub examples: Vec<Pooled>,
    pub scale: Scale,
}

impl Pooled {
    pub fn is_retired(&self) -> bool {
        self.stored.gate_uses >= GATE_USES
    }
}

impl Pool {
    pub fn load(store: &Store) -> Result<Self> {
        let stored = store.examples()?;
        // The marks of a fixed example are of the text that was wrong.
        let ratings: Vec<_> = stored
            .iter()
            .filter_map(|one| Some((one.example.marks, FITTED_RATINGS[usize::from(one.review? == Review::Accepted)])))
            .collect();
        let scale = Scale::fitted(&ratings);
        let judge = |stored: StoredExample| {
            let rating = stored.review.map(|review| if review == Review::Rejected { 0.0 } else { 10.0 });
            let quality = scale.quality(stored.example.marks, stored.example.cross_modal, rating);
            let status = match stored.review {
                None => Status::of(quality),
                Some(Review::Rejected) => Status::Rejected,
                Some(_) => Status::Accepted,
            };
            let picture = stored.passage.chunk.picture.as_ref().filter(|_| stored.example.of_picture);
            Pooled { side: side_of(picture.unwrap_or(&stored.passage.chunk.text)), quality, status, stored }
        };
        Ok(Self { examples: stored.into_iter().map(judge).collect(), scale })
    }

    /// Of an example that nobody has reviewed.
    pub fn status_of(&self, example: &Example) -> Status {
        Status::of(self.scale.quality(example.marks, example.cross_modal, None))
    }

    /// By the text model.
    pub fn usable(&self, side: Side) -> impl Iterator<Item = &StoredExample> {
        self.accepted(side).filter(|one| !one.example.of_picture)
    }

    /// Usable by the vision model.
    pub fn about_figures(&self, side: Side) -> impl Iterator<Item = &StoredExample> {
        self.accepted(side).filter(|one| one.example.of_picture)
    }

    fn accepted(&self, side: Side) -> impl Iterator<Item = &StoredExample> {
        let is_usable = move |one: &&Pooled| one.side == side && one.status == Status::Accepted && !one.is_retired();
        self.examples.iter().filter(is_usable).map(|one| &one.stored)
    }
}
