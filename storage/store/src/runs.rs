//! Training runs: where each one is, and what it needs to resume.

use anyhow::{Result, ensure};
use rusqlite::params;

use crate::{AdapterRecord, Standing, Store};

/// A run that has not ended. Its process may have.
#[derive(Clone, Debug, PartialEq)]
pub struct OpenRun {
    pub id: String,
    pub fingerprint: String,
    pub stage: String,
    pub step: u32,
    pub state: Option<String>,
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

    /// Abandons any open run, and returns the new one's id.
    pub fn start_run(&self, fingerprint: &str) -> Result<String> {
        self.write(|transaction| {
            self.abandon_run()?;
            let sql = "INSERT INTO runs (id, fingerprint, status) VALUES ('run-' || (SELECT count(*) + 1 FROM runs), ?, 'open') RETURNING id";
            Ok(transaction.query_row(sql, [fingerprint], |row| row.get(0))?)
        })
    }

    pub fn abandon_run(&self) -> Result<()> {
        self.connection.execute("UPDATE runs SET status = 'abandoned', record = NULL WHERE status = 'open'", [])?;
        Ok(())
    }

    pub fn set_run_position(&self, id: &str, stage: &str, step: u32) -> Result<()> {
        self.connection.execute("UPDATE runs SET stage = ?, step = ? WHERE id = ?", params![stage, step, id])?;
        Ok(())
    }

    pub fn save_run_state(&self, id: &str, state: &str) -> Result<()> {
        self.connection.execute("UPDATE runs SET record = ? WHERE id = ?", [state, id])?;
        Ok(())
    }

    pub fn fail_run(&self, id: &str, error: &str) -> Result<()> {
        self.connection.execute("UPDATE runs SET status = 'failed', record = ? WHERE id = ?", [error, id])?;
        Ok(())
    }

    /// Ends the run, records its adapter and, if that was promoted, makes it live: all or nothing.
    pub fn finish_run(&self, id: &str, report: &str, adapter: Option<&AdapterRecord>) -> Result<()> {
        self.write(|transaction| {
            if let Some(adapter) = adapter {
                self.add_adapter(adapter)?;
                if adapter.standing == Standing::Promoted {
                    ensure!(
                        self.live_adapter(&adapter.base_hash)? == adapter.rival,
                        "the live adapter changed during the gate"
                    );
                    self.activate(&adapter.base_hash, Some(&adapter.id))?;
                }
            }
            transaction.execute("UPDATE runs SET status = 'finished', record = ? WHERE id = ?", [report, id])?;
            Ok(())
        })
    }
}
