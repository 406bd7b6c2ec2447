//! The Writer owns the model that writes questions about the documents.

use anyhow::{Context, Result};
use crossbeam_channel::Sender;
use ragwell_answering::english::writing::EXAMPLES;
use ragwell_core::generation::{Decoding, Generation};
use ragwell_core::prompt::ChatEncoder;
use ragwell_core::sampling::Sampling;
use ragwell_core::{Call, Random, Request, get_or_load};
use ragwell_improving::examples::writing::MAX_QUESTION_TOKENS;
use ragwell_inference::{Batcher, Event, GeneratorOptions, Order};
use ragwell_platform::memory::return_freed_memory;
use ragwell_supervision::Handle;
use ragwell_weights::tokenizer::ChatTokenizer;
use rand::RngExt;
use serde::{Deserialize, Serialize};

use crate::messages::Release;
use crate::resources::chat_model::ChatModels;
use crate::resources::engines::Converted;
use crate::resources::threads::Threads;

/// Texts that are continued in one batch.
pub const TEXTS_AT_ONCE: usize = 20;
/// Enough for the few-shot examples, a sentence and its questions.
const CONTEXT_TOKENS: usize = 1280;
/// What the examples, a usual sentence and its questions take.
const USUAL_TOKENS: usize = 400;
const QUESTION_MARK: &str = "?";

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
    parts: WriterParts,
    model: Option<Model>,
}

impl Writer {
    pub fn new(parts: WriterParts) -> Result<Self> {
        Ok(Self { parts, model: None })
    }
}

impl Handle<Continue> for Writer {
    fn handle(&mut self, Continue { texts, temperature, seed }: Continue, call: &Call) -> Result<Vec<Vec<Line>>> {
        let model = get_or_load(&mut self.model, || Model::load(&self.parts, call))?;
        let sampling = Sampling { temperature, top_p: 0.9 };
        let mut random = ragwell_core::random(seed, "questions", 0);
        let batches = texts.chunks(TEXTS_AT_ONCE).map(|batch| model.write(batch, sampling, &mut random, call));
        let written = batches.collect::<Result<Vec<_>>>();
        if written.is_err() {
            // The batch may still hold replies.
            self.model = None;
        }
        Ok(written?.into_iter().flatten().collect())
    }
}

impl Handle<Release> for Writer {
    fn handle(&mut self, _: Release, _: &Call) -> Result<()> {
        self.model = None;
        return_freed_memory();
        Ok(())
    }
}

struct Model {
    tokenizer: ChatTokenizer,
    batcher: Batcher,
}

/// One text while it is written.
struct Draft<'a> {
    cues: &'a [String],
    tokens: Vec<u32>,
    lines: Vec<Line>,
    sampling: Sampling,
    seed: u64,
}

impl Model {
    fn load(WriterParts { models, threads }: &WriterParts, call: &Call) -> Result<Self> {
        let base = models.writer_base(call)?;
        let folder = base.trainable().context("`writer` must be a hub name or a folder")?;
        let wanted = GeneratorOptions {
            context_tokens: CONTEXT_TOKENS.min(folder.architecture.max_positions),
            replies: TEXTS_AT_ONCE,
            cache_tokens: TEXTS_AT_ONCE * USUAL_TOKENS,
            ..models.text.settings.generator_options()
        };
        models.text.memory.check_headroom_to_train()?;
        let options = models.text.memory.fit_writer(&folder.architecture, wanted)?;
        let pools = [threads.background_pool("writer")?, threads.background_pool("writer")?];
        let batcher = Converted::new(&base, &models.text, &pools[0], call)?.into_batcher(options, pools)?;
        Ok(Self { tokenizer: ChatTokenizer::load(&folder.path)?, batcher })
    }

    /// The texts share the examples' cached tokens, and each later cue finds its text in the cache.
    fn write(
        &mut self,
        texts: &[Vec<String>],
        sampling: Sampling,
        random: &mut Random,
        call: &Call,
    ) -> Result<Vec<Vec<Line>>> {
        let examples = self.tokenizer.encode_text(EXAMPLES)?;
        let (sender, ended) = crossbeam_channel::unbounded();
        let mut drafts = Vec::new();
        for (index, cues) in texts.iter().enumerate() {
            drafts.push(Draft { cues, tokens: examples.clone(), lines: Vec::new(), sampling, seed: random.random() });
            self.order_next_line(index, &mut drafts[index], &sender)?;
        }
        while !self.batcher.is_idle() {
            call.check()?;
            self.batcher.step()?;
            for (index, generation) in ended.try_iter() {
                let line = line_of(generation);
                drafts[index].tokens.extend(self.tokenizer.encode_text(&line.text)?);
                drafts[index].lines.push(line);
                self.order_next_line(index, &mut drafts[index], &sender)?;
            }
        }
        Ok(drafts.into_iter().map(|draft| draft.lines).collect())
    }

    fn order_next_line(&mut self, index: usize, draft: &mut Draft, ended: &Sender<(usize, Generation)>) -> Result<()> {
        let Some(cue) = draft.cues.get(draft.lines.len()) else { return Ok(()) };
        draft.tokens.extend(self.tokenizer.encode_text(cue)?);
        let decoding = Decoding {
            max_tokens: Some(MAX_QUESTION_TOKENS),
            sampling: Some((draft.sampling, draft.seed.wrapping_add(draft.lines.len() as u64))),
            stop: vec![QUESTION_MARK.into()],
        };
        let ended = ended.clone();
        let listener = move |event: Option<Event>| match event {
            Some(Event::Done(generation)) => ended.send((index, generation)).is_ok(),
            _ => true,
        };
        let order = Order { prompt: draft.tokens.clone(), decoding, ..Order::default() };
        self.batcher.add(order, Box::new(listener), |id| anyhow::bail!("the writer has no adapter {id}"))
    }
}

fn line_of(Generation { mut text, usage, log_probabilities, .. }: Generation) -> Line {
    // Any other end has a probability of its own, after those of the tokens.
    let has_reached_the_mark = log_probabilities.len() == usage.generated_tokens;
    if has_reached_the_mark {
        text += QUESTION_MARK;
    }
    Line { text, mean_log_prob: f64::from(log_probabilities.iter().sum::<f32>()) / log_probabilities.len() as f64 }
}
