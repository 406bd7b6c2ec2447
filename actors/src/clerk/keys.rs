//! Making keys, and telling whose one is.

use anyhow::{Result, ensure};
use ragwell_store::{CollectionRecord, KeyRecord};
use serde::{Deserialize, Serialize};

use super::Clerk;
use crate::supervision::{Call, Handle, Request};
use crate::{retirement, scope};

const MAX_NAME_CHARS: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Reader,
    Admin,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Key {
    pub name: String,
    pub role: Role,
    /// `None` is all of them.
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
    Remove(String),
}

/// With the secret that was shown, if any.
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

impl Clerk {
    fn add_key(&self, Key { name, role, collections }: Key) -> Result<(Key, String)> {
        let name = name.trim().to_lowercase();
        ensure!(
            (1..=MAX_NAME_CHARS).contains(&name.chars().count())
                && name.chars().all(|c| c.is_alphanumeric() || "-_.@".contains(c)),
            "a key's name must have from 1 to {MAX_NAME_CHARS} letters, digits or the signs - _ . @"
        );
        ensure!(
            role == Role::Reader || collections.is_none(),
            "an admin sees every collection; leave out --collection, or make it a reader's key"
        );
        let spelled =
            |names: Vec<String>| names.iter().map(|name| scope::collection_name(name)).collect::<Result<Vec<_>>>();
        let mut collections = collections.map(spelled).transpose()?;
        collections.iter_mut().for_each(|names| names.sort());
        collections.iter_mut().for_each(Vec::dedup);
        let secret = format!("rw-{}", ragwell_task::digest(rand::random::<[u8; 32]>()));
        let record = KeyRecord { name, admin: role == Role::Admin, collections };
        self.store.add_key(&record, &secret)?;
        Ok((record.into(), secret))
    }
}

impl Handle<Keys> for Clerk {
    fn handle(&mut self, order: Keys, call: &Call) -> Result<(Vec<Key>, Option<String>)> {
        match order {
            Keys::List => {}
            Keys::Add(key) => {
                let open_before = self.store.collection_records()?;
                let (key, secret) = retirement::noting_changes(&self.store, call, || self.add_key(key))?;
                for CollectionRecord { name, .. } in open_before.iter().filter(|one| one.training) {
                    if !self.store.may_train_on(name)? {
                        call.report(scope::note_on_restricted(name))?;
                    }
                }
                return Ok((vec![key], Some(secret)));
            }
            Keys::Remove(name) => {
                let remove = || self.store.remove_key(&name.trim().to_lowercase());
                let was_there = retirement::noting_changes(&self.store, call, remove)?;
                ensure!(was_there, "there is no key `{name}`; `ragwell keys` lists them");
            }
        }
        Ok((self.store.keys()?.into_iter().map(Into::into).collect(), None))
    }
}

impl Handle<Identify> for Clerk {
    fn handle(&mut self, Identify(secret): Identify, _: &Call) -> Result<Identified> {
        Ok(match secret.map(|secret| self.store.key_with(&secret)).transpose()?.flatten() {
            Some(record) => Identified::Holder(record.into()),
            None if self.store.has_keys()? => Identified::Stranger,
            None => Identified::Open,
        })
    }
}
