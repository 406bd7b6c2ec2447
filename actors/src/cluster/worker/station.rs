//! The actors for one of a worker's models, each behind its queue.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use ragwell_weights::manifest::Received;

use super::Worker;
use super::lane::Lane;
use crate::cluster::roster::Phase;
use crate::cluster::{Job, Part, Role};
use crate::generator::Generate;
use crate::retriever::{EmbedPassages, Retriever};
use crate::settings::Settings;
use crate::supervision::{Address, Call, Handle, Supervision, lock};
use crate::trainer::Compute;
use crate::writer::Continue;
use crate::{Environment, Load, Progress, Release, team};

/// A trainer or a writer drops its model after this long without a job.
const IDLE: Duration = Duration::from_secs(120);

/// The one trainer or writer that holds a model. A run needs them in turn, and each may take most of the memory.
pub struct Tenant {
    part: Part,
    last_job: Instant,
    release: Box<dyn Fn() + Send>,
}

/// Returns when the worker stops.
pub fn run(worker: &Arc<Worker>, part: Part) -> Result<()> {
    let Environment { settings, hub, .. } = &worker.environment;
    let is_at_hand = lock(&worker.lease).parts[&part].0.hash.is_some();
    let settings = settings_for(part, settings, (!is_at_hand).then(|| worker.receive(part)).transpose()?);
    let environment = Arc::new(Environment::new(settings, worker.shelf.folder().into(), hub.cache.clone()));
    let mut supervision = Supervision::start()?;
    let generator = team::spawn_generator(&mut supervision, &environment);
    let (trainer, writer) = team::spawn_learners(&mut supervision, &environment, &generator);
    let embedder = supervision.spawn("embedder", environment.clone(), Retriever::new);

    let mut roles = lock(&worker.lease).roles.clone();
    roles.retain(|&role| Part::used_by(role).contains(&part));
    if part == Part::Model && roles.contains(&Role::Generator) {
        worker.enter(part, Phase::Preparing("loading `model`".into()));
        let telling = worker.clone();
        let listener = move |progress| {
            if let Progress::Count { task, done, total } = progress {
                telling.enter(part, Phase::Preparing(format!("{task}, at {} %", 100 * done / total.max(1))));
            }
            true
        };
        generator.call(Load, &Call::heard_by(Arc::new(listener), worker.stopping.clone(), environment.patience()))?;
    }
    worker.enter(part, Phase::Ready);
    std::thread::scope(|scope| {
        for role in roles {
            let (generator, embedder) = (generator.clone(), embedder.clone());
            let lane = match role {
                Role::Generator => {
                    Lane::new(environment.settings.batch.replies, move |job: Generate, call| generator.call(job, call))
                }
                Role::Trainer => in_turn::<Compute, _>(worker, part, &trainer),
                Role::Writer => in_turn::<Continue, _>(worker, part, &writer),
                Role::Embedder => Lane::new(1, move |job: EmbedPassages, call| embedder.call(job, call)),
            };
            scope.spawn(move || lane.run(worker, part).unwrap_or_else(|error| worker.fail(error)));
        }
    });
    Ok(())
}

/// With this part's model where its actors look for it, and with no cluster to pass jobs on to.
fn settings_for(part: Part, settings: &Settings, received: Option<Received>) -> Settings {
    let mut own = if part == Part::Vision { settings.for_vision() } else { settings.clone() };
    own.cluster.url.clear();
    let Some(Received { model, projector }) = received else { return own };
    let (model, sees) = (model.to_string_lossy().into_owned(), own.vision.model == own.model);
    match part {
        Part::Model | Part::Vision if sees => (own.model, own.vision.model) = (model.clone(), model),
        Part::Model | Part::Vision => own.model = model,
        Part::Writer => own.writer = model,
        Part::Embedder => own.embedder = model,
    }
    own.vision.projector = projector.unwrap_or_default().to_string_lossy().into();
    own
}

fn in_turn<J: Job, W: Handle<J> + Handle<Release>>(worker: &Arc<Worker>, part: Part, actor: &Address<W>) -> Lane {
    let (worker, actor) = (worker.clone(), actor.clone());
    Lane::new(1, move |job: J, call| {
        // Held for the whole job, so that neither the other actor nor the clock takes the model away.
        let (mut tenant, leaving, patience) = (lock(&worker.tenant), actor.clone(), worker.environment.patience());
        tenant.take_if(|other| other.part != part).inspect(|other| (other.release)());
        let reply = actor.call(job, call);
        // One that has crashed holds nothing either.
        let release = move || drop(leaving.call(Release, &Call::new(Default::default(), patience).0));
        *tenant = Some(Tenant { part, last_job: Instant::now(), release: Box::new(release) });
        reply
    })
}

impl Worker {
    pub(super) fn release_if_idle(&self) {
        if let Ok(mut tenant) = self.tenant.try_lock() {
            tenant.take_if(|tenant| tenant.last_job.elapsed() > IDLE).inspect(|idle| (idle.release)());
        }
    }
}
