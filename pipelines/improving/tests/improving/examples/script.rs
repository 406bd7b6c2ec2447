//! The passages, questions and ratings that the tests put into the library.

use ragwell_core::{Passage, PassageId, Question, Style, Turn};
use ragwell_improving::examples::holdout::{Side, side_of};
use ragwell_improving::examples::parts::{QuestionKey, Rating};

pub const BUILDER: &str = "Marta Quill";
pub const CRANES: &str = "cranes";
pub const PAYROLL: &str = "payroll";

/// A document's collection is its folder.
pub fn collection_of(source: &str) -> &str {
    source.split('/').next().unwrap()
}

fn passage(collection: &str, text: String) -> Passage {
    Passage { id: PassageId::of("", &text, None), source: format!("{collection}/all.md"), text, ..Passage::default() }
}

pub fn crane(bay: usize) -> Passage {
    passage(CRANES, format!("The crane in bay {bay} was built by {BUILDER}."))
}

pub fn crane_on(side: Side) -> Passage {
    (0..1000).map(crane).find(|one| side_of(&one.text) == side).unwrap()
}

/// Payslips are on the training side, so that only their collection can keep them out.
pub fn payslips(count: usize) -> Vec<Passage> {
    let all = (0..1000).map(|office| passage(PAYROLL, format!("The clerk in office {office} earns nine crowns.")));
    all.filter(|one| side_of(&one.text) == Side::Training).take(count).collect()
}

pub fn payslip() -> Passage {
    payslips(1).remove(0)
}

pub fn asked(question: &str) -> Question {
    Question { question: question.into(), style: Style::Full, ..Question::default() }
}

pub fn follow_up(question: &str) -> Question {
    let history = vec![Turn::new("user", "What does a clerk earn?"), Turn::new("assistant", "Nine crowns.")];
    Question { history, ..asked(question) }
}

pub fn text_of(tokens: &[u32]) -> String {
    tokens.iter().map(|&token| char::from_u32(token).unwrap()).collect()
}

/// A rating, with what the database knows about its answer.
pub struct StoredRating {
    pub rating: Rating,
    pub shown: Vec<Passage>,
    pub collections: Vec<String>,
}

impl StoredRating {
    /// A thumb on an answer from one open passage.
    pub fn new(question: Question, answer: &str, liked: bool) -> Self {
        let basis = crane_on(Side::Training);
        let rating = Rating {
            answer_id: format!("{} {answer}", question.question),
            key: QuestionKey { wording: question.question.clone(), within: None, images: String::new() },
            question,
            answer: Some(answer.into()),
            liked,
            correction: None,
            basis: basis.clone(),
            is_from_one_prompt: true,
        };
        Self { rating, shown: vec![basis], collections: Vec::new() }
    }

    pub fn not_from_one_prompt(mut self) -> Self {
        self.rating.is_from_one_prompt = false;
        self
    }

    pub fn resting_on(mut self, basis: Passage) -> Self {
        self.rating.basis = basis;
        self
    }

    pub fn corrected_to(mut self, correction: &str) -> Self {
        self.rating.correction = Some(correction.into());
        self
    }
}
