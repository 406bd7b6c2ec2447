//! A cross-encoder that tells whether a statement follows from a text.

use anyhow::{Context, Result};
use ragwell_core::Inference;
use ragwell_weights::files;
use ragwell_weights::hub::{Hub, OnDownload};

use crate::bert::{Bert, Classifier, EncoderOptions};
use crate::sentence::ensure_plain_cross_encoder;

pub struct Entailment {
    bert: Bert,
    classifier: Classifier,
    /// The classes' indices, which differ from model to model.
    entails: usize,
    contradicts: usize,
}

impl Entailment {
    pub fn load(name: &str, hub: &Hub, options: EncoderOptions, progress: OnDownload) -> Result<Self> {
        let attempt = || -> Result<Self> {
            let bert = Bert::load(name, hub, options, progress)?;
            ensure_plain_cross_encoder(&bert.folder)?;
            let labels = files::read_json(&bert.folder.join("config.json"))?["id2label"].take();
            let class = |wanted: &str| {
                let is_wanted = |index: &usize| {
                    labels[index.to_string()].as_str().is_some_and(|label| label.eq_ignore_ascii_case(wanted))
                };
                (0..3).find(is_wanted).with_context(|| format!("it has no class `{wanted}`; use an NLI model"))
            };
            let (entails, contradicts) = (class("entailment")?, class("contradiction")?);
            Ok(Self { classifier: bert.classifier(3)?, bert, entails, contradicts })
        };
        attempt().with_context(|| format!("cannot use the entailment model `{name}`"))
    }

    /// For each premise and statement. A premise that is too long counts as its most favourable part.
    pub fn infer(&self, pairs: &[(String, String)]) -> Result<Vec<Inference>> {
        self.bert.map(pairs, |(premise, statement)| {
            let mut best = Inference::default();
            for window in self.bert.windows([premise, statement], 0)? {
                let weights: Vec<f64> = self
                    .classifier
                    .logits(&self.bert, &window)?
                    .into_iter()
                    .map(|logit| f64::from(logit).exp())
                    .collect();
                let chance = |class: usize| weights[class] / weights.iter().sum::<f64>();
                if chance(self.entails) >= best.entails {
                    best = Inference { entails: chance(self.entails), contradicts: chance(self.contradicts) };
                }
            }
            Ok(best)
        })
    }
}
