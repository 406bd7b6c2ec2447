//! The Checker owns the two models that judge text against passages: the reader and the entailment model.

use std::cell::RefCell;

use anyhow::Result;
use ragwell_answering::parts::Judge;
use ragwell_answering::support::{self, Checked};
use ragwell_core::{Call, Inference, Question, Reading, Request, get_or_load};
use ragwell_inference::{Entailment, Reader};
use ragwell_supervision::{Address, Handle};
use serde::{Deserialize, Serialize};

use crate::messages::{Load, Release};
use crate::resources::encoders::Encoders;

const PAIRS_AT_ONCE: usize = 32;

/// Questions, each with a text to find its answer in. It fails if there is no reader.
#[derive(Serialize, Deserialize)]
pub struct Read(pub Vec<(String, String)>);

impl Request for Read {
    type Reply = Vec<Reading>;
}

/// The same, but the reply is `None` if there is no reader.
#[derive(Serialize, Deserialize)]
pub struct TryRead(pub Vec<(String, String)>);

impl Request for TryRead {
    type Reply = Option<Vec<Reading>>;
}

/// Premises, each with a statement that it may entail. The reply is `None` if there is no entailment model.
#[derive(Serialize, Deserialize)]
pub struct Infer(pub Vec<(String, String)>);

impl Request for Infer {
    type Reply = Option<Vec<Inference>>;
}

/// Answers from elsewhere to check, each as a row with one answer and its contexts.
#[derive(Serialize, Deserialize)]
pub struct CheckRows(pub Vec<Question>);

impl Request for CheckRows {
    type Reply = Vec<Checked>;
}

pub struct Checker {
    encoders: Encoders,
    reader: Option<Reader>,
    entailment: Option<Entailment>,
}

impl Checker {
    pub fn new(encoders: Encoders) -> Result<Self> {
        Ok(Self { encoders, reader: None, entailment: None })
    }

    fn entailment(&mut self, call: &Call) -> Result<Option<&Entailment>> {
        if self.entailment.is_none() {
            self.entailment = self.encoders.load_entailment(call)?;
        }
        Ok(self.entailment.as_ref())
    }
}

impl Handle<Read> for Checker {
    fn handle(&mut self, Read(pairs): Read, call: &Call) -> Result<Vec<Reading>> {
        get_or_load(&mut self.reader, || self.encoders.load_reader(call))?.readings(&pairs)
    }
}

impl Handle<TryRead> for Checker {
    fn handle(&mut self, TryRead(pairs): TryRead, call: &Call) -> Result<Option<Vec<Reading>>> {
        let has_reader = self.encoders.reader.is_some();
        has_reader.then(|| self.handle(Read(pairs), call)).transpose()
    }
}

impl Handle<Infer> for Checker {
    fn handle(&mut self, Infer(pairs): Infer, call: &Call) -> Result<Option<Vec<Inference>>> {
        if self.encoders.entailment.is_none() {
            return Ok(None);
        }
        let mut inferences = Vec::new();
        for batch in pairs.chunks(PAIRS_AT_ONCE) {
            call.keep_alive()?;
            if let Some(model) = self.entailment(call)? {
                inferences.extend(model.infer(batch)?);
            }
        }
        Ok(Some(inferences))
    }
}

impl Handle<CheckRows> for Checker {
    fn handle(&mut self, CheckRows(rows): CheckRows, call: &Call) -> Result<Vec<Checked>> {
        support::check_rows(&rows, &OwnJudge(RefCell::new(self)), call)
    }
}

impl Handle<Load> for Checker {
    fn handle(&mut self, _: Load, call: &Call) -> Result<()> {
        self.entailment(call)?;
        self.handle(TryRead(Vec::new()), call).map(drop)
    }
}

impl Handle<Release> for Checker {
    fn handle(&mut self, _: Release, _: &Call) -> Result<()> {
        self.reader = None;
        self.entailment = None;
        Ok(())
    }
}

/// The Checker as a judge on its own thread, where it cannot send itself a message.
struct OwnJudge<'a>(RefCell<&'a mut Checker>);

impl Judge for OwnJudge<'_> {
    fn infer(&self, pairs: Vec<(String, String)>, call: &Call) -> Result<Option<Vec<Inference>>> {
        self.0.borrow_mut().handle(Infer(pairs), call)
    }

    fn read(&self, pairs: Vec<(String, String)>, call: &Call) -> Result<Option<Vec<Reading>>> {
        self.0.borrow_mut().handle(TryRead(pairs), call)
    }
}

/// The Checker as a judge for other actors.
pub struct CheckerJudge<'a>(pub &'a Address<Checker>);

impl Judge for CheckerJudge<'_> {
    fn infer(&self, pairs: Vec<(String, String)>, call: &Call) -> Result<Option<Vec<Inference>>> {
        self.0.call(Infer(pairs), call)
    }

    fn read(&self, pairs: Vec<(String, String)>, call: &Call) -> Result<Option<Vec<Reading>>> {
        self.0.call(TryRead(pairs), call)
    }
}
