//! Adapters' lineage, and which one is live for each base.

use anyhow::{Result, ensure};
use rusqlite::params;

use crate::Store;

/// What the gate made of an adapter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Promoted,
    Rejected,
    Inconclusive,
    /// Inconclusive, and a person has since chosen what is live.
    SetAside,
    Imported,
    /// Made for a report, and not judged.
    Measured,
}

impl Standing {
    pub fn name(self) -> &'static str {
        ["promoted", "rejected", "inconclusive", "set aside", "imported", "measured"][self as usize]
    }

    fn named(name: &str) -> Self {
        [Self::Promoted, Self::Rejected, Self::Inconclusive, Self::SetAside, Self::Measured]
            .into_iter()
            .find(|one| one.name() == name)
            .unwrap_or(Self::Imported)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct AdapterRecord {
    pub id: String,
    pub base_hash: String,
    pub base_name: String,
    pub parent: Option<String>,
    /// The adapter that was live when the gate judged this one.
    pub rival: Option<String>,
    pub run: Option<String>,
    pub standing: Standing,
    pub reason: String,
}

impl Store {
    /// Oldest first, for every base.
    pub fn adapters(&self) -> Result<Vec<AdapterRecord>> {
        let sql = "SELECT id, base_hash, base_name, parent, rival, run, verdict, reason FROM adapters ORDER BY rowid";
        self.rows(sql, [], |row| {
            Ok(AdapterRecord {
                id: row.get(0)?,
                base_hash: row.get(1)?,
                base_name: row.get(2)?,
                parent: row.get(3)?,
                rival: row.get(4)?,
                run: row.get(5)?,
                standing: Standing::named(&row.get::<_, String>(6)?),
                reason: row.get(7)?,
            })
        })
    }

    /// Records an adapter whose file is already on disk. A known one keeps its lineage and takes the new verdict.
    pub fn add_adapter(&self, adapter: &AdapterRecord) -> Result<()> {
        let AdapterRecord { id, base_hash, base_name, parent, rival, run, standing, reason } = adapter;
        self.connection.execute(
            "INSERT INTO adapters (id, base_hash, base_name, parent, rival, run, verdict, reason) VALUES (?, ?, ?, ?, ?, ?, ?, ?)
             ON CONFLICT DO UPDATE SET rival = excluded.rival, run = excluded.run, verdict = excluded.verdict, reason = excluded.reason
             WHERE excluded.verdict NOT IN ('imported', 'measured')",
            params![id, base_hash, base_name, parent, rival, run, standing.name(), reason],
        )?;
        Ok(())
    }

    pub fn live_adapter(&self, base_hash: &str) -> Result<Option<String>> {
        let sql = "SELECT adapter FROM activations WHERE base_hash = ? ORDER BY id DESC LIMIT 1";
        Ok(self.value::<Option<String>>(sql, [base_hash])?.flatten())
    }

    /// `None` is the bare base.
    pub fn activate(&self, base_hash: &str, adapter: Option<&str>) -> Result<()> {
        if self.live_adapter(base_hash)?.as_deref() != adapter {
            self.connection
                .execute("INSERT INTO activations (base_hash, adapter) VALUES (?, ?)", params![base_hash, adapter])?;
        }
        Ok(())
    }

    /// So that no run goes on from a candidate that the gate left undecided.
    pub fn set_aside_undecided(&self, base_hash: &str) -> Result<()> {
        let sql = "UPDATE adapters SET verdict = 'set aside' WHERE verdict = 'inconclusive' AND base_hash = ?";
        self.connection.execute(sql, [base_hash])?;
        Ok(())
    }

    /// Undoes the last activation for either base.
    pub fn roll_back(&self, base_hashes: [&str; 2]) -> Result<()> {
        let sql = "DELETE FROM activations WHERE id = (SELECT max(id) FROM activations WHERE base_hash IN (?, ?))";
        let undone = self.connection.execute(sql, base_hashes)?;
        ensure!(undone > 0, "there is nothing to roll back: the base model is answering; see `ragwell adapters list`");
        Ok(())
    }
}
