//! The actors. Each is a plain struct that handles serde messages, run on its own thread under supervision.

pub mod answerer;
pub mod checker;
pub mod curator;
mod embedding;
mod environment;
pub mod evaluator;
pub mod generator;
pub mod improver;
pub mod ingestor;
mod language;
pub mod notebook;
pub mod parser;
mod passages;
pub mod percentiles;
pub mod placement;
mod pool;
mod process;
mod progress;
pub mod registry;
pub mod retriever;
mod run_files;
mod scope;
pub mod settings;
pub mod supervision;
pub mod trainer;
pub mod writer;

use std::sync::Arc;

use anyhow::Result;
use serde::{Deserialize, Serialize};

pub use environment::Environment;
pub use process::peak_resident_bytes;
pub use progress::Progress;
pub use scope::Scope;

use crate::answerer::Answerer;
use crate::checker::Checker;
use crate::curator::Curator;
use crate::evaluator::Evaluator;
use crate::generator::Generator;
use crate::improver::Improver;
use crate::ingestor::Ingestor;
use crate::notebook::Notebook;
use crate::parser::{Parser, PlacedParser};
use crate::registry::Registry;
use crate::retriever::Retriever;
use crate::supervision::{Address, Request, Supervision};
use crate::trainer::Trainer;
use crate::writer::Writer;

/// Asks an actor to drop its models, to make room. It loads them again when it next needs them.
#[derive(Serialize, Deserialize)]
pub struct Release;

impl Request for Release {
    type Reply = ();
}

/// If this process was started to hold an actor for another, does that until its end.
pub fn serve_as_child() -> Option<Result<()>> {
    supervision::child::role().map(|role| match role.to_str() {
        Some(parser::NAME) => supervision::child::serve(Parser),
        _ => Err(anyhow::anyhow!("no actor is called {role:?}")),
    })
}

/// One of each actor, wired together. Dropping it stops them.
pub struct Actors {
    pub ingestor: Address<Ingestor>,
    pub retriever: Address<Retriever>,
    pub generator: Address<Generator>,
    pub answerer: Address<Answerer>,
    pub checker: Address<Checker>,
    pub notebook: Address<Notebook>,
    pub curator: Address<Curator>,
    pub trainer: Address<Trainer>,
    pub evaluator: Address<Evaluator>,
    pub improver: Address<Improver>,
    pub registry: Address<Registry>,
    pub supervision: Supervision,
    pub environment: Arc<Environment>,
}

impl Actors {
    pub fn start(environment: Environment) -> Result<Self> {
        // A data folder that cannot be used is reported now, not by whichever actor meets it first.
        environment.store()?;
        let (environment, mut supervision) = (Arc::new(environment), Supervision::start()?);
        let parser = supervision.spawn(parser::NAME, environment.clone(), PlacedParser::new);
        let ingestor = supervision.spawn("ingestor", (environment.clone(), parser), Ingestor::new);
        let retriever = supervision.spawn("retriever", environment.clone(), Retriever::new);
        let generator = supervision.spawn("generator", environment.clone(), Generator::new);
        let checker = supervision.spawn("checker", environment.clone(), Checker::new);
        let team =
            answerer::Team { retriever: retriever.clone(), generator: generator.clone(), checker: checker.clone() };
        let answerer = supervision.spawn("answerer", (environment.clone(), team), Answerer::new);
        let notebook = supervision.spawn("notebook", (environment.clone(), retriever.clone()), Notebook::new);
        let writer = supervision.spawn("writer", environment.clone(), Writer::new);
        let team = curator::Team {
            retriever: retriever.clone(),
            answerer: answerer.clone(),
            checker: checker.clone(),
            writer,
        };
        let curator = supervision.spawn("curator", (environment.clone(), team), Curator::new);
        let trainer = supervision.spawn("trainer", (environment.clone(), generator.clone()), Trainer::new);
        let evaluator =
            supervision.spawn("evaluator", (environment.clone(), answerer.clone(), checker.clone()), Evaluator::new);
        let team = improver::Team {
            curator: curator.clone(),
            checker: checker.clone(),
            trainer: trainer.clone(),
            evaluator: evaluator.clone(),
            retriever: retriever.clone(),
            generator: generator.clone(),
        };
        let improver = supervision.spawn("improver", (environment.clone(), team), Improver::new);
        let registry = supervision.spawn("registry", environment.clone(), Registry::new);
        Ok(Self {
            ingestor,
            retriever,
            generator,
            answerer,
            checker,
            notebook,
            curator,
            trainer,
            evaluator,
            improver,
            registry,
            supervision,
            environment,
        })
    }
}
