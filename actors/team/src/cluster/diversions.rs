//! The messages that go to workers in place of the coordinator's own actors.

use anyhow::{Context, Result, ensure};
use ragwell_cluster::{ADAPTERS, Cluster, Parcel, Part, Role, Task};
use ragwell_core::generation::Generation;
use ragwell_core::images::Image;
use ragwell_core::{Call, Modality};
use ragwell_supervision::Address;

use crate::generator::{Generate, Generator};
use crate::messages::Load;
use crate::resources::pictures::picture;
use crate::wiring::resources::Resources;
use crate::writer::{Continue, Line, TEXTS_AT_ONCE, Writer};

/// If workers generate, `Generate` goes to them, and `Load` waits until one of them is ready.
pub fn divert_generator(generator: Address<Generator>, resources: &Resources) -> Address<Generator> {
    if !resources.cluster.spreads(Role::Generator) {
        return generator;
    }
    let cluster = resources.cluster.clone();
    let resources = resources.clone();
    let generator = generator.diverting(move |job: Generate, call| generate(job, &resources, call));
    generator.diverting(move |_: Load, call| cluster.workers(Role::Generator, Part::Model, call).map(drop))
}

/// If workers write questions, `Continue` goes to them.
pub fn divert_writer(writer: Address<Writer>, resources: &Resources) -> Address<Writer> {
    if !resources.cluster.spreads(Role::Writer) {
        return writer;
    }
    let cluster = resources.cluster.clone();
    writer.diverting(move |request: Continue, call| continue_texts(&request, &cluster, call))
}

/// Every job names its adapter, so a promotion reaches each generator with the next question that it takes.
fn generate(mut job: Generate, resources: &Resources, call: &Call) -> Result<Generation> {
    // A worker has neither this machine's files nor its library, so each image travels in the job.
    for image in &mut job.images {
        if !matches!(image, Image::Sent(_)) {
            let store = resources.data.store()?;
            *image = Image::Sent(picture(image, &store)?.to_data_url());
        }
    }
    let adapter = job.order.adapter.clone();
    let modality = job.modality;
    let mut task = Task::new(job);
    if let Some(id) = &adapter {
        task.parcels.push(adapter_parcel(id, modality, resources, call));
    }
    let mut replies = resources.cluster.all(modality.into(), vec![task], call)?;
    let generation = replies.pop().context("there is no reply")?;
    ensure!(
        generation.adapter == adapter,
        "a worker answered with the adapter {:?} in place of {adapter:?}",
        generation.adapter
    );
    Ok(generation)
}

fn adapter_parcel<'a>(id: &'a str, modality: Modality, resources: &'a Resources, call: &'a Call) -> Parcel<'a> {
    Parcel {
        name: format!("{ADAPTERS}/{id}.safetensors"),
        contents: Box::new(move || {
            // Loading the adapter checks that its file still holds the weights that its id stands for.
            let base = resources.models.of(modality, call)?.base(call)?;
            resources.data.load_adapter(id, &base)?;
            Ok(std::fs::read(resources.data.adapter_path(id))?.into())
        }),
    }
}

/// The texts of a job that was set aside get no lines.
fn continue_texts(request: &Continue, cluster: &Cluster, call: &Call) -> Result<Vec<Vec<Line>>> {
    let mut tasks = Vec::new();
    for (index, texts) in request.texts.chunks(TEXTS_AT_ONCE).enumerate() {
        let seed = request.seed.wrapping_add(index as u64);
        tasks.push(Task::new(Continue { texts: texts.to_vec(), temperature: request.temperature, seed }));
    }
    let mut lines: Vec<Vec<Line>> = Vec::new();
    cluster.most(Part::Writer, tasks, call, |written| {
        let end = request.texts.len().min(lines.len() + TEXTS_AT_ONCE);
        lines.extend(written.unwrap_or_default());
        lines.resize_with(end, Vec::new);
        Ok(())
    })?;
    Ok(lines)
}
