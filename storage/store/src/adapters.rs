//! Adapters' lineage, and which one is live for each base.

use anyhow::Result;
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

/// Stores hold this text, and it marks a starter's record.
pub const STARTER_REASON: &str = "the starter, which comes with ragwell";

impl AdapterRecord {
    pub fn is_starter(&self) -> bool {
        self.reason == STARTER_REASON
    }
}

impl Store {
    /// The model that this folder uses unless the settings name one; `None` until that is first needed.
    pub fn default_model(&self) -> Result<Option<String>> {
        self.value("SELECT name FROM default_model", [])
    }

    /// Returns the default model, which is another than `name` if another process chose first.
    pub fn keep_default_model(&self, name: &str) -> Result<String> {
        self.connection.execute("INSERT OR IGNORE INTO default_model VALUES (1, ?)", [name])?;
        Ok(self.default_model()?.unwrap_or_else(|| name.into()))
    }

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

    /// When the adapter was made or imported, in seconds from 1970.
    pub fn adapter_created_at(&self, id: &str) -> Result<i64> {
        Ok(self.value("SELECT created_at FROM adapters WHERE id = ?", [id])?.unwrap_or_default())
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

    /// Records an adapter and, with `goes_live`, makes it live. Neither happens if another process has recorded it.
    pub fn add_adapter_once(&self, adapter: &AdapterRecord, goes_live: bool) -> Result<()> {
        self.write(|_| {
            if self.value::<bool>("SELECT true FROM adapters WHERE id = ?", [&adapter.id])?.is_some() {
                return Ok(());
            }
            self.add_adapter(adapter)?;
            if goes_live { self.activate(&adapter.base_hash, Some(&adapter.id)) } else { Ok(()) }
        })
    }

    /// A retired adapter gives way to what was live before it, for as long as it is retired.
    pub fn live_adapter(&self, base_hash: &str) -> Result<Option<String>> {
        self.last_live_where(base_hash, |_| Ok(true))
    }

    /// The last adapter that was live, is not retired and `fits`; `None` is the bare base.
    pub fn last_live_where(&self, base_hash: &str, fits: impl Fn(&str) -> Result<bool>) -> Result<Option<String>> {
        let sql = "SELECT adapter FROM activations WHERE base_hash = ? ORDER BY id DESC";
        for adapter in self.rows(sql, [base_hash], |row| row.get::<_, Option<String>>(0))? {
            let Some(id) = adapter else { break };
            if self.retirement(&id)?.is_none() && fits(&id)? {
                return Ok(Some(id));
            }
        }
        Ok(None)
    }

    /// `None` is the bare base.
    pub fn activate(&self, base_hash: &str, adapter: Option<&str>) -> Result<()> {
        let sql = "INSERT INTO activations (base_hash, adapter) SELECT ?1, ?2
                   WHERE ?2 IS NOT (SELECT adapter FROM activations WHERE base_hash = ?1 ORDER BY id DESC LIMIT 1)";
        self.execute(sql, params![base_hash, adapter])?;
        Ok(())
    }

    /// So that no run goes on from a candidate that the gate left undecided.
    pub fn set_aside_undecided(&self, base_hash: &str) -> Result<()> {
        let sql = "UPDATE adapters SET verdict = 'set aside' WHERE verdict = 'inconclusive' AND base_hash = ?";
        self.connection.execute(sql, [base_hash])?;
        Ok(())
    }

    /// Undoes the last activation that is in force, for either base. Returns whether there was one.
    pub fn roll_back(&self, bases: [&str; 2]) -> Result<bool> {
        self.write(|_| {
            let Some(last) = self.activations_in_force(bases)?.into_iter().next() else { return Ok(false) };
            self.execute("DELETE FROM activations WHERE base_hash = ? AND id >= ?", params![last.base_hash, last.id])?;
            Ok(true)
        })
    }

    /// The base that rolling back would change, and the adapter that it would then have.
    pub fn after_rolling_back(&self, bases: [&str; 2]) -> Result<Option<(String, Option<String>)>> {
        let mut activations = self.activations_in_force(bases)?.into_iter();
        let Some(last) = activations.next() else { return Ok(None) };
        let earlier = activations.find(|earlier| earlier.base_hash == last.base_hash);
        Ok(Some((last.base_hash, earlier.and_then(|earlier| earlier.adapter))))
    }

    /// Newest first, without those of retired adapters.
    fn activations_in_force(&self, bases: [&str; 2]) -> Result<Vec<Activation>> {
        let sql = "SELECT id, base_hash, adapter FROM activations WHERE base_hash IN (?, ?) ORDER BY id DESC";
        let mut in_force = Vec::new();
        for (id, base_hash, adapter) in self.rows(sql, bases, |row| <(i64, String, Option<String>)>::try_from(row))? {
            if adapter.as_ref().map_or(Ok(None), |adapter| self.retirement(adapter))?.is_none() {
                in_force.push(Activation { id, base_hash, adapter });
            }
        }
        Ok(in_force)
    }
}

struct Activation {
    id: i64,
    base_hash: String,
    adapter: Option<String>,
}
