//! Making keys, and telling whose a key is.

use anyhow::{Result, ensure};
use ragwell_core::{Call, Missing, Request, collection_name, require};
use ragwell_search::scope::note_on_restricted;
use ragwell_store::{CollectionRecord, KeyRecord};
use ragwell_supervision::Handle;
use serde::{Deserialize, Serialize};

use super::actor::Clerk;
use crate::retirement;

const MAX_NAME_CHARS: usize = 64;

/// What a key may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// Asks, searches and rates.
    Reader,
    /// Also manages documents, runs and adapters.
    Admin,
}

/// An API key, without its secret.
#[derive(Clone, Debug, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Key {
    /// The key's name.
    pub name: String,
    /// What the key may do.
    pub role: Role,
    /// The collections that the key may read; `None` is all of them.
    pub collections: Option<Vec<String>>,
}

impl From<KeyRecord> for Key {
    fn from(KeyRecord { name, admin, collections }: KeyRecord) -> Self {
        Self { name, role: if admin { Role::Admin } else { Role::Reader }, collections }
    }
}

/// Each replies with the list as it is afterwards; `Add`, with the new key and its secret alone.
#[derive(Serialize, Deserialize)]
pub enum Keys {
    List,
    Add(Key),
    /// Gives the key of that name another role or other collections.
    Change(Key),
    Remove(String),
}

/// Asks whose key this secret is, if one was shown.
#[derive(Serialize, Deserialize)]
pub struct Identify(pub Option<String>);

#[derive(Serialize, Deserialize)]
pub enum Identified {
    /// There are no keys at all.
    Open,
    Holder(Key),
    Stranger,
}

impl Request for Keys {
    type Reply = (Vec<Key>, Option<String>);
}

impl Request for Identify {
    type Reply = Identified;
}

fn sorted_names(typed: &[String]) -> Result<Vec<String>> {
    let mut names = typed.iter().map(|name| collection_name(name)).collect::<Result<Vec<_>>>()?;
    names.sort();
    names.dedup();
    Ok(names)
}

fn record_of(Key { name, role, collections }: Key) -> Result<KeyRecord> {
    let name = name.trim().to_lowercase();
    require!(
        (1..=MAX_NAME_CHARS).contains(&name.chars().count())
            && name.chars().all(|c| c.is_alphanumeric() || "-_.@".contains(c)),
        "a key's name must have from 1 to {MAX_NAME_CHARS} letters, digits or the signs - _ . @"
    );
    require!(
        role == Role::Reader || collections.is_none(),
        "an admin sees every collection; leave out --collection, or make it a reader's key"
    );
    let collections = collections.map(|names| sorted_names(&names)).transpose()?;
    Ok(KeyRecord { name, admin: role == Role::Admin, collections })
}

fn missing(name: &str) -> Missing {
    Missing(format!("there is no key `{name}`; `ragwell keys` lists them"))
}

impl Clerk {
    /// Says which collections and adapters the change has closed to training or retired.
    fn noting_effects<T>(&self, call: &Call, change: impl FnOnce() -> Result<T>) -> Result<T> {
        let open_before = self.store.collection_records()?;
        let result = retirement::noting_changes(&self.store, call, change)?;
        for CollectionRecord { name, .. } in open_before.iter().filter(|one| one.training) {
            if !self.store.may_train_on(name)? {
                call.note(note_on_restricted(name))?;
            }
        }
        Ok(result)
    }
}

impl Handle<Keys> for Clerk {
    fn handle(&mut self, order: Keys, call: &Call) -> Result<(Vec<Key>, Option<String>)> {
        match order {
            Keys::List => {}
            Keys::Add(key) => {
                let record = record_of(key)?;
                let secret = format!("rw-{}", ragwell_core::digest(rand::random::<[u8; 32]>()));
                self.noting_effects(call, || self.store.add_key(&record, &secret))?;
                return Ok((vec![record.into()], Some(secret)));
            }
            Keys::Change(key) => {
                let record = record_of(key)?;
                ensure!(self.noting_effects(call, || self.store.change_key(&record))?, missing(&record.name));
            }
            Keys::Remove(name) => {
                let remove = || self.store.remove_key(&name.trim().to_lowercase());
                ensure!(self.noting_effects(call, remove)?, missing(&name));
            }
        }
        Ok((self.store.keys()?.into_iter().map(Into::into).collect(), None))
    }
}

impl Handle<Identify> for Clerk {
    fn handle(&mut self, Identify(secret): Identify, _: &Call) -> Result<Identified> {
        let record = match secret {
            Some(secret) => self.store.key_with(&secret)?,
            None => None,
        };
        Ok(match record {
            Some(record) => Identified::Holder(record.into()),
            None if self.store.has_keys()? => Identified::Stranger,
            None => Identified::Open,
        })
    }
}
