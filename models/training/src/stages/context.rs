//! Stage `context`: a gate learns which passages to show, and the model learns to answer from what it shows.

use std::iter::zip;

use anyhow::Result;
use ragwell_core::context_gate::{Choice, ContextGate};
use ragwell_core::example::{Example, refusal_weight};
use ragwell_core::prompt::{self, Limits, Prompt, REFUSAL, Request};
use ragwell_core::sampling::Sampling;
use ragwell_core::{Passage, Style, TokenVectors};
use serde::{Deserialize, Serialize};

use super::{Data, Schedule, cut_off_note, mean};
use crate::alignment::{Alignment, Head};
use crate::decoder::Group;
use crate::gate_losses;
use crate::learner::{Learner, Step, Term};
use crate::losses::{Goal, Grounded};
use crate::mixing::{Cursor, Mixer};
use crate::optimizer::{self, AdamW, OptimizerSettings};
use crate::rollout::{Draw, Rollout};
use crate::step_loop::{Stage, Summary, Work};

const WARMUP_STEPS: usize = 5;
const GATE_OPTIMIZER: OptimizerSettings = OptimizerSettings { weight_decay: 0.0, max_gradient_norm: 1.0 };

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ContextSettings {
    pub share: f64,
    pub learning_rate: f64,
    pub gate_learning_rate: f64,
    pub batch: usize,
    pub epochs: usize,
    pub samples: usize,
    pub sample_tokens: usize,
    pub retrieval_weight: f64,
    pub consistency_weight: f64,
    pub ranking_weight: f64,
    pub align_weight: f64,
}

/// What the stage borrows from serving.
#[derive(Clone, Copy)]
pub struct Tools<'a> {
    pub limits: &'a dyn Fn(Style) -> Limits,
    pub token_vectors: &'a dyn Fn(&[String]) -> Result<Vec<TokenVectors>>,
}

pub struct Context<'a> {
    data: Data<'a>,
    settings: ContextSettings,
    tools: Tools<'a>,
    mixer: Mixer,
    schedule: Schedule,
}

#[derive(Default, Serialize, Deserialize)]
pub struct State {
    cursor: Cursor,
    gate_optimizer: Option<AdamW>,
    steps: usize,
    cut_off: usize,
}

impl<'a> Context<'a> {
    pub fn new(data: Data<'a>, settings: ContextSettings, tools: Tools<'a>, max_steps: usize) -> Self {
        let steps = (data.examples.len() * settings.epochs).div_ceil(settings.batch).min(max_steps);
        let mixer = Mixer::new(data.examples, data.seed, "context", data.grader);
        Self { data, settings, tools, mixer, schedule: Schedule { steps, warmup_steps: WARMUP_STEPS } }
    }

    fn bears_out(&self, example: &Example, passage: &Passage) -> bool {
        [&example.references, &example.evidence].iter().any(|texts| self.data.grader.holds_answer(texts, passage))
    }

    /// The three losses' values. Adds the gradient of their weighted sum to `gradient`.
    fn teach_gate(&self, gate: &ContextGate, example: &Example, choice: &Choice, gradient: &mut [f32]) -> [f64; 3] {
        let logits = gate.logits(choice);
        let grader = self.data.grader;
        let is_right =
            |passage: &Passage| self.bears_out(example, passage) || example.supporting.contains(&passage.title);
        let are_right = Vec::from_iter(choice.offered().map(is_right));
        let by_words = grader.bm25(&example.question, &Vec::from_iter(choice.offered().map(Passage::titled)));
        let losses = [
            gate_losses::retrieval(&logits, &choice.cosines()),
            gate_losses::ranking(&logits, &Vec::from_iter(zip(&are_right, by_words))),
            gate_losses::level(&logits, &are_right),
        ];
        // Where no passage has the answer's words, none is known to be wrong either.
        let is_known = f64::from(are_right.contains(&true));
        let weights = [self.settings.retrieval_weight, self.settings.ranking_weight, is_known];
        for index in 0..logits.len() {
            let slope: f64 = zip(&losses, weights).map(|(loss, weight)| weight * loss.slopes[index]).sum();
            let slope = (slope / self.settings.batch as f64) as f32;
            zip(&mut *gradient, choice.features(index)).for_each(|(sum, feature)| *sum += slope * feature);
        }
        [losses[0].value, losses[1].value, is_known * losses[2].value]
    }

    /// What is read off an image cannot be compared with the passages.
    fn is_sampled(&self, example: &Example) -> bool {
        self.settings.consistency_weight > 0.0 && example.images.is_empty()
    }

    /// The model's part of the loss, and its samples' mean inconsistency.
    fn teach_model(
        &self,
        example: &Example,
        prompt: Prompt,
        rollout: Option<Rollout>,
        state: &mut State,
    ) -> Result<(Term, f64)> {
        let is_right = |passage: &Passage| self.bears_out(example, passage);
        let was_offered = example.choice.iter().flat_map(Choice::offered).any(is_right);
        let is_withheld = was_offered && !prompt.passages.iter().any(is_right);
        let target = if is_withheld { self.data.tokenizer.encode_answer(REFUSAL)? } else { example.target.clone() };
        let weight = if is_withheld || example.is_refusal() { refusal_weight(example.style) } else { 1.0 };
        let [weight, consistency_weight] =
            [weight, self.settings.consistency_weight].map(|one| one / self.settings.batch as f64);
        let mut objective = Grounded { weight, consistency_weight, samples: Vec::new() };
        let mut group = Group { prompt: prompt.ids, images: example.features(), answers: vec![target] };
        if let Some(rollout) = rollout {
            state.cut_off += self.data.count_cut_off(&rollout.group);
            let drawn = zip(self.data.texts(&rollout.group)?, zip(rollout.group.answers, rollout.importance));
            // An endless copy of the passage would be the most consistent answer of all.
            let (mut texts, claims): (Vec<_>, Vec<_>) =
                drawn.filter(|(text, (tokens, _))| !prompt::is_refusal(text) && !self.data.is_cut_off(tokens)).unzip();
            texts.extend(prompt.passages.iter().map(|passage| passage.titled()).filter(|_| !claims.is_empty()));
            let vectors = (self.tools.token_vectors)(&texts)?;
            let (answers, passages) = vectors.split_at(claims.len());
            for (answer, (tokens, importance)) in zip(answers, claims) {
                let best = passages.iter().map(|passage| answer.precision(passage)).fold(0.0, f64::max);
                objective.samples.push((1.0 - best, importance));
                group.answers.push(tokens);
            }
        }
        let inconsistency = objective.inconsistency();
        Ok((Term { group, goal: Goal::Grounded(objective) }, inconsistency))
    }
}

impl Stage for Context<'_> {
    type State = State;

    fn progress(&self, state: &State) -> f64 {
        state.steps as f64 / self.schedule.steps as f64
    }

    fn advance(&self, state: &mut State, learner: &mut Learner, spent: f64) -> Result<Work> {
        let (step, settings) = (learner.steps(), self.settings);
        if step >= self.schedule.steps {
            return Ok(Work::Finished);
        }
        // A question that comes with its images has no candidates, and is no lesson for the gate.
        let gate = self.data.examples.iter().find_map(|example| example.choice.as_ref()).map(|first| {
            let inherited = learner.adapter.gate.clone().filter(|gate| gate.fits(first));
            let untrained = ContextGate::untrained(first);
            let mut gate = inherited.unwrap_or(untrained.clone());
            // A gate of format 1 gets weights for the cues, unless a paused stage has begun without them.
            if state.gate_optimizer.is_none() {
                gate.weights.resize(untrained.weights.len(), 0.0);
            }
            gate
        });
        let mut gradient = vec![0.0; gate.as_ref().map_or(0, |gate| gate.weights.len())];
        let (mut drawn, mut prompts, mut draws) = (Vec::new(), Vec::new(), Vec::new());
        let sampler =
            self.data.sampler(Sampling { temperature: 1.0, top_p: 1.0 }, settings.samples, settings.sample_tokens);
        for draw in step * settings.batch..(step + 1) * settings.batch {
            let example = &self.data.examples[self.mixer.draw(&mut state.cursor, None)];
            let Example { question, history, images, style, .. } = example;
            // The style of an example for this stage was settled when the example was made.
            let request = Request { question, history, images, style: *style, limits: (self.tools.limits)(*style) };
            let (shown, of_gate) = match example.choice.as_ref().zip(gate.as_ref()) {
                Some((choice, gate)) => {
                    (choice.shown(Some(gate)), self.teach_gate(gate, example, choice, &mut gradient))
                }
                None => (example.passages.clone(), [0.0; 3]),
            };
            let prompt = prompt::build(self.data.tokenizer, request, &shown)?;
            let random = ragwell_core::random(self.data.seed, "context samples", draw as u64);
            draws.extend(self.is_sampled(example).then(|| Draw::new(&prompt.ids, &[], sampler, &random)));
            drawn.push(example);
            prompts.push((prompt, of_gate));
        }
        let (mut rollouts, mut terms, mut parts) = (learner.sample(&draws)?.into_iter(), Vec::new(), Vec::new());
        for (example, (prompt, [retrieval, ranking, level])) in zip(&drawn, prompts) {
            let rollout = if self.is_sampled(example) { rollouts.next().flatten() } else { None };
            let (term, consistency) = self.teach_model(example, prompt, rollout, state)?;
            terms.push(term);
            parts.push([retrieval, ranking, level, consistency]);
        }
        let (rate, mut images) =
            (self.schedule.rate(step, spent), Alignment::of(drawn, self.data, [settings.align_weight, 0.0])?);
        let Step { loss, tokens } =
            learner.step_through(None, &terms, rate * settings.learning_rate, |policy, gradient| {
                images.add_gradient(policy, &mut Head::default(), gradient)
            })?;
        if let Some(mut gate) = gate {
            let optimizer = state.gate_optimizer.get_or_insert_with(|| AdamW::new(gradient.len(), GATE_OPTIMIZER));
            let gate_rate = (rate * settings.gate_learning_rate) as f32;
            optimizer.update(&mut gate.weights, &gradient, optimizer::norm(&gradient), gate_rate);
            learner.adapter.gate = Some(gate);
        }
        state.steps += 1;

        let means: [f64; 4] = std::array::from_fn(|n| mean(&Vec::from_iter(parts.iter().map(|part| part[n]))));
        let loss = loss + settings.retrieval_weight * means[0] + settings.ranking_weight * means[1] + means[2];
        let names = ["retrieval_loss", "ranking_loss", "level_loss", "consistency_loss"];
        let of_images = images.losses.map(|[align, _]| ("align_loss", align));
        Ok(Work::Stepped(Step { loss, tokens }, zip(names, means).chain(of_images).collect()))
    }

    fn report(&self, state: &State, summary: &mut Summary) {
        let samples = summary.steps * self.settings.batch * self.settings.samples;
        summary.notes.extend(cut_off_note(state.cut_off, samples, "were left out"));
    }
}
