//! The work queues: subjects of one stream, each with one consumer that its workers share.

use std::ops::RangeInclusive;
use std::time::Duration;

use anyhow::{Result, anyhow};
use async_nats::jetstream::Message;
use async_nats::jetstream::consumer::{PullConsumer, pull};
use bytes::Bytes;
use futures_util::StreamExt;

use super::{Bus, JOBS_LAST};

const PULL_LASTS: Duration = Duration::from_secs(1);

/// Until it is acknowledged, it goes to another worker after a lease's time.
pub struct Delivery(Message);

impl Delivery {
    pub fn bytes(&self) -> &[u8] {
        &self.0.payload
    }

    pub fn acknowledge(&self, bus: &Bus) -> Result<()> {
        bus.wait(async { self.0.ack().await.map_err(|error| anyhow!(error)) })
    }
}

/// A worker's end of a queue.
pub struct Puller<'a> {
    bus: &'a Bus,
    queue: String,
    /// With the connection that it was made on.
    consumer: Option<(PullConsumer, u64)>,
}

impl Puller<'_> {
    /// Waits for about a second.
    pub fn pull(&mut self) -> Result<Option<Delivery>> {
        let (Self { bus, queue, .. }, connection) = (&*self, self.bus.connections());
        let config = pull::Config {
            durable_name: Some(queue.clone()),
            filter_subject: bus.subject_of(queue),
            ack_wait: bus.settings.lease(),
            inactive_threshold: JOBS_LAST,
            ..Default::default()
        };
        let consumer = match self.consumer.clone().filter(|(_, made_on)| *made_on == connection) {
            Some((consumer, _)) => consumer,
            None => bus.ask(async || Ok(bus.stores.jobs.get_or_create_consumer(queue, config.clone()).await?))?,
        };
        let pull = async {
            let mut batch = consumer.batch().max_messages(1).expires(PULL_LASTS).messages().await?;
            batch.next().await.transpose().map_err(|error| anyhow!(error))
        };
        // A server that has lost the request never says that it has expired.
        let message = bus.wait(async { tokio::time::timeout(2 * PULL_LASTS, pull).await? });
        self.consumer = message.is_ok().then_some((consumer, connection));
        Ok(message?.map(Delivery))
    }
}

impl Bus {
    fn subject_of(&self, queue: &str) -> String {
        format!("{}.jobs.{queue}", self.settings.name)
    }

    /// Returns its number in the stream.
    pub fn enqueue(&self, queue: &str, letter: Bytes) -> Result<u64> {
        self.ask(async || Ok(self.jetstream.publish(self.subject_of(queue), letter.clone()).await?.await?.sequence))
    }

    /// The numbers of the letters that may still be waiting.
    pub fn enqueued(&self) -> Result<RangeInclusive<u64>> {
        let state = self.ask(async || Ok(self.stores.jobs.get_info().await?.state))?;
        Ok(state.first_sequence..=state.last_sequence)
    }

    pub fn puller(&self, queue: String) -> Puller<'_> {
        Puller { bus: self, queue, consumer: None }
    }
}
