//! The library's front door: each method is one or two messages to the actors.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use ragwell_actors::answerer::{Ask, Asker};
use ragwell_actors::checker::CheckRows;
use ragwell_actors::cluster::{ClusterStatus, Inspect};
use ragwell_actors::evaluator::{Evaluate, EvaluateReader};
use ragwell_actors::improver::{Improve, Material};
use ragwell_actors::registry::{CurrentRun, Export, Import, Manage, Resolve};
use ragwell_actors::retriever::{BenchSearch, EvaluateRetrieval, RetrievalScores, SearchReport};
use ragwell_actors::supervision::{Address, Call, Handle, Link, Request};
use ragwell_actors::trainer::{Bench, BenchReport, Diagnosis, Examine};
use ragwell_actors::{Actors, Scope};
use ragwell_task::questions;

use crate::daemon::{self, Describe};
use crate::requests::excluded;
use crate::{
    Adapters, Answer, Cancel, Checked, Config, DataFile, Error, Evaluation, Exam, Progress, Question, Result,
    RunReport, Status, Training,
};

/// A library of documents with its adapters. Clones share the actors, which stop when the last one is dropped.
/// Models are downloaded and loaded when they are first needed.
#[derive(Clone)]
pub struct Ragwell {
    pub(crate) actors: Arc<Actors>,
    /// The daemon that the actors are in, if not in this process.
    pub(crate) daemon: Option<Arc<Link>>,
    pub(crate) cancel: Cancel,
    listener: Arc<dyn Fn(Progress) + Send + Sync>,
}

impl Ragwell {
    /// Opens the data folder, and creates it if it is new.
    pub fn open(data_dir: impl Into<PathBuf>, config: &Config) -> Result<Self> {
        Ok(Self::around(Actors::start(config.environment(&data_dir.into())?).map_err(Error::new)?, None))
    }

    pub(crate) fn around(actors: Actors, daemon: Option<Arc<Link>>) -> Self {
        Self { actors: actors.into(), daemon, cancel: Cancel::default(), listener: Arc::new(drop) }
    }

    /// A clone whose calls tell `listener` how they are going, on the calling thread. Answers stream through it.
    pub fn with_progress(&self, listener: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        Self { listener: Arc::new(listener), ..self.clone() }
    }

    /// A clone whose calls stop when `cancel` is used.
    pub fn with_cancel(&self, cancel: &Cancel) -> Self {
        Self { cancel: cancel.clone(), ..self.clone() }
    }

    /// Answers from the documents with quotes, or says that they do not hold the answer.
    pub fn ask(&self, question: &Question) -> Result<Answer> {
        let Question { asked, adapter, scope, name, decoding } = question.clone();
        let asker = if adapter.is_some() { Asker::PersonComparing } else { Asker::Person };
        let lineup = self.send(&self.actors.registry, Resolve(adapter))?;
        self.send(
            &self.actors.answerer,
            Ask { question: asked, lineup, scope: self.located_scope(scope), asker, is_checked: true, name, decoding },
        )
    }

    /// Scores answers from elsewhere against their own passages. The file has lines of
    /// `{id, question, contexts, answer}`.
    pub fn check(&self, file: impl AsRef<Path>) -> Result<Vec<Checked>> {
        self.send(&self.actors.checker, CheckRows(questions::read_answers(file.as_ref()).map_err(Error::new)?))
    }

    /// Trains an adapter, and makes it live if it passes the gate. The same call resumes a run that was stopped.
    pub fn train(&self, training: &Training) -> Result<RunReport> {
        let files = training.data.iter().map(DataFile::read).collect::<anyhow::Result<_>>().map_err(Error::new)?;
        let order = Improve::new(Material::Labelled { files, stages: training.stages.clone() }, training.budget);
        self.send(&self.actors.improver, Improve { excluded: excluded(&training.exclude)?, ..order })
    }

    /// Answers labelled questions as [`ask`](Self::ask) would, and scores the replies.
    pub fn evaluate(&self, exam: &Exam) -> Result<Evaluation> {
        let (questions, lineup) = (exam.questions()?, self.send(&self.actors.registry, Resolve(exam.adapter.clone()))?);
        self.send(&self.actors.evaluator, Evaluate { questions, lineup, all_metrics: exam.all_metrics })
    }

    pub(crate) fn evaluate_reader(&self, exam: &Exam) -> Result<Evaluation> {
        self.send(&self.actors.evaluator, EvaluateReader(exam.questions()?))
    }

    pub(crate) fn evaluate_retrieval(&self, folder: &Path, limit: usize) -> Result<RetrievalScores> {
        let mut collection = questions::beir::read(folder).map_err(Error::new)?;
        collection.queries.truncate(limit);
        self.send(&self.actors.evaluator, EvaluateRetrieval(collection))
    }

    /// Every adapter, and which is live.
    pub fn adapters(&self) -> Result<Adapters> {
        self.send(&self.actors.registry, Manage::List)
    }

    /// Makes an adapter live without the gate. `base` is the model without one.
    pub fn use_adapter(&self, id: &str) -> Result<Adapters> {
        self.send(&self.actors.registry, Manage::Use(id.into()))
    }

    /// Goes back to what was live before the last change.
    pub fn roll_back(&self) -> Result<Adapters> {
        self.send(&self.actors.registry, Manage::RollBack)
    }

    /// Writes an adapter, or the live one for `None`, as a `.gguf` file, a `.safetensors` file, or else a PEFT folder.
    pub fn export_adapter(&self, id: Option<&str>, path: impl AsRef<Path>) -> Result<()> {
        self.send(&self.actors.registry, Export { name: id.map(Into::into), path: path.as_ref().into(), merged: false })
    }

    /// Writes a folder for `ollama create`: the model with the adapter in its weights, and a Modelfile.
    pub fn export_merged(&self, id: Option<&str>, folder: impl AsRef<Path>) -> Result<()> {
        self.send(
            &self.actors.registry,
            Export { name: id.map(Into::into), path: folder.as_ref().into(), merged: true },
        )
    }

    /// Reads a PEFT folder or an exported `.safetensors` file, and returns the adapter's id. It does not go live.
    pub fn import_adapter(&self, path: impl AsRef<Path>) -> Result<String> {
        self.send(&self.actors.registry, Import(path.as_ref().into()))
    }

    /// The actors' health, the run that has not ended, and a cluster's workers.
    pub fn status(&self) -> Result<Status> {
        let actors = match &self.daemon {
            Some(link) => link.call(daemon::NAME, &Describe, &self.direct_call()).map_err(Error::new)?.actors,
            None => self.actors.supervision.statuses(),
        };
        let ClusterStatus { url: cluster, error: cluster_error, workers, set_aside } =
            self.send(&self.actors.inspector, Inspect)?;
        Ok(Status {
            run: self.send(&self.actors.registry, CurrentRun)?,
            actors,
            cluster,
            cluster_error,
            workers,
            set_aside,
        })
    }

    pub(crate) fn bench_training(&self, bench: Bench) -> Result<BenchReport> {
        self.send(&self.actors.trainer, bench)
    }

    pub(crate) fn bench_search(&self, bench: BenchSearch) -> Result<SearchReport> {
        self.send(&self.actors.evaluator, bench)
    }

    pub(crate) fn examine(&self, gpu: bool) -> Result<Diagnosis> {
        self.send(&self.actors.trainer, Examine { gpu })
    }

    /// A daemon has another working folder.
    pub(crate) fn located(&self, path: PathBuf) -> PathBuf {
        self.daemon.as_ref().and_then(|_| std::path::absolute(&path).ok()).unwrap_or(path)
    }

    pub(crate) fn located_scope(&self, scope: Scope) -> Scope {
        Scope { source: scope.source.map(|path| self.located(path)), ..scope }
    }

    /// For work on the calling thread.
    pub(crate) fn direct_call(&self) -> Call {
        let listener = self.listener.clone();
        let hear = move |progress| {
            listener(progress);
            true
        };
        Call::heard_by(Arc::new(hear), self.cancel.clone(), self.actors.environment.patience())
    }

    pub(crate) fn send<M: Request, W: Handle<M>>(&self, actor: &Address<W>, message: M) -> Result<M::Reply> {
        let (call, events) = Call::new(self.cancel.clone(), self.actors.environment.patience());
        actor.call_and_listen(message, &call, &events, &mut |progress| (self.listener)(progress)).map_err(Error::new)
    }
}

impl std::fmt::Debug for Ragwell {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("Ragwell").finish_non_exhaustive()
    }
}
