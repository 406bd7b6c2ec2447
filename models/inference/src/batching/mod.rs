//! Continuous batching: replies join and leave between steps, and each step reads the weights once for all of them.

mod drafter;
mod drafting;
mod reply;
mod sequences;
mod text;

use std::path::Path;

use anyhow::{Result, ensure};
use llama_cpp_2::model::LlamaModel;
use llama_cpp_2::model::params::LlamaModelParams;
use ragwell_core::images::IMAGE_ROW;
use ragwell_weights::adapter::Adapter;

pub use drafter::Drafter;
use reply::Reply;
pub use reply::{Event, Listener, Order};
use sequences::Sequences;

use crate::engine::{Engine, Piece, Step};
use crate::{Generator, GeneratorOptions, llama};

/// Prompt tokens in a step on a CPU. With more, the replies that are being written would stall for longer.
pub(crate) const CPU_PROMPT_TOKENS: usize = 240;
/// A question that arrives during a background step waits for its end.
const BACKGROUND_SHARE: usize = 2;
/// Those that no reply needs: the live one, and a candidate or the last one.
const SPARE_ADAPTERS: usize = 2;

pub struct Batcher {
    engine: Box<dyn Engine>,
    drafter: Option<Drafter>,
    vocabulary: LlamaModel,
    options: GeneratorOptions,
    /// Those that somebody waits for first, and then the oldest.
    replies: Vec<Reply>,
    sequences: Sequences,
    /// The most recently ordered last.
    adapters: Vec<String>,
    steps: u64,
}

impl GeneratorOptions {
    /// Some more than the replies, to keep the beginnings of earlier prompts in.
    pub(crate) fn sequences(&self) -> usize {
        self.replies + 8
    }

    pub(crate) fn capacity(&self) -> usize {
        self.cache_tokens.max(self.context_tokens)
    }

    /// The most rows of logits that a step returns: a token and its guesses for each reply.
    pub(crate) fn outputs_at_once(&self) -> usize {
        self.replies * (1 + drafting::LONGEST)
    }

    pub(crate) fn check_fits(&self, tokens: usize) -> Result<()> {
        let limit = self.context_tokens;
        ragwell_core::require!(
            tokens <= limit,
            "prompt and answer take {tokens} tokens, and the limit is {limit}; shorten them, or raise `context_tokens`"
        );
        Ok(())
    }
}

impl Batcher {
    /// The file `gguf` has the vocabulary of the engine's model.
    pub fn new(engine: Box<dyn Engine>, gguf: &Path, options: GeneratorOptions) -> Result<Self> {
        let vocabulary = llama::load_model(gguf, &LlamaModelParams::default().with_vocab_only(true))?;
        let sequences = Sequences(vec![Default::default(); options.sequences()]);
        Ok(Self {
            engine,
            drafter: None,
            vocabulary,
            options,
            replies: Vec::new(),
            sequences,
            adapters: Vec::new(),
            steps: 0,
        })
    }

    pub fn with_drafter(self, drafter: Option<Drafter>) -> Self {
        Self { drafter, ..self }
    }

    pub fn is_idle(&self) -> bool {
        self.replies.is_empty()
    }

    /// `load` is called if the order's adapter is not loaded. It stays loaded until the reply ends.
    pub fn add(&mut self, order: Order, listener: Listener, load: impl FnOnce(&str) -> Result<Adapter>) -> Result<()> {
        ensure!(!order.prompt.is_empty(), "the prompt is empty");
        self.options.check_fits(order.prompt.len() + 1)?;
        let limit = order.prompt.len().saturating_add(order.decoding.max_tokens.unwrap_or(usize::MAX));
        order.adapter.as_deref().map(|id| self.have_adapter(id, load)).transpose()?;
        self.replies.push(Reply::new(order, limit.min(self.options.context_tokens), listener));
        self.replies.sort_by_key(|reply| reply.background);
        Ok(())
    }

    fn have_adapter(&mut self, id: &str, load: impl FnOnce(&str) -> Result<Adapter>) -> Result<()> {
        if self.adapters.extract_if(.., |loaded| loaded == id).count() == 0 {
            let is_spare = |id: &&String| self.replies.iter().all(|reply| reply.lineage.adapter.as_ref() != Some(id));
            let stale = Vec::from_iter(self.adapters.iter().filter(is_spare).rev().skip(SPARE_ADAPTERS - 1).cloned());
            self.adapters.retain(|id| !stale.contains(id));
            stale.iter().try_for_each(|id| self.engine.remove_adapter(id))?;
            let adapter = load(id)?;
            adapter.check_finite()?;
            self.engine.add_adapter(id, &adapter)?;
        }
        self.adapters.push(id.into());
        Ok(())
    }

    /// Lends llama.cpp out, if that is the engine. The replies compute their tokens again afterwards.
    pub fn lend_llama(&mut self) -> Option<&mut Generator> {
        let llama = self.engine.as_llama()?;
        llama.clear();
        self.replies.iter_mut().for_each(|reply| reply.sequence = None);
        self.sequences.0.fill(Default::default());
        Some(llama)
    }

    /// Tells every reply why it will not end.
    pub fn fail(mut self, cause: &str) {
        for reply in &mut self.replies {
            (reply.listener)(Some(Event::Failed(cause.into())));
        }
    }

    /// After an error, the Batcher is of no more use.
    pub fn step(&mut self) -> Result<()> {
        self.replies.retain_mut(|reply| (reply.listener)(None));
        let Some(first) = self.replies.first() else { return Ok(()) };
        let (background, (admitted, room)) = (first.background, self.admit());
        // A step has one adapter, so the adapters take turns.
        let is_due = |reply: &&Reply| reply.background == background;
        let due = self.replies[..admitted].iter().filter(is_due).min_by_key(|reply| reply.last_step);
        let adapter = due.and_then(|reply| reply.lineage.adapter.clone());
        let is_member = |reply: &Reply| is_due(&reply) && reply.lineage.adapter == adapter;
        let members = Vec::from_iter((0..admitted).filter(|&index| is_member(&self.replies[index])));
        let (members, pieces) = self.plan(members, background)?;
        self.sequences.shrink(
            if self.engine.can_rewind() { room.min(self.options.context_tokens) } else { 0 },
            &self.taken(),
            &mut *self.engine,
        )?;

        let logits = self.engine.step(Step { adapter: adapter.as_deref(), pieces: &pieces, background })?;
        let mut logits = &logits[..];
        for (index, Piece { sequence, tokens, outputs, .. }) in members.into_iter().zip(pieces) {
            let (reply, own) = (&mut self.replies[index], logits.split_off(..outputs).unwrap_or_default());
            reply.advance(own, &tokens[tokens.len() - outputs.saturating_sub(1)..], &self.vocabulary);
            let cached = &mut self.sequences.0[sequence].tokens;
            cached.extend(tokens);
            let right = cached.iter().zip(&reply.tokens).take_while(|(cached, token)| cached == token).count();
            self.sequences.truncate(sequence, right, &mut *self.engine)?;
        }
        self.replies.retain(|reply| !reply.has_ended);
        Ok(())
    }

    /// Returns how many of the first replies fit into the cache, and the room that they leave. The others give way,
    /// and compute their tokens again when their turn comes.
    fn admit(&mut self) -> (usize, usize) {
        let (mut admitted, mut room) = (0, self.options.capacity());
        for reply in self.replies.iter().take(self.options.replies) {
            let Some(left) = room.checked_sub(reply.limit.min(reply.tokens.len() + drafting::LONGEST)) else { break };
            (admitted, room) = (admitted + 1, left);
        }
        self.replies[admitted..].iter_mut().for_each(|reply| reply.sequence = None);
        (admitted, room)
    }

    fn taken(&self) -> Vec<usize> {
        self.replies.iter().filter_map(|reply| reply.sequence).collect()
    }

    /// A token and its guesses for each reply that is being written, and a part of the oldest prompts.
    fn plan(&mut self, members: Vec<usize>, background: bool) -> Result<(Vec<usize>, Vec<Piece>)> {
        self.steps += 1;
        let mut allowance = self.options.prompt_tokens_at_once() / if background { BACKGROUND_SHARE } else { 1 };
        let (mut planned, can_rewind) = (Vec::new(), self.engine.can_rewind());
        for &index in &members {
            let (taken, reply) = (self.taken(), &mut self.replies[index]);
            reply.last_step = self.steps;
            // A prompt chooses its sequence as late as it can, when those before it have computed the most.
            if reply.sequence.is_none() && allowance > 0 {
                let known = if can_rewind { &reply.tokens[..reply.tokens.len() - 1] } else { &[] };
                let sequence = self.sequences.take(&reply.lineage, known, &taken, &mut *self.engine)?;
                reply.sequence = Some(sequence);
                if reply.usage.generated_tokens == 0 {
                    reply.usage.cached_tokens = self.sequences.0[sequence].tokens.len();
                }
            }
            let Some(sequence) = reply.sequence else { continue };
            self.sequences.0[sequence].last_used = self.steps;
            let start = self.sequences.0[sequence].tokens.len();
            let (tokens, outputs) = match &reply.tokens[start..] {
                &[last] => {
                    let most = if can_rewind { reply.limit - start - 1 } else { 0 };
                    let is_alone = members.len() == 1 && !background;
                    let guesses = guess(reply, members.len(), most, self.drafter.as_mut().filter(|_| is_alone))?;
                    let tokens = [vec![last], guesses].concat();
                    (tokens.clone(), tokens.len())
                }
                _ if allowance == 0 => continue,
                prompt => {
                    let part = &prompt[..prompt.len().min(allowance)];
                    allowance -= part.len();
                    (part.into(), usize::from(part.len() == prompt.len()))
                }
            };
            let image_rows = reply.image_rows(start, &tokens);
            planned.push((index, Piece { sequence, start, tokens, image_rows, outputs }));
        }
        Ok(planned.into_iter().unzip())
    }
}

/// At most `most` tokens that the reply may go on with. `writing` counts the replies that are being written.
fn guess(reply: &Reply, writing: usize, most: usize, drafter: Option<&mut Drafter>) -> Result<Vec<u32>> {
    let copied = drafting::draft(&reply.tokens, writing);
    let is_worth_drafting = reply.usage.generated_tokens >= drafter::FIRST_TOKEN && copied.len() < drafter::LONGEST;
    match drafter.filter(|_| is_worth_drafting && reply.lineage.images.is_empty()) {
        Some(drafter) => drafter.draft(&reply.lineage, &reply.tokens, most),
        None => Ok(copied.iter().copied().take(most).take_while(|&token| token != IMAGE_ROW).collect()),
    }
}
