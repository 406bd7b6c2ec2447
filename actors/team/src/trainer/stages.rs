//! Runs one stage through the step loop.

use std::time::Instant;

use anyhow::{Context, Result, bail};
use ragwell_core::Call;
use ragwell_improving::grader::WordGrader;
use ragwell_improving::parts::StageOrder;
use ragwell_improving::stage::Stage;
use ragwell_training::stages::Data;
use ragwell_training::stages::context::{self, Tools};
use ragwell_training::stages::cream::Cream;
use ragwell_training::stages::dapo::Dapo;
use ragwell_training::stages::sft::Sft;
use ragwell_training::step_loop::{self, Allowance, News, Trained};
use ragwell_weights::adapter::Adapter;
use ragwell_weights::adapter_files;
use ragwell_weights::base::BaseModel;

use super::setup::Setup;
use super::size::Size;
use super::step_log::StepLog;
use crate::resources::data_dir::DataDir;
use crate::resources::run_files::RunFiles;

pub fn run(setup: &Setup, request: &StageOrder, base: &BaseModel, call: &Call) -> Result<Trained> {
    let began = Instant::now();
    let Setup { parts, model, settings } = setup;
    // The embedder, the log and the tokenizer are loaded before the memory is planned, so that they count.
    let embedder = if request.stage == Stage::Context { Some(parts.encoders.load_embedder(call)?) } else { None };
    let mut log = StepLog::new(&parts.data, request)?;
    let tokenizer = model.tokenizer(call)?;
    let size = Size::of_stage(request.stage, &[&request.examples[..], &request.validation].concat(), settings);
    let (learner, _) = setup.learner(base, request.start.as_deref(), size, call)?;

    let max_steps = settings.max_steps.unwrap_or(usize::MAX);
    let checkpoint = RunFiles::of(&parts.data).checkpoint_path(&request.run, request.position);
    let allowance = Allowance {
        seconds: request.seconds - began.elapsed().as_secs_f64(),
        is_total: request.is_total,
        steps: max_steps,
        checkpoint: &checkpoint,
        checkpoint_every: settings.checkpoint_every,
    };
    let observe = &mut |News { summary, facts, done, seconds_left }: News| -> Result<()> {
        if let Some(facts) = facts {
            log.add(summary, facts)?;
        }
        model.memory.check_headroom_to_train()?;
        call.step(&request.stage.to_string(), summary.steps, summary.last_loss, done, seconds_left)
    };
    let data = Data {
        examples: &request.examples,
        tokenizer: &tokenizer,
        grader: &WordGrader,
        reward: request.reward,
        seed: settings.seed,
    };
    match request.stage {
        Stage::Sft => {
            let stage = Sft::new(data, &request.validation, settings.sft, max_steps);
            step_loop::run(&stage, learner, allowance, observe)
        }
        Stage::Context => {
            let embedder = embedder.as_ref().context("there is no embedder")?;
            let limits = |style| settings.answering.limits(style, model.settings.context_tokens);
            let token_vectors = |texts: &[String]| embedder.token_vectors(texts);
            let tools = Tools { limits: &limits, token_vectors: &token_vectors };
            let stage = context::Context::new(data, settings.context, tools, max_steps);
            step_loop::run(&stage, learner, allowance, observe)
        }
        Stage::Dapo => step_loop::run(&Dapo::new(data, settings.dapo), learner, allowance, observe),
        Stage::Cream => {
            let start = request.start.as_deref().context("`cream` has no adapter to start from")?;
            let previous = adapter_before(start, base, &parts.data)?;
            step_loop::run(&Cream::new(data, settings.cream), learner.after(previous), allowance, observe)
        }
        other => bail!("the trainer cannot run the stage `{other}`"),
    }
}

/// The model before `id`: its last stage's halfway checkpoint or, for an imported adapter, itself at half strength.
fn adapter_before(id: &str, base: &BaseModel, data: &DataDir) -> Result<Adapter> {
    let path = data.halfway_path(id);
    if path.exists() {
        return adapter_files::load(&path, base);
    }
    Ok(data.load_adapter(id, base)?.scaled(0.5))
}
