//! Requests that are answered with yes or no.

use anyhow::Result;
use async_nats::{Message, Request, RequestErrorKind};
use bytes::Bytes;
use futures_util::StreamExt;
use tokio::task::AbortHandle;

use super::connection::Connection;

impl Connection {
    /// Answers every request to a subject under `prefix`. `decide` gets the subject and the payload, and must not
    /// block.
    pub fn listen(&self, prefix: &str, decide: impl Fn(&str, &[u8]) -> bool + Send + 'static) -> Result<AbortHandle> {
        let client = self.client.clone();
        let subjects = format!("{prefix}.*");
        self.wait(async {
            let mut requests = client.subscribe(subjects).await?;
            let answering = async move {
                while let Some(Message { subject, payload, reply, .. }) = requests.next().await {
                    let answer = Bytes::from(vec![u8::from(decide(&subject, &payload))]);
                    if let Some(reply) = reply {
                        // If the answer is lost, the worker asks again.
                        let _ = client.publish(reply, answer).await;
                    }
                }
            };
            Ok(tokio::spawn(answering).abort_handle())
        })
    }

    /// `None` if nobody listens.
    pub fn request(&self, subject: &str, payload: Bytes) -> Result<Option<bool>> {
        self.wait(async {
            let request = Request::new().payload(payload).timeout(Some(self.settings.lease() / 2));
            match self.client.send_request(subject.to_owned(), request).await {
                Err(error) if error.kind() == RequestErrorKind::NoResponders => Ok(None),
                reply => Ok(Some(reply?.payload[..] == [1])),
            }
        })
    }
}
