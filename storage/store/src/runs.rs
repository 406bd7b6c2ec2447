//! Training runs: where each one is, and what it needs to resume.

use anyhow::{Result, bail, ensure};
use rusqlite::params;

use crate::{AdapterRecord, Standing, Store};

const JOBS_SET_ASIDE: u32 = 20;

/// A run that has not ended. Its process may have.
#[derive(Clone, Debug, PartialEq)]
pub struct OpenRun {
    pub id: String,
    pub fingerprint: String,
    pub stage: String,
    pub step: u32,
    pub state: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct RunRecord {
    pub id: String,
    pub status: String,
    pub stage: String,
    pub step: u32,
    pub started_at: i64,
    /// Its state, its report or its error.
    pub record: Option<String>,
}

/// What a run drew on.
#[derive(Clone, Debug, Default)]
pub struct Learned {
    pub newest_example: i64,
    /// The examples that the gate asked.
    pub judged_by: Vec<i64>,
    /// Some of the gate's answers as JSON, with the revision of the library that they came from.
    pub samples: (String, i64),
}

impl Store {
    pub fn open_run(&self) -> Result<Option<OpenRun>> {
        let runs =
            self.rows("SELECT id, fingerprint, stage, step, record FROM runs WHERE status = 'open'", [], |row| {
                Ok(OpenRun {
                    id: row.get(0)?,
                    fingerprint: row.get(1)?,
                    stage: row.get(2)?,
                    step: row.get(3)?,
                    state: row.get(4)?,
                })
            });
        Ok(runs?.pop())
    }

    /// Newest first.
    pub fn runs(&self) -> Result<Vec<RunRecord>> {
        self.rows("SELECT id, status, stage, step, started_at, record FROM runs ORDER BY rowid DESC", [], |row| {
            let (id, status, stage, step, started_at, record) = row.try_into()?;
            Ok(RunRecord { id, status, stage, step, started_at, record })
        })
    }

    /// As JSON, in order.
    pub fn steps(&self, run: &str) -> Result<Vec<String>> {
        self.rows("SELECT record FROM run_steps WHERE run = ? ORDER BY position, step", [run], |row| row.get(0))
    }

    pub fn samples(&self, run: &str) -> Result<Option<String>> {
        self.value("SELECT samples FROM run_samples WHERE run = ?", [run])
    }

    /// Changes with the documents, the feedback and the verdicts on examples.
    pub fn learning_stamp(&self) -> Result<String> {
        let sql =
            "SELECT concat_ws(' ', revision, retractions, (SELECT count(*) || ' ' || total(given_at) FROM feedback),
                   (SELECT count(review) FROM examples)) FROM library";
        Ok(self.value(sql, [])?.unwrap_or_default())
    }

    /// Abandons any open run, and returns the new one's id.
    pub fn start_run(&self, fingerprint: &str) -> Result<String> {
        self.write(|transaction| {
            self.abandon_run()?;
            let sql = "INSERT INTO runs (id, fingerprint, status) VALUES ('run-' || (SELECT count(*) + 1 FROM runs), ?, 'open') RETURNING id";
            Ok(transaction.query_row(sql, [fingerprint], |row| row.get(0))?)
        })
    }

    pub fn abandon_run(&self) -> Result<()> {
        let sql = "UPDATE runs SET status = 'abandoned', record = NULL WHERE status = 'open'; DELETE FROM run_sources";
        Ok(self.connection.execute_batch(sql)?)
    }

    pub fn set_run_position(&self, id: &str, stage: &str, step: u32) -> Result<()> {
        self.connection.execute("UPDATE runs SET stage = ?, step = ? WHERE id = ?", params![stage, step, id])?;
        Ok(())
    }

    /// Moves the run's position too. A step that is taken again after a kill replaces the first, and those after it.
    pub fn record_step(&self, id: &str, position: u32, stage: &str, step: u32, record: &str) -> Result<()> {
        self.write(|transaction| {
            let sql = "DELETE FROM run_steps WHERE run = ? AND position = ? AND step >= ?";
            transaction.execute(sql, params![id, position, step])?;
            let sql = "INSERT INTO run_steps SELECT id, ?2, ?3, ?4 FROM runs WHERE id = ?1";
            transaction.execute(sql, params![id, position, step, record])?;
            self.set_run_position(id, stage, step)
        })
    }

    pub fn save_run_state(&self, id: &str, state: &str) -> Result<()> {
        self.connection.execute("UPDATE runs SET record = ? WHERE id = ? AND status = 'open'", [state, id])?;
        Ok(())
    }

    pub fn fail_run(&self, id: &str, error: &str) -> Result<()> {
        self.connection.execute("UPDATE runs SET status = 'failed', record = ? WHERE id = ?", [error, id])?;
        self.connection.execute("DELETE FROM run_sources WHERE run = ?", [id])?;
        Ok(())
    }

    /// Ends the run, records its adapter and, if that was promoted, makes it live: all or nothing.
    pub fn finish_run(&self, id: &str, report: &str, adapter: Option<&AdapterRecord>, learned: &Learned) -> Result<()> {
        self.write(|transaction| {
            if let Some(retirement) = self.run_retirement(id)? {
                bail!("it learned from {retirement}");
            }
            if let Some(adapter) = adapter {
                self.add_adapter(adapter)?;
                let newest = learned.newest_example.max(self.newest_example_of(adapter.parent.as_deref())?);
                transaction
                    .execute("UPDATE adapters SET newest_example = ? WHERE id = ?", params![newest, adapter.id])?;
                self.inherit_sources(&adapter.id, id)?;
                if adapter.standing == Standing::Promoted {
                    ensure!(
                        self.live_adapter(&adapter.base_hash)? == adapter.rival,
                        "the live adapter changed during the gate"
                    );
                    self.activate(&adapter.base_hash, Some(&adapter.id))?;
                }
            }
            let sql = "INSERT INTO run_samples SELECT ?, ? FROM library WHERE revision = ?";
            transaction.execute(sql, params![id, learned.samples.0, learned.samples.1])?;
            for example in &learned.judged_by {
                transaction.execute("UPDATE examples SET gate_uses = gate_uses + 1 WHERE id = ?", [example])?;
            }
            transaction.execute("UPDATE runs SET status = 'finished', record = ? WHERE id = ?", [report, id])?;
            transaction.execute("DELETE FROM run_sources", [])?;
            Ok(())
        })
    }

    /// Only the latest few are kept.
    pub fn set_aside(&self, job: &str) -> Result<()> {
        self.write(|transaction| {
            transaction.execute("INSERT INTO set_aside (record) VALUES (?)", [job])?;
            transaction.execute("DELETE FROM set_aside WHERE id <= last_insert_rowid() - ?", [JOBS_SET_ASIDE])?;
            Ok(())
        })
    }

    /// The newest first.
    pub fn jobs_set_aside(&self) -> Result<Vec<String>> {
        self.rows("SELECT record FROM set_aside ORDER BY id DESC", [], |row| row.get(0))
    }

    /// Examples with higher ids are new to it. 0 for the base.
    pub fn newest_example_of(&self, adapter: Option<&str>) -> Result<i64> {
        Ok(self.value("SELECT newest_example FROM adapters WHERE id = ?", [adapter])?.unwrap_or(0))
    }
}
