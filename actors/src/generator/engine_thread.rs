//! The thread that holds the model and takes its steps.

use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;

use anyhow::Result;
use crossbeam_channel::{Receiver, Sender};
use ragwell_inference::{Batcher, Engine, KernelEngine};
use ragwell_weights::device::Device;

use super::NAME;
use crate::placement::{self, Resident};
use crate::supervision::{Call, Fault, Priority, lock};
use crate::{Environment, process};

pub(super) struct Model {
    pub batcher: Batcher,
    /// The id of the adapter that samples for the trainer.
    pub sampling: Option<String>,
    _resident: Resident,
}

type Job = Box<dyn FnOnce(&mut Model) + Send>;

/// It starts with the first job, and again after a failure or a `stop`.
#[derive(Default)]
pub struct EngineThread(Mutex<Option<(Sender<Job>, JoinHandle<()>)>>);

impl EngineThread {
    /// Runs `work` between two steps.
    pub(super) fn run<T: Send + 'static>(
        &self,
        environment: &Arc<Environment>,
        call: &Call,
        work: impl FnOnce(&mut Model) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (replier, reply) = crossbeam_channel::bounded(1);
        let mut running = lock(&self.0);
        running.take_if(|(_, thread)| thread.is_finished());
        let (jobs, _) = crate::environment::loaded(&mut running, || start(environment.clone(), call.clone()))?;
        let _ = jobs.send(Box::new(move |model| drop(replier.send(work(model)))));
        drop(running);
        reply.recv().map_err(|_| stopped())?
    }

    /// Lets the replies that are being written end, and frees the model.
    pub(super) fn stop(&self) {
        if let Some((jobs, thread)) = lock(&self.0).take() {
            drop(jobs);
            let _ = thread.join();
            process::return_freed_memory();
        }
    }
}

impl Drop for EngineThread {
    fn drop(&mut self) {
        self.stop();
    }
}

fn stopped() -> Fault {
    Fault::Crashed(NAME.into(), "its engine stopped".into())
}

fn start(environment: Arc<Environment>, call: Call) -> Result<(Sender<Job>, JoinHandle<()>)> {
    let ((jobs, queue), (report, loading)) = (crossbeam_channel::unbounded(), crossbeam_channel::bounded(1));
    let thread = std::thread::Builder::new().name("engine".into()).stack_size(8 << 20).spawn(move || {
        let model = load(&environment, &call);
        drop(call);
        match model {
            Ok(model) => {
                let _ = report.send(Ok(()));
                work(model, queue);
            }
            Err(error) => drop(report.send(Err(error))),
        }
    })?;
    loading.recv().map_err(|_| stopped())?.map(|()| (jobs, thread))
}

fn work(mut model: Model, queue: Receiver<Job>) {
    while let Ok(job) = queue.recv() {
        job(&mut model);
        while !model.batcher.is_idle() {
            queue.try_iter().for_each(|job| job(&mut model));
            if let Err(error) = model.batcher.step() {
                return model.batcher.fail(&format!("{error:#}"));
            }
        }
    }
}

fn load(environment: &Environment, call: &Call) -> Result<Model> {
    let settings = &environment.settings;
    // On a CPU a shortage only slows answers: llama.cpp then takes over, and maps the weights from their file.
    if settings.device != Device::Cpu {
        environment.check_answering_fits(call)?;
    }
    let options = placement::generator_options(settings);
    let (base, progress) = (environment.base(call)?, |done, total| call.count("converting the model", done, total));
    let gguf = base.gguf(settings.quantization, &environment.hub.cache, &progress)?;
    let engine: Box<dyn Engine> = match (settings.answering_kernels()?, base.trainable()) {
        (Some(isa), Ok(model)) if environment.has_room_for_kernels(&model.architecture) => {
            options.check_within(model.architecture.max_positions)?;
            // A question waits for the end of a background step, so that must not starve.
            let threads = [
                environment.threads_at("answers", Priority::Normal)?,
                environment.threads_at("scores", Priority::Low)?,
            ];
            tracing::info!("answering with the {} kernels", isa.name());
            Box::new(KernelEngine::load(&gguf, &model.architecture, isa, threads)?)
        }
        _ => Box::new(ragwell_inference::Generator::load(&gguf, options)?),
    };
    let batcher = Batcher::new(engine, &gguf, options)?;
    process::return_freed_memory();
    Ok(Model { batcher, sampling: None, _resident: environment.generator_is_resident() })
}
