//! The Checker owns the two models that judge text against passages: the reader and the entailment model.

use std::sync::Arc;

use anyhow::Result;
use ragwell_inference::{Entailment, Reader};
use ragwell_task::questions::Question;
use ragwell_task::similarity;
use ragwell_task::support::{self, Claim, SUPPORTED};
use ragwell_task::{Passage, Span};
use serde::{Deserialize, Serialize};

use crate::environment::loaded;
use crate::supervision::{Call, Handle, Request};
use crate::{Environment, Load, Release, passages};

const CLAIMS_AT_ONCE: usize = 32;
const ROWS_AT_ONCE: usize = 16;
/// Of one row of a file. Each sentence of the answer is compared with each of the contexts.
const MAX_ANSWER_BYTES: usize = 64 << 10;
const MAX_CONTEXT_BYTES: usize = 1 << 20;

/// Questions, each with a text to find its answer in. "No answer" is an empty span with no confidence.
#[derive(Serialize, Deserialize)]
pub struct Read(pub Vec<(String, String)>);

#[derive(Serialize, Deserialize)]
pub struct Check {
    pub question: String,
    pub answer: String,
    pub passages: Vec<Passage>,
}

/// Replies with SummaC's score, if there is an entailment model.
#[derive(Serialize, Deserialize)]
pub struct CheckSummary {
    pub summary: String,
    pub sources: Vec<String>,
}

/// Rows that each have one answer, and their contexts.
#[derive(Serialize, Deserialize)]
pub struct CheckRows(pub Vec<Question>);

/// How well an answer's passages bear it out.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Checked {
    /// The row's id.
    pub id: String,
    /// How well they support every sentence, from 0 to 1.
    pub support: f64,
    /// The sentences that they probably do not support.
    pub unsupported: Vec<String>,
}

impl Request for Read {
    type Reply = Vec<Span>;
}

impl Request for Check {
    type Reply = Checked;
}

impl Request for CheckSummary {
    type Reply = Option<f64>;
}

impl Request for CheckRows {
    type Reply = Vec<Checked>;
}

pub struct Checker {
    environment: Arc<Environment>,
    reader: Option<Reader>,
    entailment: Option<Entailment>,
}

impl Checker {
    pub fn new(environment: Arc<Environment>) -> Result<Self> {
        Ok(Self { environment, reader: None, entailment: None })
    }

    fn supports(&mut self, claims: &[&Claim], call: &Call) -> Result<Vec<f64>> {
        if self.environment.settings.entailment.is_empty() {
            return Ok(claims.iter().map(|claim| claim.support(None)).collect());
        }
        let mut supports = Vec::new();
        for batch in claims.chunks(CLAIMS_AT_ONCE) {
            call.check()?;
            let pairs: Vec<_> = batch.iter().map(|claim| (claim.premise.clone(), claim.statement.clone())).collect();
            let inferences = loaded(&mut self.entailment, || self.environment.entailment(call))?.infer(&pairs)?;
            supports.extend(batch.iter().zip(inferences).map(|(claim, inference)| claim.support(Some(inference))));
        }
        Ok(supports)
    }

    fn check(&mut self, checks: &[Check], call: &Call) -> Result<Vec<Checked>> {
        let claims_of = |Check { question, answer, passages }: &Check| support::claims(question, answer, passages);
        let claims: Vec<Vec<Claim>> = checks.iter().map(claims_of).collect();
        let mut supports = self.supports(&claims.iter().flatten().collect::<Vec<_>>(), call)?.into_iter();
        let verdict = |claims: Vec<Claim>| {
            let mut checked = Checked { support: 1.0, ..Checked::default() };
            for (claim, support) in claims.into_iter().zip(supports.by_ref()) {
                checked.support *= support;
                checked.unsupported.extend((support < SUPPORTED).then_some(claim.sentence));
            }
            checked
        };
        Ok(claims.into_iter().map(verdict).collect())
    }
}

impl Handle<Read> for Checker {
    fn handle(&mut self, Read(pairs): Read, call: &Call) -> Result<Vec<Span>> {
        loaded(&mut self.reader, || self.environment.reader(call))?.read(&pairs)
    }
}

impl Handle<Check> for Checker {
    fn handle(&mut self, check: Check, call: &Call) -> Result<Checked> {
        Ok(self.check(&[check], call)?.remove(0))
    }
}

impl Handle<CheckSummary> for Checker {
    fn handle(&mut self, CheckSummary { summary, sources }: CheckSummary, call: &Call) -> Result<Option<f64>> {
        if self.environment.settings.entailment.is_empty() {
            return Ok(None);
        }
        let model = loaded(&mut self.entailment, || self.environment.entailment(call))?;
        similarity::summary_entailment(&sources, &summary, |pairs| {
            call.keep_alive()?;
            model.infer(pairs)
        })
        .map(Some)
    }
}

impl Handle<CheckRows> for Checker {
    fn handle(&mut self, CheckRows(rows): CheckRows, call: &Call) -> Result<Vec<Checked>> {
        for row in &rows {
            let (answer, contexts) =
                (row.answers.concat().len(), row.contexts.iter().map(|one| one.text.len()).sum::<usize>());
            anyhow::ensure!(
                answer.max(row.question.len()) <= MAX_ANSWER_BYTES && contexts <= MAX_CONTEXT_BYTES,
                "row `{}` is over the limits of 64 KiB for a question or an answer and 1 MiB for the contexts; split it",
                row.id
            );
        }
        let mut results = Vec::new();
        for batch in rows.chunks(ROWS_AT_ONCE) {
            call.count("checking answers", results.len(), rows.len())?;
            let check = |row: &Question| Check {
                question: row.question.clone(),
                answer: row.answers.concat(),
                passages: passages::given(row),
            };
            let checked = self.check(&batch.iter().map(check).collect::<Vec<_>>(), call)?;
            results.extend(batch.iter().zip(checked).map(|(row, checked)| Checked { id: row.id.clone(), ..checked }));
        }
        Ok(results)
    }
}

impl Handle<Load> for Checker {
    fn handle(&mut self, _: Load, call: &Call) -> Result<()> {
        if !self.environment.settings.entailment.is_empty() {
            loaded(&mut self.entailment, || self.environment.entailment(call))?;
        }
        Ok(())
    }
}

impl Handle<Release> for Checker {
    fn handle(&mut self, _: Release, _: &Call) -> Result<()> {
        (self.reader, self.entailment) = (None, None);
        Ok(())
    }
}
