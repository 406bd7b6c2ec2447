//! Stage `cream`: rounds of DPO on the model's own answers, trusted as far as two versions of it rank them alike.

mod pairs;

use anyhow::Result;
use ragwell_core::example::Example;
use serde::{Deserialize, Serialize};

pub(crate) use pairs::Ranked;

use super::{Data, cut_off_note, mean};
use crate::learner::{Learner, Term};
use crate::losses::{Goal, Preference};
use crate::mixing::{Cursor, Mixer};
use crate::step_loop::{Stage, Summary, Work};

/// Sampling and scoring stop at this share of a round's time, to leave the rest for steps.
const SAMPLING_SHARE: f64 = 0.6;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    Cream,
    /// Self-rewarding DPO: every pair is trusted in full, and there is no KL term.
    Dpo,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SelfScore {
    Likelihood,
    /// The paper's: the log-ratio to the base model.
    Ratio,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CreamSettings {
    pub share: f64,
    pub method: Method,
    pub self_score: SelfScore,
    pub rounds: usize,
    pub learning_rate: f64,
    pub prompts: usize,
    pub batch: usize,
    pub samples: usize,
    pub sample_tokens: usize,
    pub temperature: f32,
    pub top_p: f32,
    pub beta: f64,
    pub kl_weight: f64,
}

impl CreamSettings {
    pub(crate) fn terms(&self, batch: &[Ranked], consistency: f64) -> Vec<Term> {
        let (beta, weight, is_plain) = (self.beta, 1.0 / batch.len() as f64, self.method == Method::Dpo);
        let kl_weight = if is_plain { 0.0 } else { self.kl_weight };
        let term = |Ranked { group, reference, chosen, rejected, from_person }| {
            let consistency = if from_person || is_plain { 1.0 } else { consistency };
            Term {
                group,
                goal: Goal::Preference(Preference {
                    reference,
                    chosen,
                    rejected,
                    consistency,
                    beta,
                    kl_weight,
                    weight,
                }),
            }
        };
        batch.iter().cloned().map(term).collect()
    }
}

/// Its learner must come with an earlier adapter: the model before the one that the first round starts from.
pub struct Cream<'a> {
    data: Data<'a>,
    settings: CreamSettings,
    /// Each round takes the rated ones first, since time may run out.
    rated: Pool<'a>,
    unrated: Pool<'a>,
}

struct Pool<'a> {
    examples: Vec<&'a Example>,
    mixer: Mixer,
}

#[derive(Default, Serialize, Deserialize)]
pub struct State {
    cursors: [Cursor; 2],
    rounds_done: usize,
    round: Round,
    samples: usize,
    cut_off: usize,
    /// Of the last round that measured it.
    consistency: Option<f64>,
    /// Why the rounds stopped.
    halted: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
struct Round {
    /// The share of the stage's time that had passed when it began.
    began: f64,
    prompts: usize,
    is_sampled: bool,
    ranked: Vec<Ranked>,
    /// Kendall's τ for each prompt that the model ranked itself.
    taus: Vec<f64>,
    steps: usize,
}

impl<'a> Cream<'a> {
    pub fn new(data: Data<'a>, settings: CreamSettings) -> Self {
        let [rated, unrated] = [true, false].map(|is_rated| {
            let examples = Vec::from_iter(data.examples.iter().filter(|example| example.is_rated() == is_rated));
            Pool { mixer: Mixer::new(examples.iter().copied(), data.seed, "cream", data.grader), examples }
        });
        Self { data, settings, rated, unrated }
    }

    fn prompts_in_a_round(&self) -> usize {
        self.rated.examples.len() + self.settings.prompts.min(self.unrated.examples.len())
    }

    fn sample_some(&self, state: &mut State, learner: &mut Learner, spent: f64) -> Result<()> {
        let is_rated = state.round.prompts < self.rated.examples.len();
        let pool = if is_rated { &self.rated } else { &self.unrated };
        let end = if is_rated { self.rated.examples.len() } else { self.prompts_in_a_round() };
        let (count, cursor) =
            ((end - state.round.prompts).min(learner.policy.width()), &mut state.cursors[usize::from(is_rated)]);
        let examples = Vec::from_iter((0..count).map(|_| pool.examples[pool.mixer.draw(cursor, None)]));
        if is_rated { self.rated_pairs(examples, state, learner) } else { self.own_pairs(examples, state, learner) }?;

        let round = &mut state.round;
        let time = (1.0 - round.began) / (self.settings.rounds - state.rounds_done) as f64;
        // A person's pair needs no sampling, and its step costs three times its scoring.
        let until = round.began + time * if is_rated { SAMPLING_SHARE / 2.0 } else { SAMPLING_SHARE };
        round.prompts += count;
        round.is_sampled = round.prompts == self.prompts_in_a_round() || spent > until;
        if round.is_sampled {
            self.end_sampling(state);
            learner.remember();
        }
        Ok(())
    }

    fn end_sampling(&self, state: &mut State) {
        let (round, number) = (&mut state.round, state.rounds_done + 1);
        let consistency = (!round.taus.is_empty()).then(|| (mean(&round.taus) + 1.0) / 2.0);
        state.consistency = consistency.or(state.consistency);
        if let Some(low) = consistency.filter(|&found| found <= 0.5 && self.settings.method == Method::Cream) {
            round.ranked.retain(|ranked| ranked.from_person);
            state.halted = Some(format!(
                "in round {number} its consistency is {low:.2}: the model's rankings are no better than chance"
            ));
        } else if round.ranked.is_empty() {
            state.halted = Some(format!("in round {number} no prompt drew a whole answer and a worse one"));
        }
    }
}

impl Stage for Cream<'_> {
    type State = State;

    fn progress(&self, State { round, rounds_done, .. }: &State) -> f64 {
        let steps = round.ranked.len().div_ceil(self.settings.batch).max(1);
        let of_round = match round.is_sampled {
            false => 0.4 * round.prompts as f64 / self.prompts_in_a_round() as f64,
            true => 0.4 + 0.6 * round.steps as f64 / steps as f64,
        };
        (*rounds_done as f64 + of_round) / self.settings.rounds as f64
    }

    fn advance(&self, state: &mut State, learner: &mut Learner, spent: f64) -> Result<Work> {
        if !state.round.is_sampled {
            return self.sample_some(state, learner, spent).map(|()| Work::Prepared);
        }
        let Some(batch) = state.round.ranked.chunks(self.settings.batch).nth(state.round.steps) else {
            if state.halted.is_some() || state.rounds_done + 1 == self.settings.rounds {
                return Ok(Work::Finished);
            }
            (state.rounds_done, state.round) = (state.rounds_done + 1, Round { began: spent, ..Round::default() });
            return Ok(Work::Prepared);
        };
        let terms = self.settings.terms(batch, state.consistency.unwrap_or(1.0));
        state.round.steps += 1;
        let counts = [("round", state.rounds_done + 1), ("samples", state.samples), ("cut_off", state.cut_off)];
        let consistency = state.consistency.map(|consistency| ("consistency", consistency));
        let facts = counts.map(|(name, count)| (name, count as f64)).into_iter().chain(consistency).collect();
        Ok(Work::Stepped(learner.step(&terms, self.settings.learning_rate)?, facts))
    }

    fn report(&self, state: &State, summary: &mut Summary) {
        summary.consistency = state.consistency;
        summary.notes.extend(state.halted.clone());
        summary.notes.extend(cut_off_note(state.cut_off, state.samples, "were never preferred"));
    }
}
