//! The thread that holds a model and takes its steps.

use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;

use anyhow::Result;
use crossbeam_channel::{Receiver, Sender};
use ragwell_core::{Call, Fault, get_or_load, lock};
use ragwell_inference::{Batcher, Drafter, GeneratorOptions};
use ragwell_platform::Priority;
use ragwell_platform::memory::return_freed_memory;
use ragwell_weights::device::Device;

use super::messages::NAME;
use crate::resources::chat_model::ChatModel;
use crate::resources::engines::Converted;
use crate::resources::memory::Resident;
use crate::resources::threads::Threads;

const STACK_BYTES: usize = 8 << 20;

pub struct RunningModel {
    pub batcher: Batcher,
    /// The id of the adapter that samples for the trainer.
    pub sampling_adapter: Option<String>,
    _resident: Resident,
}

type Job = Box<dyn FnOnce(&mut RunningModel) + Send>;

struct Started {
    jobs: Sender<Job>,
    thread: JoinHandle<()>,
}

/// The thread starts with the first job, and again after a failure or a `stop`.
#[derive(Default)]
pub struct EngineThread(Mutex<Option<Started>>);

impl EngineThread {
    /// Runs `work` between two of the model's steps.
    pub fn run<T: Send + 'static>(
        &self,
        model: &Arc<ChatModel>,
        threads: Threads,
        call: &Call,
        work: impl FnOnce(&mut RunningModel) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (replier, reply) = crossbeam_channel::bounded(1);
        let mut slot = lock(&self.0);
        slot.take_if(|started| started.thread.is_finished());
        let started = get_or_load(&mut slot, || start(model.clone(), threads, call.clone()))?;
        let _ = started.jobs.send(Box::new(move |running| drop(replier.send(work(running)))));
        drop(slot);
        reply.recv().map_err(|_| engine_stopped())?
    }

    /// Lets the replies that are being written end, and frees the model.
    pub fn stop(&self) {
        if let Some(Started { jobs, thread }) = lock(&self.0).take() {
            drop(jobs);
            let _ = thread.join();
            return_freed_memory();
        }
    }
}

impl Drop for EngineThread {
    fn drop(&mut self) {
        self.stop();
    }
}

pub fn engine_stopped() -> Fault {
    Fault::Crashed(NAME.into(), "its engine stopped".into())
}

/// Returns once the new thread has loaded the model.
fn start(model: Arc<ChatModel>, threads: Threads, call: Call) -> Result<Started> {
    let (jobs, queue) = crossbeam_channel::unbounded();
    let (report, outcome) = crossbeam_channel::bounded::<Result<()>>(1);
    let thread = std::thread::Builder::new().name("engine".into()).stack_size(STACK_BYTES).spawn(move || {
        let loaded = load(&model, threads, &call);
        drop(call);
        match loaded {
            Ok(running) => {
                let _ = report.send(Ok(()));
                serve(running, queue);
            }
            Err(error) => drop(report.send(Err(error))),
        }
    })?;
    outcome.recv().map_err(|_| engine_stopped())??;
    Ok(Started { jobs, thread })
}

/// Returns when the queue closes, or when a step fails.
fn serve(mut running: RunningModel, queue: Receiver<Job>) {
    while let Ok(job) = queue.recv() {
        job(&mut running);
        while !running.batcher.is_idle() {
            for job in queue.try_iter() {
                job(&mut running);
            }
            if let Err(error) = running.batcher.step() {
                running.batcher.fail(&format!("{error:#}"));
                return;
            }
        }
    }
}

fn load(model: &ChatModel, threads: Threads, call: &Call) -> Result<RunningModel> {
    // On a CPU a shortage only slows answers, since the weights are mapped from their file.
    if model.settings.device != Device::Cpu {
        model.check_answering_fits(call)?;
    }
    let options = model.settings.generator_options();
    // A question waits for the end of a background step, so that step must not starve.
    let pools = || anyhow::Ok([threads.pool("answers", Priority::Normal)?, threads.pool("scores", Priority::Low)?]);
    let mut drafter = None;
    if let Some(base) = model.drafter(call)? {
        let pools = pools()?;
        let options = GeneratorOptions::one_at_a_time(options.device, options.threads, options.context_tokens);
        drafter = Some(Drafter::new(Converted::new(&base, model, &pools[0], call)?.into_engine(options, pools)?));
    }
    let pools = pools()?;
    let converted = Converted::new(&*model.base(call)?, model, &pools[0], call)?;
    let batcher = converted.into_batcher(options, pools)?.with_drafter(drafter);
    Ok(RunningModel { batcher, sampling_adapter: None, _resident: model.memory.mark_generator_resident() })
}
