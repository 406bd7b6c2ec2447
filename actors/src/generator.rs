//! The Generator owns the llama.cpp model and the adapters on it.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Result, ensure};
use ragwell_inference::{Generation, GeneratorOptions};
use ragwell_task::sampling::{Drawn, Sampler};
use ragwell_weights::device::Device;
use serde::{Deserialize, Serialize};

use crate::environment::loaded;
use crate::placement::Resident;
use crate::supervision::{Call, Handle, Request};
use crate::{Environment, Progress, Release};

#[derive(Serialize, Deserialize)]
pub struct Generate {
    pub prompt: Vec<u32>,
    pub max_tokens: usize,
    /// A content id, so that the same name always means the same weights. `None` is the bare base.
    pub adapter: Option<String>,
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

impl Request for Generate {
    type Reply = Generation;
}

impl Request for Sample {
    type Reply = Vec<Drawn>;
}

impl Request for TimeAnswer {
    /// The seconds from the start to each token.
    type Reply = Vec<f64>;
}

pub struct Generator {
    environment: Arc<Environment>,
    model: Option<Model>,
}

/// With the ids of the adapters that it has.
struct Model {
    inner: ragwell_inference::Generator,
    answering: Option<String>,
    sampling: Option<String>,
    _resident: Resident,
}

impl Generator {
    pub fn new(environment: Arc<Environment>) -> Result<Self> {
        Ok(Self { environment, model: None })
    }

    fn model(&mut self, call: &Call) -> Result<&mut Model> {
        let (environment, settings) = (&self.environment, &self.environment.settings);
        environment.check_headroom_to_answer()?;
        loaded(&mut self.model, || {
            // On a CPU the weights are mapped from their file, so a shortage only slows them.
            if settings.device != Device::Cpu {
                environment.check_answering_fits(call)?;
            }
            let options = GeneratorOptions {
                device: settings.device,
                threads: settings.threads(),
                context_tokens: settings.context_tokens,
            };
            let progress = |done, total| call.count("converting the model", done, total);
            let gguf = environment.base(call)?.gguf(settings.quantization, &environment.hub.cache, &progress)?;
            let inner = ragwell_inference::Generator::load(&gguf, options)?;
            Ok(Model { inner, answering: None, sampling: None, _resident: environment.generator_is_resident() })
        })
    }

    fn answering_with(&mut self, id: Option<String>, call: &Call) -> Result<&mut ragwell_inference::Generator> {
        let environment = self.environment.clone();
        let model = self.model(call)?;
        if model.answering != id {
            let base = environment.base(call)?;
            let adapter = id.as_ref().map(|id| environment.load_adapter(id, &base)).transpose()?;
            model.inner.set_adapter(None, &environment.data_dir)?;
            model.answering = None;
            model.inner.set_adapter(adapter.as_ref(), &environment.data_dir)?;
            model.answering = id;
        }
        Ok(&mut model.inner)
    }
}

impl Handle<Generate> for Generator {
    fn handle(
        &mut self,
        Generate { prompt, max_tokens, adapter, stream }: Generate,
        call: &Call,
    ) -> Result<Generation> {
        self.answering_with(adapter, call)?.generate(&prompt, max_tokens, |text| match stream && !text.is_empty() {
            true => call.report(Progress::Text(text.into())),
            false => Ok(call.check()?),
        })
    }
}

impl Handle<Sample> for Generator {
    fn handle(&mut self, Sample { prompt, sampler, seed, adapter, folder }: Sample, call: &Call) -> Result<Vec<Drawn>> {
        let model = self.model(call)?;
        if model.sampling.as_ref() != Some(&adapter) {
            model.sampling = None;
            model.inner.set_sampling_adapter(&folder.join(&adapter))?;
            model.sampling = Some(adapter);
        }
        model.inner.sample(&prompt, sampler, &mut ragwell_task::random(seed, "samples", 0))
    }
}

impl Handle<TimeAnswer> for Generator {
    fn handle(
        &mut self,
        TimeAnswer { index, prompt_tokens, answer_tokens }: TimeAnswer,
        call: &Call,
    ) -> Result<Vec<f64>> {
        let (tokens, limit) = (prompt_tokens.saturating_add(answer_tokens), self.environment.settings.context_tokens);
        ensure!(
            tokens <= limit,
            "prompt and answer take {tokens} tokens, and the limit is {limit}; raise `context_tokens`"
        );
        let prose = ragwell_training::bench::prose(&*self.environment.encoder(call)?)?;
        let prompt: Vec<u32> = prose.skip(index * prompt_tokens).take(prompt_tokens).collect();
        let (model, mut times) = (self.answering_with(None, call)?, Vec::new());
        let start = Instant::now();
        let generation = model.generate(&prompt, answer_tokens, |_| {
            times.push(start.elapsed().as_secs_f64());
            Ok(call.check()?)
        })?;
        if !generation.truncated {
            times.push(start.elapsed().as_secs_f64());
        }
        Ok(times)
    }
}

impl Handle<Release> for Generator {
    fn handle(&mut self, _: Release, _: &Call) -> Result<()> {
        self.model = None;
        Ok(())
    }
}
