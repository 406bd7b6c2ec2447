//! The keys that a daemon accepts.

use ragwell_team::clerk::{Identified, Identify, Key, Keys};

use super::error::{Error, ErrorKind, Result};
use super::handle::Ragwell;

/// A key that has just been made.
#[non_exhaustive]
pub struct NewKey {
    /// The key, with its name and collections as they are stored.
    pub key: Key,
    /// What its holder sends. Only a hash is stored, so it cannot be shown again.
    pub secret: String,
}

impl Ragwell {
    /// Every key.
    pub fn keys(&self) -> Result<Vec<Key>> {
        let (keys, _) = self.send(&self.actors().clerk, Keys::List)?;
        Ok(keys)
    }

    /// Makes a key. From the first key on, a daemon asks every request for one.
    pub fn add_key(&self, key: Key) -> Result<NewKey> {
        let (mut keys, secret) = self.send(&self.actors().clerk, Keys::Add(key))?;
        match keys.pop().zip(secret) {
            Some((key, secret)) => Ok(NewKey { key, secret }),
            None => Err(Error::with_message(ErrorKind::Other, "the key was not made; try again")),
        }
    }

    /// Gives the key of that name another role or other collections; its secret stays. Returns every key.
    pub fn change_key(&self, key: Key) -> Result<Vec<Key>> {
        let (keys, _) = self.send(&self.actors().clerk, Keys::Change(key))?;
        Ok(keys)
    }

    /// Refuses a key from now on. Returns the keys that are left.
    pub fn remove_key(&self, name: &str) -> Result<Vec<Key>> {
        let (keys, _) = self.send(&self.actors().clerk, Keys::Remove(name.into()))?;
        Ok(keys)
    }

    /// Finds the key that has this secret, for [`acting_as`](Self::acting_as).
    pub fn identify(&self, secret: Option<&str>) -> Result<Identified> {
        self.send(&self.actors().clerk, Identify(secret.map(Into::into)))
    }
}
