//! `keys`, `collections`, `backup`, `fetch` and `mcp`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Subcommand;
use ragwell_actors::clerk::{Collection, Collections, Key, Keys, Role};
use serde_json::{Value, json};

use super::commands::Program;
use super::conversation::read_line;
use super::output::{print, warn};
use super::wording::count;
use crate::http::{Caller, mcp};

#[derive(Subcommand)]
pub enum Administer {
    /// Make and remove the keys that the daemon accepts
    Keys {
        #[command(subcommand)]
        action: Option<KeyAction>,
    },
    /// List the collections, and keep one out of training
    Collections {
        #[command(subcommand)]
        action: Option<CollectionAction>,
    },
    /// Write the library, its adapters, uploads and settings to one file
    Backup { file: PathBuf },
    /// Download and convert the profile's models, for use without a network
    Fetch,
}

#[derive(Subcommand)]
pub enum KeyAction {
    /// Show every key's name, role and collections
    List,
    /// Make a key, and show it this once
    Add {
        name: String,
        /// A reader asks and gives feedback; an admin may do everything
        #[arg(long, default_value = "reader", value_parser = ["reader", "admin"], ignore_case = true)]
        role: String,
        /// Let a reader see only this collection; repeat it for more
        #[arg(long, value_name = "NAME")]
        collection: Vec<String>,
    },
    /// Refuse a key from now on
    Remove { name: String },
}

#[derive(Subcommand)]
pub enum CollectionAction {
    /// Show each with its number of documents
    List,
    /// Train on nothing from it, and retire the adapters that have
    KeepOut { name: String },
    /// Train on it, even if some key may not read it
    LetIn { name: String },
}

impl Program<'_> {
    pub fn administer(&self, command: Administer) -> Result<()> {
        let environment = &self.ragwell.actors.environment;
        match command {
            Administer::Keys { action } => self.keys(action.unwrap_or(KeyAction::List)),
            Administer::Collections { action } => self.collections(action.unwrap_or(CollectionAction::List)),
            Administer::Backup { file } => {
                let inside = std::path::absolute(&file)?.parent().and_then(|folder| folder.canonicalize().ok());
                anyhow::ensure!(
                    inside.is_none_or(|folder| !environment
                        .data_dir
                        .canonicalize()
                        .is_ok_and(|own| folder.starts_with(own))),
                    "a backup inside the data folder would be lost with it; name a file elsewhere"
                );
                environment
                    .store()?
                    .back_up(&file)
                    .with_context(|| format!("cannot write the backup {}", file.display()))?;
                self.output.result(json!({ "backup": file }), &format!("Wrote {}.", file.display()))
            }
            Administer::Fetch => {
                let (models, cache) = environment.fetch(&self.ragwell.direct_call())?;
                let words = format!("{}\nThey are in {}.", models.join("\n"), cache.display());
                self.output.result(json!({ "models": models, "cache": cache }), &words)
            }
        }
    }

    fn keys(&self, action: KeyAction) -> Result<()> {
        let order = match action {
            KeyAction::List => Keys::List,
            KeyAction::Remove { name } => Keys::Remove(name),
            KeyAction::Add { name, role, collection } => {
                let role = if role.eq_ignore_ascii_case("admin") { Role::Admin } else { Role::Reader };
                Keys::Add(Key { name, role, collections: Some(collection).filter(|names| !names.is_empty()) })
            }
        };
        let (keys, secret) = self.ragwell.send(&self.ragwell.actors.clerk, order)?;
        if let (Some(secret), [Key { name, role, collections }]) = (secret, &keys[..]) {
            warn("Keep it now: only its hash is stored. The daemon asks every request for a key.");
            return self
                .output
                .result(json!({ "key": secret, "name": name, "role": role, "collections": collections }), &secret);
        }
        let line = |Key { name, role, collections }: &Key| {
            let seen = collections.as_ref().map_or("every collection".into(), |names| names.join(", "));
            format!("{name}: {}, {seen}\n", if *role == Role::Admin { "admin" } else { "reader" })
        };
        let none = "There are no keys, so the daemon serves only its own user on this machine. Make one with `ragwell keys add NAME`.";
        self.output.result(
            json!({ "keys": keys }),
            &if keys.is_empty() { none.into() } else { keys.iter().map(line).collect::<String>() },
        )
    }

    fn collections(&self, action: CollectionAction) -> Result<()> {
        let order = match action {
            CollectionAction::List => Collections::List,
            CollectionAction::KeepOut { name } => Collections::SetTraining(name, false),
            CollectionAction::LetIn { name } => Collections::SetTraining(name, true),
        };
        let collections = self.ragwell.send(&self.ragwell.actors.clerk, order)?;
        let line = |Collection { name, documents, training }: &Collection| {
            let state = if *training { "" } else { ", kept out of training" };
            format!("{name}: {}{state}\n", count(*documents as usize, "document"))
        };
        let words: String = collections.iter().map(line).collect();
        self.output.result(
            json!({ "collections": collections }),
            if words.is_empty() { "The library is empty." } else { &words },
        )
    }

    /// Until standard input ends.
    pub fn speak_mcp(&self) -> Result<()> {
        // Standard output is the protocol's alone.
        let ragwell = self.ragwell.with_progress(drop);
        while let Some(line) = read_line()? {
            // A client starts a server that has ended again, but would go on calling one that only fails.
            ragwell.daemon.iter().try_for_each(|daemon| daemon.check())?;
            let response = match serde_json::from_str(&line) {
                _ if line.is_empty() => None,
                Ok(message) => mcp::respond(&message, &Caller::default(), &ragwell),
                Err(cause) => Some(mcp::error(&Value::Null, mcp::PARSE_ERROR, &cause.to_string())),
            };
            response.map(|response| print(&format!("{response}\n"))).transpose()?;
        }
        Ok(())
    }
}
