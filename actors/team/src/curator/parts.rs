//! The database and the actors, as the traits that making examples needs.

use std::sync::Arc;

use anyhow::Result;
use ragwell_cluster::Cluster;
use ragwell_improving::clock::SystemClock;
use ragwell_improving::examples::parts::Parts;
use ragwell_improving::examples::settings::Settings;
use ragwell_supervision::Address;

use super::feedback::StoredFeedback;
use super::models::{ActorScorers, ActorWriter, BaseStudent};
use super::records::StoredRecords;
use crate::answerer::{AnswererParts, Connected};
use crate::resources::encoders::Encoders;
use crate::writer::Writer;

#[derive(Clone)]
pub struct CuratorParts {
    pub settings: Settings,
    /// Examples get their passages from the code that answers, which runs on the Curator's own thread.
    pub answerer: AnswererParts,
    pub encoders: Encoders,
    pub cluster: Arc<Cluster>,
    pub writer: Address<Writer>,
}

/// The Curator's parts, with a connection to the database.
pub struct ConnectedParts {
    settings: Settings,
    answerer: Connected,
    encoders: Encoders,
    cluster: Arc<Cluster>,
    writer: Address<Writer>,
}

impl ConnectedParts {
    pub fn new(parts: CuratorParts) -> Result<Self> {
        let CuratorParts { settings, answerer, encoders, cluster, writer } = parts;
        Ok(Self { settings, answerer: Connected::new(answerer)?, encoders, cluster, writer })
    }

    /// Runs `work` on the calling thread, which waits for each actor that it needs.
    pub fn with_parts<T>(&self, work: impl FnOnce(&Parts) -> T) -> T {
        let AnswererParts { models, retriever, generator, checker, .. } = &self.answerer.actors;
        let store = &self.answerer.store;
        self.answerer.with_parts(|answering| {
            work(&Parts {
                settings: &self.settings,
                answering,
                records: &StoredRecords(store),
                feedback: &StoredFeedback(store),
                writer: &ActorWriter { writer: &self.writer, cluster: &self.cluster },
                scorers: &ActorScorers { encoders: &self.encoders, checker, retriever },
                student: &BaseStudent { models, generator },
                clock: &SystemClock::default(),
            })
        })
    }
}
