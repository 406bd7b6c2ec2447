//! Keeps a coordinator's offers from expiring, and uploads the files that workers ask for.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use ragwell_core::lock;
use ragwell_weights::manifest::Entry;

use crate::lease::{Lease, Phase};
use crate::nats::{Bucket, Connection};
use crate::offer::ModelOffer;
use crate::part::Part;

#[derive(Default)]
pub struct Offers {
    by_part: Mutex<BTreeMap<Part, Arc<ModelOffer>>>,
    upload_error: Mutex<Option<String>>,
}

impl Offers {
    /// Starts two threads, so that a long upload does not let the offers expire. Both end when the offers are dropped.
    pub fn start(connection: &Arc<Connection>) -> Result<Arc<Self>> {
        let offers = Arc::new(Self::default());
        repeat("offers", &offers, connection, Self::renew)?;
        repeat("uploads", &offers, connection, Self::upload)?;
        Ok(offers)
    }

    pub fn get(&self, part: Part) -> Option<Arc<ModelOffer>> {
        lock(&self.by_part).get(&part).cloned()
    }

    pub fn add(&self, part: Part, offer: &Arc<ModelOffer>, connection: &Connection) {
        lock(&self.by_part).insert(part, offer.clone());
        // The next renewal makes up for a failure.
        let _ = offer.publish(part, connection);
    }

    /// Why a model's files could not be sent.
    pub fn upload_error(&self) -> Option<String> {
        lock(&self.upload_error).clone()
    }

    pub fn withdraw_all(&self, connection: &Connection) {
        let offers = std::mem::take(&mut *lock(&self.by_part));
        let withdraw = || offers.into_keys().try_for_each(|part| ModelOffer::withdraw(part, connection));
        // The caller may be a thread of a program's async runtime, where nothing may wait for the server.
        std::thread::scope(|scope| {
            // An offer that cannot be withdrawn expires.
            scope.spawn(withdraw);
        });
    }

    fn all(&self) -> BTreeMap<Part, Arc<ModelOffer>> {
        lock(&self.by_part).clone()
    }

    fn renew(&self, connection: &Connection) {
        for (part, offer) in self.all() {
            // Whoever waits for a worker meets the same failure, and reports it.
            if offer.publish(part, connection).is_err() {
                return;
            }
        }
    }

    fn upload(&self, connection: &Connection) {
        let outcome = self.upload_wanted_files(connection);
        *lock(&self.upload_error) = outcome.err().map(|error| format!("{error:#}"));
    }

    fn upload_wanted_files(&self, connection: &Connection) -> Result<()> {
        let offers = self.all();
        if offers.is_empty() {
            return Ok(());
        }
        let wanted = wanted_hashes(connection)?;
        for entry in offers.values().flat_map(|offer| &offer.manifest.entries) {
            if wanted.contains(&entry.hash) && !connection.has_object(Bucket::Models, &entry.hash)? {
                upload_file(entry, connection)
                    .with_context(|| format!("cannot send {} to the workers", entry.path.display()))?;
            }
        }
        Ok(())
    }
}

/// Runs `work` once a heartbeat, on a thread of its own, until the offers are dropped.
fn repeat(
    name: &str,
    offers: &Arc<Offers>,
    connection: &Arc<Connection>,
    work: fn(&Offers, &Connection),
) -> Result<()> {
    let weak_offers = Arc::downgrade(offers);
    let connection = connection.clone();
    std::thread::Builder::new().name(name.into()).spawn(move || {
        while let Some(offers) = weak_offers.upgrade() {
            work(&offers, &connection);
            // If both threads slept with the offers in hand, each would keep them alive for the other.
            drop(offers);
            std::thread::sleep(connection.settings.heartbeat());
        }
    })?;
    Ok(())
}

/// The hashes of the files that workers wait for.
fn wanted_hashes(connection: &Connection) -> Result<Vec<String>> {
    let mut wanted = Vec::new();
    for lease in Lease::all(connection)? {
        for (_, phase) in lease.parts.into_values() {
            if let Phase::Wanting(hashes) = phase {
                wanted.extend(hashes);
            }
        }
    }
    Ok(wanted)
}

fn upload_file(entry: &Entry, connection: &Connection) -> Result<()> {
    let file = tokio::fs::File::from_std(std::fs::File::open(&entry.path)?);
    connection.put_object(Bucket::Models, &entry.hash, file)
}
