//! The written examples, each with its side, its quality and what that means for its use.

use ragwell_core::Passage;

use super::holdout::{Side, side_of};
use super::lessons::Fact;
use super::quality::{Marks, Scale, Status};

/// A gate that asked the same questions for ever would in the end promote luck.
const GATE_USES: u32 = 5;
/// What a yes and a no count as in the fit. With 10 and 0, turning down doubtful examples would sink good ones too.
const FITTED_YES: f64 = 8.5;
const FITTED_NO: f64 = 5.0;

/// A written question, with its answer and the sentence or table row that holds the answer.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct WrittenExample {
    pub sentence: String,
    pub question: String,
    pub answer: String,
    pub marks: Marks,
    /// The further mark of a question about a table or a figure.
    pub cross_modal: Option<f64>,
    /// Whether the question is asked with the passage's picture.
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
        match self {
            Self::Accepted => "accepted",
            Self::Fixed => "fixed",
            Self::Rejected => "rejected",
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct StoredExample {
    /// A newer example has a higher id.
    pub id: i64,
    pub passage: Passage,
    pub example: WrittenExample,
    pub review: Option<Review>,
    pub gate_uses: u32,
}

impl StoredExample {
    pub(super) fn fact(&self) -> Fact {
        let WrittenExample { question, answer, sentence, .. } = self.example.clone();
        Fact { id: self.id, question, answer, sentence }
    }
}

pub struct Pooled {
    pub stored: StoredExample,
    pub side: Side,
    pub quality: f64,
    pub status: Status,
}

impl Pooled {
    fn new(stored: StoredExample, scale: &Scale) -> Self {
        let rating = stored.review.map(|review| if review == Review::Rejected { 0.0 } else { 10.0 });
        let quality = scale.quality(stored.example.marks, stored.example.cross_modal, rating);
        let status = match stored.review {
            None => Status::of(quality),
            Some(Review::Rejected) => Status::Rejected,
            Some(Review::Accepted | Review::Fixed) => Status::Accepted,
        };
        let picture = stored.passage.figure.as_ref().filter(|_| stored.example.of_picture);
        let side = side_of(picture.unwrap_or(&stored.passage.text));
        Self { stored, side, quality, status }
    }

    /// Whether the gate has asked the question too often.
    pub fn is_retired(&self) -> bool {
        self.stored.gate_uses >= GATE_USES
    }
}

pub struct Pool {
    /// The oldest example comes first.
    pub examples: Vec<Pooled>,
    pub scale: Scale,
}

impl Pool {
    /// Fits the quality scale to people's reviews, and judges each example by it. The oldest example comes first.
    pub fn new(stored: Vec<StoredExample>) -> Self {
        let mut ratings = Vec::new();
        for one in &stored {
            let Some(review) = one.review else { continue };
            // A fixed example counts as a no, since its marks are of the text that was wrong.
            let rating = if review == Review::Accepted { FITTED_YES } else { FITTED_NO };
            ratings.push((one.example.marks, rating));
        }
        let scale = Scale::fitted(&ratings);
        let examples = stored.into_iter().map(|one| Pooled::new(one, &scale)).collect();
        Self { examples, scale }
    }

    /// The status of an example that nobody has reviewed.
    pub fn status_of(&self, example: &WrittenExample) -> Status {
        Status::of(self.scale.quality(example.marks, example.cross_modal, None))
    }

    /// The examples that the text model can use.
    pub fn usable(&self, side: Side) -> impl Iterator<Item = &StoredExample> {
        self.accepted(side).filter(|one| !one.example.of_picture)
    }

    /// The examples that the vision model can use.
    pub fn about_figures(&self, side: Side) -> impl Iterator<Item = &StoredExample> {
        self.accepted(side).filter(|one| one.example.of_picture)
    }

    /// The number of examples that wait for a person's review.
    pub fn doubtful(&self) -> usize {
        self.examples.iter().filter(|one| one.status == Status::Doubtful).count()
    }

    fn accepted(&self, side: Side) -> impl Iterator<Item = &StoredExample> {
        let is_usable = move |one: &&Pooled| one.side == side && one.status == Status::Accepted && !one.is_retired();
        self.examples.iter().filter(is_usable).map(|one| &one.stored)
    }
}
