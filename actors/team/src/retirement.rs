//! Tells a person which adapters their command has retired, or has brought back.

use std::collections::BTreeMap;

use anyhow::Result;
use ragwell_core::Call;
use ragwell_store::{AdapterRecord, Retirement, Store};

/// Why the adapter is retired, and what would undo that.
pub fn explain(retirement: &Retirement) -> String {
    let remedy = match retirement {
        Retirement::Removed(_) => "adding the same text again".into(),
        Retirement::KeptOut(name) | Retirement::Restricted(name) => format!("`ragwell collections let-in {name}`"),
    };
    format!("it learned from {retirement}; `ragwell improve` trains without that, and {remedy} undoes the retirement")
}

/// The live adapter of each base that has any.
fn live_adapters<'a>(store: &Store, records: &'a [AdapterRecord]) -> Result<BTreeMap<&'a str, Option<String>>> {
    let mut live = BTreeMap::new();
    for AdapterRecord { base_hash, .. } in records {
        if !live.contains_key(base_hash.as_str()) {
            live.insert(base_hash.as_str(), store.live_adapter(base_hash)?);
        }
    }
    Ok(live)
}

/// Does `work`, and leaves a note for each adapter that it retires and for each change in what answers.
pub fn noting_changes<T>(store: &Store, call: &Call, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let records = store.adapters()?;
    let mut in_use = Vec::new();
    for AdapterRecord { id, .. } in &records {
        if store.retirement(id)?.is_none() {
            in_use.push(id);
        }
    }
    let live_before = live_adapters(store, &records)?;
    let result = work()?;
    for id in in_use {
        if let Some(retirement) = store.retirement(id)? {
            call.note(format!("adapter {id} is retired: {}", explain(&retirement)))?;
        }
    }
    for (base, live) in live_adapters(store, &records)? {
        if live != live_before[base] {
            let name = live.map_or("the base model".into(), |id| format!("adapter {id}"));
            call.note(format!("{name} answers now"))?;
        }
    }
    Ok(result)
}
