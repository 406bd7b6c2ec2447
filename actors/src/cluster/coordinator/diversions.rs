//! The messages that go to workers in place of the coordinator's own actors.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use ragwell_task::images::Image;

use super::{Errand, Parcel};
use crate::cluster::letters::ADAPTERS;
use crate::cluster::{Part, Role};
use crate::generator::{Generate, Generation, Generator};
use crate::supervision::{Address, Call};
use crate::writer::{Continue, Line, TEXTS_AT_ONCE, Writer};
use crate::{Environment, Load, vision};

pub fn divert_generator(generator: Address<Generator>, environment: &Arc<Environment>) -> Address<Generator> {
    if !environment.cluster.spreads(Role::Generator) {
        return generator;
    }
    let (environment, cluster) = (environment.clone(), environment.cluster.clone());
    let generator = generator.diverting(move |order, call| generate(order, &environment, call));
    generator.diverting(move |_: Load, call| cluster.crew(Role::Generator, Part::Model, call).map(drop))
}

pub fn divert_writer(writer: Address<Writer>, environment: &Arc<Environment>) -> Address<Writer> {
    let environment = environment.clone();
    match environment.cluster.spreads(Role::Writer) {
        true => writer.diverting(move |order, call| write(order, &environment, call)),
        false => writer,
    }
}

/// Every job names its adapter, so a promotion reaches each generator with the next question that it takes.
fn generate(mut job: Generate, environment: &Arc<Environment>, call: &Call) -> Result<Generation> {
    for image in job.images.iter_mut().filter(|image| !matches!(image, Image::Sent(_))) {
        *image = Image::Sent(vision::picture(image, &environment.store()?)?.to_data_url());
    }
    let (adapter, modality) = (job.order.adapter.clone(), job.modality);
    let parcel = |id: String| Parcel {
        name: format!("{ADAPTERS}/{id}.safetensors"),
        contents: Box::new(move || {
            environment.load_adapter(&id, &*environment.of(modality, call)?.base(call)?)?;
            Ok(std::fs::read(environment.adapter_path(&id))?.into())
        }),
    };
    let errand = Errand { job, parcels: adapter.clone().map(parcel).into_iter().collect() };
    let generation =
        environment.cluster.all(modality.into(), vec![errand], call)?.pop().context("there is no reply")?;
    ensure!(
        generation.adapter == adapter,
        "a worker answered with the adapter {:?} in place of {adapter:?}",
        generation.adapter
    );
    Ok(generation)
}

/// The texts of a job that was set aside get no lines.
fn write(
    Continue { texts, temperature, seed }: Continue,
    environment: &Environment,
    call: &Call,
) -> Result<Vec<Vec<Line>>> {
    let job = |(texts, index): (&[Vec<String>], u64)| Continue {
        texts: texts.into(),
        temperature,
        seed: seed.wrapping_add(index),
    };
    let errands = texts.chunks(TEXTS_AT_ONCE).zip(0..).map(job).map(Errand::new).collect();
    let mut lines = Vec::new();
    environment.cluster.most(Part::Writer, errands, call, |written| {
        let end = texts.len().min(lines.len() + TEXTS_AT_ONCE);
        lines.extend(written.unwrap_or_default());
        lines.resize_with(end, Vec::new);
        Ok(())
    })?;
    Ok(lines)
}
