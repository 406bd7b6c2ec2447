//! The key-value bucket, whose keys expire after a lease's time.

use std::collections::BTreeMap;

use anyhow::Result;
use bytes::Bytes;
use futures_util::TryStreamExt;
use futures_util::future::try_join_all;

use super::connection::Connection;

impl Connection {
    pub fn put_key(&self, key: &str, value: Bytes) -> Result<()> {
        self.wait_with_retry(async || Ok(self.streams.leases.put(key, value.clone()).await?))?;
        Ok(())
    }

    pub fn delete_key(&self, key: &str) -> Result<()> {
        self.wait(async { Ok(self.streams.leases.delete(key).await?) })
    }

    pub fn get_key(&self, key: &str) -> Result<Option<Bytes>> {
        self.wait_with_retry(async || Ok(self.streams.leases.get(key).await?))
    }

    /// The values of the keys that start with `prefix`, by the rest of their names.
    pub fn keys_under(&self, prefix: &str) -> Result<BTreeMap<String, Bytes>> {
        let bucket = &self.streams.leases;
        self.wait_with_retry(async || {
            // Unlike `keys`, this needs no consumer, and cannot be left waiting for a key that has just expired.
            let subjects = bucket.stream.info_with_subjects(format!("{}{prefix}>", bucket.prefix)).await?;
            let subjects: Vec<(String, usize)> = subjects.try_collect().await?;
            let read = async |(subject, _): (String, usize)| {
                let key = &subject[bucket.prefix.len()..];
                let value = bucket.get(key).await?;
                anyhow::Ok(value.map(|value| (key[prefix.len()..].to_owned(), value)))
            };
            let entries = try_join_all(subjects.into_iter().map(read)).await?;
            Ok(entries.into_iter().flatten().collect())
        })
    }
}
