//! Scoring's reader: the Checker's model, on the passages that answering finds.

use anyhow::Result;
use ragwell_answering::gather::training;
use ragwell_core::{Call, Passage, Question, Scope, Span};
use ragwell_improving::scoring::Reader;

use crate::answerer::Connected;
use crate::checker::Read;

pub struct CheckerReader<'a>(pub &'a Connected);

impl Reader for CheckerReader<'_> {
    fn passages(&self, question: &Question, call: &Call) -> Result<Vec<Passage>> {
        let scope = question.scope_within(Scope::default());
        self.0.with_parts(|parts| training::shown(question, &scope, parts, call))
    }

    fn read(&self, question: &str, text: &str, call: &Call) -> Result<Span> {
        let mut readings = self.0.actors.checker.call(Read(vec![(question.into(), text.into())]), call)?;
        Ok(readings.pop().unwrap_or_default().answer())
    }
}
