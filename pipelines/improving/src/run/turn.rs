//! Which model a run trains. A run trains only one, so the library's text and its figures take turns.

use anyhow::{Result, ensure};
use ragwell_core::{Call, Fault, Modality};

use super::fingerprint::is_on_figures;
use super::fit::check_stages;
use crate::examples::orders::{Rows, Survey, TooLittleText};
use crate::order::Material;
use crate::parts::{Library, Parts};

/// The memo with the newest example that there was when a run on the figures last came to its verdict.
const MEMO: &str = "figure examples";
/// With fewer figures, the fifth that is held out gives the gate too few questions.
const LEAST_FIGURES: usize = 25;
/// The vision model's turn comes with this many new questions to train on, and this many for the gate.
const LEAST_NEW: usize = 60;
const LEAST_GATE: usize = 20;

pub fn modality(material: &Material, parts: &Parts, call: &Call) -> Result<Modality> {
    match material {
        Material::Labelled { files, .. } => modality_of_rows(files, parts, call),
        Material::Contest { .. } => Ok(Modality::Text),
        Material::Library { figures: true, .. } => require_figures(parts.library).map(|()| Modality::Image),
        Material::Library { figures: false, .. } => whose_turn(parts, call),
    }
}

fn modality_of_rows(files: &[Rows], parts: &Parts, call: &Call) -> Result<Modality> {
    let rows = || files.iter().flat_map(|file| &file.questions);
    let Some(with_images) = rows().find(|row| !row.images.is_empty()) else { return Ok(Modality::Text) };
    if let Some(without_images) = rows().find(|row| row.images.is_empty()) {
        let vision = parts.models.model(Modality::Image, call)?;
        ensure!(
            vision.modality == Modality::Text,
            "question `{}` has images and `{}` has none, and a run trains one model; train on each kind apart, or give \
             --model {} to make that answer both",
            with_images.id,
            without_images.id,
            vision.name
        );
    }
    Ok(Modality::Image)
}

fn require_figures(library: &dyn Library) -> Result<()> {
    let count = count_figures(library)?;
    ensure!(
        count == LEAST_FIGURES,
        "the library has {count} pictures to learn from, and needs {LEAST_FIGURES}; add more, or leave out --figures"
    );
    Ok(())
}

fn whose_turn(parts: &Parts, call: &Call) -> Result<Modality> {
    if count_figures(parts.library)? < LEAST_FIGURES || !parts.models.has_vision(call)? {
        return Ok(Modality::Text);
    }
    if !are_figures_due(parts)? && !has_too_little_text(parts, call) {
        return Ok(Modality::Text);
    }
    match check_stages(Modality::Image, &parts.settings.stages, parts, call) {
        Ok(()) => Ok(Modality::Image),
        Err(error) if error.is::<Fault>() => Err(error),
        Err(error) => {
            call.note(format!("the vision model cannot be trained: {error:#}"))?;
            Ok(Modality::Text)
        }
    }
}

/// A paused run keeps its turn.
fn are_figures_due(parts: &Parts) -> Result<bool> {
    if let Some(paused) = parts.runs.open_run()? {
        return Ok(is_on_figures(&paused.fingerprint));
    }
    let questions = parts.library.figure_questions()?;
    let newest_learned = newest_at_last_turn(parts.library)?;
    let new = questions.training.iter().filter(|&&id| id > newest_learned).count();
    Ok(new >= LEAST_NEW && questions.gate.len() >= LEAST_GATE)
}

fn has_too_little_text(parts: &Parts, call: &Call) -> bool {
    parts.examples.survey(Survey { excluded: Vec::new() }, call).is_err_and(|error| error.is::<TooLittleText>())
}

/// Counts no further than a run on the figures needs.
pub fn count_figures(library: &dyn Library) -> Result<usize> {
    library.count_figures(LEAST_FIGURES)
}

/// The newest example that there was when the figures last had their turn.
pub fn newest_at_last_turn(library: &dyn Library) -> Result<i64> {
    Ok(library.memo(MEMO)?.and_then(|id| id.parse().ok()).unwrap_or(0))
}

/// Marks every question about figures as learned, so that the text has the next turn.
pub fn end_turn_of_figures(library: &dyn Library) -> Result<()> {
    let newest = library.newest_example()?.map(|id| id.to_string());
    library.put_memo(MEMO, newest.as_deref())
}
