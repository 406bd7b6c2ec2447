//! The library's calls for learning without labelled data: `improve`, feedback, pins and the written examples.

use ragwell_actors::curator::{Export, Exported};
use ragwell_actors::improver::{Improve, Material};
use ragwell_actors::notebook::{
    ExampleInfo, Judgement, ListCorrections, ListExamples, Pins, Rate, ReviewExample, Withdraw,
};

use crate::requests::excluded;
use crate::{Feedback, Improvement, Ragwell, Result, RunReport, Vouched};

impl Ragwell {
    /// Writes questions about the documents, trains on them and on the feedback, and makes the adapter live if it
    /// passes the gate. The same call resumes a run that was stopped.
    pub fn improve(&self, improvement: &Improvement) -> Result<RunReport> {
        let order = Improve::new(
            Material::Library { forget: improvement.forget, figures: improvement.figures },
            improvement.budget,
        );
        self.send(&self.actors.improver, Improve { excluded: excluded(&improvement.exclude)?, ..order })
    }

    /// Rates the answer with this id. A correction takes effect at once, and the next run learns from all of it.
    pub fn feedback(&self, answer_id: &str, feedback: &Feedback) -> Result<()> {
        let Feedback { liked, correction } = feedback.clone();
        self.send(&self.actors.notebook, Rate { id: answer_id.into(), liked, correction })
    }

    /// Takes a thumb or a correction back.
    pub fn withdraw_feedback(&self, answer_id: &str) -> Result<()> {
        self.send(&self.actors.notebook, Withdraw(answer_id.into()))
    }

    /// Oldest first.
    pub fn corrections(&self) -> Result<Vec<Vouched>> {
        self.send(&self.actors.notebook, ListCorrections)
    }

    /// Vetoes every adapter that gets this question wrong while the live one gets it right. Returns all pins.
    pub fn pin(&self, question: &str, answer: &str) -> Result<Vec<Vouched>> {
        self.send(&self.actors.notebook, Pins::Add { question: question.into(), answer: answer.into() })
    }

    /// Returns the pins that are left.
    pub fn unpin(&self, id: &str) -> Result<Vec<Vouched>> {
        self.send(&self.actors.notebook, Pins::Remove(id.into()))
    }

    /// Oldest first.
    pub fn pins(&self) -> Result<Vec<Vouched>> {
        self.send(&self.actors.notebook, Pins::List)
    }

    pub(crate) fn examples(&self) -> Result<Vec<ExampleInfo>> {
        self.send(&self.actors.notebook, ListExamples)
    }

    pub(crate) fn review(&self, id: i64, judgement: Judgement) -> Result<()> {
        self.send(&self.actors.notebook, ReviewExample { id, judgement })
    }

    pub(crate) fn export_examples(&self) -> Result<Vec<Exported>> {
        self.send(&self.actors.curator, Export)
    }
}
