//! Improving's runs: their records in the database, and their files in the data folder.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use anyhow::Result;
use ragwell_core::lock;
use ragwell_improving::budget::Schedule;
use ragwell_improving::examples::dataset::Dataset;
use ragwell_improving::parts::{RetirementWatch, Runs};
use ragwell_improving::records::{FinishedRun, OpenRun, RunSource};
use ragwell_store::{Learned, Store};

use super::adapters::to_stored;
use crate::resources::data_dir::DataDir;
use crate::resources::run_files::RunFiles;
use crate::run_cleanup;

/// A watch reads the database no more often than this.
const CHECK_EVERY: Duration = Duration::from_millis(100);

pub struct StoredRuns<'a> {
    pub data: &'a DataDir,
    pub store: &'a Store,
}

impl Runs for StoredRuns<'_> {
    fn open_run(&self) -> Result<Option<OpenRun>> {
        Ok(self.store.open_run()?.map(|run| OpenRun { id: run.id, fingerprint: run.fingerprint, state: run.state }))
    }

    fn start(&self, fingerprint: &str) -> Result<String> {
        self.store.start_run(fingerprint)
    }

    fn save_state(&self, run: &str, json: &str) -> Result<()> {
        self.store.save_run_state(run, json)
    }

    fn set_stage(&self, run: &str, name: &str) -> Result<()> {
        self.store.set_run_position(run, name, 0)
    }

    fn save_dataset(&self, run: &str, dataset: &Dataset, schedule: &Schedule) -> Result<()> {
        RunFiles::of(self.data).save_dataset(run, &(dataset, schedule))
    }

    fn load_dataset(&self, run: &str) -> Result<Option<(Dataset, Schedule)>> {
        RunFiles::of(self.data).load_dataset(run)
    }

    fn put_sources(&self, run: &str, parent: Option<&str>, sources: Vec<RunSource>) -> Result<()> {
        let mut stored = Vec::new();
        for RunSource { source, passages, trained } in sources {
            stored.push(ragwell_store::RunSource { source, passages, trained });
        }
        self.store.put_run_sources(run, parent, &stored)
    }

    fn retirement(&self, run: &str) -> Result<Option<String>> {
        Ok(self.store.run_retirement(run)?.map(|retirement| retirement.to_string()))
    }

    fn watch_retirement(&self, run: &str) -> Result<RetirementWatch> {
        let watch = Mutex::new(Watch { run: run.into(), store: self.data.store()?, checked: Instant::now() });
        Ok(Box::new(move || lock(&watch).is_retired()))
    }

    fn lost_source(&self, run: &str) -> Result<Option<String>> {
        self.store.run_s_lost_source(run)
    }

    fn finish(&self, run: &str, finished: FinishedRun) -> Result<()> {
        let FinishedRun { report_json, adapter, newest_example, judged_by, samples_json, revision } = finished;
        let adapter = adapter.map(|record| to_stored(record, run));
        let learned = Learned { newest_example, judged_by, samples: (samples_json, revision) };
        self.store.finish_run(run, &report_json, adapter.as_ref(), &learned)
    }

    fn fail(&self, run: &str, message: &str) -> Result<()> {
        self.store.fail_run(run, message)
    }

    fn tidy(&self, made: &[String]) -> Result<()> {
        run_cleanup::tidy(self.data, self.store, made)
    }
}

/// A watch has its own connection, since other actors' threads use it.
struct Watch {
    run: String,
    store: Store,
    checked: Instant,
}

impl Watch {
    fn is_retired(&mut self) -> bool {
        if self.checked.elapsed() < CHECK_EVERY {
            return false;
        }
        // After a failure to read, the next check or the run's last transaction decides.
        let is_retired = matches!(self.store.run_retirement(&self.run), Ok(Some(_)));
        self.checked = Instant::now();
        is_retired
    }
}
