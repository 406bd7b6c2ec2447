//! One of the Generator's workers.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use crossbeam_channel::Receiver;
use ragwell_core::generation::Generation;
use ragwell_core::sampling::Drawn;
use ragwell_core::{Call, Fault, Modality, Progress};
use ragwell_inference::{Event, Order};
use ragwell_supervision::Handle;
use ragwell_weights::features::Features;

use super::engine_thread::{EngineThread, RunningModel, engine_stopped};
use super::messages::{Generate, NAME, Sample, Study};
use super::vision_encoder::{VisionEncoder, VisionParts};
use crate::messages::{Load, Release};
use crate::resources::chat_model::{ChatModel, ChatModels};
use crate::resources::data_dir::DataDir;
use crate::resources::threads::Threads;

#[derive(Clone)]
pub struct GeneratorParts {
    pub models: ChatModels,
    pub data: DataDir,
    pub threads: Threads,
    /// Whether this process is a daemon, or one of its children.
    pub is_daemon: bool,
    /// Make it with `Default`. The workers share it, so that each model is loaded once.
    pub loaded: Arc<LoadedModels>,
}

#[derive(Default)]
pub struct LoadedModels {
    /// Indexed by modality.
    engines: [EngineThread; 2],
    vision_encoder: VisionEncoder,
}

pub struct Generator {
    parts: GeneratorParts,
}

impl Generator {
    pub fn new(parts: GeneratorParts) -> Result<Self> {
        Ok(Self { parts })
    }

    fn vision_parts<'a>(&'a self, model: &'a ChatModel) -> VisionParts<'a> {
        VisionParts { model, data: &self.parts.data, threads: self.parts.threads }
    }

    /// Runs `work` on the model's own thread, and loads the model first if need be.
    fn on_engine<T: Send + 'static>(
        &self,
        model: &Arc<ChatModel>,
        call: &Call,
        work: impl FnOnce(&mut RunningModel) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        model.memory.check_headroom_to_answer()?;
        self.parts.loaded.engines[model.modality as usize].run(model, self.parts.threads, call, work)
    }

    /// Adds the order to the model's batch, and returns the events of its reply.
    fn submit(&self, order: Order, model: &Arc<ChatModel>, call: &Call) -> Result<Receiver<Event>> {
        let (sender, events) = crossbeam_channel::unbounded();
        let listening_call = call.clone();
        let listener = move |event: Option<Event>| match event {
            Some(event) => sender.send(event).is_ok(),
            None => listening_call.keep_alive().is_ok(),
        };
        let data = self.parts.data.clone();
        let loading_model = model.clone();
        let loading_call = call.clone();
        self.on_engine(model, call, move |running| {
            running.batcher.add(order, Box::new(listener), |id| {
                let base = loading_model.base(&loading_call)?;
                data.load_adapter(id, &base)
            })
        })?;
        Ok(events)
    }
}

fn wait_for_reply(events: Receiver<Event>, stream: bool, call: &Call) -> Result<Generation> {
    for event in events {
        match event {
            Event::Text(text) if stream => call.report(Progress::Text(text))?,
            Event::Text(_) => {}
            Event::Done(generation) => return Ok(generation),
            Event::Failed(cause) => return Err(Fault::Crashed(NAME.into(), cause).into()),
        }
    }
    call.check()?;
    Err(engine_stopped().into())
}

impl Handle<Generate> for Generator {
    fn handle(&mut self, request: Generate, call: &Call) -> Result<Generation> {
        let Generate { order, modality, images, stream } = request;
        let model = self.parts.models.of(modality, call)?;
        let encoder = &self.parts.loaded.vision_encoder;
        let vision = self.vision_parts(&model);
        let mut encoded = Vec::new();
        for image in &images {
            let features = if order.background {
                Arc::new(Features::load(&encoder.encode_to_file(image, vision, call)?)?)
            } else {
                encoder.encode_in_memory(image, &order.audience, vision, call)?
            };
            encoded.push(features);
        }
        let events = self.submit(Order { images: encoded, ..order }, &model, call)?;
        wait_for_reply(events, stream, call)
    }
}

impl Handle<Study> for Generator {
    fn handle(&mut self, Study(image): Study, call: &Call) -> Result<PathBuf> {
        let model = self.parts.models.of(Modality::Image, call)?;
        self.parts.loaded.vision_encoder.encode_to_file(&image, self.vision_parts(&model), call)
    }
}

impl Handle<Sample> for Generator {
    fn handle(&mut self, request: Sample, call: &Call) -> Result<Vec<Drawn>> {
        let Sample { modality, prompt, images, sampler, seed, adapter, folder } = request;
        let images = images.iter().map(|file| Features::load(file)).collect::<Result<Vec<_>>>()?;
        let model = self.parts.models.of(modality, call)?;
        self.on_engine(&model, call, move |running| {
            let llama = running.batcher.lend_llama().context("only llama.cpp samples for the trainer")?;
            if running.sampling_adapter.as_ref() != Some(&adapter) {
                running.sampling_adapter = None;
                llama.set_sampling_adapter(&folder.join(&adapter))?;
                running.sampling_adapter = Some(adapter);
            }
            llama.sample(&prompt, &images, sampler, &mut ragwell_core::random(seed, "samples", 0))
        })
    }
}

impl Handle<Load> for Generator {
    fn handle(&mut self, _: Load, call: &Call) -> Result<()> {
        self.on_engine(&self.parts.models.text, call, |_| Ok(()))
    }
}

impl Handle<Release> for Generator {
    fn handle(&mut self, _: Release, _: &Call) -> Result<()> {
        // A daemon's next question must not wait for the model.
        if self.parts.is_daemon {
            return Ok(());
        }
        for engine in &self.parts.loaded.engines {
            engine.stop();
        }
        self.parts.loaded.vision_encoder.unload();
        Ok(())
    }
}
