//! The Generator owns the models that answer. Its workers encode images, and hand each request to the one thread of its
//! model, which batches them.

mod engine_thread;
mod eyes;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result, anyhow, ensure};
use ragwell_inference::Event;
pub use ragwell_inference::{Decoding, Generation, Order, Usage};
use ragwell_task::images::Image;
use ragwell_task::sampling::{Drawn, Sampler};
use ragwell_weights::features::Features;
use serde::{Deserialize, Serialize};

use engine_thread::{EngineThread, Model};
use eyes::Eyes;

use crate::supervision::{Call, Fault, Handle, Request};
use crate::{Environment, Load, Modality, Progress, Release};

pub const NAME: &str = "generator";

#[derive(Serialize, Deserialize)]
pub struct Generate {
    pub order: Order,
    pub modality: Modality,
    pub images: Vec<Image>,
    pub stream: bool,
}

/// Replies with the file that holds the image's vectors.
#[derive(Serialize, Deserialize)]
pub struct Study(pub Image);

/// Draws answers for the trainer.
#[derive(Serialize, Deserialize)]
pub struct Sample {
    pub modality: Modality,
    pub prompt: Vec<u32>,
    /// The files that `Study` replied with.
    pub images: Vec<PathBuf>,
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

impl Request for Study {
    type Reply = PathBuf;
}

impl Request for Sample {
    type Reply = Vec<Drawn>;
}

impl Request for TimeAnswer {
    type Reply = Timed;
}

/// What the workers share.
#[derive(Default)]
pub struct Models {
    /// By modality.
    threads: [EngineThread; 2],
    eyes: Eyes,
}

pub struct Generator {
    environment: Arc<Environment>,
    models: Arc<Models>,
}

impl Generator {
    pub fn new((environment, models): (Arc<Environment>, Arc<Models>)) -> Result<Self> {
        Ok(Self { environment, models })
    }

    fn of(&self, modality: Modality, call: &Call) -> Result<Self> {
        Self::new((self.environment.of(modality, call)?, self.models.clone()))
    }

    fn with_model<T: Send + 'static>(
        &self,
        call: &Call,
        work: impl FnOnce(&mut Model) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.environment.check_headroom_to_answer()?;
        self.models.threads[self.environment.modality as usize].run(&self.environment, call, work)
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
    fn handle(&mut self, Generate { order, modality, images, stream }: Generate, call: &Call) -> Result<Generation> {
        let (own, eyes) = (self.of(modality, call)?, &self.models.eyes);
        let features = |image| match order.background {
            true => Features::load(&eyes.study(image, &own.environment, call)?).map(Arc::new),
            false => eyes.glance(image, &order.audience, &own.environment, call),
        };
        let order = Order { images: images.iter().map(features).collect::<Result<_>>()?, ..order };
        own.generate(order, call, |text| if stream { call.report(Progress::Text(text)) } else { Ok(()) })
    }
}

impl Handle<Study> for Generator {
    fn handle(&mut self, Study(image): Study, call: &Call) -> Result<PathBuf> {
        self.models.eyes.study(&image, &*self.environment.of(Modality::Image, call)?, call)
    }
}

impl Handle<Sample> for Generator {
    fn handle(&mut self, order: Sample, call: &Call) -> Result<Vec<Drawn>> {
        let Sample { modality, prompt, images, sampler, seed, adapter, folder } = order;
        let images = images.iter().map(|file| Features::load(file)).collect::<Result<Vec<_>>>()?;
        self.of(modality, call)?.with_model(call, move |model| {
            let llama = model.batcher.lend_llama().context("only llama.cpp samples for the trainer")?;
            if model.sampling.as_ref() != Some(&adapter) {
                model.sampling = None;
                llama.set_sampling_adapter(&folder.join(&adapter))?;
                model.sampling = Some(adapter);
            }
            llama.sample(&prompt, &images, sampler, &mut ragwell_task::random(seed, "samples", 0))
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
            self.models.threads.iter().for_each(EngineThread::stop);
            self.models.eyes.close();
        }
        Ok(())
    }
}
