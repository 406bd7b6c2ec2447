//! The actors that the Evaluator calls, as the traits that scoring needs.

use std::sync::Arc;

use anyhow::Result;
use ragwell_answering::{Answer, Request};
use ragwell_cluster::{Cluster, Role};
use ragwell_core::{Call, Inference, Modality};
use ragwell_improving::scoring::{MetricModels, Serving};
use ragwell_supervision::Address;

use crate::answerer::{Answerer, AnswererParts};
use crate::checker::Infer;
use crate::resources::encoders::Encoders;
use crate::retriever::BertScore;

/// On one machine. Their replies share each pass over the weights, and leave half of a batch's places to people.
pub const QUESTIONS_AT_ONCE: usize = 4;

#[derive(Clone)]
pub struct EvaluatorParts {
    pub answerer: Address<Answerer>,
    /// The parts that `answerer` was made with.
    pub answering: AnswererParts,
    pub encoders: Encoders,
    pub cluster: Arc<Cluster>,
    /// The most questions that `answerer` works on at once, if a cluster's generators write the answers.
    pub cluster_answerers: usize,
}

impl Serving for EvaluatorParts {
    fn answer(&self, request: Request, call: &Call) -> Result<Answer> {
        self.answerer.call(request, call)
    }

    fn batch_size(&self, modality: Modality, call: &Call) -> Result<usize> {
        let model = self.answering.models.of(modality, call)?;
        Ok(match self.cluster.workers(Role::Generator, model.modality.into(), call)? {
            Some(workers) => self.cluster_answerers.min(workers.size * model.settings.batch.replies),
            // Search, the checks and the model then compute at once, each on `threads` of its own.
            None if model.settings.threads < std::thread::available_parallelism().map_or(1, usize::from) => 1,
            None => QUESTIONS_AT_ONCE.min(model.settings.batch.replies),
        })
    }
}

impl MetricModels for EvaluatorParts {
    fn bert_score(&self, reply: &str, references: &[String], call: &Call) -> Result<f64> {
        self.answering.retriever.call(BertScore { reply: reply.into(), references: references.to_vec() }, call)
    }

    fn has_entailment(&self) -> bool {
        self.encoders.entailment.is_some()
    }

    fn infer(&self, pairs: &[(String, String)], call: &Call) -> Result<Vec<Inference>> {
        Ok(self.answering.checker.call(Infer(pairs.to_vec()), call)?.unwrap_or_default())
    }
}
