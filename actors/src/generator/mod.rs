//! The Generator owns the model that answers. Its workers only hand requests to one thread, which batches them.

mod engine_thread;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result, anyhow, ensure};
use ragwell_inference::Event;
pub use ragwell_inference::{Decoding, Generation, Order, Usage};
use ragwell_task::sampling::{Drawn, Sampler};
use serde::{Deserialize, Serialize};

pub use engine_thread::EngineThread;
use engine_thread::Model;

use crate::supervision::{Call, Fault, Handle, Request};
use crate::{Environment, Load, Progress, Release};

pub const NAME: &str = "generator";

#[derive(Serialize, Deserialize)]
pub struct Generate {
    pub order: Order,
    pub stream: bool,
}

/// Draws answers for the trainer.
#[derive(Serialize, Deserialize)]
pub struct Sample {
    pub prompt: Vec<u32>,
    pub sampler: Sampler,
    pub seed: u64,
    /// A content id, and the name of the adapter's GGUF file in `folder`.
    pub adapter: String,
    pub folder: PathBuf,
}

/// Times the base model's answer to the `index`th prompt of some prose.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct TimeAnswer {
    pub index: usize,
    pub prompt_tokens: usize,
    pub answer_tokens: usize,
}

#[derive(Serialize, Deserialize)]
pub struct Timed {
    pub first_token_seconds: f64,
    pub seconds: f64,
    pub later_tokens: usize,
}

impl Request for Generate {
    type Reply = Generation;
}

impl Request for Sample {
    type Reply = Vec<Drawn>;
}

impl Request for TimeAnswer {
    type Reply = Timed;
}

pub struct Generator {
    environment: Arc<Environment>,
    thread: Arc<EngineThread>,
}

impl Generator {
    pub fn new((environment, thread): (Arc<Environment>, Arc<EngineThread>)) -> Result<Self> {
        Ok(Self { environment, thread })
    }

    fn with_model<T: Send + 'static>(
        &self,
        call: &Call,
        work: impl FnOnce(&mut Model) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.environment.check_headroom_to_answer()?;
        self.thread.run(&self.environment, call, work)
    }

    fn generate(&self, order: Order, call: &Call, mut on_text: impl FnMut(String) -> Result<()>) -> Result<Generation> {
        let (environment, its_call, (sender, events)) =
            (self.environment.clone(), call.clone(), crossbeam_channel::unbounded());
        self.with_model(call, move |model| {
            let wanted = its_call.clone();
            let listener = move |event: Option<Event>| match event {
                Some(event) => sender.send(event).is_ok(),
                None => wanted.keep_alive().is_ok(),
            };
            model
                .batcher
                .add(order, Box::new(listener), |id| environment.load_adapter(id, &*environment.base(&its_call)?))
        })?;
        for event in events {
            match event {
                Event::Text(text) => on_text(text)?,
                Event::Done(generation) => return Ok(generation),
                Event::Failed(cause) => return Err(Fault::Crashed(NAME.into(), cause).into()),
            }
        }
        call.check()?;
        Err(anyhow!(Fault::Crashed(NAME.into(), "its engine stopped".into())))
    }
}

impl Handle<Generate> for Generator {
    fn handle(&mut self, Generate { order, stream }: Generate, call: &Call) -> Result<Generation> {
        self.generate(order, call, |text| if stream { call.report(Progress::Text(text)) } else { Ok(()) })
    }
}

impl Handle<Sample> for Generator {
    fn handle(&mut self, Sample { prompt, sampler, seed, adapter, folder }: Sample, call: &Call) -> Result<Vec<Drawn>> {
        self.with_model(call, move |model| {
            let llama = model.batcher.lend_llama().context("only llama.cpp samples for the trainer")?;
            if model.sampling.as_ref() != Some(&adapter) {
                model.sampling = None;
                llama.set_sampling_adapter(&folder.join(&adapter))?;
                model.sampling = Some(adapter);
            }
            llama.sample(&prompt, sampler, &mut ragwell_task::random(seed, "samples", 0))
        })
    }
}

impl Handle<TimeAnswer> for Generator {
    fn handle(&mut self, TimeAnswer { index, prompt_tokens, answer_tokens }: TimeAnswer, call: &Call) -> Result<Timed> {
        let (tokens, limit) = (prompt_tokens.saturating_add(answer_tokens), self.environment.settings.context_tokens);
        ensure!(
            tokens <= limit,
            "prompt and answer take {tokens} tokens, and the limit is {limit}; raise `context_tokens`"
        );
        let prose = ragwell_training::bench::prose(&*self.environment.encoder(call)?)?;
        let order = Order {
            prompt: prose.skip(index * prompt_tokens).take(prompt_tokens).collect(),
            // So that no prompt is cached.
            audience: index.to_string(),
            decoding: Decoding { max_tokens: Some(answer_tokens), ..Decoding::default() },
            ..Order::default()
        };
        self.handle(Load, call)?;
        let (start, mut first) = (Instant::now(), None);
        let generation = self.generate(order, call, |_| {
            first.get_or_insert_with(|| start.elapsed().as_secs_f64());
            Ok(())
        })?;
        let (seconds, later_tokens) =
            (start.elapsed().as_secs_f64(), generation.usage.generated_tokens.saturating_sub(1));
        Ok(Timed { first_token_seconds: first.unwrap_or(seconds), seconds, later_tokens })
    }
}

impl Handle<Load> for Generator {
    fn handle(&mut self, _: Load, call: &Call) -> Result<()> {
        self.with_model(call, |_| Ok(()))
    }
}

impl Handle<Release> for Generator {
    fn handle(&mut self, _: Release, _: &Call) -> Result<()> {
        // A daemon's next question must not wait for the model.
        if !self.environment.is_daemon {
            self.thread.stop();
        }
        Ok(())
    }
}
