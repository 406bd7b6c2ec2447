//! Every part of a run, played from a script. An answer takes a second, and a stage takes all the time that it is given.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use anyhow::{Result, ensure};
use ragwell_answering::{Answer, Request};
use ragwell_core::{Call, Cancel, Modality, Progress, lock, prompt};
use ragwell_improving::budget::Schedule;
use ragwell_improving::clock::Clock;
use ragwell_improving::examples::dataset::{Curation, Dataset};
use ragwell_improving::examples::orders::{
    Assemble, AssembleFigures, Curate, HoldOut, Survey, Surveyed, Write, WriteOnFigures,
};
use ragwell_improving::parts::{
    Adapters, ExampleMaker, FitCheck, Library, Model, Models, RetirementWatch, Runs, Scorer, StageOrder, Trained,
    Trainer,
};
use ragwell_improving::records::{
    AdapterRecord, Base, FigureQuestions, FinishedRun, OpenRun, Pin, RunSource, Standing,
};
use ragwell_improving::scoring::{self, Cache, Judge, Judgement, Score, Scored, Serving};
use ragwell_improving::settings::Settings;
use ragwell_improving::{Improve, Parts, RunReport, Stage, improve};

use super::script::{self, Incident, Script, Skill, TRAINED, UNTRAINED};

pub struct World {
    pub settings: Settings,
    /// The number of questions that are answered together.
    pub batch_size: usize,
    script: Arc<Mutex<Script>>,
}

impl World {
    pub fn new(stages: &[Stage]) -> Self {
        let script = Script { dataset: script::dataset(), ..Script::default() };
        Self { settings: script::settings(stages), batch_size: 1, script: Arc::new(Mutex::new(script)) }
    }

    pub fn script(&self) -> MutexGuard<'_, Script> {
        lock(&self.script)
    }

    pub fn with_skill(self, name: &'static str, skill: Skill) -> Self {
        self.script().skills.insert(name, skill);
        self
    }

    pub fn with_incident(self, event: &'static str, incident: Incident) -> Self {
        self.script().incident = Some((event, incident));
        self
    }

    /// The script keeps the events and the notes of the last run only.
    pub fn run(&self, order: Improve) -> Result<RunReport> {
        self.script().events.clear();
        let parts = Parts {
            settings: &self.settings,
            runs: self,
            adapters: self,
            library: self,
            models: self,
            examples: self,
            trainer: self,
            scorer: self,
            clock: self,
        };
        let (call, progress) = Call::new(Cancel::default(), Duration::MAX);
        let result = improve(order, &parts, &call);
        let mut notes = Vec::new();
        for news in progress.try_iter() {
            if let Progress::Note(note) = news {
                notes.push(note);
            }
        }
        self.script().notes = notes;
        result
    }

    /// Runs an order that must fail, and returns the error's text.
    pub fn error_of(&self, order: Improve) -> String {
        format!("{:#}", self.run(order).unwrap_err())
    }

    pub fn events(&self) -> String {
        self.script().events.join(", ")
    }

    pub fn notes(&self) -> String {
        self.script().notes.join("\n")
    }

    fn happen(&self, event: &str, seconds: f64) -> Result<()> {
        let mut script = self.script();
        script.events.push(event.into());
        if let Some((_, incident)) = script.incident.take_if(|(trigger, _)| *trigger == event) {
            incident(&mut script)?;
        }
        script.now += Duration::from_secs_f64(seconds.max(0.0));
        Ok(())
    }

    fn written_dataset(&self, written: Curation) -> Dataset {
        Dataset { curation: Some(written), ..self.script().dataset.clone() }
    }
}

impl Clock for World {
    fn now(&self) -> Duration {
        self.script().now
    }
}

impl Runs for World {
    fn open_run(&self) -> Result<Option<OpenRun>> {
        Ok(self.script().open_run.clone())
    }

    fn start(&self, fingerprint: &str) -> Result<String> {
        let mut script = self.script();
        script.runs_started += 1;
        let id = format!("run-{}", script.runs_started);
        script.open_run = Some(OpenRun { id: id.clone(), fingerprint: fingerprint.into(), state: None });
        Ok(id)
    }

    fn save_state(&self, _: &str, json: &str) -> Result<()> {
        self.script().open_run.as_mut().unwrap().state = Some(json.into());
        Ok(())
    }

    fn set_stage(&self, _: &str, name: &str) -> Result<()> {
        self.script().stage = name.into();
        Ok(())
    }

    fn save_dataset(&self, _: &str, dataset: &Dataset, schedule: &Schedule) -> Result<()> {
        self.script().dataset_json = Some(serde_json::to_string(&(dataset, schedule))?);
        Ok(())
    }

    fn load_dataset(&self, _: &str) -> Result<Option<(Dataset, Schedule)>> {
        let json = self.script().dataset_json.clone();
        Ok(json.map(|json| serde_json::from_str(&json).unwrap()))
    }

    fn put_sources(&self, _: &str, _: Option<&str>, sources: Vec<RunSource>) -> Result<()> {
        self.script().sources = sources;
        Ok(())
    }

    fn retirement(&self, _: &str) -> Result<Option<String>> {
        Ok(self.script().retirement.clone())
    }

    fn watch_retirement(&self, _: &str) -> Result<RetirementWatch> {
        let script = self.script.clone();
        Ok(Box::new(move || lock(&script).retirement.is_some()))
    }

    fn lost_source(&self, _: &str) -> Result<Option<String>> {
        Ok(self.script().lost_source.clone())
    }

    fn finish(&self, _: &str, finished: FinishedRun) -> Result<()> {
        let mut script = self.script();
        ensure!(script.retirement.is_none(), "the run is retired");
        if let Some(adapter) = finished.adapter.clone() {
            if adapter.standing == Standing::Promoted {
                script.live = Some(adapter.id.clone());
            }
            script.adapters.push(adapter);
        }
        script.open_run = None;
        script.finished = Some(finished);
        Ok(())
    }

    fn fail(&self, _: &str, message: &str) -> Result<()> {
        let mut script = self.script();
        script.open_run = None;
        script.failure = Some(message.into());
        Ok(())
    }

    fn tidy(&self, made: &[String]) -> Result<()> {
        let mut script = self.script();
        script.dataset_json = None;
        for id in made {
            if !script.adapters.iter().any(|record| record.id == *id) {
                script.deleted.push(id.clone());
            }
        }
        Ok(())
    }
}

impl Adapters for World {
    fn all(&self) -> Result<Vec<AdapterRecord>> {
        Ok(self.script().adapters.clone())
    }

    fn live(&self, _: &str) -> Result<Option<String>> {
        Ok(self.script().live.clone())
    }

    fn last_live_where(&self, _: &str, fits: &dyn Fn(&str) -> Result<bool>) -> Result<Option<String>> {
        for adapter in self.all()?.into_iter().rev() {
            if adapter.standing == Standing::Promoted && fits(&adapter.id)? {
                return Ok(Some(adapter.id));
            }
        }
        Ok(None)
    }

    fn activate(&self, _: &str, adapter: Option<&str>) -> Result<()> {
        self.script().live = adapter.map(String::from);
        Ok(())
    }

    fn is_retired(&self, _: &str) -> Result<bool> {
        Ok(false)
    }

    fn outdated_source(&self, adapter: &str, any_edit: bool) -> Result<Option<String>> {
        let script = self.script();
        let is_edited = script.edited_adapter.as_deref() == Some(adapter);
        let is_outdated = script.outdated_adapter.as_deref() == Some(adapter) || (any_edit && is_edited);
        Ok(if is_outdated { Some("/notes/old.md".into()) } else { None })
    }

    fn newest_learned(&self, adapter: Option<&str>) -> Result<i64> {
        Ok(if adapter.is_some() { self.script().newest_learned } else { 0 })
    }
}

impl Library for World {
    fn revision(&self) -> Result<i64> {
        Ok(self.script().revision)
    }

    fn retractions(&self) -> Result<i64> {
        Ok(2)
    }

    fn kept_out(&self) -> Result<Vec<String>> {
        Ok(vec!["payroll".into()])
    }

    fn notes_on_restricted(&self) -> Result<Vec<String>> {
        Ok(self.script().notes_on_restricted.clone())
    }

    fn pins(&self) -> Result<Vec<Pin>> {
        Ok(self.script().pins.clone())
    }

    fn count_figures(&self, limit: usize) -> Result<usize> {
        Ok(self.script().figures.min(limit))
    }

    fn figure_questions(&self) -> Result<FigureQuestions> {
        Ok(self.script().figure_questions.clone())
    }

    fn newest_example(&self) -> Result<Option<i64>> {
        Ok(self.script().figure_questions.training.last().copied())
    }

    fn memo(&self, _: &str) -> Result<Option<String>> {
        Ok(self.script().memo.clone())
    }

    fn put_memo(&self, _: &str, value: Option<&str>) -> Result<()> {
        self.script().memo = value.map(String::from);
        Ok(())
    }

    fn sources_of_answer(&self, _: &str) -> Result<Vec<String>> {
        Ok(vec!["/notes/answered.md".into(), "/payroll/copy.md".into()])
    }

    fn sources_showing(&self, _: &str) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    fn may_learn_from(&self, source: &str) -> Result<bool> {
        Ok(!source.starts_with("/payroll/"))
    }
}

impl Models for World {
    fn model(&self, modality: Modality, _: &Call) -> Result<Model> {
        let modality = if self.script().has_one_model { Modality::Text } else { modality };
        Ok(Model { name: modality.base_name().into(), modality })
    }

    fn has_vision(&self, _: &Call) -> Result<bool> {
        Ok(true)
    }

    fn has_trainable_vision(&self, _: &Call) -> Result<bool> {
        Ok(true)
    }

    fn base(&self, modality: Modality, _: &Call) -> Result<Base> {
        Ok(Base { name: modality.base_name().into(), hash: "hash".into() })
    }

    fn tuned_bases(&self, _: &Call) -> Result<Vec<(Modality, String)>> {
        Ok(vec![(Modality::Text, "hash".into())])
    }

    fn fetch_for_writing(&self, _: &Call) -> Result<()> {
        self.happen("fetch", 0.0)
    }

    fn release_serving(&self, _: &Call) -> Result<()> {
        Ok(())
    }

    fn has_cluster(&self) -> bool {
        false
    }
}

impl ExampleMaker for World {
    fn curate(&self, order: Curate, _: &Call) -> Result<Dataset> {
        self.happen("curate", order.seconds)?;
        self.script().is_served = order.is_served;
        Ok(self.script().dataset.clone())
    }

    fn survey(&self, _: Survey, _: &Call) -> Result<Surveyed> {
        Ok(Surveyed { probes: script::questions(0, 3), prompts: self.script().dataset.prompts.len() })
    }

    fn write(&self, order: Write, _: &Call) -> Result<Curation> {
        if order.is_held_out_only {
            self.happen("write held-out", order.seconds / 10.0)?;
        } else {
            self.script().newest_learned_in_orders.push(order.newest_learned);
            self.happen("write", order.seconds / 2.0)?;
        }
        Ok(Curation::default())
    }

    fn hold_out(&self, order: HoldOut, _: &Call) -> Result<Dataset> {
        let mut dataset = Dataset { examples: Vec::new(), ..self.written_dataset(order.written) };
        dataset.curation.as_mut().unwrap().rated = dataset.prompts.iter().filter(|one| one.is_rated()).count();
        Ok(dataset)
    }

    fn assemble(&self, order: Assemble, _: &Call) -> Result<Dataset> {
        self.script().newest_learned_in_orders.push(order.newest_learned);
        self.happen("assemble", order.choosing_seconds)?;
        Ok(self.written_dataset(order.written))
    }

    fn write_on_figures(&self, order: WriteOnFigures, _: &Call) -> Result<Curation> {
        self.happen("write on figures", order.seconds)?;
        Ok(Curation::default())
    }

    fn assemble_figures(&self, order: AssembleFigures, _: &Call) -> Result<Dataset> {
        self.script().newest_learned_in_orders.push(order.newest_learned);
        self.happen("assemble figures", order.seconds)?;
        Ok(self.written_dataset(order.written))
    }
}

impl Trainer for World {
    fn check_fit(&self, _: FitCheck, _: &Call) -> Result<()> {
        Ok(())
    }

    fn tokens_per_second(&self, _: usize, _: &Call) -> Result<f64> {
        Ok(100.0)
    }

    fn train(&self, order: StageOrder, call: &Call) -> Result<Trained> {
        self.happen(&format!("train {}", order.stage), order.seconds)?;
        call.count("training", 1, 1)?;
        call.check()?;
        self.script().starts.push(order.start);
        self.script().reward = Some(order.reward);
        Ok(Trained { adapter: Some(format!("{}/{}", order.run, order.stage)), steps: 5, ..Trained::default() })
    }

    fn is_on_workers(&self) -> bool {
        false
    }
}

impl Scorer for World {
    fn score(&self, order: Score, call: &Call) -> Result<Scored> {
        self.happen(&order.task, 0.0)?;
        scoring::score(&order, &scoring::Parts { serving: self, cache: self, clock: self }, call)
    }

    fn judge(&self, order: Judge, call: &Call) -> Result<Judgement> {
        self.happen("judge", 0.0)?;
        scoring::judge(&order, &scoring::Parts { serving: self, cache: self, clock: self }, call)
    }
}

impl Serving for World {
    fn answer(&self, request: Request, _: &Call) -> Result<Answer> {
        assert!(request.question.answers.is_empty(), "the labels reached the model");
        let mut script = self.script();
        script.now += Duration::from_secs(1);
        script.answers_given += 1;
        let adapter = request.adapter_set.text.unwrap_or_else(|| "base".into());
        let name = adapter.rsplit('/').next().unwrap();
        let usual = if name == "base" { UNTRAINED } else { TRAINED };
        let reply = script.skills.get(name).copied().unwrap_or(usual).reply(&request.question.id);
        let mut answer = Answer::default();
        answer.refused = prompt::is_refusal(&reply);
        answer.answer = reply;
        Ok(answer)
    }

    fn batch_size(&self, _: Modality, _: &Call) -> Result<usize> {
        Ok(self.batch_size)
    }
}

impl Cache for World {
    fn circumstances(&self, _: Modality, _: &Call) -> Result<String> {
        Ok(self.script().revision.to_string())
    }

    fn revision(&self) -> Result<i64> {
        Ok(self.script().revision)
    }

    fn get(&self, key: &str) -> Result<Option<String>> {
        Ok(self.script().cache.get(key).cloned())
    }

    fn put(&self, key: &str, json: &str, _: i64) -> Result<()> {
        self.script().cache.insert(key.into(), json.into());
        Ok(())
    }
}
