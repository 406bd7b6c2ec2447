//! The work queues: subjects of one stream, each with one consumer that its workers share.

use std::ops::RangeInclusive;
use std::time::Duration;

use anyhow::{Result, anyhow};
use async_nats::jetstream::Message;
use async_nats::jetstream::consumer::{PullConsumer, pull};
use bytes::Bytes;
use futures_util::StreamExt;

use super::connection::Connection;
use super::streams::MAX_JOB_AGE;

const PULL_TIMEOUT: Duration = Duration::from_secs(1);

/// A message from a queue. Unless it is acknowledged, it goes to another worker after a lease's time.
pub struct Delivery(Message);

impl Delivery {
    pub fn bytes(&self) -> &[u8] {
        &self.0.payload
    }

    pub fn acknowledge(&self, connection: &Connection) -> Result<()> {
        connection.wait(async { self.0.ack().await.map_err(|error| anyhow!(error)) })
    }
}

/// A worker's end of a queue.
pub struct QueueReader<'a> {
    connection: &'a Connection,
    queue: String,
    /// The consumer, with the connection's epoch at the time that it was made.
    consumer: Option<(PullConsumer, u64)>,
}

impl<'a> QueueReader<'a> {
    pub fn new(connection: &'a Connection, queue: String) -> Self {
        Self { connection, queue, consumer: None }
    }

    /// Waits for a message for about a second.
    pub fn pull(&mut self) -> Result<Option<Delivery>> {
        let epoch = self.connection.epoch();
        let consumer = match &self.consumer {
            Some((consumer, made_in)) if *made_in == epoch => consumer.clone(),
            _ => self.connection.consumer(&self.queue)?,
        };
        let pull = async {
            let mut batch = consumer.batch().max_messages(1).expires(PULL_TIMEOUT).messages().await?;
            batch.next().await.transpose().map_err(|error| anyhow!(error))
        };
        // A server that has lost the request never says that it has expired.
        let message = self.connection.wait(async { tokio::time::timeout(2 * PULL_TIMEOUT, pull).await? });
        self.consumer = if message.is_ok() { Some((consumer, epoch)) } else { None };
        Ok(message?.map(Delivery))
    }
}

impl Connection {
    fn subject_of(&self, queue: &str) -> String {
        format!("{}.jobs.{queue}", self.settings.name)
    }

    fn consumer(&self, queue: &str) -> Result<PullConsumer> {
        let config = pull::Config {
            durable_name: Some(queue.to_owned()),
            filter_subject: self.subject_of(queue),
            ack_wait: self.settings.lease(),
            inactive_threshold: MAX_JOB_AGE,
            ..Default::default()
        };
        self.wait_with_retry(async || Ok(self.streams.jobs.get_or_create_consumer(queue, config.clone()).await?))
    }

    /// Returns the message's sequence number in the stream.
    pub fn enqueue(&self, queue: &str, message: Bytes) -> Result<u64> {
        self.wait_with_retry(async || {
            let acknowledgement = self.jetstream.publish(self.subject_of(queue), message.clone()).await?;
            Ok(acknowledgement.await?.sequence)
        })
    }

    /// The sequence numbers of the messages that may still be waiting.
    pub fn enqueued(&self) -> Result<RangeInclusive<u64>> {
        let state = self.wait_with_retry(async || Ok(self.streams.jobs.get_info().await?.state))?;
        Ok(state.first_sequence..=state.last_sequence)
    }
}
