//! The Writer owns the model that writes questions about the documents.

use std::sync::Arc;

use anyhow::{Context, Result};
use ragwell_inference::{Generator, GeneratorOptions};
use ragwell_task::Random;
use ragwell_task::prompt::ChatEncoder;
use ragwell_task::sampling::{Drawn, Sampler, Sampling, StopTokens};
use ragwell_task::writing::{self, EXAMPLES, MAX_QUESTION_TOKENS};
use ragwell_training::continuation::Continuer;
use ragwell_training::decoder::Backend;
use ragwell_training::memory::{self, Needs};
use ragwell_weights::adapter::Adapter;
use ragwell_weights::tokenizer::ChatTokenizer;
use serde::{Deserialize, Serialize};

use crate::environment::loaded;
use crate::supervision::{Call, Handle, Request};
use crate::{Environment, Release, process};

/// Texts that are continued side by side. With more, attending to each other's masked rows costs more than it saves.
pub const TEXTS_AT_ONCE: usize = 20;
/// For the examples, a sentence and its questions.
const CONTEXT_TOKENS: usize = 1280;

/// Each text is a list of cues, and gets a line after each.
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

pub struct Writer {
    environment: Arc<Environment>,
    threads: rayon::ThreadPool,
    model: Option<Model>,
}

struct Model {
    tokenizer: ChatTokenizer,
    stops: StopTokens,
    engine: Engine,
}

enum Engine {
    Kernels(Continuer),
    /// On a GPU, or where memory is too short for the kernels. With the examples' tokens.
    Llama(Generator, Vec<u32>),
}

impl Writer {
    pub fn new(environment: Arc<Environment>) -> Result<Self> {
        Ok(Self { threads: environment.background_threads("writer")?, environment, model: None })
    }
}

fn load(environment: &Environment, threads: &rayon::ThreadPool, call: &Call) -> Result<Model> {
    let (settings, base) = (&environment.settings, environment.writer(call)?);
    let model = base.trainable().context("`writer` must be a hub name or a folder")?;
    let (tokenizer, shape) = (ChatTokenizer::load(&model.path)?, &model.architecture);
    let examples = tokenizer.encode_text(EXAMPLES)?;
    let mut kernels = Backend::candidates(&settings.train.kernels, settings.device, settings.quantization)?;
    kernels.retain(|backend| matches!(backend, Backend::Fast(..)));
    let needs = Needs { rows: 2 * CONTEXT_TOKENS, answer_rows: TEXTS_AT_ONCE, rank: 1, threads: settings.threads() };
    let engine = if let Ok(plan) = memory::plan(&kernels, shape, needs, environment.host_room(), None) {
        let mut decoder = threads.install(|| plan.backend.load(model, 1))?;
        threads.install(|| decoder.set_adapter(&Adapter::untrained(shape, 1, 1.0, 0)))?;
        Engine::Kernels(Continuer::new(decoder, examples))
    } else {
        let progress = |done, total| call.count("converting the writer", done, total);
        let context_tokens = CONTEXT_TOKENS.min(shape.max_positions);
        let options = GeneratorOptions::one_at_a_time(settings.device, settings.threads(), context_tokens);
        environment.check_headroom_to_train()?;
        Engine::Llama(
            Generator::load(&base.gguf(settings.quantization, &environment.hub.cache, &progress)?, options)?,
            examples,
        )
    };
    let stops = writing::stop_tokens(&tokenizer.token_texts()?, |text| tokenizer.encode_text(text))?;
    Ok(Model { tokenizer, stops, engine })
}

fn one_by_one(
    generator: &mut Generator,
    examples: &[u32],
    cues: &[Vec<u32>],
    sampler: Sampler,
    stops: &StopTokens,
    random: &mut Random,
) -> Result<Vec<Drawn>> {
    let (mut prompt, mut lines) = (examples.to_vec(), Vec::new());
    for cue in cues {
        prompt.extend(cue);
        let line = generator.sample_until(&prompt, &[], sampler, stops, random)?.remove(0);
        prompt.extend(stops.cut(&line.tokens));
        lines.push(line);
    }
    Ok(lines)
}

impl Handle<Continue> for Writer {
    fn handle(&mut self, Continue { texts, temperature, seed }: Continue, call: &Call) -> Result<Vec<Vec<Line>>> {
        let Model { tokenizer, stops, engine } =
            loaded(&mut self.model, || load(&self.environment, &self.threads, call))?;
        let sampler = Sampler {
            sampling: Sampling { temperature, top_p: 0.9 },
            answers: 1,
            max_tokens: MAX_QUESTION_TOKENS,
            end_token: tokenizer.encode_text("?")?.pop().context("the writer has no question mark")?,
        };
        let encode = |cues: &Vec<String>| cues.iter().map(|cue| tokenizer.encode_text(cue)).collect();
        let texts: Vec<Vec<Vec<u32>>> = texts.iter().map(encode).collect::<Result<_>>()?;
        let (mut drawn, mut random) = (Vec::new(), ragwell_task::random(seed, "questions", 0));
        for batch in texts.chunks(TEXTS_AT_ONCE) {
            call.check()?;
            match engine {
                Engine::Kernels(continuer) => {
                    drawn.extend(self.threads.install(|| continuer.draw(batch, sampler, stops, &mut random))?)
                }
                Engine::Llama(generator, examples) => {
                    for cues in batch {
                        drawn.push(one_by_one(generator, examples, cues, sampler, stops, &mut random)?);
                    }
                }
            }
        }
        let line = |Drawn { tokens, log_probs }| {
            let mean_log_prob = f64::from(log_probs.iter().sum::<f32>()) / log_probs.len() as f64;
            Ok(Line { text: tokenizer.decode(&stops.cut(&tokens))?, mean_log_prob })
        };
        drawn.into_iter().map(|lines| lines.into_iter().map(line).collect()).collect()
    }
}

impl Handle<Release> for Writer {
    fn handle(&mut self, _: Release, _: &Call) -> Result<()> {
        self.model = None;
        process::return_freed_memory();
        Ok(())
    }
}
