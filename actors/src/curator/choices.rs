//! Examples for the `context` stage: questions with the very candidates that serving would offer their gate.

use std::time::Instant;

use anyhow::Result;
use ragwell_task::examples::{self, Draft, Example, Origin, holds_any};
use ragwell_task::holdout::{Side, side_of};
use ragwell_task::questions::Question;
use ragwell_task::style::{self, Style};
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
        for (row, (origin, question)) in
            (0..).zip(questions.filter(|(_, question)| !question.is_chat && question.images.is_empty()))
        {
            if start.elapsed().as_secs_f64() >= seconds || examples.len() == wanted {
                break;
            }
            call.count("ranking passages for the context gate", examples.len(), wanted)?;
            let style = question.answers.first().map_or(question.style, |one| style::for_answer(question.style, one));
            let offer = Offer(Question { style, ..question.clone() }, scope.clone());
            let Some(mut choice) = self.team.answerer.call(offer, call)? else {
                continue;
            };
            // Held-out passages would only ever be wrong, and the gate would learn to drop what it is judged on.
            let is_retrieved = question.contexts.is_empty();
            choice.passages.retain(|(passage, _)| !is_retrieved || side_of(&passage.text) == Side::Training);
            let is_held = choice.passages.iter().any(|(passage, _)| holds_any(&question.answers, passage));
            let was_missed = is_retrieved && !is_held && style == Style::Short && !question.answers.is_empty();
            if was_missed || choice.passages.is_empty() {
                continue;
            }
            let mut random = ragwell_task::random(settings.seed, "choice", row);
            let Draft { passages, style, target, references } =
                examples::draft_for_gate(&question, &mut choice, settings.mix(), &mut random);
            let supporting = question.contexts.iter().take(question.supporting.unwrap_or(0));
            let supporting = supporting.map(|context| context.title.clone()).collect();
            let question = Question { style, answers: references, ..question };
            let example = self.tokenize(&question, &passages, &[], Some(&target), tokenizer)?;
            examples.extend(example.map(|example| Example { origin, choice: Some(choice), supporting, ..example }));
        }
        Ok(examples)
    }
}
