//! Connects the actors: all in this process, as a daemon with two children, or as a daemon's client.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use ragwell_cluster::Role;
use ragwell_improving::examples::orders::{Export, MakeChats};
use ragwell_platform::Priority;
use ragwell_supervision::child::Program;
use ragwell_supervision::{Address, Host, Link, Supervision};

use super::briefing::{Briefing, TRAINER};
use super::parts;
use super::resources::Resources;
use super::spawn::{self, SPARE_WORKERS};
use crate::answerer::{Answerer, AnswererParts};
use crate::checker::{CheckRows, Checker};
use crate::clerk::{Clerk, ClerkParts, Collections, Inspect, Keys, ReadDocument, RunDetail, ShowFigure};
use crate::cluster::{divert_generator, divert_writer};
use crate::curator::{Curator, CuratorParts};
use crate::evaluator::{Circumstances, Evaluate, EvaluateReader, Evaluator, EvaluatorParts, QUESTIONS_AT_ONCE};
use crate::generator::{self, Generator, Sample, Study};
use crate::improver::{Improver, ImproverParts};
use crate::ingestor::{Add, EmbedPictures, Ingestor, Reindex, Remove};
use crate::notebook::{ListCorrections, ListExamples, Notebook, NotebookParts, Pins, Rate, ReviewExample, Withdraw};
use crate::parser::{self, Parser};
use crate::registry::{CurrentRun, Manage, Registry, RegistryParts, Resolve, TakeInventory};
use crate::retriever::{Retriever, Search};
use crate::trainer::Trainer;
use crate::writer::Writer;

/// The questions that a coordinator has under way at once, for people and again for a run.
const CLUSTER_ANSWERERS: usize = 48;

/// Dropping it stops the actors that are this process's own.
pub struct Actors {
    pub ingestor: Address<Ingestor>,
    pub retriever: Address<Retriever>,
    /// For embeddings, reranking and long lists of hits, which no question should wait behind.
    pub bulk_retriever: Address<Retriever>,
    pub generator: Address<Generator>,
    pub answerer: Address<Answerer>,
    /// For files of answers to check, which no question should wait behind.
    pub checker: Address<Checker>,
    pub notebook: Address<Notebook>,
    pub curator: Address<Curator>,
    pub trainer: Address<Trainer>,
    pub evaluator: Address<Evaluator>,
    pub improver: Address<Improver>,
    pub registry: Address<Registry>,
    pub clerk: Address<Clerk>,
    /// For a cluster's status, which may wait for a server that does not answer.
    pub inspector: Address<Clerk>,
    /// For the pages of PDFs.
    pub viewer: Address<Parser>,
    pub supervision: Supervision,
    pub resources: Resources,
}

/// The actors that own the large models. A daemon keeps them in child processes.
struct ModelActors {
    generator: Address<Generator>,
    trainer: Address<Trainer>,
    writer: Address<Writer>,
}

/// An Answerer, with the actors that it calls.
#[derive(Clone)]
struct AnswerPath {
    answerer: Address<Answerer>,
    parts: AnswererParts,
}

impl Actors {
    /// Starts every actor as threads of this process.
    pub fn start(resources: Resources) -> Result<Self> {
        let mut supervision = prepare(&resources)?;
        let generator = spawn::generator(&mut supervision, &resources);
        let (trainer, writer) = spawn::learners(&mut supervision, &resources, &generator);
        Self::around(ModelActors { generator, trainer, writer }, supervision, resources)
    }

    /// Starts the Generator in one child process, and the Trainer and the Writer in another. `program` is ragwell's.
    pub fn start_as_daemon(resources: Resources, program: &Path) -> Result<Self> {
        let mut supervision = prepare(&resources)?;
        let program = Program { path: program.into(), name: "ragwell", version: env!("CARGO_PKG_VERSION") };
        let briefing = Briefing::of(&resources);
        let answering = supervision.keep_child(generator::NAME, &program, &briefing)?;
        let learning = supervision.keep_child(TRAINER, &program, &briefing)?;
        let models = ModelActors {
            generator: Address::over(generator::NAME, &answering),
            trainer: Address::over("trainer", &learning),
            writer: Address::over("writer", &learning),
        };
        Self::around(models, supervision, resources)
    }

    /// The actors of the daemon at the other end of `link`.
    pub fn over(link: &Arc<Link>, resources: Resources) -> Result<Self> {
        Ok(Self {
            ingestor: Address::over("ingestor", link),
            retriever: Address::over("retriever", link),
            bulk_retriever: Address::over("bulk retriever", link),
            generator: Address::over(generator::NAME, link),
            answerer: Address::over("answerer", link),
            checker: Address::over("background checker", link),
            notebook: Address::over("notebook", link),
            curator: Address::over("curator", link),
            trainer: Address::over("trainer", link),
            evaluator: Address::over("evaluator", link),
            improver: Address::over("improver", link),
            registry: Address::over("registry", link),
            clerk: Address::over("clerk", link),
            inspector: Address::over("inspector", link),
            viewer: Address::over(parser::VIEWER, link),
            supervision: Supervision::start()?,
            resources,
        })
    }

    /// Offers other processes all that the commands and the trainer's process ask for, but for questions and runs.
    pub fn host(&self) -> Host {
        let Self { ingestor, notebook, evaluator, registry, clerk, generator, .. } = self;
        let mut host = Host::new(self.resources.settings.timeout());
        host.offer::<Add>(ingestor).offer::<Remove>(ingestor).offer::<Reindex>(ingestor);
        host.offer::<EmbedPictures>(ingestor);
        host.offer::<Search>(&self.retriever).offer::<Search>(&self.bulk_retriever);
        host.offer::<CheckRows>(&self.checker).offer::<Export>(&self.curator).offer::<MakeChats>(&self.curator);
        host.offer::<Rate>(notebook).offer::<Withdraw>(notebook).offer::<ListCorrections>(notebook);
        host.offer::<Pins>(notebook).offer::<ListExamples>(notebook).offer::<ReviewExample>(notebook);
        host.offer::<Evaluate>(evaluator).offer::<EvaluateReader>(evaluator).offer::<Circumstances>(evaluator);
        host.offer::<Manage>(registry).offer::<Resolve>(registry);
        host.offer::<CurrentRun>(registry).offer::<TakeInventory>(registry);
        host.offer::<Keys>(clerk).offer::<Collections>(clerk).offer::<RunDetail>(clerk).offer::<ShowFigure>(clerk);
        host.offer::<ReadDocument>(clerk);
        host.offer::<Inspect>(&self.inspector).offer::<Sample>(generator).offer::<Study>(generator);
        host
    }

    /// Starts the other actors. In a daemon, whatever nobody waits for runs at a lower priority.
    fn around(models: ModelActors, mut supervision: Supervision, resources: Resources) -> Result<Self> {
        let Resources { settings, data, encoders, cluster, is_daemon, .. } = resources.clone();
        let generator = divert_generator(models.generator, &resources);
        let writer = divert_writer(models.writer, &resources);
        let low = if is_daemon { Priority::Low } else { Priority::Normal };
        let idle = if is_daemon { Priority::Idle } else { Priority::Normal };

        let parser = supervision.spawn_with(parser::NAME, 1, low, parts::parser(&settings), Parser::new);
        let ingestor = supervision.spawn_with("ingestor", 1, low, parts::ingestor(&resources, parser), Ingestor::new);
        let front = AnswerPath::for_people(&mut supervision, &resources, &generator);
        let back =
            if is_daemon { AnswerPath::for_runs(&mut supervision, &resources, &generator) } else { front.clone() };

        let notebook_parts = NotebookParts {
            settings: parts::answering(&settings),
            data: data.clone(),
            model: resources.models.text.clone(),
            retriever: front.parts.retriever.clone(),
        };
        let notebook = supervision.spawn("notebook", notebook_parts, Notebook::new);
        let curator_parts = CuratorParts {
            settings: parts::examples(&settings),
            answerer: back.parts.clone(),
            encoders: encoders.clone(),
            cluster: cluster.clone(),
            writer,
        };
        let curator = supervision.spawn_with("curator", 1, idle, curator_parts, Curator::new);
        let evaluator_parts = EvaluatorParts {
            answerer: back.answerer.clone(),
            answering: back.parts.clone(),
            encoders: encoders.clone(),
            cluster: cluster.clone(),
            cluster_answerers: CLUSTER_ANSWERERS,
        };
        let evaluator = supervision.spawn_with("evaluator", 1, low, evaluator_parts, Evaluator::new);
        let improver_parts = ImproverParts {
            settings: parts::improving(&settings)?,
            data: data.clone(),
            models: resources.models.clone(),
            encoders,
            cluster: cluster.clone(),
            curator: curator.clone(),
            trainer: models.trainer.clone(),
            evaluator: evaluator.clone(),
            retriever: back.parts.retriever,
            checker: back.parts.checker.clone(),
            generator: generator.clone(),
        };
        let improver = supervision.spawn_with("improver", 1, low, improver_parts, Improver::new);

        let registry_parts = RegistryParts { data: data.clone(), models: resources.models.clone() };
        let registry = supervision.spawn("registry", registry_parts, Registry::new);
        let clerk_parts = ClerkParts { data, cluster };
        let clerk = supervision.spawn_with("clerk", SPARE_WORKERS, Priority::Normal, clerk_parts.clone(), Clerk::new);
        let bulk_retriever = if is_daemon {
            supervision.spawn("bulk retriever", parts::retriever(&resources), Retriever::new)
        } else {
            front.parts.retriever.clone()
        };
        let inspector = supervision.spawn("inspector", clerk_parts, Clerk::new);
        let viewer = supervision.spawn(parser::VIEWER, parts::parser(&settings), Parser::new);
        Ok(Self {
            ingestor,
            retriever: front.parts.retriever,
            bulk_retriever,
            generator,
            answerer: front.answerer,
            checker: back.parts.checker,
            notebook,
            curator,
            trainer: models.trainer,
            evaluator,
            improver,
            registry,
            clerk,
            inspector,
            viewer,
            supervision,
            resources,
        })
    }
}

impl AnswerPath {
    fn for_people(supervision: &mut Supervision, resources: &Resources, generator: &Address<Generator>) -> Self {
        let names = ["retriever", "checker", "answerer"];
        let workers = resources.settings.batch.replies + SPARE_WORKERS;
        Self::spawn(names, workers, Priority::Normal, supervision, resources, generator)
    }

    /// A daemon's run gets encoders of its own, so that no question waits in a queue behind it.
    fn for_runs(supervision: &mut Supervision, resources: &Resources, generator: &Address<Generator>) -> Self {
        let names = ["background retriever", "background checker", "background answerer"];
        Self::spawn(names, QUESTIONS_AT_ONCE, Priority::Idle, supervision, resources, generator)
    }

    fn spawn(
        [retriever, checker, answerer]: [&'static str; 3],
        workers: usize,
        priority: Priority,
        supervision: &mut Supervision,
        resources: &Resources,
        generator: &Address<Generator>,
    ) -> Self {
        let workers = if resources.cluster.spreads(Role::Generator) { CLUSTER_ANSWERERS } else { workers };
        let parts = AnswererParts {
            settings: parts::answering(&resources.settings),
            parsing: resources.settings.parsing.clone(),
            data: resources.data.clone(),
            models: resources.models.clone(),
            retriever: supervision.spawn_with(retriever, 1, priority, parts::retriever(resources), Retriever::new),
            checker: supervision.spawn_with(checker, 1, priority, resources.encoders.clone(), Checker::new),
            generator: generator.clone(),
        };
        // An Answerer holds locks that questions need, and computes little, so its priority is never lowered.
        let answerer = supervision.spawn_with(answerer, workers, Priority::Normal, parts.clone(), Answerer::new);
        Self { answerer, parts }
    }
}

fn prepare(resources: &Resources) -> Result<Supervision> {
    // A data folder that cannot be used is reported now, not by whichever actor meets it first.
    resources.data.store()?;
    resources.cluster.start_runtime();
    Supervision::start()
}
