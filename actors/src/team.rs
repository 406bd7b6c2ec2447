//! Wires the actors together: all in this process, as a daemon with two children, or as a daemon's client.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use crate::answerer::{self, Answerer};
use crate::checker::Checker;
use crate::clerk::Clerk;
use crate::cluster::Role;
use crate::curator::{self, Curator};
use crate::evaluator::Evaluator;
use crate::generator::{self, Generator};
use crate::improver::{self, Improver};
use crate::ingestor::Ingestor;
use crate::notebook::Notebook;
use crate::parser::{self, PlacedParser};
use crate::registry::Registry;
use crate::retriever::Retriever;
use crate::supervision::{Address, Link, Priority, Supervision};
use crate::trainer::Trainer;
use crate::writer::Writer;
use crate::{Environment, children, cluster};

/// Workers beyond the replies of a batch, so that the next questions' passages are ready when a place comes free.
const SPARE_WORKERS: usize = 4;
/// The questions that a coordinator has under way at once, for people and again for a run.
pub(crate) const CLUSTER_ANSWERERS: usize = 48;

/// Dropping it stops those that are this process's own.
pub struct Actors {
    pub ingestor: Address<Ingestor>,
    pub retriever: Address<Retriever>,
    /// For embeddings, reranking and long lists of hits, which no question should wait behind.
    pub bulk_retriever: Address<Retriever>,
    pub generator: Address<Generator>,
    pub answerer: Address<Answerer>,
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
    pub supervision: Supervision,
    pub environment: Arc<Environment>,
}

/// The actors on a question's path, but for the Generator.
#[derive(Clone)]
pub(crate) struct Desk {
    pub retriever: Address<Retriever>,
    pub checker: Address<Checker>,
    pub answerer: Address<Answerer>,
}

pub(crate) fn spawn_generator(supervision: &mut Supervision, environment: &Arc<Environment>) -> Address<Generator> {
    let (parts, workers) = ((environment.clone(), Arc::default()), environment.settings.batch.replies + SPARE_WORKERS);
    supervision.spawn_with(generator::NAME, workers, Priority::Normal, parts, Generator::new)
}

pub(crate) fn spawn_learners(
    supervision: &mut Supervision,
    environment: &Arc<Environment>,
    generator: &Address<Generator>,
) -> (Address<Trainer>, Address<Writer>) {
    let trainer = supervision.spawn("trainer", (environment.clone(), generator.clone()), Trainer::new);
    (trainer, supervision.spawn("writer", environment.clone(), Writer::new))
}

impl Actors {
    /// All as threads.
    pub fn start(environment: Environment) -> Result<Self> {
        let (environment, mut supervision) = prepare(environment)?;
        let generator = spawn_generator(&mut supervision, &environment);
        let learners = spawn_learners(&mut supervision, &environment, &generator);
        Ok(Self::around(generator, learners, supervision, environment))
    }

    /// The Generator in one child process, and the Trainer and the Writer in another. `program` is ragwell's.
    pub fn start_as_daemon(mut environment: Environment, program: &Path) -> Result<Self> {
        environment.is_daemon = true;
        let (environment, mut supervision) = prepare(environment)?;
        let mut keep = |role| supervision.keep_child(role, program, &children::Briefing::of(&environment));
        let (answering, learning) = (keep(generator::NAME)?, keep(children::TRAINER)?);
        let learners = (Address::over("trainer", &learning), Address::over("writer", &learning));
        Ok(Self::around(Address::over(generator::NAME, &answering), learners, supervision, environment))
    }

    /// Those of the daemon at the other end.
    pub fn over(link: &Arc<Link>, environment: Environment) -> Result<Self> {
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
            supervision: Supervision::start()?,
            environment: environment.into(),
        })
    }

    fn around(
        generator: Address<Generator>,
        (trainer, writer): (Address<Trainer>, Address<Writer>),
        mut supervision: Supervision,
        environment: Arc<Environment>,
    ) -> Self {
        let generator = cluster::divert_generator(generator, &environment);
        let writer = cluster::divert_writer(writer, &environment);
        let (own, is_daemon) = (|| environment.clone(), environment.is_daemon);
        let [low, idle] = if is_daemon { [Priority::Low, Priority::Idle] } else { [Priority::Normal; 2] };
        let parser = supervision.spawn_with(parser::NAME, 1, low, own(), PlacedParser::new);
        let ingestor = supervision.spawn_with("ingestor", 1, low, (own(), parser), Ingestor::new);
        let mut desk = |[retriever, checker, answerer]: [&'static str; 3], workers, priority| {
            let retriever = supervision.spawn_with(retriever, 1, priority, own(), Retriever::new);
            let checker = supervision.spawn_with(checker, 1, priority, own(), Checker::new);
            let team =
                answerer::Team { retriever: retriever.clone(), generator: generator.clone(), checker: checker.clone() };
            // It holds locks that questions need, and computes little.
            let answerer = supervision.spawn_with(answerer, workers, Priority::Normal, (own(), team), Answerer::new);
            Desk { retriever, checker, answerer }
        };
        let [workers, in_background] = match environment.cluster.spreads(Role::Generator) {
            true => [CLUSTER_ANSWERERS; 2],
            false => [environment.settings.batch.replies + SPARE_WORKERS, 1],
        };
        let front = desk(["retriever", "checker", "answerer"], workers, Priority::Normal);
        // A run gets models of its own, so that no question waits in a queue behind it.
        let back = match is_daemon {
            true => desk(["background retriever", "background checker", "background answerer"], in_background, idle),
            false => front.clone(),
        };
        let Desk { retriever, checker, answerer } = back.clone();
        let notebook = supervision.spawn("notebook", (own(), front.retriever.clone()), Notebook::new);
        let team = curator::Team {
            retriever: retriever.clone(),
            answerer,
            checker: checker.clone(),
            generator: generator.clone(),
            writer,
        };
        let curator = supervision.spawn_with("curator", 1, idle, (own(), team), Curator::new);
        let evaluator = supervision.spawn_with("evaluator", 1, low, (own(), back), Evaluator::new);
        let team = improver::Team {
            curator: curator.clone(),
            checker: checker.clone(),
            trainer: trainer.clone(),
            evaluator: evaluator.clone(),
            retriever,
            generator: generator.clone(),
        };
        let improver = supervision.spawn_with("improver", 1, low, (own(), team), Improver::new);
        let registry = supervision.spawn("registry", own(), Registry::new);
        let clerk = supervision.spawn_with("clerk", SPARE_WORKERS, Priority::Normal, own(), Clerk::new);
        let Desk { retriever, answerer, .. } = front;
        let bulk_retriever = match is_daemon {
            true => supervision.spawn("bulk retriever", own(), Retriever::new),
            false => retriever.clone(),
        };
        Self {
            ingestor,
            retriever,
            bulk_retriever,
            generator,
            answerer,
            checker,
            notebook,
            curator,
            trainer,
            evaluator,
            improver,
            registry,
            clerk,
            inspector: supervision.spawn("inspector", own(), Clerk::new),
            supervision,
            environment,
        }
    }
}

fn prepare(environment: Environment) -> Result<(Arc<Environment>, Supervision)> {
    // A data folder that cannot be used is reported now, not by whichever actor meets it first.
    environment.store()?;
    environment.cluster.start_runtime();
    Ok((environment.into(), Supervision::start()?))
}
