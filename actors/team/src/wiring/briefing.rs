//! What a daemon tells each of its child processes at the start.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::resources::Resources;
use crate::settings::Settings;

/// The role of the child that holds the Trainer and the Writer.
pub const TRAINER: &str = "trainer";

#[derive(Serialize, Deserialize)]
pub struct Briefing {
    settings: Settings,
    data_dir: PathBuf,
    cache_dir: PathBuf,
}

impl Briefing {
    pub fn of(resources: &Resources) -> Self {
        Self {
            settings: resources.settings.clone(),
            data_dir: resources.data.path().into(),
            cache_dir: resources.hub.cache.clone(),
        }
    }

    pub fn into_resources(self) -> Resources {
        Resources::new(self.settings, self.data_dir, self.cache_dir, true)
    }
}
