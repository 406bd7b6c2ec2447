//! `keys`, `collections`, `backup`, `fetch` and `mcp`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Subcommand;
use serde_json::json;

use super::commands::Program;
use super::input::read_line;
use super::output::{print, warn};
use super::wording::count;
use crate::admin::{Collection, Key, NewKey, Role};
use crate::http::mcp;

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
        match command {
            Administer::Keys { action } => self.keys(action.unwrap_or(KeyAction::List)),
            Administer::Collections { action } => self.collections(action.unwrap_or(CollectionAction::List)),
            Administer::Backup { file } => {
                self.ragwell.back_up(&file)?;
                self.output.result(json!({ "backup": file }), &format!("Wrote {}.", file.display()))
            }
            Administer::Fetch => {
                let fetched = self.ragwell.fetch()?;
                let words = format!("{}\nThey are in {}.", fetched.models.join("\n"), fetched.cache.display());
                self.output.result(json!(fetched), &words)
            }
        }
    }

    fn keys(&self, action: KeyAction) -> Result<()> {
        match action {
            KeyAction::List => self.list_keys(&self.ragwell.keys()?),
            KeyAction::Remove { name } => self.list_keys(&self.ragwell.remove_key(&name)?),
            KeyAction::Add { name, role, collection } => {
                let role = if role.eq_ignore_ascii_case("admin") { Role::Admin } else { Role::Reader };
                let collections = if collection.is_empty() { None } else { Some(collection) };
                self.add_key(Key { name, role, collections })
            }
        }
    }

    fn add_key(&self, key: Key) -> Result<()> {
        let NewKey { key, secret, .. } = self.ragwell.add_key(key)?;
        warn("Keep it now: only its hash is stored. The daemon asks every request for a key.");
        let value = json!({ "key": secret, "name": key.name, "role": key.role, "collections": key.collections });
        self.output.result(value, &secret)
    }

    fn list_keys(&self, keys: &[Key]) -> Result<()> {
        let mut words = String::new();
        if keys.is_empty() {
            words += "There are no keys, so the daemon serves only its own user on this machine. Make one with `ragwell keys add NAME`.";
        }
        for key in keys {
            let role = if key.role == Role::Admin { "admin" } else { "reader" };
            let seen = key.collections.as_ref().map_or("every collection".into(), |names| names.join(", "));
            words += &format!("{}: {role}, {seen}\n", key.name);
        }
        self.output.result(json!({ "keys": keys }), &words)
    }

    fn collections(&self, action: CollectionAction) -> Result<()> {
        let collections = match action {
            CollectionAction::List => self.ragwell.collections()?,
            CollectionAction::KeepOut { name } => self.ragwell.set_training(&name, false)?,
            CollectionAction::LetIn { name } => self.ragwell.set_training(&name, true)?,
        };
        let mut words = String::new();
        if collections.is_empty() {
            words += "The library is empty.";
        }
        for Collection { name, documents, training, .. } in &collections {
            let state = if *training { "" } else { ", kept out of training" };
            words += &format!("{name}: {}{state}\n", count(*documents as usize, "document"));
        }
        self.output.result(json!({ "collections": collections }), &words)
    }

    /// Serves an MCP client until standard input ends.
    pub fn speak_mcp(&self) -> Result<()> {
        // Standard output is the protocol's alone.
        let ragwell = self.ragwell.with_progress(drop);
        while let Some(line) = read_line()? {
            // A client starts a server that has ended again, but would go on calling one that only fails.
            ragwell.check_connection()?;
            if let Some(response) = mcp::respond_to_line(&line, &ragwell) {
                print(&format!("{response}\n"))?;
            }
        }
        Ok(())
    }
}
