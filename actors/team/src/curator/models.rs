//! The models that write, check and learn the examples, each behind its actor.

use std::sync::Arc;

use anyhow::Result;
use ragwell_cluster::{Cluster, Part, Role};
use ragwell_core::example::Example;
use ragwell_core::images::{Image, PromptImage};
use ragwell_core::prompt::ChatEncoder;
use ragwell_core::{Call, Modality, Passage, Span, Turn};
use ragwell_improving::examples::parts::{self, Line, Scorers, Student, Tokenizer};
use ragwell_supervision::Address;
use ragwell_training::stages::bundles;
use ragwell_weights::tokenizer::ChatTokenizer;

use crate::checker::{Checker, Read};
use crate::generator::{Generator, Study};
use crate::messages::Release;
use crate::resources::chat_model::ChatModels;
use crate::resources::encoders::Encoders;
use crate::retriever::{Relevance, Resemblance, Retriever};
use crate::writer::{Continue, TEXTS_AT_ONCE, Writer};

pub struct ActorWriter<'a> {
    pub writer: &'a Address<Writer>,
    pub cluster: &'a Cluster,
}

impl parts::Writer for ActorWriter<'_> {
    fn texts_at_once(&self) -> usize {
        TEXTS_AT_ONCE
    }

    fn copies(&self, call: &Call) -> Result<usize> {
        Ok(self.cluster.workers(Role::Writer, Part::Writer, call)?.map_or(1, |workers| workers.size))
    }

    fn write(&self, texts: Vec<Vec<String>>, temperature: f32, seed: u64, call: &Call) -> Result<Vec<Vec<Line>>> {
        let mut written = Vec::new();
        for lines in self.writer.call(Continue { texts, temperature, seed }, call)? {
            let lines = lines.into_iter().map(|line| Line { text: line.text, mean_log_prob: line.mean_log_prob });
            written.push(lines.collect());
        }
        Ok(written)
    }

    fn release(&self, call: &Call) -> Result<()> {
        self.writer.call(Release, call)
    }
}

pub struct ActorScorers<'a> {
    pub encoders: &'a Encoders,
    pub checker: &'a Address<Checker>,
    pub retriever: &'a Address<Retriever>,
}

impl Scorers for ActorScorers<'_> {
    fn require_reader(&self) -> Result<()> {
        self.encoders.require_reader().map(drop)
    }

    fn read(&self, pairs: Vec<(String, String)>, call: &Call) -> Result<Vec<Span>> {
        Ok(self.checker.call(Read(pairs), call)?.into_iter().map(|reading| reading.answer()).collect())
    }

    fn relevance(&self, pairs: Vec<(String, Passage)>, call: &Call) -> Result<Vec<f32>> {
        self.retriever.call(Relevance(pairs), call)
    }

    fn resemblance(&self, figure: &str, texts: Vec<String>, call: &Call) -> Result<Vec<Option<f32>>> {
        self.retriever.call(Resemblance { figure: figure.into(), texts }, call)
    }
}

pub struct BaseStudent<'a> {
    pub models: &'a ChatModels,
    pub generator: &'a Address<Generator>,
}

impl Student for BaseStudent<'_> {
    fn tokenizer(&self, modality: Modality, call: &Call) -> Result<Box<dyn Tokenizer>> {
        let tokenizer = self.models.of(modality, call)?.tokenizer(call)?;
        Ok(Box::new(BaseTokenizer(tokenizer)))
    }

    fn encode_image(&self, image: &Image, call: &Call) -> Result<()> {
        self.generator.call(Study(image.clone()), call).map(drop)
    }

    fn training_tokens(&self, examples: &[Example]) -> usize {
        bundles::tokens(examples)
    }
}

struct BaseTokenizer(Arc<ChatTokenizer>);

impl ChatEncoder for BaseTokenizer {
    fn encode_chat(&self, turns: &[Turn], images: &[PromptImage]) -> Result<Vec<u32>> {
        self.0.encode_chat(turns, images)
    }

    fn encode_text(&self, text: &str) -> Result<Vec<u32>> {
        self.0.encode_text(text)
    }
}

impl Tokenizer for BaseTokenizer {
    fn encode_answer(&self, answer: &str) -> Result<Vec<u32>> {
        self.0.encode_answer(answer)
    }
}
