//! Picks each actor's own settings and resources out of the whole.

use std::sync::Arc;
use std::time::Duration;

use ragwell_improving::settings::StageShares;
use ragwell_supervision::Address;
use ragwell_training::optimizer::OptimizerSettings;

use super::resources::Resources;
use crate::generator::{Generator, GeneratorParts};
use crate::ingestor::IngestorParts;
use crate::parser::{Parser, ParserParts};
use crate::retriever::RetrieverParts;
use crate::settings::{Settings, limited, named};
use crate::trainer::{TrainerParts, TrainerSettings};
use crate::writer::WriterParts;

pub fn retriever(resources: &Resources) -> RetrieverParts {
    RetrieverParts {
        retrieval: resources.settings.retrieval,
        data: resources.data.clone(),
        encoders: resources.encoders.clone(),
    }
}

pub fn generator(resources: &Resources) -> GeneratorParts {
    GeneratorParts {
        models: resources.models.clone(),
        data: resources.data.clone(),
        threads: resources.threads,
        is_daemon: resources.is_daemon,
        loaded: Arc::default(),
    }
}

pub fn writer(resources: &Resources) -> WriterParts {
    WriterParts { models: resources.models.clone(), threads: resources.threads }
}

pub fn trainer(resources: &Resources, generator: Address<Generator>) -> TrainerParts {
    let settings = &resources.settings;
    let train = &settings.train;
    TrainerParts {
        settings: TrainerSettings {
            seed: settings.seed,
            rank: train.rank,
            alpha: train.alpha,
            optimizer: OptimizerSettings {
                weight_decay: train.weight_decay,
                max_gradient_norm: train.max_gradient_norm,
            },
            max_steps: limited(train.max_steps),
            checkpoint_every: Duration::from_secs(train.checkpoint_seconds),
            timeout: settings.timeout(),
            answering: answering(settings),
            vision_rate_share: settings.vision.rate_share,
            sft: settings.sft,
            context: settings.context,
            dapo: settings.dapo,
            cream: settings.cream,
        },
        models: resources.models.clone(),
        encoders: resources.encoders.clone(),
        data: resources.data.clone(),
        threads: resources.threads,
        cluster: resources.cluster.clone(),
        generator,
    }
}

pub(super) fn parser(settings: &Settings) -> ParserParts {
    let parsing = &settings.parsing;
    ParserParts {
        program: named(&parsing.program).map(Into::into),
        seconds: parsing.seconds,
        memory_mb: parsing.memory_mb,
    }
}

pub(super) fn ingestor(resources: &Resources, parser: Address<Parser>) -> IngestorParts {
    let settings = &resources.settings;
    IngestorParts {
        settings: ragwell_search::ingest::Settings {
            chunks: settings.chunks,
            tesseract: settings.parsing.tesseract.clone(),
            ocr_languages: settings.parsing.ocr_languages.clone(),
            threads: settings.threads(),
        },
        data: resources.data.clone(),
        encoders: resources.encoders.clone(),
        cluster: resources.cluster.clone(),
        parser,
    }
}

pub(super) fn answering(settings: &Settings) -> ragwell_answering::settings::Settings {
    ragwell_answering::settings::Settings { retrieval: settings.retrieval, answer: settings.answer }
}

pub(super) fn examples(settings: &Settings) -> ragwell_improving::examples::settings::Settings {
    let train = &settings.train;
    ragwell_improving::examples::settings::Settings {
        seed: settings.seed,
        refusals: train.refusals,
        full_answers: train.full_answers,
        max_tokens: train.max_tokens,
        max_steps: limited(train.max_steps),
        max_questions: limited(train.questions),
        context_batch: settings.context.batch,
        cream_prompts: settings.cream.prompts,
        reader_language: named(settings.reader_language.trim()),
    }
}

pub(super) fn improving(settings: &Settings) -> serde_json::Result<ragwell_improving::settings::Settings> {
    Ok(ragwell_improving::settings::Settings {
        stages: settings.train.stages.clone(),
        shares: StageShares {
            sft: settings.sft.share,
            context: settings.context.share,
            dapo: settings.dapo.share,
            cream: settings.cream.share,
        },
        cream_prompts: settings.cream.prompts,
        passages: settings.retrieval.passages,
        passage_tokens: settings.retrieval.passage_tokens,
        chunk_tokens: settings.chunks.tokens,
        example_tokens: settings.train.max_tokens.min(settings.context_tokens),
        deciding_json: settings.deciding_json()?,
    })
}
