//! Whether a worker's model computes what the coordinator's would.

use std::collections::BTreeMap;
use std::fmt::Display;

use ragwell_weights::manifest::Manifest;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::model_setup::ModelSetup;
use crate::part::Part;
use crate::role::Role;

/// Everything that decides one model's results: the build, the model's files and some settings.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fingerprint {
    version: String,
    model: String,
    /// The hash of all the model's files; `None` while they are not on the machine.
    pub hash: Option<String>,
    settings: BTreeMap<String, Value>,
}

impl Fingerprint {
    pub fn new(part: Part, setup: &ModelSetup, manifest: Option<&Manifest>) -> Self {
        let mut settings = BTreeMap::new();
        if part != Part::Embedder {
            settings.insert("quantization".to_owned(), json!(setup.quantization));
        }
        if matches!(part, Part::Model | Part::Vision) {
            settings.insert("context_tokens".to_owned(), json!(setup.context_tokens));
            settings.insert("vision.size".to_owned(), json!(setup.image_size));
        }
        Self {
            version: setup.build.into(),
            model: setup.name(part).unwrap_or_default().into(),
            hash: manifest.map(Manifest::hash),
            settings,
        }
    }

    /// The fingerprint is part of a queue's name, so that a job cannot reach a worker with another.
    pub fn queue(&self, role: Role, part: Part) -> String {
        let digest = ragwell_core::digest(json!([part, self.version, self.hash, self.settings]).to_string());
        format!("{role}_{}", &digest[..16])
    }

    /// Why a worker with this fingerprint is refused, if it is.
    pub fn mismatch(&self, coordinator: &Self, part: Part) -> Option<String> {
        if self.version != coordinator.version {
            return Some(format!(
                "it is ragwell {}, and the coordinator is {}; install one version on both",
                self.version, coordinator.version
            ));
        }
        self.model_mismatch(coordinator, part).or_else(|| self.settings_mismatch(coordinator))
    }

    /// A model is known by its files, and by its name only until it has any.
    fn model_mismatch(&self, coordinator: &Self, part: Part) -> Option<String> {
        let both_have_files = self.hash.is_some() && coordinator.hash.is_some();
        if both_have_files && self.hash == coordinator.hash {
            return None;
        }
        if self.model != coordinator.model {
            return Some(differing(part.setting(), &self.model, &coordinator.model));
        }
        if both_have_files {
            let model = &self.model;
            return Some(format!(
                "its {model} has other files than the coordinator's; delete its copy, and it is sent those"
            ));
        }
        None
    }

    fn settings_mismatch(&self, coordinator: &Self) -> Option<String> {
        for ((key, own), theirs) in self.settings.iter().zip(coordinator.settings.values()) {
            if own != theirs {
                return Some(differing(key, own, theirs));
            }
        }
        None
    }
}

fn differing(key: &str, own: &impl Display, theirs: &impl Display) -> String {
    format!("its `{key}` is {own}, and the coordinator's is {theirs}; give both the same")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_worker_with_its_files_shares_a_queue_exactly_if_it_is_not_refused() {
        let mut all = Vec::new();
        for bits in 0..16_u32 {
            let pick = |bit: u32| ((bits >> bit) & 1).to_string();
            let settings = BTreeMap::from([("quantization".to_owned(), Value::from(pick(3)))]);
            all.push(Fingerprint { version: pick(0), model: pick(1), hash: Some(pick(2)), settings });
        }
        let queue = |fingerprint: &Fingerprint| fingerprint.queue(Role::Trainer, Part::Model);
        for worker in &all {
            for coordinator in &all {
                let is_accepted = worker.mismatch(coordinator, Part::Model).is_none();
                assert_eq!(queue(worker) == queue(coordinator), is_accepted);
            }
        }
    }
}
