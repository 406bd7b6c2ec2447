//! NATS for threads that block. Every call ends within a few seconds of the server's silence, with `Fault::Cluster`.

mod connecting;
mod depots;
mod queues;

use std::collections::BTreeMap;
use std::sync::LazyLock;
use std::sync::atomic::Ordering;
use std::time::Duration;

use anyhow::{Result, anyhow};
use async_nats::connection::State;
use async_nats::jetstream::object_store::ObjectStore;
use async_nats::jetstream::stream::{self, DiscardPolicy, RetentionPolicy, StorageType, Stream};
use async_nats::jetstream::{self, kv};
use async_nats::{Client, Message};
use bytes::Bytes;
use futures_util::future::try_join_all;
use futures_util::{StreamExt, TryStreamExt};
use tokio::runtime::Runtime;
use tokio::task::AbortHandle;

pub use depots::Depot;
pub use queues::Delivery;

use super::ClusterSettings;
use crate::supervision::Fault;

const TIMEOUT: Duration = Duration::from_secs(10);
const CHECK_EVERY: Duration = Duration::from_millis(100);
/// A job that nobody has taken by then is sent again, if it is still wanted.
const JOBS_LAST: Duration = Duration::from_secs(600);

/// Its thread has the priority of the one that first asks for it.
pub fn runtime() -> &'static Runtime {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).thread_name("nats").enable_all().build();
        runtime.expect("the system starts a thread")
    });
    &RUNTIME
}

pub struct Bus {
    pub settings: ClusterSettings,
    client: Client,
    jetstream: jetstream::Context,
    stores: Stores,
}

/// These only name what is on the server, so they outlast its restart.
struct Stores {
    jobs: Stream,
    leases: kv::Store,
    parcels: ObjectStore,
    models: ObjectStore,
}

impl Stores {
    /// Makes those that the server lacks. All but the models stay in its memory, so no document's text reaches its disk.
    async fn furnish(jetstream: &jetstream::Context, settings: &ClusterSettings) -> Result<Self> {
        let (name, storage) = (&settings.name, StorageType::Memory);
        let jobs = stream::Config {
            name: format!("{name}_jobs"),
            subjects: vec![format!("{name}.jobs.*")],
            retention: RetentionPolicy::WorkQueue,
            max_age: JOBS_LAST,
            storage,
            ..Default::default()
        };
        // The stream that `create_key_value` would make. That cannot read the account's limits from a server of 2.9.
        let bucket = format!("{name}_leases");
        let leases = stream::Config {
            name: format!("KV_{bucket}"),
            subjects: vec![format!("$KV.{bucket}.>")],
            max_messages_per_subject: 1,
            max_age: settings.lease(),
            discard: DiscardPolicy::New,
            allow_rollup: true,
            allow_direct: true,
            deny_delete: true,
            storage,
            ..Default::default()
        };
        jetstream.create_or_update_stream(leases).await?;
        Ok(Self {
            jobs: jetstream.get_or_create_stream(jobs).await?,
            leases: jetstream.get_key_value(bucket).await?,
            parcels: Depot::Parcels.furnish(jetstream, name).await?,
            models: Depot::Models.furnish(jetstream, name).await?,
        })
    }
}

impl Bus {
    fn fault(&self, cause: impl std::fmt::Display) -> anyhow::Error {
        let url = &self.settings.url;
        anyhow!(Fault::Cluster(match self.client.connection_state() {
            State::Connected => format!(
                "the NATS server at {url} failed ({cause}); see its log, and JetStream's limits on memory and disk"
            ),
            _ => format!("the connection to the NATS server at {url} is lost; start that again, or check the network"),
        }))
    }

    /// For work whose every step has a timeout of its own.
    fn wait_long<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let connection = self.connections();
        // A reply that was on its way when the connection broke never comes.
        let broken = async {
            while self.client.connection_state() == State::Connected && self.connections() == connection {
                tokio::time::sleep(CHECK_EVERY).await;
            }
        };
        let watched = async {
            tokio::select! {
                biased;
                () = broken => Err(anyhow!("the connection broke")),
                result = work => result,
            }
        };
        runtime().block_on(watched).map_err(|cause| self.fault(cause))
    }

    fn wait<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        self.wait_long(async { tokio::time::timeout(TIMEOUT, work).await.map_err(|_| anyhow!("it does not answer"))? })
    }

    /// A server that was restarted has lost its streams, so a failure is tried once more with those made again.
    fn ask<T>(&self, work: impl AsyncFn() -> Result<T>) -> Result<T> {
        self.wait(async {
            if let Ok(result) = work().await {
                return Ok(result);
            }
            Stores::furnish(&self.jetstream, &self.settings).await?;
            work().await
        })
    }

    pub fn unique_subject(&self) -> String {
        self.client.new_inbox()
    }

    /// It rises with each reconnection.
    pub fn connections(&self) -> u64 {
        self.client.statistics().connects.load(Ordering::Relaxed)
    }

    /// The bytes that were sent, and those that were received.
    pub fn traffic(&self) -> [u64; 2] {
        let statistics = self.client.statistics();
        [&statistics.out_bytes, &statistics.in_bytes].map(|count| count.load(Ordering::Relaxed))
    }

    pub(super) fn put_key(&self, key: &str, value: Bytes) -> Result<()> {
        self.ask(async || Ok(self.stores.leases.put(key, value.clone()).await?)).map(drop)
    }

    pub(super) fn delete_key(&self, key: &str) -> Result<()> {
        self.wait(async { Ok(self.stores.leases.delete(key).await?) })
    }

    pub(super) fn key(&self, key: &str) -> Result<Option<Bytes>> {
        self.ask(async || Ok(self.stores.leases.get(key).await?))
    }

    /// By the rest of their names.
    pub(super) fn keys_under(&self, prefix: &str) -> Result<BTreeMap<String, Bytes>> {
        self.ask(async || {
            // Unlike `keys`, this needs no consumer, and cannot be left waiting for a key that has just expired.
            let subjects =
                self.stores.leases.stream.info_with_subjects(format!("{}{prefix}>", self.stores.leases.prefix)).await?;
            let subjects: Vec<(String, usize)> = subjects.try_collect().await?;
            let read = async |(subject, _): (String, usize)| {
                let key = &subject[self.stores.leases.prefix.len()..];
                anyhow::Ok(self.stores.leases.get(key).await?.map(|value| (key[prefix.len()..].to_owned(), value)))
            };
            Ok(try_join_all(subjects.into_iter().map(read)).await?.into_iter().flatten().collect())
        })
    }

    /// Answers every request to a subject under `prefix` with yes or no. `judge` must not block.
    pub fn listen(&self, prefix: &str, judge: impl Fn(&str, &[u8]) -> bool + Send + 'static) -> Result<AbortHandle> {
        let (client, subject) = (self.client.clone(), format!("{prefix}.*"));
        self.wait(async {
            let mut requests = client.subscribe(subject).await?;
            let answering = async move {
                while let Some(Message { subject, payload, reply, .. }) = requests.next().await {
                    let verdict = Bytes::from(vec![u8::from(judge(&subject, &payload))]);
                    if let Some(reply) = reply {
                        // The asker asks again.
                        let _ = client.publish(reply, verdict).await;
                    }
                }
            };
            Ok(tokio::spawn(answering).abort_handle())
        })
    }

    /// `None` if nobody listens.
    pub fn request(&self, subject: &str, payload: Bytes) -> Result<Option<bool>> {
        self.wait(async {
            let request = async_nats::Request::new().payload(payload).timeout(Some(self.settings.lease() / 2));
            match self.client.send_request(subject.to_owned(), request).await {
                Err(error) if error.kind() == async_nats::RequestErrorKind::NoResponders => Ok(None),
                reply => Ok(Some(reply?.payload[..] == [1])),
            }
        })
    }
}
