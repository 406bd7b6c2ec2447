//! What a worker and a coordinator must agree on for a job to give the same result on either.

use std::collections::BTreeMap;

use anyhow::Result;
use ragwell_weights::hub::Hub;
use ragwell_weights::manifest::Manifest;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Role;
use crate::Modality;
use crate::settings::Settings;

/// One of the models that workers run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Part {
    Model,
    Vision,
    Writer,
    Embedder,
}

impl From<Modality> for Part {
    fn from(modality: Modality) -> Self {
        if modality == Modality::Text { Self::Model } else { Self::Vision }
    }
}

impl Part {
    pub(super) fn used_by(role: Role) -> &'static [Self] {
        match role {
            Role::Generator | Role::Trainer => &[Self::Model, Self::Vision],
            Role::Writer => &[Self::Writer],
            Role::Embedder => &[Self::Embedder],
        }
    }

    pub(super) fn setting(self) -> &'static str {
        ["model", "vision.model", "writer", "embedder"][self as usize]
    }

    pub(super) fn model(self, settings: &Settings) -> &str {
        match self {
            Self::Vision => &settings.vision.model,
            Self::Writer if !settings.writer.is_empty() => &settings.writer,
            Self::Model | Self::Writer => &settings.model,
            Self::Embedder => &settings.embedder,
        }
    }

    pub(super) fn at_hand(self, settings: &Settings, hub: &Hub) -> Result<Option<Manifest>> {
        let name = self.model(settings);
        Manifest::at_hand(name, if name == settings.vision.model { &settings.vision.projector } else { "" }, hub)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Terms {
    version: String,
    model: String,
    /// Of all the model's files; `None` while they are not at hand.
    pub hash: Option<String>,
    settings: BTreeMap<String, Value>,
}

impl Terms {
    pub fn of(part: Part, settings: &Settings, manifest: Option<&Manifest>) -> Self {
        let all = [
            ("quantization", json!(settings.quantization)),
            ("context_tokens", json!(settings.context_tokens)),
            ("vision.size", json!(settings.vision.size)),
        ];
        let deciding = match part {
            Part::Model | Part::Vision => &all[..],
            Part::Writer => &all[..1],
            Part::Embedder => &[],
        };
        Self {
            version: crate::BUILD.into(),
            model: part.model(settings).into(),
            hash: manifest.map(Manifest::hash),
            settings: deciding.iter().map(|(key, value)| (key.to_string(), value.clone())).collect(),
        }
    }

    /// The terms are part of a queue's name, so that a job cannot reach a worker with others.
    pub fn queue(&self, role: Role, part: Part) -> String {
        let stamp = ragwell_task::digest(json!([part, self.version, self.hash, self.settings]).to_string());
        format!("{role}_{}", &stamp[..16])
    }

    /// Why a worker with these terms is refused. A model is known by its files, and by its name only until it has any.
    pub fn objection(&self, coordinator: &Self, part: Part) -> Option<String> {
        let differing = |key: &str, own: &dyn std::fmt::Display, theirs: &dyn std::fmt::Display| {
            format!("its `{key}` is {own}, and the coordinator's is {theirs}; give both the same")
        };
        if self.version != coordinator.version {
            let (own, theirs) = (&self.version, &coordinator.version);
            return Some(format!("it is ragwell {own}, and the coordinator is {theirs}; install one version on both"));
        }
        let has_same_files = self.hash.as_ref().zip(coordinator.hash.as_ref()).map(|(own, theirs)| own == theirs);
        match (has_same_files, self.model == coordinator.model) {
            (Some(true), _) | (None, true) => {}
            (_, false) => return Some(differing(part.setting(), &self.model, &coordinator.model)),
            (Some(false), true) => {
                let model = &self.model;
                return Some(format!(
                    "its {model} has other files than the coordinator's; delete its copy, and it is sent those"
                ));
            }
        }
        let mut pairs = self.settings.iter().zip(coordinator.settings.values());
        pairs.find(|((_, own), theirs)| own != theirs).map(|((key, own), theirs)| differing(key, own, theirs))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_worker_with_its_files_shares_a_queue_exactly_if_it_is_not_refused() {
        let mut all = Vec::new();
        for bits in 0..16 {
            let pick = |bit: u32| (bits >> bit & 1).to_string();
            let settings = [("quantization".into(), pick(3).into())].into();
            all.push(Terms { version: pick(0), model: pick(1), hash: Some(pick(2)), settings });
        }
        for (worker, coordinator) in all.iter().flat_map(|one| all.iter().map(move |other| (one, other))) {
            let [own, theirs] = [worker, coordinator].map(|terms| terms.queue(Role::Trainer, Part::Model));
            assert_eq!(own == theirs, worker.objection(coordinator, Part::Model).is_none());
        }
    }
}
