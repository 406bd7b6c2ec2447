//! The actors that a run calls, as the traits that improving needs.

use std::sync::Arc;

use anyhow::Result;
use ragwell_cluster::{Cluster, Role};
use ragwell_core::Call;
use ragwell_improving::examples::dataset::{Curation, Dataset};
use ragwell_improving::examples::orders::{
    Assemble, AssembleFigures, Curate, HoldOut, Survey, Surveyed, Write, WriteOnFigures,
};
use ragwell_improving::parts::{self as improving, ExampleMaker, FitCheck, Scorer, StageOrder, Trained};
use ragwell_improving::scoring::{Judge, Judgement, Score, Scored};
use ragwell_improving::settings::Settings;
use ragwell_supervision::Address;

use crate::checker::Checker;
use crate::curator::Curator;
use crate::evaluator::Evaluator;
use crate::generator::Generator;
use crate::resources::chat_model::ChatModels;
use crate::resources::data_dir::DataDir;
use crate::resources::encoders::Encoders;
use crate::retriever::Retriever;
use crate::trainer::{CheckFit, StageResult, TimeSteps, Train, Trainer};

#[derive(Clone)]
pub struct ImproverParts {
    pub settings: Settings,
    pub data: DataDir,
    pub models: ChatModels,
    pub encoders: Encoders,
    pub cluster: Arc<Cluster>,
    pub curator: Address<Curator>,
    pub trainer: Address<Trainer>,
    pub evaluator: Address<Evaluator>,
    /// The Retriever, the Checker and the Generator are only asked to release their models.
    pub retriever: Address<Retriever>,
    pub checker: Address<Checker>,
    pub generator: Address<Generator>,
}

impl ExampleMaker for ImproverParts {
    fn curate(&self, order: Curate, call: &Call) -> Result<Dataset> {
        self.curator.call(order, call)
    }

    fn survey(&self, order: Survey, call: &Call) -> Result<Surveyed> {
        self.curator.call(order, call)
    }

    fn write(&self, order: Write, call: &Call) -> Result<Curation> {
        self.curator.call(order, call)
    }

    fn hold_out(&self, order: HoldOut, call: &Call) -> Result<Dataset> {
        self.curator.call(order, call)
    }

    fn assemble(&self, order: Assemble, call: &Call) -> Result<Dataset> {
        self.curator.call(order, call)
    }

    fn write_on_figures(&self, order: WriteOnFigures, call: &Call) -> Result<Curation> {
        self.curator.call(order, call)
    }

    fn assemble_figures(&self, order: AssembleFigures, call: &Call) -> Result<Dataset> {
        self.curator.call(order, call)
    }
}

impl improving::Trainer for ImproverParts {
    fn check_fit(&self, check: FitCheck, call: &Call) -> Result<()> {
        let FitCheck { modality, stages, start, examples } = check;
        self.trainer.call(CheckFit { modality, stages, start, examples }, call)
    }

    fn tokens_per_second(&self, prompt_tokens: usize, call: &Call) -> Result<f64> {
        self.trainer.call(TimeSteps { prompt_tokens }, call)
    }

    fn train(&self, order: StageOrder, call: &Call) -> Result<Trained> {
        let StageResult { adapter, summary } = self.trainer.call(Train(order), call)?;
        Ok(Trained {
            adapter,
            steps: summary.steps,
            tokens: summary.tokens,
            seconds: summary.seconds,
            first_loss: summary.first_loss,
            last_loss: summary.last_loss,
            consistency: summary.consistency,
            mean_reward: summary.mean_reward,
            notes: summary.notes,
        })
    }

    fn is_on_workers(&self) -> bool {
        self.cluster.spreads(Role::Trainer)
    }
}

impl Scorer for ImproverParts {
    fn score(&self, order: Score, call: &Call) -> Result<Scored> {
        self.evaluator.call(order, call)
    }

    fn judge(&self, order: Judge, call: &Call) -> Result<Judgement> {
        self.evaluator.call(order, call)
    }
}
