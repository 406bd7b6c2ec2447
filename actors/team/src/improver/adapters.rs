//! Improving's adapters, in the database.

use anyhow::Result;
use ragwell_improving::parts::Adapters;
use ragwell_improving::records::{AdapterRecord, Base, Standing};
use ragwell_store::{self as store, Store};

pub struct StoredAdapters<'a>(pub &'a Store);

impl Adapters for StoredAdapters<'_> {
    fn all(&self) -> Result<Vec<AdapterRecord>> {
        Ok(self.0.adapters()?.into_iter().map(from_stored).collect())
    }

    fn live(&self, base_hash: &str) -> Result<Option<String>> {
        self.0.live_adapter(base_hash)
    }

    fn last_live_where(&self, base_hash: &str, fits: &dyn Fn(&str) -> Result<bool>) -> Result<Option<String>> {
        self.0.last_live_where(base_hash, fits)
    }

    fn activate(&self, base_hash: &str, adapter: Option<&str>) -> Result<()> {
        self.0.activate(base_hash, adapter)
    }

    fn is_retired(&self, adapter: &str) -> Result<bool> {
        Ok(self.0.retirement(adapter)?.is_some())
    }

    fn outdated_source(&self, adapter: &str, any_edit: bool) -> Result<Option<String>> {
        self.0.outdated_source(adapter, any_edit)
    }

    fn newest_learned(&self, adapter: Option<&str>) -> Result<i64> {
        self.0.newest_example_of(adapter)
    }
}

fn from_stored(record: store::AdapterRecord) -> AdapterRecord {
    let standing = match record.standing {
        store::Standing::Promoted => Standing::Promoted,
        store::Standing::Rejected => Standing::Rejected,
        store::Standing::Inconclusive => Standing::Inconclusive,
        store::Standing::SetAside => Standing::SetAside,
        store::Standing::Imported => Standing::Imported,
        store::Standing::Measured => Standing::Measured,
    };
    AdapterRecord {
        id: record.id,
        base: Base { name: record.base_name, hash: record.base_hash },
        parent: record.parent,
        rival: record.rival,
        standing,
        reason: record.reason,
    }
}

pub fn to_stored(record: AdapterRecord, run: &str) -> store::AdapterRecord {
    let standing = match record.standing {
        Standing::Promoted => store::Standing::Promoted,
        Standing::Rejected => store::Standing::Rejected,
        Standing::Inconclusive => store::Standing::Inconclusive,
        Standing::SetAside => store::Standing::SetAside,
        Standing::Imported => store::Standing::Imported,
        Standing::Measured => store::Standing::Measured,
    };
    store::AdapterRecord {
        id: record.id,
        base_hash: record.base.hash,
        base_name: record.base.name,
        parent: record.parent,
        rival: record.rival,
        run: Some(run.into()),
        standing,
        reason: record.reason,
    }
}
