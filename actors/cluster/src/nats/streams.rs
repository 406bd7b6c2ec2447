//! What a cluster keeps on the server: the jobs' stream, the leases' bucket and two object stores.
//!
//! All but the models stay in the server's memory, so that no document's text reaches its disk.

use std::time::{Duration, Instant};

use anyhow::Result;
use async_nats::jetstream::object_store::{self, ObjectStore};
use async_nats::jetstream::stream::{self, DiscardPolicy, RetentionPolicy, StorageType, Stream};
use async_nats::jetstream::{Context, kv};

use crate::settings::ClusterSettings;

/// A job that nobody has taken by this age is dropped, and is sent again if it is still wanted.
pub const MAX_JOB_AGE: Duration = Duration::from_secs(600);
const HOUR: Duration = Duration::from_secs(3600);
const RETRY_FOR: Duration = Duration::from_secs(2);
const RETRY_PAUSE: Duration = Duration::from_millis(100);

/// These handles only name what is on the server, so they outlast its restart.
pub struct Streams {
    pub jobs: Stream,
    pub leases: kv::Store,
    pub parcels: ObjectStore,
    pub models: ObjectStore,
}

impl Streams {
    /// The server refuses one of two that make the same stream at once, and that one finds it at its next try.
    pub async fn get_or_create(jetstream: &Context, settings: &ClusterSettings) -> Result<Self> {
        let began = Instant::now();
        loop {
            match Self::try_once(jetstream, settings).await {
                Err(_) if began.elapsed() < RETRY_FOR => tokio::time::sleep(RETRY_PAUSE).await,
                result => return result,
            }
        }
    }

    async fn try_once(jetstream: &Context, settings: &ClusterSettings) -> Result<Self> {
        let name = &settings.name;
        let lease_bucket = format!("{name}_leases");
        jetstream.create_or_update_stream(lease_stream(&lease_bucket, settings.lease())).await?;
        Ok(Self {
            jobs: jetstream.get_or_create_stream(job_stream(name)).await?,
            leases: jetstream.get_key_value(lease_bucket).await?,
            parcels: object_store(jetstream, Bucket::Parcels, name).await?,
            models: object_store(jetstream, Bucket::Models, name).await?,
        })
    }
}

fn job_stream(cluster: &str) -> stream::Config {
    stream::Config {
        name: format!("{cluster}_jobs"),
        subjects: vec![format!("{cluster}.jobs.*")],
        retention: RetentionPolicy::WorkQueue,
        max_age: MAX_JOB_AGE,
        storage: StorageType::Memory,
        ..Default::default()
    }
}

/// The stream that `create_key_value` would make. That function cannot read the account's limits from a server of 2.9.
fn lease_stream(bucket: &str, lease: Duration) -> stream::Config {
    stream::Config {
        name: format!("KV_{bucket}"),
        subjects: vec![format!("$KV.{bucket}.>")],
        max_messages_per_subject: 1,
        max_age: lease,
        discard: DiscardPolicy::New,
        allow_rollup: true,
        allow_direct: true,
        deny_delete: true,
        storage: StorageType::Memory,
        ..Default::default()
    }
}

/// One of the two object stores.
#[derive(Clone, Copy)]
pub enum Bucket {
    /// Adapters, gradients and images.
    Parcels,
    /// Models' files, by their hashes.
    Models,
}

impl Bucket {
    pub(super) fn name(self, cluster: &str) -> String {
        match self {
            Self::Parcels => format!("{cluster}_parcels"),
            Self::Models => format!("{cluster}_models"),
        }
    }
}

async fn object_store(jetstream: &Context, bucket: Bucket, cluster: &str) -> Result<ObjectStore> {
    let name = bucket.name(cluster);
    if let Ok(store) = jetstream.get_object_store(&name).await {
        return Ok(store);
    }
    let (storage, max_age) = match bucket {
        Bucket::Parcels => (StorageType::Memory, HOUR),
        Bucket::Models => (StorageType::File, 24 * HOUR),
    };
    let config = object_store::Config { bucket: name, storage, max_age, ..Default::default() };
    Ok(jetstream.create_object_store(config).await?)
}
