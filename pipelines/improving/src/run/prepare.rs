//! Step 1: settles what a run trains and from where, finds its first state, and opens it.

use anyhow::{Result, ensure};
use ragwell_core::{Call, Modality, require};

use super::fingerprint::fingerprint;
use super::fit::{check_dataset, check_stages};
use super::planning::plan;
use super::resume::{Opened, open, resumable};
use super::start::{Start, choose_start, drop_outdated};
use super::state::{Run, Setup, State};
use super::turn::modality;
use crate::budget::{self, Schedule};
use crate::clock::Stopwatch;
use crate::examples::orders::{Curate, Rows, Survey};
use crate::order::{Improve, Material};
use crate::parts::Parts;
use crate::stage::Stage;

pub(crate) fn prepare<'a>(order: Improve, parts: &'a Parts<'a>, call: &Call) -> Result<(Run<'a>, State)> {
    let stages = order.material.stages(&parts.settings.stages);
    ensure!(!stages.is_empty(), "no stage was named; give --stages sft");
    let mut setup = set_up(&order, &stages, parts, call)?;

    let resumed = resumable(&setup.fingerprint, order.recovering, parts.runs)?;
    let stored = match &resumed {
        Some(paused) => parts.runs.load_dataset(&paused.id)?,
        None => None,
    };
    let state = match stored {
        Some((dataset, schedule)) => State::Assembled(Box::new(dataset), schedule),
        None => first_state(order.material, &stages, &mut setup, parts, call)?,
    };
    if let State::Assembled(dataset, schedule) = &state {
        check_dataset(dataset, schedule, &setup, parts, call)?;
    }

    // Only now that the new run can start is an unfinished one given up.
    let Opened { id, saved } = open(resumed, &setup.fingerprint, parts.runs, call)?;
    Ok((Run { id, setup, saved, parts }, state))
}

fn set_up<'a>(order: &Improve, stages: &[Stage], parts: &'a Parts<'a>, call: &Call) -> Result<Setup<'a>> {
    let modality = modality(&order.material, parts, call)?;
    let model = parts.models.model(modality, call)?;
    let is_contest = matches!(order.material, Material::Contest { .. });
    if !is_contest {
        // A model that cannot be trained here is refused before its weights are downloaded.
        check_stages(modality, stages, parts, call)?;
    }
    let base = parts.models.base(modality, call)?;
    let stopwatch = Stopwatch::start(parts.clock);

    let start = starting_adapters(order, model.modality, &base.hash, parts, call)?;
    ensure!(
        is_contest || start.parent.is_some() || stages[0] != Stage::Cream,
        "`cream` needs an adapter to start from; train with `--stages sft` or `--stages sft,cream`"
    );
    let fingerprint = fingerprint(order, modality, &base.hash, &start, parts)?;
    Ok(Setup {
        modality,
        trains_text_model: model.modality == Modality::Text,
        base,
        live: start.live,
        parent: start.parent,
        excluded: order.excluded.clone(),
        trial: order.trial.clone(),
        is_contest,
        fingerprint,
        budget: order.seconds,
        stopwatch,
    })
}

/// Also tells the person what the run will not build on.
fn starting_adapters(order: &Improve, model: Modality, base_hash: &str, parts: &Parts, call: &Call) -> Result<Start> {
    let any_edit = matches!(order.material, Material::Library { forget: true, .. });
    if order.trial.is_none() {
        for (tuned, hash) in parts.models.tuned_bases(call)? {
            drop_outdated(tuned, &hash, any_edit, parts.adapters, call)?;
        }
    }
    for note in parts.library.notes_on_restricted()? {
        call.note(note)?;
    }
    if let Material::Contest { adapter } = &order.material {
        let live = parts.adapters.live(base_hash)?;
        require!(live.as_ref() != Some(adapter), "adapter {adapter} is live already; name another one");
        return Ok(Start { live, parent: None });
    }
    match &order.trial {
        Some(trial) => Ok(Start { live: None, parent: trial.start.clone() }),
        None => choose_start(model, base_hash, any_edit, parts.adapters, call),
    }
}

fn first_state(material: Material, stages: &[Stage], setup: &mut Setup, parts: &Parts, call: &Call) -> Result<State> {
    match material {
        Material::Labelled { files, .. } => curate(files, stages, setup, parts, call),
        Material::Contest { adapter } => {
            parts.examples.survey(Survey { excluded: setup.excluded.clone() }, call)?;
            setup.stopwatch.pause_for(|| parts.models.fetch_for_writing(call))?;
            Ok(State::Contesting(adapter))
        }
        Material::Library { .. } if setup.modality == Modality::Image => Ok(State::WritingOnFigures),
        Material::Library { .. } => Ok(State::Writing(plan(setup, parts, call)?)),
    }
}

/// Labelled rows become examples before the run is opened, so that a bad file costs no paused run its work.
fn curate(files: Vec<Rows>, stages: &[Stage], setup: &Setup, parts: &Parts, call: &Call) -> Result<State> {
    let schedule = Schedule::of(stages, &parts.settings.shares);
    let order = Curate {
        modality: setup.modality,
        files,
        excluded: setup.excluded.clone(),
        seconds: budget::curating_seconds(setup.budget, setup.modality),
        choosing_seconds: budget::choosing_seconds(setup.budget, &schedule),
        is_trial: setup.is_trial(),
        is_served: setup.trial.as_ref().is_none_or(|trial| trial.is_verified),
    };
    Ok(State::Assembled(Box::new(parts.examples.curate(order, call)?), schedule))
}
