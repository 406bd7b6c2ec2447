//! Ends a request whose body stops coming, which would otherwise hold its connection for ever.

use std::io;
use std::time::Duration;

use actix_web::body::MessageBody;
use actix_web::dev::{Payload, ServiceRequest, ServiceResponse};
use actix_web::error::PayloadError;
use actix_web::middleware::Next;
use actix_web::{Error, HttpMessage};
use futures_util::{StreamExt, stream};

/// Between two pieces of a body. A whole upload has no time limit.
const LONGEST_SILENCE: Duration = Duration::from_secs(20);

pub async fn time_out(
    mut request: ServiceRequest,
    next: Next<impl MessageBody>,
) -> Result<ServiceResponse<impl MessageBody>, Error> {
    let pieces = stream::unfold(request.take_payload(), |mut body| async {
        let piece = tokio::time::timeout(LONGEST_SILENCE, body.next()).await.unwrap_or_else(|_| {
            let seconds = LONGEST_SILENCE.as_secs();
            let why = format!("nothing more of the body came for {seconds} seconds; send the request again");
            Some(Err(PayloadError::Io(io::Error::new(io::ErrorKind::TimedOut, why))))
        });
        Some((piece?, body))
    });
    request.set_payload(Payload::Stream { payload: Box::pin(pieces.fuse()) });
    next.call(request).await
}
