//! Times answers one after another, alone or while the trainer runs.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use ragwell_actors::generator::TimeAnswer;
use ragwell_actors::percentiles::Percentiles;
use ragwell_actors::trainer::{Bench, Workload};
use serde::Serialize;

use crate::{Cancel, Error, ErrorKind, Progress, Ragwell, Result};

#[derive(Clone, Copy)]
pub struct Load {
    pub requests: usize,
    pub prompt_tokens: usize,
    pub answer_tokens: usize,
    pub while_training: Option<Workload>,
}

#[derive(Serialize)]
pub struct ServingReport {
    pub requests: usize,
    pub first_token_seconds: Percentiles,
    pub answer_seconds: Percentiles,
    pub prompt_tokens_per_second: f64,
    /// After each answer's first token; `None` if none had a second.
    pub tokens_per_second: Option<f64>,
    /// Those that ended during the answers.
    pub training_steps: Option<usize>,
    pub peak_rss_mb: usize,
    pub peak_gpu_mb: Option<usize>,
}

impl Ragwell {
    pub(crate) fn bench_serving(&self, load: Load) -> Result<ServingReport> {
        let Load { requests, prompt_tokens, answer_tokens, while_training } = load;
        let answer = |index| self.send(&self.actors.generator, TimeAnswer { index, prompt_tokens, answer_tokens });
        let answers = || (1..=requests).map(answer).collect::<Result<Vec<_>>>();
        let measure = || {
            // This one also loads the model.
            answer(0)?;
            match while_training {
                Some(workload) => {
                    self.beside_training(workload, prompt_tokens, answers).map(|(times, steps)| (times, Some(steps)))
                }
                None => Ok((answers()?, None)),
            }
        };
        let (measured, peak_gpu_mb) = self.actors.environment.watching_card(measure).map_err(Error::new)?;
        let (times, training_steps) = measured?;
        let (firsts, lasts) = (times.iter().map(|one| one.first_token_seconds), times.iter().map(|one| one.seconds));
        let (reading, later_tokens) =
            (firsts.clone().sum::<f64>(), times.iter().map(|one| one.later_tokens).sum::<usize>());
        Ok(ServingReport {
            requests,
            prompt_tokens_per_second: (requests * prompt_tokens) as f64 / reading,
            tokens_per_second: (later_tokens > 0).then(|| later_tokens as f64 / (lasts.clone().sum::<f64>() - reading)),
            first_token_seconds: Percentiles::of(firsts),
            answer_seconds: Percentiles::of(lasts),
            training_steps,
            peak_rss_mb: ragwell_actors::peak_resident_bytes() >> 20,
            peak_gpu_mb,
        })
    }

    /// Runs `work` once the trainer has taken its first step, and counts the steps that it takes meanwhile.
    fn beside_training<T>(
        &self,
        workload: Workload,
        prompt_tokens: usize,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<(T, usize)> {
        let (stop, steps, (stepped, first_step)) = (Cancel::default(), Arc::new(AtomicUsize::new(0)), mpsc::channel());
        let counter = steps.clone();
        let trainer = self.with_cancel(&stop).with_progress(move |progress| {
            if matches!(progress, Progress::Count { .. }) && counter.fetch_add(1, Ordering::Relaxed) == 0 {
                let _ = stepped.send(());
            }
        });
        std::thread::scope(|scope| {
            let endless = Bench { workload, steps: u32::MAX as usize, prompt_tokens };
            let training = scope.spawn(move || trainer.bench_training(endless));
            // The channel closes if the trainer fails.
            let is_pending =
                || first_step.recv_timeout(Duration::from_millis(50)) == Err(mpsc::RecvTimeoutError::Timeout);
            while is_pending() && !self.cancel.is_cancelled() {}
            let result = work().map(|result| (result, steps.load(Ordering::Relaxed).saturating_sub(1)));
            stop.cancel();
            match training.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)) {
                Err(error) if error.kind() != ErrorKind::Cancelled => Err(error),
                _ => result,
            }
        })
    }
}
