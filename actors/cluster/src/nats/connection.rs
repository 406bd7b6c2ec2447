//! The connection to the server, and the ways of waiting for it.

use std::sync::LazyLock;
use std::sync::atomic::Ordering;
use std::time::Duration;

use anyhow::{Result, anyhow};
use async_nats::connection::State;
use async_nats::{Client, jetstream};
use ragwell_core::Fault;
use tokio::runtime::Runtime;

use super::options::{connect_options, explain, is_local, wants_tls};
use super::streams::Streams;
use crate::settings::ClusterSettings;

const TIMEOUT: Duration = Duration::from_secs(10);
const CHECK_EVERY: Duration = Duration::from_millis(100);

/// The runtime's one thread has the priority of the thread that first asks for the runtime.
pub fn runtime() -> &'static Runtime {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).thread_name("nats").enable_all().build();
        runtime.expect("the system starts a thread")
    });
    &RUNTIME
}

pub struct Connection {
    pub settings: ClusterSettings,
    pub(super) client: Client,
    pub(super) jetstream: jetstream::Context,
    pub(super) streams: Streams,
}

impl Connection {
    /// Once it is made, the connection reconnects by itself.
    pub fn open(settings: &ClusterSettings) -> Result<Self> {
        // An error only says that the program has chosen a provider already.
        let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
        let url = &settings.url;
        let address = settings.address()?;
        let options = connect_options(settings)?;
        let connect = async {
            let client = options.connect(address.clone()).await.map_err(|error| explain(&error, url))?;
            Self::with_streams(client, settings).await
        };
        let connection = match runtime().block_on(async { tokio::time::timeout(TIMEOUT, connect).await }) {
            Ok(result) => result,
            Err(_) => Err(format!("the server at {url} does not answer as NATS does; check `cluster.url`")),
        };
        let connection = connection.map_err(Fault::Cluster)?;
        let is_encrypted =
            address.tls_required() || wants_tls(settings) || connection.client.server_info().tls_required;
        if !is_encrypted && !is_local(&address) {
            tracing::warn!(
                "passages and credentials go to {url} unencrypted; give the server a certificate, and use tls://"
            );
        }
        Ok(connection)
    }

    async fn with_streams(client: Client, settings: &ClusterSettings) -> Result<Self, String> {
        let url = &settings.url;
        let jetstream = jetstream::new(client.clone());
        let streams = Streams::get_or_create(&jetstream, settings).await.map_err(|error| {
            format!(
                "cannot make streams on the NATS server at {url} ({error}); start it with --jetstream, and allow this \
                 user that"
            )
        })?;
        Ok(Self { settings: settings.clone(), client, jetstream, streams })
    }

    fn fault(&self, cause: impl std::fmt::Display) -> anyhow::Error {
        let url = &self.settings.url;
        let text = if self.is_connected() {
            format!("the NATS server at {url} failed ({cause}); see its log, and JetStream's limits on memory and disk")
        } else {
            format!("the connection to the NATS server at {url} is lost; start that again, or check the network")
        };
        Fault::Cluster(text).into()
    }

    fn is_connected(&self) -> bool {
        self.client.connection_state() == State::Connected
    }

    /// Waits for as long as the connection holds. Each step of `work` must have a timeout of its own.
    pub(super) fn wait_long<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let epoch = self.epoch();
        // A reply that was on its way when the connection broke never comes.
        let broken = async {
            while self.is_connected() && self.epoch() == epoch {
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

    pub(super) fn wait<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        self.wait_long(async { tokio::time::timeout(TIMEOUT, work).await.map_err(|_| anyhow!("it does not answer"))? })
    }

    /// A server that was restarted has lost its streams, so after a failure they are made again and `work` is repeated.
    pub(super) fn wait_with_retry<T>(&self, work: impl AsyncFn() -> Result<T>) -> Result<T> {
        self.wait(async {
            if let Ok(result) = work().await {
                return Ok(result);
            }
            Streams::get_or_create(&self.jetstream, &self.settings).await?;
            work().await
        })
    }

    pub fn unique_subject(&self) -> String {
        self.client.new_inbox()
    }

    /// A number that rises with each reconnection.
    pub fn epoch(&self) -> u64 {
        self.client.statistics().connects.load(Ordering::Relaxed)
    }

    /// The bytes that were sent, and those that were received.
    pub fn traffic(&self) -> [u64; 2] {
        let statistics = self.client.statistics();
        [statistics.out_bytes.load(Ordering::Relaxed), statistics.in_bytes.load(Ordering::Relaxed)]
    }
}
