//! A worker's updates to the coordinator: its claim of a job, heartbeats, an answer's text, and the outcome.

use std::sync::atomic::Ordering;
use std::time::Instant;

use anyhow::Result;
use bytes::Bytes;
use crossbeam_channel::{Receiver, select_biased};
use ragwell_core::Progress;

use super::state::{CHECK_EVERY, RETRY_EVERY, Worker};
use crate::envelope::{Event, Update, encode};

/// Returns whether the job is this worker's.
pub fn claim(worker: &Worker, attempt: &str) -> Result<bool> {
    let answer = worker.connection.request(attempt, encode_update(worker, Event::Working)?)?;
    Ok(answer == Some(true))
}

/// Reports on a running job until it ends, the worker stops, or the coordinator no longer wants the result.
pub fn report(worker: &Worker, attempt: &str, progress: &Receiver<Progress>, outcome: &Receiver<Event>) {
    let mut sent_at = Instant::now();
    let mut sent_bytes = 0;
    loop {
        let (text, last_event) = wait_for_output(worker, progress, outcome);
        if !text.is_empty() || sent_at.elapsed() > worker.connection.settings.heartbeat() {
            let offset = sent_bytes;
            sent_bytes += text.len();
            let event = if text.is_empty() { Event::Working } else { Event::Text(offset, text) };
            if !send(worker, attempt, event) {
                if let Some(unwanted) = last_event {
                    unwanted.discard(&worker.connection);
                }
                return;
            }
            sent_at = Instant::now();
        }
        if let Some(event) = last_event {
            finish(worker, attempt, event);
            return;
        }
    }
}

/// Waits briefly. Returns the text that the job has written meanwhile, and the attempt's last event if it has ended.
fn wait_for_output(
    worker: &Worker,
    progress: &Receiver<Progress>,
    outcome: &Receiver<Event>,
) -> (String, Option<Event>) {
    let mut last_event = None;
    let mut first_progress = None;
    select_biased! {
        recv(outcome) -> event => last_event = Some(event.unwrap_or(Event::Left)),
        recv(progress) -> first => first_progress = first.ok(),
        default(CHECK_EVERY) => {}
    }
    if last_event.is_none() && worker.stopping.is_cancelled() {
        last_event = Some(Event::Left);
    }
    let mut text = String::new();
    for item in first_progress.into_iter().chain(progress.try_iter()) {
        if let Progress::Text(piece) = item {
            text += &piece;
        }
    }
    (text, last_event)
}

fn finish(worker: &Worker, attempt: &str, event: Event) {
    let Event::Done(reply) = event else {
        send(worker, attempt, event);
        return;
    };
    if send(worker, attempt, Event::Done(reply.clone())) {
        worker.jobs_done.fetch_add(1, Ordering::Relaxed);
    } else {
        reply.discard(&worker.connection);
    }
}

/// Returns whether the result is still wanted. A coordinator may be away for a lease's time, to reconnect.
fn send(worker: &Worker, attempt: &str, event: Event) -> bool {
    let began = Instant::now();
    let Ok(update) = encode_update(worker, event) else { return false };
    loop {
        if let Ok(Some(is_wanted)) = worker.connection.request(attempt, update.clone()) {
            return is_wanted;
        }
        if began.elapsed() >= worker.connection.settings.lease() || !worker.pause(RETRY_EVERY) {
            return false;
        }
    }
}

fn encode_update(worker: &Worker, event: Event) -> Result<Bytes> {
    encode(&Update { worker: worker.name.clone(), event })
}
