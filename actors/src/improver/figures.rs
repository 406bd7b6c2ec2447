//! The library's figures in a run without labelled data. A run trains one model, so the two take turns.

use std::time::Instant;

use anyhow::{Result, ensure};
use ragwell_task::gate::LOOKS;
use ragwell_task::holdout::Side;

use super::Improver;
use super::run::Schedule;
use crate::curator::{AssembleFigures, Curation, Dataset, Survey, TooLittleText, WriteOnFigures};
use crate::pool::Pool;
use crate::supervision::{Call, Fault};
use crate::{Modality, Progress};

/// Ends the fingerprint of a run on the figures.
pub const MARK: &str = " figures";
/// The newest example that there was when such a run last came to its verdict.
const MEMO: &str = "figure examples";
/// With fewer, the fifth that is held out gives the gate too few questions.
const LEAST_FIGURES: usize = 25;
/// A logo or two are not.
const WORTH_A_DOWNLOAD: usize = 3;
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

    /// So that the text has its turn next.
    pub(super) fn end_turn_of_figures(&self) -> Result<()> {
        let newest = self.store.examples()?.last().map(|one| one.id.to_string());
        self.store.put_memo(MEMO, newest.as_deref())
    }

    /// Counts no further than is needed.
    fn figure_count(&self) -> Result<usize> {
        Ok(self.store.figures_to_write_on(LEAST_FIGURES as u32)?.len())
    }

    fn has_trainable_vision(&self, call: &Call) -> Result<bool> {
        self.environment.seeing(call)?.map_or(Ok(false), |seeing| Ok(seeing.shape(call)?.is_some()))
    }

    pub(super) fn whose_turn(&self, insists_on_figures: bool, call: &Call) -> Result<Modality> {
        let count = self.figure_count()?;
        if insists_on_figures {
            ensure!(
                count == LEAST_FIGURES,
                "the library has {count} pictures to learn from, and needs {LEAST_FIGURES}; add more, or leave out --figures"
            );
            return Ok(Modality::Image);
        } else if count < LEAST_FIGURES || self.environment.seeing(call)?.is_none() {
            return Ok(Modality::Text);
        }
        let (pool, newest) = (Pool::load(&self.store)?, self.newest_figure_example()?);
        let new = pool.about_figures(Side::Training).filter(|one| one.id > newest).count();
        let is_due = match self.store.open_run()? {
            Some(paused) => paused.fingerprint.ends_with(MARK),
            None => new >= LEAST_NEW && pool.about_figures(Side::Gate).count() >= LEAST_GATE,
        };
        if !is_due && !self.team.curator.call(Survey, call).is_err_and(|error| error.is::<TooLittleText>()) {
            return Ok(Modality::Text);
        }
        match self.check_fit(Modality::Image, &self.environment.settings.train.stages, None, &[], call) {
            Err(error) if !error.is::<Fault>() => call
                .report(Progress::Note(format!("the vision model cannot be trained: {error:#}")))
                .map(|()| Modality::Text),
            other => other.map(|()| Modality::Image),
        }
    }

    /// In a run on the text, which goes on without them if the vision model cannot be had.
    pub(super) fn write_on_figures(&self, seconds: f64, call: &Call) -> Result<Curation> {
        if self.figure_count()? < WORTH_A_DOWNLOAD {
            return Ok(Curation::default());
        }
        let order = WriteOnFigures { seconds: SHARE_BESIDE_TEXT * seconds };
        let write = || self.team.curator.call(order, call);
        let note = |note| call.report(Progress::Note(note));
        match self.has_trainable_vision(call).and_then(|has| has.then(write).transpose()) {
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
        parent: Option<&str>,
        excluded: Vec<String>,
        began: Instant,
        budget: f64,
        call: &Call,
    ) -> Result<(Dataset, Schedule)> {
        let settings = &self.environment.settings;
        // An adapter has one mark for what it has learned, and where one model answers everything, that is the text's.
        let has_own_mark = self.environment.of(Modality::Image, call)?.modality == Modality::Image;
        let newest_learned =
            if has_own_mark { self.store.newest_example_of(parent)? } else { self.newest_figure_example()? };
        call.report(Progress::Note("this run trains the vision model, on the library's figures".into()))?;
        let seconds = WRITING_SHARE * budget - began.elapsed().as_secs_f64();
        let written = self.team.curator.call(WriteOnFigures { seconds }, call)?;
        let order = AssembleFigures { excluded, newest_learned, seconds: PREPARING_SHARE * budget, written };
        let mut dataset = self.team.curator.call(order, call)?;
        if !has_own_mark {
            dataset.newest_example = 0;
        }
        Ok((dataset, Schedule::of(&settings.train.stages, settings, LOOKS[0])))
    }
}
