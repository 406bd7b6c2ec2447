//! `ragwell worker`: the ordinary actors, on a scratch folder, with work queues in place of a caller.

use anyhow::Result;
use ragwell_cluster::{Assignment, Consumer, Job, Part, Role, WorkerOptions};
use ragwell_core::Cancel;
use ragwell_supervision::{Address, Handle, Supervision};
use ragwell_training::decoder::Backend;
use ragwell_weights::manifest::Received;

use crate::generator::Generate;
use crate::messages::{Load, Release};
use crate::resources::features;
use crate::retriever::{EmbedPassages, Retriever};
use crate::settings::Settings;
use crate::trainer::Compute;
use crate::wiring::resources::Resources;
use crate::wiring::{parts, spawn};
use crate::writer::Continue;

/// Works for the cluster until `stopping` is cancelled. `announce` is told the worker's name once it has joined.
pub fn work(resources: Resources, roles: &[Role], stopping: &Cancel, announce: impl FnOnce(&str)) -> Result<()> {
    // A GPU that is not there is reported before the worker joins.
    resources.models.text.memory.card()?;
    let settings = &resources.settings;
    let backend = Backend::candidates(&settings.train.kernels, settings.device, settings.quantization)?[0];
    let options = WorkerOptions {
        roles: roles.to_vec(),
        device: String::from(settings.device),
        packs_prompts: matches!(backend, Backend::Gpu(_)),
        timeout: settings.timeout(),
        image_cache: features::OF_FILES,
    };
    ragwell_cluster::work(&resources.cluster, &options, stopping, announce, |assignment| host(&assignment, &resources))
}

/// Starts the actors for one model, each behind its queue. Returns when the worker stops.
fn host(assignment: &Assignment, worker: &Resources) -> Result<()> {
    let settings = settings_for(assignment, worker);
    let replies = settings.batch.replies;
    let resources = Resources::new(settings, assignment.data_dir().to_path_buf(), worker.hub.cache.clone(), false);
    let mut supervision = Supervision::start()?;
    let generator = spawn::generator(&mut supervision, &resources);
    let (trainer, writer) = spawn::learners(&mut supervision, &resources, &generator);
    let embedder = supervision.spawn("embedder", parts::retriever(&resources), Retriever::new);

    if assignment.part == Part::Model && assignment.roles.contains(&Role::Generator) {
        assignment.preload(|call| generator.call(Load, call))?;
    }
    let mut consumers = Vec::new();
    for role in &assignment.roles {
        consumers.push(match role {
            Role::Generator => consumer::<Generate, _>(&generator, replies),
            Role::Trainer => exclusive_consumer::<Compute, _>(&trainer, assignment),
            Role::Writer => exclusive_consumer::<Continue, _>(&writer, assignment),
            Role::Embedder => consumer::<EmbedPassages, _>(&embedder, 1),
        });
    }
    assignment.serve(consumers);
    Ok(())
}

fn consumer<J: Job, W: Handle<J>>(actor: &Address<W>, concurrency: usize) -> Consumer {
    let actor = actor.clone();
    Consumer::new(concurrency, move |job: J, call| actor.call(job, call))
}

fn exclusive_consumer<J: Job, W: Handle<J> + Handle<Release>>(actor: &Address<W>, assignment: &Assignment) -> Consumer {
    let working = actor.clone();
    let releasing = actor.clone();
    assignment.exclusive_consumer(
        move |job: J, call| working.call::<J>(job, call),
        move |call| releasing.call::<Release>(Release, call),
    )
}

/// The worker's settings, with the assigned model where its actors look for it, and with no cluster to pass jobs on to.
fn settings_for(assignment: &Assignment, worker: &Resources) -> Settings {
    let mut settings = Settings::clone(&worker.settings);
    settings.cluster.url.clear();
    // The vision model runs as the only model of its actors. Its learning rates are the coordinator's business.
    if assignment.part == Part::Vision
        && let Some(vision) = &worker.models.second
    {
        settings.model = vision.settings.name.clone();
        settings.drafter.clear();
        settings.context_tokens = vision.settings.context_tokens;
    }
    if let Some(received) = &assignment.received {
        use_received_files(&mut settings, assignment.part, received);
    }
    settings
}

fn use_received_files(settings: &mut Settings, part: Part, received: &Received) {
    let path = received.model.to_string_lossy().into_owned();
    match part {
        Part::Model | Part::Vision => {
            if settings.vision.model == settings.model {
                settings.vision.model = path.clone();
            }
            settings.model = path;
        }
        Part::Writer => settings.writer = path,
        Part::Embedder => settings.embedder = path,
    }
    settings.vision.projector = received.projector.clone().unwrap_or_default().to_string_lossy().into_owned();
}
