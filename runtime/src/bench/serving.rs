//! Times answers one after another, alone or while the trainer runs.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use ragwell_cluster::Role;
use ragwell_core::generation::Decoding;
use ragwell_core::{Call, Cancel, Fault, Modality, Progress};
use ragwell_improving::gate;
use ragwell_inference::Order;
use ragwell_platform::memory::peak_resident_bytes;
use ragwell_supervision::{Address, Supervision};
use ragwell_team::generator::{Generate, Generator};
use ragwell_team::messages::Load;
use ragwell_team::wiring::{self, Actors, Resources};
use ragwell_training::bench::{self, Workload};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::percentiles::Percentiles;
use super::training::{Bench, measure};

const CHECK_EVERY: Duration = Duration::from_millis(50);

/// The answers to time.
#[derive(Clone, Copy, Debug)]
pub struct ServingLoad {
    /// The answers that are timed, after one to warm up.
    pub requests: usize,
    /// The length of each prompt.
    pub prompt_tokens: usize,
    /// The most tokens in each answer.
    pub answer_tokens: usize,
    /// What the trainer does meanwhile, if anything.
    pub while_training: Option<Workload>,
}

/// How fast the model answers, and the memory that it takes.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ServingReport {
    /// The answers that were timed.
    pub requests: usize,
    /// The time to an answer's first token.
    pub first_token_seconds: Percentiles,
    /// The time to an answer's end.
    pub answer_seconds: Percentiles,
    /// The rate at which prompts were read.
    pub prompt_tokens_per_second: f64,
    /// The rate at which answers were written after their first token, if any had a second.
    pub tokens_per_second: Option<f64>,
    /// The training steps that ended during the answers, if the trainer ran.
    pub training_steps: Option<usize>,
    /// The most memory that this process held.
    pub peak_rss_mb: usize,
    /// The most GPU memory that was in use, by all programs together.
    pub peak_gpu_mb: Option<usize>,
}

/// Times the base model's answers to made-up prompts.
pub fn serving(actors: &Actors, load: ServingLoad, call: &Call) -> Result<ServingReport> {
    ensure!(load.requests > 0, "there must be at least one answer to time");
    let resources = &actors.resources;
    let mut supervision = Supervision::start()?;
    // A coordinator's Generator sends its answers to the workers, and it is this machine that is measured.
    let generator = if resources.cluster.spreads(Role::Generator) {
        wiring::spawn::generator(&mut supervision, resources)
    } else {
        actors.generator.clone()
    };
    let client = Client { resources, generator, load, call };
    let (measured, peak_gpu_mb) = resources.models.text.memory.watch_card(|| client.run())?;
    let Measured { answers, training_steps } = measured?;

    let reading_seconds: f64 = answers.iter().map(|answer| answer.first_token_seconds).sum();
    let all_seconds: f64 = answers.iter().map(|answer| answer.seconds).sum();
    let later_tokens: usize = answers.iter().map(|answer| answer.later_tokens).sum();
    let writing_seconds = all_seconds - reading_seconds;
    Ok(ServingReport {
        requests: load.requests,
        first_token_seconds: Percentiles::of(answers.iter().map(|answer| answer.first_token_seconds)),
        answer_seconds: Percentiles::of(answers.iter().map(|answer| answer.seconds)),
        prompt_tokens_per_second: (load.requests * load.prompt_tokens) as f64 / reading_seconds,
        tokens_per_second: if later_tokens > 0 { Some(later_tokens as f64 / writing_seconds) } else { None },
        training_steps,
        peak_rss_mb: peak_resident_bytes() >> 20,
        peak_gpu_mb,
    })
}

struct TimedAnswer {
    first_token_seconds: f64,
    seconds: f64,
    /// The tokens after the first.
    later_tokens: usize,
}

struct Measured {
    answers: Vec<TimedAnswer>,
    training_steps: Option<usize>,
}

struct Client<'a> {
    resources: &'a Resources,
    generator: Address<Generator>,
    load: ServingLoad,
    call: &'a Call,
}

impl Client<'_> {
    fn run(&self) -> Result<Measured> {
        // The first answer loads the model, and is not counted.
        self.time_answer(0)?;
        match self.load.while_training {
            Some(workload) => self.time_answers_beside_training(workload),
            None => Ok(Measured { answers: self.time_answers()?, training_steps: None }),
        }
    }

    fn time_answers(&self) -> Result<Vec<TimedAnswer>> {
        (1..=self.load.requests).map(|index| self.time_answer(index)).collect()
    }

    fn time_answer(&self, index: usize) -> Result<TimedAnswer> {
        let first_token = Arc::new(OnceLock::new());
        let call = self.call_for_answer(first_token.clone());
        let order = self.order(index, &call)?;
        self.generator.call(Load, &call)?;
        let request = Generate { order, modality: Modality::Text, images: Vec::new(), stream: true };
        let start = Instant::now();
        let generation = self.generator.call(request, &call)?;
        let seconds = start.elapsed().as_secs_f64();
        Ok(TimedAnswer {
            first_token_seconds: first_token.get().map_or(seconds, |at| at.duration_since(start).as_secs_f64()),
            seconds,
            later_tokens: generation.usage.generated_tokens.saturating_sub(1),
        })
    }

    /// A call that notes when the first text arrives, and passes on all progress but the text.
    fn call_for_answer(&self, first_token: Arc<OnceLock<Instant>>) -> Call {
        let caller = self.call.clone();
        let listener = move |progress: Progress| match progress {
            Progress::Text(_) => {
                first_token.get_or_init(Instant::now);
                true
            }
            other => caller.report(other).is_ok(),
        };
        Call::with_listener(Arc::new(listener), self.call.switch().clone(), self.resources.settings.timeout())
    }

    /// The order whose prompt is the `index`th stretch of some prose.
    fn order(&self, index: usize, call: &Call) -> Result<Order> {
        let ServingLoad { prompt_tokens, answer_tokens, .. } = self.load;
        let model = &self.resources.models.text;
        let tokens = prompt_tokens.saturating_add(answer_tokens);
        let limit = model.settings.context_tokens;
        ensure!(
            tokens <= limit,
            "prompt and answer take {tokens} tokens, and the limit is {limit}; raise `context_tokens`"
        );
        let prose = bench::prose(&*model.encoder(call)?, &gate::prose())?;
        Ok(Order {
            prompt: prose.skip(index * prompt_tokens).take(prompt_tokens).collect(),
            // Each answer has an audience of its own, so that no prompt is cached.
            audience: index.to_string(),
            decoding: Decoding { max_tokens: Some(answer_tokens), ..Decoding::default() },
            ..Order::default()
        })
    }

    /// Times the answers once the trainer has taken its first step, and counts the steps that it takes meanwhile.
    fn time_answers_beside_training(&self, workload: Workload) -> Result<Measured> {
        let parts = wiring::parts::trainer(self.resources, self.generator.clone());
        let endless = Bench { workload, steps: u32::MAX as usize, prompt_tokens: self.load.prompt_tokens };
        let steps = Arc::new(AtomicUsize::new(0));
        let (stepped, first_step) = mpsc::channel();
        let counter = steps.clone();
        let count_steps = move |progress: Progress| {
            if matches!(progress, Progress::Count { .. }) && counter.fetch_add(1, Ordering::Relaxed) == 0 {
                let _ = stepped.send(());
            }
            true
        };
        let stop = Cancel::default();
        let training_call = Call::with_listener(Arc::new(count_steps), stop.clone(), self.resources.settings.timeout());
        std::thread::scope(|scope| {
            // The thread owns the call, so that the channel closes if the trainer fails.
            let trainer = scope.spawn(move || measure(&parts, endless, &training_call));
            while first_step.recv_timeout(CHECK_EVERY) == Err(RecvTimeoutError::Timeout) {
                if self.call.switch().is_cancelled() {
                    break;
                }
            }
            let answers = self.time_answers();
            let training_steps = steps.load(Ordering::Relaxed).saturating_sub(1);
            stop.cancel();
            match trainer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)) {
                Err(error) if error.downcast_ref::<Fault>() != Some(&Fault::Cancelled) => Err(error),
                _ => Ok(Measured { answers: answers?, training_steps: Some(training_steps) }),
            }
        })
    }
}
