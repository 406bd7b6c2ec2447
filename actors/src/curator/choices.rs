//! Examples for the `context` stage: questions with the very candidates that serving would offer their gate.

use std::time::Instant;

use anyhow::Result;
use ragwell_task::examples::{Example, Origin};
use ragwell_task::holdout::{Side, side_of};
use ragwell_task::prompt::REFUSAL;
use ragwell_task::questions::Question;
use ragwell_task::style::{self, Style};
use ragwell_task::text::holds_phrase;
use ragwell_weights::tokenizer::ChatTokenizer;

use super::Curator;
use crate::Scope;
use crate::answerer::Offer;
use crate::supervision::Call;

impl Curator {
    /// For as many of the questions as there is time for, and as the stage has steps for.
    pub(super) fn choices(
        &self,
        questions: impl ExactSizeIterator<Item = (Origin, Question)>,
        seconds: f64,
        tokenizer: &ChatTokenizer,
        call: &Call,
    ) -> Result<Vec<Example>> {
        let (settings, scope, start) = (&self.environment.settings, Scope::for_training(&self.store)?, Instant::now());
        let (wanted, mut examples) =
            (settings.max_steps().saturating_mul(settings.context.batch).min(questions.len()), Vec::new());
        for (origin, mut question) in questions.filter(|(_, question)| !question.is_chat) {
            if start.elapsed().as_secs_f64() >= seconds || examples.len() == wanted {
                break;
            }
            call.count("ranking passages for the context gate", examples.len(), wanted)?;
            if let (Style::Auto, Some(answer)) = (question.style, question.answers.first()) {
                question.style = style::of_answer(answer);
            }
            let Some(mut choice) = self.team.answerer.call(Offer(question.clone(), scope.clone()), call)? else {
                continue;
            };
            // Held-out passages would only ever be wrong, and the gate would learn to drop what it is judged on.
            let is_retrieved = question.contexts.is_empty();
            choice.passages.retain(|(passage, _)| !is_retrieved || side_of(&passage.text) == Side::Training);
            let is_held =
                |answer: &&String| choice.passages.iter().any(|(passage, _)| holds_phrase(&passage.text, answer));
            let held = question.answers.iter().find(is_held);
            let was_missed =
                is_retrieved && held.is_none() && question.style == Style::Short && !question.answers.is_empty();
            if was_missed || choice.passages.is_empty() {
                continue;
            }
            let target = held.or(question.answers.first()).map_or(REFUSAL, |one| one);
            let example = self.tokenize(&question, &choice.shown(None), Some(target), tokenizer)?;
            examples.extend(example.map(|example| Example { origin, choice: Some(choice), ..example }));
        }
        Ok(examples)
    }
}
