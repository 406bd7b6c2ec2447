//! The written facts as the gate and the validation split ask them.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use anyhow::Result;
use ragwell_answering::gather::training;
use ragwell_core::text::holds_phrase;
use ragwell_core::{Call, PassageId, Question, Scope, Style};

use super::feedback::Rated;
use super::holdout::{HeldOutGrams, Side};
use super::lessons::Fact;
use super::parts::Parts;
use super::pool::{Pool, StoredExample};
use super::variants::Variants;

/// The times that a way to ask a held-out fact is drawn. Writing a fact takes longer than judging several questions.
const DRAWS: usize = 6;

/// What people's own examples teach.
#[derive(Default)]
pub struct Taught {
    pub questions: HeldOutGrams,
    /// The liked answers by the text of each passage that they were shown with, under whichever heading.
    answers: HashMap<String, Vec<String>>,
}

impl Taught {
    pub fn by(rated: &[Rated]) -> Self {
        let mut taught = Self::default();
        for one in rated {
            taught.questions.insert(&one.question.question);
            for passage in &one.passages {
                taught.answers.entry(passage.text.clone()).or_default().extend(one.liked.clone());
            }
        }
        taught
    }

    fn gives_away(&self, stored: &StoredExample) -> bool {
        let holds_answer = |liked: &String| holds_phrase(liked, &stored.example.answer);
        self.questions.overlaps(&stored.example.question)
            || self.answers.get(&stored.passage.text).is_some_and(|answers| answers.iter().any(holds_answer))
    }
}

/// A fact always gives the same questions, so that the live adapter's answers stay cached. Every fact is asked once before
/// any is asked in another way, and one from each passage comes first, since questions about one passage tend to go right
/// or wrong together. Among those the newest lead, so that even a first look covers new documents.
pub fn questions(pool: &Pool, side: Side, taught: &Taught, parts: &Parts) -> Result<Vec<Question>> {
    let mut facts: HashMap<&PassageId, Vec<Fact>> = HashMap::new();
    for one in pool.usable(side) {
        facts.entry(&one.passage.id).or_default().push(one.fact());
    }
    let mut counts: HashMap<&PassageId, usize> = HashMap::new();
    let mut variants = Variants::new(parts.answering.library);
    let mut known = HashSet::new();
    let mut ranked = Vec::new();
    for one in pool.usable(side).filter(|one| !taught.gives_away(one)) {
        let count = counts.entry(&one.passage.id).or_default();
        *count += 1;
        let mut random = parts.random("variant", one.id as u64);
        let siblings: Vec<&Fact> = facts[&one.passage.id].iter().collect();
        let plain = Question {
            id: one.id.to_string(),
            question: one.example.question.clone(),
            answers: vec![one.example.answer.clone()],
            style: Style::Short,
            ..Question::default()
        };
        // A person who reviewed the question vouched for it as it stands.
        let may_vary = parts.answering.settings.guards_replies() && one.review.is_none();
        let mut drawn = Vec::new();
        for _ in 0..if may_vary { DRAWS } else { 0 } {
            let variant = variants.of(&one.fact(), &one.passage, &siblings, &mut random)?;
            drawn.push(variant.filter(|row| !taught.questions.overlaps(&row.question)).unwrap_or(plain.clone()));
        }
        drawn.push(plain);
        // The gate takes each question for new evidence, so a fact gives at most its own, one other and one near-miss.
        let mut kinds = HashSet::new();
        drawn.retain(|row| {
            kinds.insert((row.answers.is_empty(), !row.answers.is_empty() && row.question == one.example.question))
        });
        // Two facts may lead to the same question about their table or their list.
        drawn.retain(|row| known.insert((row.question.clone(), row.answers.clone(), &one.passage.source)));
        for (turn, question) in drawn.into_iter().enumerate() {
            let question = Question { source: Some(one.passage.source.clone()), ..question };
            ranked.push(((turn, *count, Reverse(one.id)), question));
        }
    }
    ranked.sort_by_key(|(rank, _)| *rank);
    Ok(ranked.into_iter().map(|(_, question)| question).collect())
}

/// Every contract has its own answer to "Which law governs this agreement?", and the label knows only one. So a question
/// whose best hit is in another file is asked of its own.
pub fn scope_ambiguous(questions: &mut [Question], parts: &Parts, call: &Call) -> Result<()> {
    for question in questions.iter_mut().filter(|question| question.contexts.is_empty() && !question.is_scoped) {
        call.keep_alive()?;
        let best = training::neighbours(&question.question, 1, &Scope::default(), parts.answering, call)?.pop();
        question.is_scoped = best.is_some_and(|best| Some(best.source) != question.source);
    }
    Ok(())
}
