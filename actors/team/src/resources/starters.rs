//! The adapters that come with the program. A data folder gets its model's when that is first needed.

use std::sync::LazyLock;

use anyhow::{Context, Result};
use ragwell_core::{Call, prompt};
use ragwell_store::{AdapterRecord, STARTER_REASON, Standing, Store};
use ragwell_weights::{adapter_files, files};

use super::data_dir::DataDir;

/// What a person may call the starter, in place of its id.
pub const NAME: &str = "starter";

static FILES: &[&[u8]] = &[
    #[cfg(not(feature = "no-starters"))]
    include_bytes!("../../../../starters/standard.safetensors"),
    #[cfg(not(feature = "no-starters"))]
    include_bytes!("../../../../starters/edge.safetensors"),
];

static STARTERS: LazyLock<Vec<Starter>> =
    LazyLock::new(|| FILES.iter().map(|file| Starter::read(file).expect("a test reads the files")).collect());

#[derive(Clone)]
struct Starter {
    id: String,
    base_name: String,
    base_hash: String,
    file: &'static [u8],
}

impl Starter {
    fn read(file: &'static [u8]) -> Result<Self> {
        let mut metadata = adapter_files::metadata_in(file)?;
        let mut take = |key: &str| metadata.remove(key).with_context(|| format!("a starter's file lacks `{key}`"));
        Ok(Self {
            id: take("ragwell_id")?,
            base_name: take("ragwell_base_name")?,
            base_hash: take(adapter_files::BASE_KEY)?,
            file,
        })
    }

    fn fits(&self, model: &Identity) -> bool {
        match model {
            Identity::Hash(hash) => *hash == self.base_hash,
            Identity::Name(name) => *name == self.base_name,
        }
    }
}

/// What a model is known by: its weights' hash, or its name until those are downloaded.
pub enum Identity {
    Hash(String),
    Name(String),
}

/// The last starter that this base was given.
pub fn newest<'a>(records: &'a [AdapterRecord], base_hash: &str) -> Option<&'a AdapterRecord> {
    records.iter().rfind(|record| record.base_hash == base_hash && record.is_starter())
}

/// Records the model's starter, once. It goes live, unless an adapter is that was trained from an earlier starter on
/// today's prompts.
pub fn install(model: Identity, data: &DataDir, store: &Store, call: &Call) -> Result<()> {
    let Some(Starter { id, base_name, base_hash, file }) = STARTERS.iter().find(|one| one.fits(&model)).cloned() else {
        return Ok(());
    };
    let records = store.adapters()?;
    // A paused run resumes only against the adapter that was live when it began.
    if records.iter().any(|record| record.id == id) || store.open_run()?.is_some() {
        return Ok(());
    }
    let earlier_starter = newest(&records, &base_hash).map(|record| &record.id);
    let own = store.live_adapter(&base_hash)?.filter(|live| Some(live) != earlier_starter);
    let is_current = |id: &String| {
        data.schooling(id).is_ok_and(|own| own.is_from_starter && own.prompt_version == Some(prompt::VERSION))
    };
    let goes_live = !own.as_ref().is_some_and(is_current);

    files::write_bytes(&data.adapter_path(&id), file)?;
    let record = AdapterRecord {
        id,
        base_hash,
        base_name,
        parent: None,
        rival: None,
        run: None,
        standing: Standing::Imported,
        reason: STARTER_REASON.into(),
    };
    store.add_adapter_once(&record, goes_live)?;
    if let Some(own) = own.filter(|_| goes_live) {
        call.note(format!(
            "the starter adapter answers now in place of {own}, which was never compared with it; `ragwell adapters \
             judge {own}` brings that one back if it answers better"
        ))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_starter_is_small_and_was_trained_on_today_s_prompts() {
        assert_eq!(FILES.len(), 2);
        for file in FILES {
            assert!(file.len() <= 20_000_000 && Starter::read(file).is_ok());
            let metadata = adapter_files::metadata_in(file).unwrap();
            assert_eq!(metadata["ragwell_prompt_version"], prompt::VERSION.to_string());
        }
    }
}
