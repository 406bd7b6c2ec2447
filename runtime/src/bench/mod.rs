//! The benchmarks, the evaluation of retrieval, and the doctor's checks. They run on the calling thread or on threads
//! of their own, and never on an actor's.

mod doctor;
mod percentiles;
mod retrieval;
mod search;
mod serving;
mod training;

pub use doctor::{Check, Diagnosis, doctor};
pub use percentiles::Percentiles;
pub use ragwell_training::bench::Workload;
pub use retrieval::{EvaluateRetrieval, Ranking, RetrievalScores, retrieval};
pub use search::{BenchSearch, SearchReport, search};
pub use serving::{ServingLoad, ServingReport, serving};
pub use training::{Bench, BenchReport, Traffic, training};
