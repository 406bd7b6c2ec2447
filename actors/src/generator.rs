//! The Generator owns the llama.cpp model and the adapter on it.

use std::sync::Arc;

use anyhow::Result;
use ragwell_inference::{Generation, GeneratorOptions};
use serde::{Deserialize, Serialize};

use crate::environment::loaded;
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

impl Request for Generate {
    type Reply = Generation;
}

pub struct Generator {
    environment: Arc<Environment>,
    /// With the id of the adapter that it has.
    model: Option<(ragwell_inference::Generator, Option<String>)>,
}

impl Generator {
    pub fn new(environment: Arc<Environment>) -> Result<Self> {
        Ok(Self { environment, model: None })
    }
}

impl Handle<Generate> for Generator {
    fn handle(&mut self, request: Generate, call: &Call) -> Result<Generation> {
        let (environment, base) = (&self.environment, self.environment.base(call)?);
        let (model, current) = loaded(&mut self.model, || {
            let settings = &environment.settings;
            settings.device.open()?;
            let options = GeneratorOptions {
                device: settings.device,
                threads: settings.threads(),
                context_tokens: settings.context_tokens,
            };
            let gguf = base.gguf(settings.quantization, &environment.hub.cache)?;
            Ok((ragwell_inference::Generator::load(&gguf, options)?, None))
        })?;
        if *current != request.adapter {
            let adapter = request.adapter.as_ref().map(|id| environment.load_adapter(id, &base)).transpose()?;
            model.set_adapter(None, &environment.data_dir)?;
            *current = None;
            model.set_adapter(adapter.as_ref(), &environment.data_dir)?;
            *current = request.adapter;
        }
        model.generate(&request.prompt, request.max_tokens, |text| match request.stream && !text.is_empty() {
            true => call.report(Progress::Text(text.into())),
            false => Ok(call.check()?),
        })
    }
}

impl Handle<Release> for Generator {
    fn handle(&mut self, _: Release, _: &Call) -> Result<()> {
        self.model = None;
        Ok(())
    }
}
