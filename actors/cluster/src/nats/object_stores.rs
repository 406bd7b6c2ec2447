//! The object stores, for what is too large for a message.

use std::io::Read;

use anyhow::Result;
use async_nats::jetstream::object_store::{InfoErrorKind, Object, ObjectMetadata, ObjectStore};
use bytes::Bytes;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::runtime::EnterGuard;

use super::connection::{Connection, runtime};
use super::streams::Bucket;

/// Each chunk waits for its acknowledgement, so larger chunks are faster.
const CHUNK_BYTES: usize = 512 << 10;

/// Reads an object. The last read fails unless the bytes have the digest that they were stored with.
pub struct ObjectReader<'a> {
    connection: &'a Connection,
    object: Object,
    /// Dropping the object starts a task, which needs the runtime.
    _runtime: EnterGuard<'static>,
}

impl Read for ObjectReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        self.connection.wait(async { Ok(self.object.read(buffer).await?) }).map_err(std::io::Error::other)
    }
}

impl ObjectReader<'_> {
    pub fn into_bytes(mut self) -> Result<Bytes> {
        let mut bytes = Vec::with_capacity(self.object.info.size + 1);
        while self.connection.wait(async { Ok(self.object.read_buf(&mut bytes).await?) })? > 0 {}
        Ok(bytes.into())
    }
}

impl Connection {
    fn object_store(&self, bucket: Bucket) -> &ObjectStore {
        match bucket {
            Bucket::Parcels => &self.streams.parcels,
            Bucket::Models => &self.streams.models,
        }
    }

    /// The most bytes that go into one message, with room for what is around them.
    pub fn chunk_bytes(&self) -> usize {
        CHUNK_BYTES.min(self.client.server_info().max_payload / 2)
    }

    pub fn has_object(&self, bucket: Bucket, name: &str) -> Result<bool> {
        self.wait_with_retry(async || match self.object_store(bucket).info(name).await {
            Err(error) if error.kind() == InfoErrorKind::NotFound => Ok(false),
            info => Ok(!info?.deleted),
        })
    }

    pub fn put_object(&self, bucket: Bucket, name: &str, mut contents: impl AsyncRead + Unpin) -> Result<()> {
        let metadata = ObjectMetadata { chunk_size: Some(self.chunk_bytes()), ..name.into() };
        let stored = self.wait_long(async { Ok(self.object_store(bucket).put(metadata, &mut contents).await?) });
        if stored.is_err() {
            // The chunks so far would stay under no name, and keep a full store full. Every object can be sent again.
            let stream = format!("OBJ_{}", bucket.name(&self.settings.name));
            let _ = self.wait(async { Ok(self.jetstream.get_stream(stream).await?.purge().await?) });
        }
        stored.map(drop)
    }

    pub fn get_object(&self, bucket: Bucket, name: &str) -> Result<ObjectReader<'_>> {
        let object = self.wait(async { Ok(self.object_store(bucket).get(name).await?) })?;
        Ok(ObjectReader { connection: self, object, _runtime: runtime().enter() })
    }

    /// Deletes the parcel without waiting. A parcel that cannot be deleted expires.
    pub fn discard_parcel(&self, name: &str) {
        let store = self.streams.parcels.clone();
        let name = name.to_owned();
        runtime().spawn(async move { store.delete(name).await });
    }
}
