//! Stage `sft`: cross-entropy on the answer tokens and the end token, and the two losses for images.

use std::iter::zip;

use anyhow::Result;
use ragwell_core::example::Example;
use ragwell_core::prompt::is_refusal;
use ragwell_core::sampling::Sampling;
use serde::{Deserialize, Serialize};

use super::bundles::{self, Joined};
use super::merit::Merit;
use super::{Data, Schedule, sampled};
use crate::alignment::{Alignment, Head};
use crate::dropout::Mask;
use crate::learner::{Learner, Term};
use crate::losses::{AnswerMeans, Goal, total};
use crate::mixing::{Cursor, Mixer};
use crate::rollout::Rollout;
use crate::step_loop::{Stage, Summary, Work};

/// For a question without a label: how many answers are drawn, their longest length, and how.
pub const SAMPLES: usize = 4;
pub const SAMPLE_TOKENS: usize = 48;
const SAMPLING: Sampling = Sampling { temperature: 0.7, top_p: 0.9 };
/// The F1 with the reader's answer that the best of them must reach.
const AGREES: f64 = 0.5;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SftSettings {
    pub share: f64,
    pub learning_rate: f64,
    pub warmup_steps: usize,
    pub batch: usize,
    pub epochs: usize,
    pub label_smoothing: f32,
    pub dropout: f64,
    pub patience: usize,
    pub align_weight: f64,
    pub modal_weight: f64,
}

pub struct Sft<'a> {
    data: Data<'a>,
    /// Held-out examples, whose loss after each epoch decides when to stop.
    validation: &'a [Example],
    settings: SftSettings,
    bundles: Vec<&'a [Example]>,
    mixer: Mixer,
    bundles_in_a_step: usize,
    schedule: Schedule,
}

#[derive(Default, Serialize, Deserialize)]
pub struct State {
    cursor: Cursor,
    /// One that has only unlabelled questions with no sound answer takes no step.
    batches: usize,
    validation_losses: Vec<f64>,
    head: Head,
}

impl State {
    /// Counted from 1.
    fn best_epoch(&self) -> usize {
        (1..).zip(&self.validation_losses).min_by(|a, b| a.1.total_cmp(b.1)).map_or(0, |(epoch, _)| epoch)
    }
}

impl<'a> Sft<'a> {
    pub fn new(data: Data<'a>, validation: &'a [Example], settings: SftSettings, max_steps: usize) -> Self {
        let bundles = bundles::of(data.examples);
        // At least two, so that no step is about one passage alone.
        let bundles_in_a_step =
            (settings.batch * bundles.len()).div_ceil(data.examples.len().max(1)).max(settings.batch.min(2));
        let steps = (bundles.len() * settings.epochs).div_ceil(bundles_in_a_step).min(max_steps);
        let mixer = Mixer::new(bundles.iter().map(|bundle| bundles::typical(bundle)), data.seed, "sft", data.grader);
        let schedule = Schedule { steps, warmup_steps: settings.warmup_steps };
        let can_stop_early = (1..settings.epochs.saturating_sub(1)).contains(&settings.patience);
        let validation = if can_stop_early { validation } else { &[] };
        Self { data, validation, settings, bundles, mixer, bundles_in_a_step, schedule }
    }

    /// Checks an epoch that has just ended, and remembers the adapter if it is the best so far.
    fn validate(&self, state: &mut State, learner: &mut Learner) -> Result<Option<f64>> {
        let epochs = state.batches * self.bundles_in_a_step / self.bundles.len();
        if self.validation.is_empty() || epochs <= state.validation_losses.len() {
            return Ok(None);
        }
        let terms = terms(self.validation.chunks(1).map(bundles::join).collect(), 0.0);
        let found = learner.policy.log_probs(&Vec::from_iter(terms.iter().map(|term| term.group.clone())))?;
        let loss: f64 = zip(terms, found).map(|(term, log_probs)| term.goal.objective().loss(&log_probs).value).sum();
        state.validation_losses.push(loss.min(f64::MAX));
        if state.best_epoch() == state.validation_losses.len() {
            learner.remember();
        } else if self.has_stalled(state) {
            learner.go_back();
        }
        Ok(Some(loss))
    }

    fn has_stalled(&self, state: &State) -> bool {
        !self.validation.is_empty() && state.validation_losses.len() >= state.best_epoch() + self.settings.patience
    }

    /// The example with the sampled answer that the other samples, the passages and the reader agree with most.
    fn self_labelled(&self, example: &Example, rollout: &Rollout) -> Result<Option<Example>> {
        let (answers, texts) = (&rollout.group.answers, self.data.texts(&rollout.group)?);
        let grader = self.data.grader;
        let judge = |(text, (tokens, log_probs)): (&String, (&Vec<u32>, &Vec<f32>))| {
            let merit = Merit::of(text, (total(log_probs) / log_probs.len() as f64).exp(), &texts, example, grader);
            let with_reader = example.references.first().map_or(1.0, |reference| grader.f1(text, reference));
            let is_sound =
                merit.supported && with_reader >= AGREES && !is_refusal(text) && !self.data.is_cut_off(tokens);
            is_sound.then(|| (merit.score + with_reader, (text.clone(), tokens.clone())))
        };
        let best = zip(&texts, zip(answers, &rollout.log_probs)).filter_map(judge).max_by(|a, b| a.0.total_cmp(&b.0));
        Ok(best.map(|(_, (text, target))| Example { target, references: vec![text], ..example.clone() }))
    }
}

/// The mean over examples of the mean over their answer tokens, so that a phrase weighs as much as a sentence.
pub(crate) fn terms(bundles: Vec<Joined>, smoothing: f32) -> Vec<Term> {
    let count = bundles.iter().map(|bundle| bundle.starts.len()).sum::<usize>() as f64;
    let term = |Joined { group, starts, weights }| {
        let weights = weights.iter().map(|weight| weight / count).collect();
        Term { group, goal: Goal::AnswerMeans(AnswerMeans { weights, starts, smoothing }) }
    };
    bundles.into_iter().map(term).collect()
}

impl Stage for Sft<'_> {
    type State = State;

    fn progress(&self, state: &State) -> f64 {
        state.batches as f64 / self.schedule.steps as f64
    }

    fn advance(&self, state: &mut State, learner: &mut Learner, spent: f64) -> Result<Work> {
        let (SftSettings { learning_rate, label_smoothing, dropout, .. }, step) = (self.settings, state.batches);
        if step >= self.schedule.steps || self.has_stalled(state) {
            return Ok(Work::Finished);
        }
        let (mut joined, mut labelled, mut unlabelled, mut draws) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        let sampler = self.data.sampler(SAMPLING, SAMPLES, SAMPLE_TOKENS);
        for position in step * self.bundles_in_a_step..(step + 1) * self.bundles_in_a_step {
            match self.bundles[self.mixer.draw(&mut state.cursor, Some(self.schedule.progress(step, spent)))] {
                [example] if example.target.is_empty() => {
                    draws.push(self.data.draw(example, sampler, "sft samples", position));
                    unlabelled.push(example);
                }
                bundle => {
                    joined.push(bundles::join(bundle));
                    labelled.extend(bundle);
                }
            }
        }
        for (example, rollout) in sampled(unlabelled, learner.sample(&draws)?) {
            joined.extend(self.self_labelled(example, &rollout)?.map(|own| bundles::join(&[own])));
        }
        state.batches += 1;
        if joined.is_empty() {
            return Ok(Work::Prepared);
        }
        let mut random = ragwell_core::random(self.data.seed, "dropout", step as u64);
        let mask = (dropout > 0.0).then(|| Mask::draw(&learner.adapter, dropout, &mut random));
        let rate = learning_rate * self.schedule.rate(step, spent);
        let mut images = Alignment::of(labelled, self.data, [self.settings.align_weight, self.settings.modal_weight])?;
        let taken = learner.step_through(mask, &terms(joined, label_smoothing), rate, |policy, gradient| {
            images.add_gradient(policy, &mut state.head, gradient)
        })?;
        let of_images = zip(["align_loss", "modal_loss"], images.losses.into_iter().flatten());
        let validated = self.validate(state, learner)?.map(|loss| ("validation_loss", loss));
        Ok(Work::Stepped(taken, [("learning_rate", rate)].into_iter().chain(of_images).chain(validated).collect()))
    }

    fn report(&self, state: &State, summary: &mut Summary) {
        let note = || {
            format!(
                "it stopped early, and went back to epoch {}, whose validation loss was the lowest",
                state.best_epoch()
            )
        };
        summary.notes.extend(self.has_stalled(state).then(note));
    }
}
