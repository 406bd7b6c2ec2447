//! Asks questions through the serving path: one at a time, or as many as a cluster's generators write together.

use anyhow::{Context, Result};
use ragwell_task::metrics::Outcome;
use ragwell_task::questions::Question;
use ragwell_task::style::{self, Style};

use super::Evaluator;
use crate::Lineup;
use crate::answerer::{Answer, Ask, Asker};
use crate::cluster::Role;
use crate::supervision::{Call, Fault};
use crate::team::{CLUSTER_ANSWERERS, Desk};

impl Evaluator {
    /// The most questions to ask together.
    pub(super) fn width(&self, lineup: &Lineup, call: &Call) -> Result<usize> {
        let part = self.environment.of(lineup.only.unwrap_or_default(), call)?.modality.into();
        let crew = self.environment.cluster.crew(Role::Generator, part, call)?;
        Ok(crew.map_or(1, |crew| CLUSTER_ANSWERERS.min(crew.size * self.environment.settings.batch.replies)))
    }
}

/// Each on a thread of its own.
pub(super) fn together<Q: Sync, T: Send>(questions: &[Q], work: impl Fn(&Q) -> Result<T> + Sync) -> Result<Vec<T>> {
    std::thread::scope(|scope| {
        let threads = Vec::from_iter(questions.iter().map(|question| scope.spawn(|| work(question))));
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
}

impl Desk {
    pub(super) fn ask(&self, question: &Question, lineup: &Lineup, is_checked: bool, call: &Call) -> Result<Answer> {
        let unlabelled = Question { answers: Vec::new(), source: None, rejected: None, ..question.clone() };
        let asker = Asker::Evaluator;
        match self
            .answerer
            .call(Ask { question: unlabelled, lineup: lineup.clone(), asker, is_checked, ..Ask::default() }, call)
        {
            Err(error) if error.is::<Fault>() => Err(error),
            other => other.with_context(|| format!("cannot answer question `{}`", question.id)),
        }
    }

    pub(super) fn grade(&self, question: &Question, lineup: &Lineup, call: &Call) -> Result<(Answer, Outcome)> {
        let answer = self.ask(question, lineup, false, call)?;
        let in_full = style::for_question(question.style, &question.question) == Style::Full
            && !answer.refused
            && !question.is_chat
            && answer.images_read == 0;
        let outcome = Outcome::score(&answer.answer, answer.refused, &question.answers);
        let outcome = Outcome { full_support: in_full.then_some(answer.support), ..outcome };
        Ok((answer, outcome))
    }
}
