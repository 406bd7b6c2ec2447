//! The two object stores, for what is too large for a message.

use std::io::Read;
use std::time::Duration;

use anyhow::Result;
use async_nats::jetstream::Context;
use async_nats::jetstream::object_store::{self, InfoErrorKind, Object, ObjectMetadata, ObjectStore};
use async_nats::jetstream::stream::StorageType;
use bytes::Bytes;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::runtime::EnterGuard;

use super::{Bus, runtime};

const HOUR: Duration = Duration::from_secs(3600);
/// Each chunk waits for its acknowledgement, so larger ones are faster.
const CHUNK_BYTES: usize = 512 << 10;

#[derive(Clone, Copy)]
pub enum Depot {
    /// Adapters, gradients and images.
    Parcels,
    /// Models' files, by their hashes.
    Models,
}

impl Depot {
    fn bucket(self, cluster: &str) -> String {
        format!("{cluster}_{}", ["parcels", "models"][self as usize])
    }

    pub(super) async fn furnish(self, jetstream: &Context, cluster: &str) -> Result<ObjectStore> {
        let bucket = self.bucket(cluster);
        let (storage, max_age) = match self {
            Self::Parcels => (StorageType::Memory, HOUR),
            Self::Models => (StorageType::File, 24 * HOUR),
        };
        if let Ok(store) = jetstream.get_object_store(&bucket).await {
            return Ok(store);
        }
        Ok(jetstream
            .create_object_store(object_store::Config { bucket, storage, max_age, ..Default::default() })
            .await?)
    }
}

/// An object's bytes. Its last read fails unless they have the digest that it was stored with.
pub struct Reader<'a> {
    bus: &'a Bus,
    object: Object,
    /// Dropping the object starts a task.
    _runtime: EnterGuard<'static>,
}

impl Read for Reader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        self.bus.wait(async { Ok(self.object.read(buffer).await?) }).map_err(std::io::Error::other)
    }
}

impl Reader<'_> {
    pub fn into_bytes(mut self) -> Result<Bytes> {
        let mut bytes = Vec::with_capacity(self.object.info.size + 1);
        while self.bus.wait(async { Ok(self.object.read_buf(&mut bytes).await?) })? > 0 {}
        Ok(bytes.into())
    }
}

impl Bus {
    fn depot(&self, depot: Depot) -> &ObjectStore {
        match depot {
            Depot::Parcels => &self.stores.parcels,
            Depot::Models => &self.stores.models,
        }
    }

    /// The most that goes into one message, with room for what is around it.
    pub fn chunk_bytes(&self) -> usize {
        CHUNK_BYTES.min(self.client.server_info().max_payload / 2)
    }

    pub fn has(&self, depot: Depot, name: &str) -> Result<bool> {
        self.ask(async || match self.depot(depot).info(name).await {
            Err(error) if error.kind() == InfoErrorKind::NotFound => Ok(false),
            info => Ok(!info?.deleted),
        })
    }

    pub fn put(&self, depot: Depot, name: &str, mut contents: impl AsyncRead + Unpin) -> Result<()> {
        let described = ObjectMetadata { chunk_size: Some(self.chunk_bytes()), ..name.into() };
        let stored = self.wait_long(async { Ok(self.depot(depot).put(described, &mut contents).await?) });
        if stored.is_err() {
            // The chunks so far would stay under no name, and keep a full store full. All that is in it can be sent again.
            let stream = format!("OBJ_{}", depot.bucket(&self.settings.name));
            let _ = self.wait(async { Ok(self.jetstream.get_stream(stream).await?.purge().await?) });
        }
        stored.map(drop)
    }

    pub fn get(&self, depot: Depot, name: &str) -> Result<Reader<'_>> {
        let object = self.wait(async { Ok(self.depot(depot).get(name).await?) })?;
        Ok(Reader { bus: self, object, _runtime: runtime().enter() })
    }

    /// Does not wait. A parcel that cannot be deleted expires.
    pub fn discard(&self, parcel: &str) {
        let (store, parcel) = (self.stores.parcels.clone(), parcel.to_owned());
        runtime().spawn(async move { store.delete(parcel).await });
    }
}
