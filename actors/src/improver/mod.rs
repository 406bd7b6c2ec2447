//! The Improver drives a run from data to verdict, one run at a time, and resumes one that was stopped.

mod figures;
mod order;
mod plan;
mod report;
mod run;
mod sources;
mod start;
mod stopping;

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use ragwell_store::{Basis, Store};
use ragwell_task::examples::Example;
use ragwell_task::gate::{self, LOOKS};
use ragwell_task::questions::Question;
use ragwell_training::Broken;
use serde::Serialize;

pub use order::{Improve, Material, Trial};
use plan::Plan;
pub use report::{RunReport, StageReport};
use run::{Run, Schedule, State};
use start::Start;
pub(crate) use stopping::clear_run;

use crate::checker::Checker;
use crate::curator::{Curate, Curator, Dataset};
use crate::evaluator::Evaluator;
use crate::generator::Generator;
use crate::retriever::Retriever;
use crate::supervision::{Address, Call, Handle};
use crate::trainer::{CheckFit, Stage, Trainer};
use crate::{Environment, Modality, Progress, Release, scope};

/// Of the budget, at most, for preparing examples.
const CURATION_SHARE: f64 = 0.2;
/// The same where their images must be encoded.
const ENCODING_SHARE: f64 = 0.45;
/// Of the `context` stage's time, for ranking its examples' passages beforehand.
const CHOOSING_SHARE: f64 = 0.25;

#[derive(Clone)]
pub struct Team {
    pub curator: Address<Curator>,
    pub trainer: Address<Trainer>,
    pub evaluator: Address<Evaluator>,
    pub retriever: Address<Retriever>,
    pub generator: Address<Generator>,
    pub checker: Address<Checker>,
}

impl Team {
    /// Training and serving then need the larger of their memories, not the sum, until a question comes.
    fn release_serving_models(&self, call: &Call) -> Result<()> {
        self.retriever.call(Release, call)?;
        self.checker.call(Release, call)?;
        self.generator.call(Release, call)
    }
}

pub struct Improver {
    environment: Arc<Environment>,
    store: Store,
    team: Team,
}

impl Improver {
    pub fn new((environment, team): (Arc<Environment>, Team)) -> Result<Self> {
        Ok(Self { store: environment.store()?, environment, team })
    }

    fn lock(&self) -> Result<std::fs::File> {
        // `status` and `remove` hold the lock for a moment too.
        for _ in 0..10 {
            if let Some(lock) = self.environment.try_run_lock()? {
                return Ok(lock);
            }
            std::thread::sleep(Duration::from_millis(100));
        }
        bail!("another run is training in this data folder; wait for it (see `ragwell status`), or stop it")
    }

    fn check_fit(
        &self,
        modality: Modality,
        stages: &[Stage],
        start: Option<String>,
        examples: &[Example],
        call: &Call,
    ) -> Result<()> {
        self.team.release_serving_models(call)?;
        self.team.trainer.call(CheckFit { modality, stages: stages.into(), start, examples: examples.into() }, call)
    }

    /// Of all that decides the result. What only changes its speed may differ when a run resumes.
    fn fingerprint(
        &self,
        Improve { material, excluded, trial, .. }: &Improve,
        modality: Modality,
        start: impl Serialize,
    ) -> Result<String> {
        let (rows, retractions) = match material {
            Material::Labelled { .. } => (Some(material), 0),
            Material::Library { .. } => (None, self.store.retractions()?),
        };
        let (data, settings) = ((rows, excluded, trial), self.environment.settings.deciding());
        let collections = self.store.collection_records()?.into_iter();
        let kept_out = Vec::from_iter(collections.filter(|one| one.kept_out).map(|one| one.name));
        let order =
            ragwell_task::digest(serde_json::to_vec(&(env!("CARGO_PKG_VERSION"), data, settings, start, kept_out))?);
        let mark = if rows.is_none() && modality == Modality::Image { figures::MARK } else { "" };
        Ok(format!("{order} {} {retractions}{mark}", self.store.revision()?))
    }

    /// The model that the run trains.
    fn modality(&self, material: &Material, call: &Call) -> Result<Modality> {
        let rows = match material {
            Material::Library { figures, .. } => return self.whose_turn(*figures, call),
            Material::Labelled { files, .. } => files.iter().flat_map(|file| &file.questions),
        };
        let (pictured, plain): (Vec<_>, Vec<_>) = rows.partition(|row| !row.images.is_empty());
        if let (Some(with), Some(without)) = (pictured.first(), plain.first()) {
            let seeing = self.environment.of(Modality::Image, call)?;
            ensure!(
                seeing.modality == Modality::Text,
                "question `{}` has images and `{}` has none, and a run trains one model; train on each kind apart, or give \
                 --model {} to make that answer both",
                with.id,
                without.id,
                seeing.settings.model
            );
        }
        Ok(if pictured.is_empty() { Modality::Text } else { Modality::Image })
    }

    fn tidy(&self, made: &[String]) -> Result<()> {
        stopping::tidy(&self.environment, &self.store, made)
    }

    /// The paused run, if this order may resume it.
    fn resumable(&self, fingerprint: &str, recovering: bool) -> Result<Option<(String, State)>> {
        let Some(open) = self.store.open_run()? else { return Ok(None) };
        let is_same =
            open.fingerprint == fingerprint || (recovering && order_of(&open.fingerprint) == order_of(fingerprint));
        if !is_same {
            return Ok(None);
        }
        match State::of(&open) {
            Ok(state) => Ok(Some((open.id, state))),
            Err(cause) => {
                let message = format!(
                    "{} cannot be resumed, as its saved state is damaged ({cause}); train again to start afresh",
                    open.id
                );
                self.tidy(&[])?;
                self.store.fail_run(&open.id, &message)?;
                bail!(message)
            }
        }
    }

    /// The pins whose passages have not been edited, and have not gone.
    fn pins(&self) -> Result<Vec<Question>> {
        let current =
            self.store.pins()?.into_iter().filter(|pin| !matches!(pin.basis, Basis::Edited(_) | Basis::SetAside(_)));
        Ok(current.map(|pin| gate::pinned(&pin.question, pin.answer.as_deref())).collect())
    }

    /// Resumes the paused run, or gives it up for a new one.
    fn open(&self, resumed: Option<(String, State)>, fingerprint: &str, call: &Call) -> Result<(String, State)> {
        if let Some((id, state)) = resumed {
            call.report(Progress::Note(format!("resuming {id}")))?;
            return Ok((id, state));
        }
        let paused = self.store.open_run()?;
        if let Some(paused) = &paused {
            let note =
                format!("giving up the paused {}, which had other data, stages, settings or documents", paused.id);
            call.report(Progress::Note(note))?;
        }
        let id = self.store.start_run(fingerprint)?;
        self.tidy(&paused.as_ref().map(State::made_by).unwrap_or_default())?;
        Ok((id, State::default()))
    }
}

/// The part of a fingerprint that the documents and the feedback do not change.
fn order_of(fingerprint: &str) -> Option<&str> {
    fingerprint.split(' ').next()
}

/// What a run has before it is opened.
enum Prepared {
    Ready(Box<Dataset>, Schedule),
    Planned(Plan),
    Figures,
}

impl Handle<Improve> for Improver {
    fn handle(&mut self, order: Improve, call: &Call) -> Result<RunReport> {
        let (_lock, settings) = (self.lock()?, &self.environment.settings);
        let (stages, forgets) =
            (order.material.stages(settings), matches!(order.material, Material::Library { forget: true, .. }));
        ensure!(!stages.is_empty(), "no stage was named; give --stages sft");
        let modality = self.modality(&order.material, call)?;
        let trained = self.environment.of(modality, call)?;
        // Before the weights are downloaded.
        self.check_fit(modality, &stages, None, &[], call)?;
        let (base, mut began) = (trained.base(call)?, Instant::now());
        if order.trial.is_none() {
            for (modality, hash) in self.environment.tuned_bases(&self.store, call)? {
                self.drop_outdated(modality, &hash, forgets, call)?;
            }
        }
        for closed in self.store.collection_records()?.iter().filter(|one| !one.training && !one.kept_out) {
            call.report(scope::note_on_restricted(&closed.name))?;
        }
        let Start { live, parent } = match &order.trial {
            Some(Trial { start }) => Start { live: None, parent: start.clone() },
            None => self.start(trained.modality, &base.hash, forgets, call)?,
        };
        ensure!(
            parent.is_some() || stages[0] != Stage::Cream,
            "`cream` needs an adapter to start from; train with `--stages sft` or `--stages sft,cream`"
        );

        let fingerprint = self.fingerprint(&order, modality, (&base.hash, &live, &parent))?;
        let Improve { material, excluded, seconds, trial, recovering } = order;
        let resumed = self.resumable(&fingerprint, recovering)?;
        let saved = resumed.as_ref().map(|(id, _)| self.environment.load_dataset(id)).transpose()?.flatten();
        let check_fit = |dataset: &Dataset, schedule: &Schedule| {
            schedule.stages.iter().try_for_each(|&(stage, _)| {
                self.check_fit(modality, &[stage], parent.clone(), &dataset.for_stage(stage), call)
            })
        };
        let prepared = match (saved, material) {
            (Some((dataset, schedule)), _) => Prepared::Ready(Box::new(dataset), schedule),
            (None, Material::Labelled { files, .. }) => {
                let schedule = Schedule::of(&stages, settings, LOOKS[0]);
                let choosing_seconds = CHOOSING_SHARE * schedule.part_of(Stage::Context) * seconds;
                let curate = Curate {
                    modality,
                    files,
                    excluded: excluded.clone(),
                    seconds: seconds * if modality == Modality::Image { ENCODING_SHARE } else { CURATION_SHARE },
                    choosing_seconds,
                    is_trial: trial.is_some(),
                };
                Prepared::Ready(Box::new(self.team.curator.call(curate, call)?), schedule)
            }
            (None, Material::Library { .. }) if modality == Modality::Image => Prepared::Figures,
            (None, Material::Library { .. }) => Prepared::Planned(self.plan(&live, &mut began, seconds, call)?),
        };
        if let Prepared::Ready(dataset, schedule) = &prepared {
            check_fit(dataset, schedule)?;
        }

        // Only now that the new run can start is an unfinished one given up.
        let (id, state) = self.open(resumed, &fingerprint, call)?;
        let mut made = state.made.clone();
        let call = &stopping::guarded(call, self.environment.store()?, id.clone());
        let complete = || {
            let is_checked = matches!(prepared, Prepared::Ready(..));
            let (dataset, schedule) = match prepared {
                Prepared::Ready(dataset, schedule) => (*dataset, schedule),
                Prepared::Planned(plan) => self.gather(&plan, parent.as_deref(), excluded, began, call)?,
                Prepared::Figures => self.gather_figures(parent.as_deref(), excluded, began, seconds, call)?,
            };
            (!is_checked).then(|| check_fit(&dataset, &schedule)).transpose()?;
            self.store.put_run_sources(&id, parent.as_deref(), &sources::of(&dataset, &self.store)?)?;
            ensure!(self.store.run_retirement(&id)?.is_none(), "its documents changed while it was prepared");
            self.environment.save_dataset(&id, &(&dataset, &schedule))?;
            // The text model answers them.
            let pins = if trained.modality == Modality::Text { self.pins()? } else { Vec::new() };
            let (id, store, team, parent) = (id.clone(), &self.store, &self.team, parent.clone());
            let mut run = Run {
                id,
                state,
                store,
                team,
                call,
                modality,
                base: &base,
                live,
                parent,
                dataset,
                pins,
                schedule,
                began,
                budget: seconds,
                is_trial: trial.is_some(),
            };
            let result = run.complete();
            made = run.state.made;
            result
        };
        let result = complete();
        if let (Err(_), Some(retirement)) = (&result, self.store.run_retirement(&id)?) {
            let message = stopping::why_stopped(&id, &retirement);
            self.tidy(&made)?;
            self.store.fail_run(&id, &message)?;
            bail!(message);
        }
        match &result {
            Err(error) if error.is::<Broken>() => self.store.fail_run(&id, &format!("{error:#}"))?,
            // A full disk or a lack of memory can be put right, so the work is kept.
            Err(_) => return result.with_context(|| format!("{id} is paused, and the same command resumes it")),
            Ok(_) if fingerprint.ends_with(figures::MARK) => self.end_turn_of_figures()?,
            Ok(_) => {}
        }
        self.tidy(&made)?;
        result
    }
}
