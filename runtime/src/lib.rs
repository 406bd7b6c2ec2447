//! Answers questions from your documents, quotes its sources, and fine-tunes itself on the same machine.
//!
//! ```no_run
//! use ragwell::{Config, Question, Ragwell};
//!
//! let ragwell = Ragwell::open("my-library", &Config::load("tiny")?)?;
//! ragwell.add(["handbook"])?;
//! let reply = ragwell.ask(&Question::new("When does bay 4 close?"))?;
//! println!("{}", reply.answer);
//! # Ok::<(), ragwell::Error>(())
//! ```
//!
//! Calls block. A [`Ragwell`] can be cloned and used from many threads.
#![warn(missing_docs)]

mod cli;
mod config;
mod daemon;
mod data_file;
mod documents;
mod error;
mod handle;
mod http;
mod replies;
mod report;
mod requests;
mod serving_bench;
mod teaching;

pub use config::Config;
pub use data_file::DataFile;
pub use error::{Error, ErrorKind, Result};
pub use handle::Ragwell;
pub use ragwell_actors::Progress;
pub use ragwell_actors::answerer::Answer;
pub use ragwell_actors::checker::Checked;
pub use ragwell_actors::cluster::{SetAsideJob, WorkerStatus};
pub use ragwell_actors::curator::{Curation, RowCounts};
pub use ragwell_actors::evaluator::{Evaluation, Prediction};
pub use ragwell_actors::generator::Usage;
pub use ragwell_actors::improver::{RunReport, StageReport};
pub use ragwell_actors::ingestor::{AddReport, FileProblem, Inventory, StoredDocument, Unread};
pub use ragwell_actors::notebook::Vouched;
pub use ragwell_actors::registry::{AdapterInfo, Adapters, RunStatus};
pub use ragwell_actors::supervision::{ActorStatus, Cancel};
pub use ragwell_actors::trainer::Stage;
pub use ragwell_task::citations::Citation;
pub use ragwell_task::estimate::Estimate;
pub use ragwell_task::metrics::Scores;
pub use ragwell_task::style::Style;
pub use replies::{Hit, Status};
pub use requests::{Addition, Exam, Feedback, Improvement, Query, Question, Training};

/// The `ragwell` program's entry point; not part of the library's interface.
#[doc(hidden)]
pub use cli::main as __main;
