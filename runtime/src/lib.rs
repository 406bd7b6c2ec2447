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
//! Calls block. A [`Ragwell`] can be cloned and used from many threads. The command line, the HTTP API and MCP use only
//! what this file exports.
#![warn(missing_docs)]

mod api;
mod bench;
mod cli;
mod daemon;
mod http;
pub mod report;
mod settings;

pub use api::asking::Question;
pub use api::data_file::DataFile;
pub use api::documents::Addition;
pub use api::error::{Error, ErrorKind, Result};
pub use api::evaluation::Exam;
pub use api::feedback::Feedback;
pub use api::handle::Ragwell;
pub use api::originals::Page;
pub use api::search::{Hit, Query};
pub use api::status::Status;
pub use api::training::{Improvement, Training};
pub use ragwell_answering::Answer;
pub use ragwell_answering::candidate::{Candidate, Flaw, Form};
pub use ragwell_answering::citations::Citation;
pub use ragwell_answering::support::Checked;
pub use ragwell_cluster::{SetAsideJob, WorkerStatus};
pub use ragwell_core::generation::Usage;
pub use ragwell_core::{Cancel, Progress, Style};
pub use ragwell_datasets::correctness::{Correctness, OutcomeShares};
pub use ragwell_datasets::estimate::Estimate;
pub use ragwell_datasets::metrics::Scores;
pub use ragwell_improving::examples::dataset::{Curation, RowCounts};
pub use ragwell_improving::{Evaluation, Outcomes, Prediction, RunReport, Stage, StageReport, Weighed};
pub use ragwell_search::{AddReport, FileProblem, Inventory, StoredDocument, Unread};
pub use ragwell_supervision::ActorStatus;
pub use ragwell_team::clerk::{DocumentContents, DocumentPassage, Suggestion};
pub use ragwell_team::notebook::Vouched;
pub use ragwell_team::registry::{AdapterInfo, Adapters, RunStatus};
pub use settings::Config;

/// The `ragwell` program's entry point; not part of the library's interface.
#[doc(hidden)]
pub use cli::main as __main;

/// Keys, collections, uploads, backups and downloaded models.
pub mod admin {
    pub use ragwell_team::clerk::{Collection, Identified, Key, Role};

    pub use crate::api::backup::{Restored, restore};
    pub use crate::api::keys::NewKey;
    pub use crate::api::models::Fetched;
    pub use crate::api::upkeep::Finding;
    pub use crate::api::upload_names::UploadName;
    pub use crate::api::uploads::{Upload, Uploaded};
}

/// Measurements of speed, of the search's quality, and of whether a machine computes the right numbers.
pub mod benchmarks {
    pub use crate::api::benchmarks::read_questions;
    pub use crate::bench::{
        Bench, BenchReport, BenchSearch, Check, Diagnosis, Percentiles, Ranking, RetrievalScores, SearchReport,
        ServingLoad, ServingReport, Traffic, Workload,
    };
    pub use crate::settings::{Recommendation, recommend_profile};
}

/// Past answers, conversations and past runs.
pub mod history {
    pub use ragwell_improving::Sample;
    pub use ragwell_team::clerk::{Conversation, FrequentQuestion, Overview, Past as PastAnswer, RunInfo};
    pub use ragwell_team::details::Details as AnswerDetails;

    pub use crate::api::runs::RunDetail;
}

/// Images for questions and searches.
pub mod images {
    pub use crate::api::images::{ImageUrl, decode_data_url, read};
}

/// The models on their own, without the documents: chat and embeddings.
pub mod models {
    pub use ragwell_core::Turn;
    pub use ragwell_core::generation::{Decoding, Generation};
    pub use ragwell_core::sampling::Sampling;

    pub use crate::api::chat::Chat;
    pub use crate::api::models::Embeddings;
}

/// What a program's `main` needs: child processes, signals, a running daemon and a cluster's worker.
pub mod program {
    pub use ragwell_cluster::Role as WorkerRole;
    pub use ragwell_platform::host::name as host_name;
    pub use ragwell_platform::memory::resident_bytes;
    pub use ragwell_platform::peers::is_own_user;
    pub use ragwell_platform::process::{exit_at_once, ignore_hangup, keep_files_private};

    pub use crate::api::connection::Connection;
    pub use crate::api::program::{serve_as_child, with_own_parser, work};
    pub use crate::api::training::parse_budget;
}

/// What people review: the examples that `improve` wrote, and the corrections that readers propose.
pub mod review {
    pub use ragwell_improving::examples::holdout::Side;
    pub use ragwell_improving::examples::orders::{ExampleChat, Exported as ExportedExample};
    pub use ragwell_improving::examples::quality::Status as ExampleStatus;
    pub use ragwell_team::clerk::Pending as Proposal;
    pub use ragwell_team::notebook::{ExampleInfo, Judgement};

    pub use crate::api::proposals::{Rating, RatingOutcome};
}

/// The daemon, for a server to put in front of people.
pub mod server {
    pub use ragwell_team::settings::Serve as ServeSettings;

    pub use crate::daemon::{Daemon, LiveRun, Startup, log_note};
}

/// What ragwell makes of a text's wording.
pub mod text {
    pub use ragwell_answering::english::follow_up::leans_back as is_follow_up;
    pub use ragwell_answering::english::style::of_answer as style_of_answer;
    pub use ragwell_core::collection_name;
    pub use ragwell_core::prompt::is_refusal;
    pub use ragwell_core::text::one_line;
}
