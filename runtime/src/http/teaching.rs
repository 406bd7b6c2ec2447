//! Feedback, the corrections that wait for an admin, and the review of written examples.

use actix_web::http::StatusCode;
use actix_web::web::{Data, Json, Path, Query};
use ragwell_actors::clerk::{Decide, ListProposals, Propose, ReaderMayRate};
use ragwell_actors::notebook::{Approve, Judgement, Reject, Unrate};
use ragwell_task::quality::Status;
use serde::Deserialize;
use serde_json::json;

use super::asking::limit;
use super::gate::Admin;
use super::{Caller, Failure, Reply, Server, reply};
use crate::{Feedback, Ragwell};

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Rating {
    Up,
    Down,
    /// Takes a thumb back, and leaves a correction as it is.
    Clear,
    Withdraw,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rated {
    answer_id: String,
    rating: Rating,
    correction: Option<String>,
}

impl Rated {
    fn record(self, ragwell: &Ragwell) -> Reply<()> {
        Ok(match self.rating {
            Rating::Clear => ragwell.send(&ragwell.actors.notebook, Unrate(self.answer_id)),
            Rating::Withdraw => ragwell.withdraw_feedback(&self.answer_id),
            rating => ragwell
                .feedback(&self.answer_id, &Feedback { liked: rating == Rating::Up, correction: self.correction }),
        }?)
    }

    /// Returns whether it waits for an admin.
    fn record_from(mut self, asker: String, ragwell: &Ragwell) -> Reply<bool> {
        let (clerk, answer_id) = (&ragwell.actors.clerk, self.answer_id.trim().to_lowercase());
        let is_own = ragwell.send(clerk, ReaderMayRate { answer_id: answer_id.clone(), asker: asker.clone() })?;
        if let Some(correction) = self.correction.take() {
            ragwell.send(clerk, Propose { answer_id, asker, correction })?;
            return is_own.then(|| self.record(ragwell)).transpose().map(|_| true);
        }
        let had_proposed = self.rating == Rating::Withdraw && ragwell.send(clerk, Decide { answer_id, asker })?;
        if is_own && had_proposed {
            // Its thumb may have been taken back already.
            Self { rating: Rating::Clear, ..self }.record(ragwell)?;
        } else if is_own {
            self.record(ragwell)?;
        } else if !matches!(self.rating, Rating::Up | Rating::Clear) && !had_proposed {
            return Err(Failure::new(
                StatusCode::FORBIDDEN,
                "this answer is an approved correction; propose a better one",
            ));
        }
        Ok(false)
    }
}

pub async fn feedback(caller: Caller, server: Data<Server>, Json(rated): Json<Rated>) -> Reply {
    if matches!(rated.rating, Rating::Withdraw | Rating::Clear) && rated.correction.is_some() {
        return Err(Failure::parameter("correction", "cannot come with `withdraw` or `clear`; use `down` to give one"));
    }
    let pending = server.run(move |ragwell| match caller.reader() {
        Some(asker) => rated.record_from(asker, ragwell),
        None => rated.record(ragwell).map(|()| false),
    });
    reply(json!({ "recorded": true, "pending": pending.await? }))
}

pub async fn corrections(_: Admin, server: Data<Server>) -> Reply {
    let both = server.run(|ragwell| Ok((ragwell.corrections()?, ragwell.send(&ragwell.actors.clerk, ListProposals)?)));
    let (corrections, pending) = both.await?;
    reply(json!({ "corrections": corrections, "pending": pending }))
}

pub async fn approve(_: Admin, server: Data<Server>, id: Path<i64>) -> Reply {
    server.run(move |ragwell| Ok(ragwell.send(&ragwell.actors.notebook, Approve(*id))?)).await?;
    reply(json!({ "recorded": true }))
}

pub async fn reject(_: Admin, server: Data<Server>, id: Path<i64>) -> Reply {
    server.run(move |ragwell| Ok(ragwell.send(&ragwell.actors.notebook, Reject(*id))?)).await?;
    reply(json!({ "recorded": true }))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Selection {
    status: Option<Status>,
    #[serde(default)]
    offset: usize,
    limit: Option<u32>,
}

pub async fn examples(_: Admin, server: Data<Server>, wanted: Query<Selection>) -> Reply {
    let (most, all) = (limit(wanted.limit, 100)?, server.run(|ragwell| Ok(ragwell.examples()?)).await?);
    let count = |status| all.iter().filter(|one| one.status == status).count();
    let chosen = all.iter().filter(|one| wanted.status.is_none_or(|status| one.status == status));
    reply(json!({
        "accepted": count(Status::Accepted),
        "doubtful": count(Status::Doubtful),
        "rejected": count(Status::Rejected),
        "examples": Vec::from_iter(chosen.skip(wanted.offset).take(most as usize)),
    }))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Review {
    verdict: String,
    question: Option<String>,
    answer: Option<String>,
}

pub async fn review(
    _: Admin,
    server: Data<Server>,
    id: Path<i64>,
    Json(Review { verdict, question, answer }): Json<Review>,
) -> Reply {
    let judgement = match (verdict.as_str(), question.is_some() || answer.is_some()) {
        ("accept", true) => Judgement::Fix { question, answer },
        ("accept", false) => Judgement::Accept,
        ("reject", false) => Judgement::Reject,
        _ => return Err(Failure::parameter("verdict", "must be accept, or reject without a question or an answer")),
    };
    server.run(move |ragwell| Ok(ragwell.review(*id, judgement)?)).await?;
    reply(json!({ "reviewed": 1 }))
}
