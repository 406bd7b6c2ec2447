//! Benchmarks, and the checks of `ragwell doctor`.

use std::path::Path;

use ragwell_datasets::questions;

use super::error::{Error, Result};
use super::handle::Ragwell;
use crate::bench::{self, Bench, BenchReport, BenchSearch, Diagnosis, SearchReport, ServingLoad, ServingReport};

impl Ragwell {
    /// Times training steps on fixed shapes.
    pub fn bench_training(&self, load: Bench) -> Result<BenchReport> {
        bench::training(self.actors(), load, &self.client.direct_call()).map_err(Error::new)
    }

    /// Times answers one after another, alone or while the trainer runs.
    pub fn bench_serving(&self, load: ServingLoad) -> Result<ServingReport> {
        self.bench_clients(load, 1)
    }

    /// The same with this many answers asked for at once.
    pub fn bench_clients(&self, load: ServingLoad, clients: usize) -> Result<ServingReport> {
        bench::serving(self.actors(), load, clients, &self.client.direct_call()).map_err(Error::new)
    }

    /// Times search, embedding and reranking on the library, and compares the results with exact search.
    pub fn bench_search(&self, load: BenchSearch) -> Result<SearchReport> {
        bench::search(self.actors(), load, &self.client.direct_call()).map_err(Error::new)
    }

    /// Checks that training and answering compute the right numbers. With `gpu`, a GPU is checked whatever `device` says.
    pub fn doctor(&self, gpu: bool) -> Result<Diagnosis> {
        bench::doctor(self.actors(), gpu, &self.client.direct_call()).map_err(Error::new)
    }
}

/// Returns the text of each question in a file of labelled questions, for [`Ragwell::bench_search`].
pub fn read_questions(file: impl AsRef<Path>) -> Result<Vec<String>> {
    let rows = questions::read(file.as_ref()).map_err(Error::new)?;
    Ok(rows.into_iter().map(|row| row.question).collect())
}
