//! Examples from what people asked, rated and corrected.

use std::collections::HashMap;

use anyhow::Result;
use ragwell_store::{Asked, Basis, Rating};
use ragwell_task::examples::Example;
use ragwell_task::holdout::{HeldOutGrams, Side, side_of};
use ragwell_task::questions::Question;
use ragwell_task::style::{self, Style};
use ragwell_task::writing::CONFIDENT;
use ragwell_task::{Passage, prompt};
use ragwell_weights::tokenizer::ChatTokenizer;
use rand::seq::SliceRandom;

use super::Curator;
use crate::answerer::Choose;
use crate::checker::Read;
use crate::supervision::Call;
use crate::{Scope, corrections, passages};

/// All the feedback on one question.
pub struct Rated {
    pub question: Question,
    pub passages: Vec<Passage>,
    /// The correction, or else the newest answer that was liked.
    pub liked: Option<String>,
    pub disliked: Option<String>,
}

impl Curator {
    /// An earlier turn may hold an answer from any collection.
    fn may_learn_from<'a>(&self, asked: &Asked, mut sources: impl Iterator<Item = &'a String>) -> Result<bool> {
        let is_clear = asked.history == "[]" || Scope::for_training(&self.store)?.allowed.is_none();
        sources.try_fold(is_clear, |may, source| Ok(may && self.store.may_learn_from(source)?))
    }

    /// Without what rests on an edited passage, or on none at all: the model is never asked without passages.
    pub(super) fn rated(&self) -> Result<Vec<Rated>> {
        let (mut groups, mut places): (Vec<Vec<Rating>>, _) = (Vec::new(), HashMap::new());
        for rating in self.store.ratings()? {
            let Basis::Current(basis) = &rating.basis else { continue };
            let mut sources = self.store.sources_shown(&rating.id)?;
            sources.push(basis.source.clone());
            let mut is_open = rating.asked.style.is_some() && self.may_learn_from(&rating.asked, sources.iter())?;
            for collection in rating.audience.iter().flatten() {
                is_open &= self.store.may_train_on(collection)?;
            }
            if is_open {
                // The same words may be another question in another collection.
                let question = (corrections::identity(&rating.asked)?, self.store.collection_of(&basis.source)?);
                let place = *places.entry(question).or_insert(groups.len());
                groups.resize_with(groups.len().max(place + 1), Vec::new);
                groups[place].push(rating);
            }
        }
        groups.iter().enumerate().map(|(index, ratings)| self.combine(ratings, index)).collect()
    }

    /// `ratings` are of one question, newest first.
    fn combine(&self, ratings: &[Rating], index: usize) -> Result<Rated> {
        let stands = |at: &usize| ratings[..*at].iter().all(|newer| newer.answer != ratings[*at].answer);
        let standing = |liked| (0..ratings.len()).filter(stands).map(|at| &ratings[at]).find(|one| one.liked == liked);
        let lead = ratings.iter().find(|one| one.correction.is_some()).or(standing(true)).unwrap_or(&ratings[0]);
        let liked = lead.correction.clone().or(lead.answer.clone().filter(|_| lead.liked));
        let disliked =
            standing(false).and_then(|one| one.answer.clone()).filter(|answer| Some(answer) != liked.as_ref());

        let (settings, mut question) = (&self.environment.settings, passages::question_of(&lead.asked)?);
        question.id = lead.id.clone();
        if let Some(answer) = liked.as_ref().filter(|answer| !prompt::is_refusal(answer)) {
            (question.style, question.answers) = (style::of_answer(answer), vec![answer.clone()]);
        }
        let mut shown: Vec<Passage> = self.store.shown(&lead.id)?.into_iter().map(passages::stored).collect();
        if let Basis::Current(basis) = &lead.basis {
            shown.retain(|passage| passage.text != basis.chunk.text);
            shown.insert(0, Passage { score: f32::MAX, ..passages::stored(basis.clone()) });
        }
        shown.truncate(settings.retrieval.passages);
        shown.shuffle(&mut ragwell_task::random(settings.seed, "rated", index as u64));
        Ok(Rated { question, passages: shown, liked, disliked })
    }

    pub(super) fn rated_example(&self, rated: &Rated, tokenizer: &ChatTokenizer) -> Result<Option<Example>> {
        let disliked = rated.disliked.as_ref().map(|answer| tokenizer.encode_answer(answer)).transpose()?;
        let example = self.tokenize(&rated.question, &rated.passages, &[], rated.liked.as_deref(), tokenizer)?;
        Ok(example.map(|example| Example { preferred: rated.liked.is_some(), disliked, ..example }))
    }

    /// The newest unrated questions without a target, each with whether it is fit for self-training: a phrase is,
    /// only if the reader has an answer to compare it with.
    pub(super) fn unlabelled(
        &self,
        limit: usize,
        held_out: &HeldOutGrams,
        tokenizer: &ChatTokenizer,
        call: &Call,
    ) -> Result<Vec<(Example, bool)>> {
        let (asked, mut examples) = (self.store.unrated_questions(limit as u32)?, Vec::new());
        for (done, asked_once) in asked.iter().enumerate().filter(|(_, one)| !held_out.overlaps(&one.question)) {
            call.count("preparing your questions", done, asked.len())?;
            let mut question = passages::question_of(asked_once)?;
            if prompt::room_for_passages(
                tokenizer,
                passages::request(&question, question.style, &self.environment.settings),
            )
            .is_err()
            {
                continue;
            }
            let shown = self.team.answerer.call(Choose(question.clone(), Scope::default()), call)?;
            let Some(best) = shown.first().filter(|best| side_of(&best.text) == Side::Training) else { continue };
            if !self.may_learn_from(asked_once, shown.iter().map(|passage| &passage.source))? {
                continue;
            }
            if question.style == Style::Short {
                let spans = self.team.checker.call(Read(vec![(question.question.clone(), best.text.clone())]), call)?;
                question.answers.extend(
                    spans.iter().filter(|span| span.confidence >= CONFIDENT).map(|span| span.of(&best.text).into()),
                );
            }
            let is_checkable = question.style != Style::Short || !question.answers.is_empty();
            examples
                .extend(self.tokenize(&question, &shown, &[], None, tokenizer)?.map(|example| (example, is_checkable)));
        }
        Ok(examples)
    }
}
