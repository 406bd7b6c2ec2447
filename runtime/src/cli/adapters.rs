//! `adapters`.

use anyhow::Result;
use serde_json::json;

use super::arguments::AdapterAction;
use super::commands::Program;
use super::wording;

/// What an export or an import adds to the list of adapters.
struct Transfer {
    /// The key in the JSON.
    key: &'static str,
    value: String,
    words: String,
}

impl Program<'_> {
    pub fn manage_adapters(&self, action: AdapterAction) -> Result<()> {
        match action {
            AdapterAction::List => self.list_adapters(None),
            AdapterAction::Use { id } => {
                self.ragwell.use_adapter(&id)?;
                self.list_adapters(None)
            }
            AdapterAction::Judge { id, budget } => {
                let report = self.ragwell.judge_adapter(&id, budget)?;
                self.output.result(&report, &wording::run(&report))
            }
            AdapterAction::Rollback => {
                self.ragwell.roll_back()?;
                self.list_adapters(None)
            }
            AdapterAction::Export { id, path, merged } => {
                if merged {
                    self.ragwell.export_merged(id.as_deref(), &path)?;
                } else {
                    self.ragwell.export_adapter(id.as_deref(), &path)?;
                }
                let words = format!("Wrote {}.", path.display());
                self.list_adapters(Some(Transfer { key: "exported", value: path.display().to_string(), words }))
            }
            AdapterAction::Import { path } => {
                let id = self.ragwell.import_adapter(path)?;
                let words = format!("Imported {id}; `ragwell adapters use {id}` makes it live.");
                self.list_adapters(Some(Transfer { key: "imported", value: id, words }))
            }
        }
    }

    fn list_adapters(&self, transfer: Option<Transfer>) -> Result<()> {
        let adapters = self.ragwell.adapters()?;
        let mut value = json!(adapters);
        let mut words = wording::adapters(&adapters);
        if let Some(transfer) = transfer {
            value[transfer.key] = transfer.value.into();
            words = format!("{}\n{words}", transfer.words);
        }
        self.output.result(value, &words)
    }
}
