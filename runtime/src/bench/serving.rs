//! Times answers, one after another or several at once, alone or while the trainer runs.

use std::panic::resume_unwind;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use ragwell_cluster::Role;
use ragwell_core::generation::{Decoding, Usage};
use ragwell_core::{Call, Cancel, Fault, Modality, Progress, lock};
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
    /// The rate at which answers were written after their first token, if any had a second. With several clients, it is
    /// their sum once all prompts were read.
    pub tokens_per_second: Option<f64>,
    /// The tokens among those that were guessed, from the prompt or by the drafter, and only had to be confirmed.
    pub drafted_tokens: usize,
    /// The training steps that ended during the answers, if the trainer ran.
    pub training_steps: Option<usize>,
    /// The most memory that this process held.
    pub peak_rss_mb: usize,
    /// The most GPU memory that was in use, by all programs together.
    pub peak_gpu_mb: Option<usize>,
}

/// Times the base model's answers to made-up prompts, of which `clients` are sent at once.
pub fn serving(actors: &Actors, load: ServingLoad, clients: usize, call: &Call) -> Result<ServingReport> {
    ensure!(load.requests > 0, "there must be at least one answer to time");
    let resources = &actors.resources;
    let most = resources.settings.batch.replies;
    ensure!((1..=most).contains(&clients), "there must be from 1 to {most} clients; for more, raise `batch.replies`");
    let mut supervision = Supervision::start()?;
    // A coordinator's Generator sends its answers to the workers, and it is this machine that is measured.
    let generator = if resources.cluster.spreads(Role::Generator) {
        wiring::spawn::generator(&mut supervision, resources)
    } else {
        actors.generator.clone()
    };
    let client = Client { resources, generator, load, clients, call };
    let (measured, peak_gpu_mb) = resources.models.text.memory.watch_card(|| client.run())?;
    let Measured { answers, training_steps } = measured?;

    let rounds = Vec::from_iter(answers.chunks(clients).map(Round::of));
    let reading_seconds: f64 = rounds.iter().map(|round| round.reading_seconds).sum();
    let writing_seconds: f64 = rounds.iter().map(|round| round.writing_seconds).sum();
    let written: f64 = rounds.iter().map(|round| round.written_tokens).sum();
    Ok(ServingReport {
        requests: load.requests,
        first_token_seconds: Percentiles::of(answers.iter().map(TimedAnswer::first_token_seconds)),
        answer_seconds: Percentiles::of(answers.iter().map(|answer| answer.seconds)),
        prompt_tokens_per_second: (load.requests * load.prompt_tokens) as f64 / reading_seconds,
        tokens_per_second: (written > 0.0).then(|| written / writing_seconds),
        drafted_tokens: answers.iter().map(|answer| answer.usage.drafted_tokens).sum(),
        training_steps,
        peak_rss_mb: peak_resident_bytes() >> 20,
        peak_gpu_mb,
    })
}

/// Its times count from the start of its round.
struct TimedAnswer {
    /// When each piece of its text came.
    pieces: Vec<f64>,
    seconds: f64,
    usage: Usage,
}

impl TimedAnswer {
    fn first_token_seconds(&self) -> f64 {
        self.pieces.first().copied().unwrap_or(self.seconds)
    }

    /// Its tokens after the first are shared evenly among its later pieces.
    fn tokens_after(&self, seconds: f64) -> f64 {
        let later = self.pieces.iter().filter(|&&piece| piece > seconds).count();
        (self.usage.generated_tokens.saturating_sub(1) * later) as f64
            / self.pieces.len().saturating_sub(1).max(1) as f64
    }
}

/// Answers that were asked for at once.
struct Round {
    /// Until the last of them began.
    reading_seconds: f64,
    /// From then on.
    writing_seconds: f64,
    written_tokens: f64,
}

impl Round {
    fn of(answers: &[TimedAnswer]) -> Self {
        let reading_seconds = answers.iter().map(TimedAnswer::first_token_seconds).fold(0.0, f64::max);
        Self {
            reading_seconds,
            writing_seconds: answers.iter().map(|answer| answer.seconds).fold(0.0, f64::max) - reading_seconds,
            written_tokens: answers.iter().map(|answer| answer.tokens_after(reading_seconds)).sum(),
        }
    }
}

struct Measured {
    answers: Vec<TimedAnswer>,
    training_steps: Option<usize>,
}

struct Client<'a> {
    resources: &'a Resources,
    generator: Address<Generator>,
    load: ServingLoad,
    clients: usize,
    call: &'a Call,
}

impl Client<'_> {
    fn run(&self) -> Result<Measured> {
        // The first answer loads the model, and is not counted.
        self.time_round(&[0])?;
        match self.load.while_training {
            Some(workload) => self.time_answers_beside_training(workload),
            None => Ok(Measured { answers: self.time_answers()?, training_steps: None }),
        }
    }

    fn time_answers(&self) -> Result<Vec<TimedAnswer>> {
        let mut answers = Vec::new();
        for indices in Vec::from_iter(1..=self.load.requests).chunks(self.clients) {
            answers.extend(self.time_round(indices)?);
        }
        Ok(answers)
    }

    fn time_round(&self, indices: &[usize]) -> Result<Vec<TimedAnswer>> {
        let orders = indices.iter().map(|&index| self.order(index, self.call)).collect::<Result<Vec<_>>>()?;
        self.generator.call(Load, self.call)?;
        let start = Instant::now();
        std::thread::scope(|scope| {
            let threads =
                Vec::from_iter(orders.into_iter().map(|order| scope.spawn(move || self.time_answer(order, start))));
            threads.into_iter().map(|thread| thread.join().unwrap_or_else(|panic| resume_unwind(panic))).collect()
        })
    }

    fn time_answer(&self, order: Order, start: Instant) -> Result<TimedAnswer> {
        let pieces = Arc::new(Mutex::new(Vec::new()));
        let request = Generate { order, modality: Modality::Text, images: Vec::new(), stream: true };
        let usage = self.generator.call(request, &self.call_for_answer(pieces.clone(), start))?.usage;
        Ok(TimedAnswer { seconds: start.elapsed().as_secs_f64(), pieces: lock(&pieces).clone(), usage })
    }

    /// A call that notes when text arrives, and passes on all other progress.
    fn call_for_answer(&self, pieces: Arc<Mutex<Vec<f64>>>, start: Instant) -> Call {
        let caller = self.call.clone();
        let listener = move |progress: Progress| match progress {
            Progress::Text(_) => {
                lock(&pieces).push(start.elapsed().as_secs_f64());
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
            match trainer.join().unwrap_or_else(|panic| resume_unwind(panic)) {
                Err(error) if error.downcast_ref::<Fault>() != Some(&Fault::Cancelled) => Err(error),
                _ => Ok(Measured { answers: answers?, training_steps: Some(training_steps) }),
            }
        })
    }
}
