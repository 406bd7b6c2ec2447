//! The Writer owns the model that writes questions about the documents.

use anyhow::{Context, Result};
use ragwell_answering::english::writing::EXAMPLES;
use ragwell_core::prompt::ChatEncoder;
use ragwell_core::sampling::{Drawn, Sampler, Sampling, StopTokens};
use ragwell_core::{Call, Random, Request, get_or_load};
use ragwell_improving::examples::writing::{self, MAX_QUESTION_TOKENS};
use ragwell_inference::{Generator, GeneratorOptions};
use ragwell_platform::memory::return_freed_memory;
use ragwell_supervision::Handle;
use ragwell_training::continuation::Continuer;
use ragwell_training::decoder::Backend;
use ragwell_training::memory::{self, Needs, Plan};
use ragwell_weights::adapter::Adapter;
use ragwell_weights::architecture::Architecture;
use ragwell_weights::base::BaseModel;
use ragwell_weights::tokenizer::ChatTokenizer;
use rayon::ThreadPool;
use serde::{Deserialize, Serialize};

use crate::messages::Release;
use crate::resources::chat_model::{ChatModel, ChatModels};
use crate::resources::threads::Threads;

/// Texts that are continued side by side. With more, attending to each other's masked rows costs more than it saves.
pub const TEXTS_AT_ONCE: usize = 20;
/// Enough for the few-shot examples, a sentence and its questions.
const CONTEXT_TOKENS: usize = 1280;

/// Each text is a list of cues, and gets a line after each cue.
#[derive(Serialize, Deserialize)]
pub struct Continue {
    pub texts: Vec<Vec<String>>,
    pub temperature: f32,
    pub seed: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Line {
    pub text: String,
    pub mean_log_prob: f64,
}

impl Request for Continue {
    type Reply = Vec<Vec<Line>>;
}

#[derive(Clone)]
pub struct WriterParts {
    /// The writer runs with the text model's device, kernels and memory limits.
    pub models: ChatModels,
    pub threads: Threads,
}

pub struct Writer {
    models: ChatModels,
    pool: ThreadPool,
    model: Option<Model>,
}

impl Writer {
    pub fn new(parts: WriterParts) -> Result<Self> {
        Ok(Self { models: parts.models, pool: parts.threads.background_pool("writer")?, model: None })
    }
}

impl Handle<Continue> for Writer {
    fn handle(&mut self, Continue { texts, temperature, seed }: Continue, call: &Call) -> Result<Vec<Vec<Line>>> {
        let model = get_or_load(&mut self.model, || Model::load(&self.models, &self.pool, call))?;
        let sampler = Sampler {
            sampling: Sampling { temperature, top_p: 0.9 },
            answers: 1,
            max_tokens: MAX_QUESTION_TOKENS,
            end_token: model.tokenizer.encode_text("?")?.pop().context("the writer has no question mark")?,
        };
        let texts = texts.iter().map(|cues| model.encode(cues)).collect::<Result<Vec<_>>>()?;
        let mut random = ragwell_core::random(seed, "questions", 0);
        let mut written = Vec::new();
        for batch in texts.chunks(TEXTS_AT_ONCE) {
            call.check()?;
            for lines in model.draw(batch, sampler, &mut random, &self.pool)? {
                written.push(lines.iter().map(|line| model.decode(line)).collect::<Result<Vec<_>>>()?);
            }
        }
        Ok(written)
    }
}

impl Handle<Release> for Writer {
    fn handle(&mut self, _: Release, _: &Call) -> Result<()> {
        self.model = None;
        return_freed_memory();
        Ok(())
    }
}

/// The tokens of each cue of one text.
type Cues = Vec<Vec<u32>>;

struct Model {
    tokenizer: ChatTokenizer,
    stops: StopTokens,
    engine: Engine,
}

enum Engine {
    Kernels(Continuer),
    /// llama.cpp writes on a GPU, and where memory is too short for the kernels.
    Llama {
        generator: Generator,
        examples: Vec<u32>,
    },
}

impl Model {
    fn load(models: &ChatModels, pool: &ThreadPool, call: &Call) -> Result<Self> {
        let base = models.writer_base(call)?;
        let folder = base.trainable().context("`writer` must be a hub name or a folder")?;
        let shape = &folder.architecture;
        let tokenizer = ChatTokenizer::load(&folder.path)?;
        let examples = tokenizer.encode_text(EXAMPLES)?;
        let engine = match plan_for_kernels(&models.text, shape)? {
            Some(plan) => {
                let mut decoder = pool.install(|| plan.backend.load(folder, 1))?;
                pool.install(|| decoder.set_adapter(&Adapter::untrained(shape, 1, 1.0, 0)))?;
                Engine::Kernels(Continuer::new(decoder, examples))
            }
            None => Engine::Llama { generator: load_llama(&models.text, &base, shape, call)?, examples },
        };
        let stops = writing::stop_tokens(&tokenizer.token_texts()?, |text| tokenizer.encode_text(text))?;
        Ok(Self { tokenizer, stops, engine })
    }

    fn encode(&self, cues: &[String]) -> Result<Cues> {
        cues.iter().map(|cue| self.tokenizer.encode_text(cue)).collect()
    }

    fn draw(
        &mut self,
        texts: &[Cues],
        sampler: Sampler,
        random: &mut Random,
        pool: &ThreadPool,
    ) -> Result<Vec<Vec<Drawn>>> {
        let stops = &self.stops;
        match &mut self.engine {
            Engine::Kernels(continuer) => pool.install(|| continuer.draw(texts, sampler, stops, random)),
            Engine::Llama { generator, examples } => {
                let mut drawn = Vec::new();
                for cues in texts {
                    drawn.push(draw_with_llama(generator, examples, cues, sampler, stops, random)?);
                }
                Ok(drawn)
            }
        }
    }

    fn decode(&self, Drawn { tokens, log_probs }: &Drawn) -> Result<Line> {
        let mean_log_prob = f64::from(log_probs.iter().sum::<f32>()) / log_probs.len() as f64;
        Ok(Line { text: self.tokenizer.decode(&self.stops.cut(tokens))?, mean_log_prob })
    }
}

/// `None` if ragwell's own kernels cannot run the writer here.
fn plan_for_kernels(text_model: &ChatModel, shape: &Architecture) -> Result<Option<Plan>> {
    let settings = &text_model.settings;
    let mut kernels = Backend::candidates(&settings.kernels, settings.device, settings.quantization)?;
    kernels.retain(|backend| matches!(backend, Backend::Fast(..)));
    let needs = Needs { rows: 2 * CONTEXT_TOKENS, answer_rows: TEXTS_AT_ONCE, rank: 1, threads: settings.threads };
    Ok(memory::plan(&kernels, shape, needs, text_model.memory.host_room(), None).ok())
}

fn load_llama(text_model: &ChatModel, base: &BaseModel, shape: &Architecture, call: &Call) -> Result<Generator> {
    let settings = &text_model.settings;
    let context_tokens = CONTEXT_TOKENS.min(shape.max_positions);
    let options = GeneratorOptions::one_at_a_time(settings.device, settings.threads, context_tokens);
    text_model.memory.check_headroom_to_train()?;
    let progress = |done, total| call.count("converting the writer", done, total);
    let gguf = base.gguf(settings.quantization, &text_model.hub.cache, &progress)?;
    Generator::load(&gguf, options)
}

fn draw_with_llama(
    generator: &mut Generator,
    examples: &[u32],
    cues: &[Vec<u32>],
    sampler: Sampler,
    stops: &StopTokens,
    random: &mut Random,
) -> Result<Vec<Drawn>> {
    let mut prompt = examples.to_vec();
    let mut lines = Vec::new();
    for cue in cues {
        prompt.extend(cue);
        let line = generator.sample_until(&prompt, &[], sampler, stops, random)?.remove(0);
        prompt.extend(stops.cut(&line.tokens));
        lines.push(line);
    }
    Ok(lines)
}
