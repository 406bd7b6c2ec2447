//! A GPU: its generation and its memory.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::cuda;

const WATCH_EVERY: Duration = Duration::from_millis(5);

pub struct Card {
    pub name: String,
    /// As in `sm_90`.
    pub generation: u32,
    pub total_bytes: usize,
    context: cuda::Context,
}

impl Card {
    pub(crate) fn open(ordinal: usize) -> Result<Self> {
        let remedy =
            if cfg!(feature = "cuda") { "check the card and its driver with nvidia-smi, or set" } else { "set" };
        let context = cuda::Context::open(ordinal)
            .with_context(|| format!("GPU {ordinal} cannot be used ({remedy} device=cpu to do without)"))?;
        let ((name, generation), (_, total_bytes)) = (context.describe()?, context.free_and_total()?);
        // llama.cpp would abort the process at its first kernel.
        if let Some(built_for) = option_env!("CUDA_COMPUTE_CAP").and_then(|number| number.parse::<u32>().ok()) {
            // From sm_90 on, candle's kernels are built for exactly one generation.
            let last = if built_for < 90 { built_for / 10 * 10 + 9 } else { built_for };
            ensure!(
                (built_for..=last).contains(&generation),
                "this build is for sm_{built_for}, and the {name} is sm_{generation}; build with CUDA_ARCH={generation}"
            );
        }
        Ok(Self { name, generation, total_bytes, context })
    }

    pub fn free_bytes(&self) -> Result<usize> {
        Ok(self.context.free_and_total()?.0)
    }

    pub(crate) fn for_candle(&self) -> Result<candle_core::Device> {
        self.context.for_candle()
    }

    /// Runs `work`, and also returns the most memory that all programs together used on the card meanwhile.
    pub fn watch<T>(&self, work: impl FnOnce() -> T) -> Result<(T, usize)> {
        let (working, ended) = mpsc::channel::<()>();
        std::thread::scope(|scope| {
            let watcher = scope.spawn(move || {
                let mut least_free = self.free_bytes()?;
                while ended.recv_timeout(WATCH_EVERY) == Err(RecvTimeoutError::Timeout) {
                    least_free = least_free.min(self.free_bytes()?);
                }
                anyhow::Ok(self.total_bytes - least_free)
            });
            let result = work();
            drop(working);
            Ok((result, watcher.join().ok().context("the card's memory could not be read")??))
        })
    }

    /// Freed tensors' memory is kept for the next ones, which spares mapping it again at every step.
    pub fn hold_freed_memory(self) -> Result<MemoryHold> {
        self.context.let_pool_keep(u64::MAX)?;
        Ok(MemoryHold(self))
    }
}

/// Gives the memory back when it is dropped, so it must outlive the tensors.
pub struct MemoryHold(Card);

impl Drop for MemoryHold {
    fn drop(&mut self) {
        if let Err(error) = self.0.context.let_pool_keep(0) {
            tracing::warn!("the trainer's GPU memory was not given back: {error}");
        }
    }
}
