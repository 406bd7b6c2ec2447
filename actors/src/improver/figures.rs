//! The library's figures in a run without labelled data. A run trains one model, so the two take turns.

use std::time::Instant;

use anyhow::Result;
use ragwell_task::gate::LOOKS;
use ragwell_task::holdout::Side;

use super::Improver;
use super::run::Schedule;
use crate::curator::{AssembleFigures, Curation, Dataset, Survey, WriteOnFigures};
use crate::pool::Pool;
use crate::supervision::{Call, Fault};
use crate::{Modality, Progress};

/// Ends the fingerprint of a run on the figures.
pub const MARK: &str = " figures";
/// The newest example that such a run has had.
const MEMO: &str = "figure examples";
/// With fewer, the fifth that is held out gives the gate too few questions.
const LEAST_FIGURES: usize = 25;
/// The vision model's turn comes with this many new questions to train on, and this many for the gate.
const LEAST_NEW: usize = 60;
const LEAST_GATE: usize = 20;
/// Of the budget: for writing about figures in their own run and in the text's, and for preparing their examples.
const WRITING_SHARE: f64 = 0.5;
const SHARE_BESIDE_TEXT: f64 = 0.15;
const PREPARING_SHARE: f64 = 0.15;

impl Improver {
    fn newest_figure_example(&self) -> Result<i64> {
        Ok(self.store.memo(MEMO)?.and_then(|id| id.parse().ok()).unwrap_or(0))
    }

    pub(super) fn whose_turn(&self, call: &Call) -> Result<Modality> {
        if !self.store.has_pictures()? || self.environment.seeing(call)?.is_none() {
            return Ok(Modality::Text);
        }
        let (pool, newest) = (Pool::load(&self.store)?, self.newest_figure_example()?);
        let new = pool.about_figures(Side::Training).filter(|one| one.id > newest).count();
        let is_figures = match self.store.open_run()? {
            Some(paused) => paused.fingerprint.ends_with(MARK),
            None => new >= LEAST_NEW && pool.about_figures(Side::Gate).count() >= LEAST_GATE,
        };
        let has_only_pictures = || match self.team.curator.call(Survey, call) {
            Err(error) if error.is::<Fault>() => Err(error),
            text => Ok(text.is_err() && self.store.figures_to_write_on(LEAST_FIGURES as u32)?.len() == LEAST_FIGURES),
        };
        Ok(if is_figures || has_only_pictures()? { Modality::Image } else { Modality::Text })
    }

    /// In a run on the text, which goes on without them if the vision model cannot be had.
    pub(super) fn write_on_figures(&self, seconds: f64, call: &Call) -> Result<Curation> {
        if !self.store.has_pictures()? {
            return Ok(Curation::default());
        }
        let order = WriteOnFigures { seconds: SHARE_BESIDE_TEXT * seconds };
        let write = |_| self.team.curator.call(order, call);
        let note = |note| call.report(Progress::Note(note));
        match self.environment.seeing(call).and_then(|seeing| seeing.map(write).transpose()) {
            Ok(Some(written)) if written.accepted > 0 => {
                let count = written.accepted;
                note(format!(
                    "{count} questions about figures wait for the vision model's turn, or `improve --figures`"
                ))?;
                Ok(written)
            }
            Err(error) if !error.is::<Fault>() => {
                note(format!("the figures are left out: {error:#}")).map(|()| Curation::default())
            }
            other => other.map(Option::unwrap_or_default),
        }
    }

    pub(super) fn gather_figures(
        &self,
        excluded: Vec<String>,
        began: Instant,
        budget: f64,
        call: &Call,
    ) -> Result<(Dataset, Schedule)> {
        let (settings, newest_learned) = (&self.environment.settings, self.newest_figure_example()?);
        call.report(Progress::Note("this run trains the vision model, on the library's figures".into()))?;
        let seconds = WRITING_SHARE * budget - began.elapsed().as_secs_f64();
        let written = self.team.curator.call(WriteOnFigures { seconds }, call)?;
        let order = AssembleFigures { excluded, newest_learned, seconds: PREPARING_SHARE * budget, written };
        let dataset = self.team.curator.call(order, call)?;
        let newest = self.store.examples()?.last().map(|one| one.id.to_string());
        self.store.put_memo(MEMO, newest.as_deref())?;
        Ok((dataset, Schedule::of(&settings.train.stages, settings, LOOKS[0])))
    }
}
