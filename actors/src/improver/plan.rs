//! A run without labelled data: times this machine, shares the budget out, and has the examples made.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use ragwell_task::estimate::mean;
use ragwell_task::gate::{self, LOOKS, MIN_QUESTIONS};

use super::run::{GATE_SHARE, Schedule};
use super::{CHOOSING_SHARE, Improver};
use crate::cluster::{Part, Role};
use crate::curator::{Assemble, Curation, Dataset, Survey, Surveyed, Write};
use crate::evaluator::Score;
use crate::supervision::Call;
use crate::trainer::{Bench, Stage, Workload};
use crate::{Lineup, Modality, Progress};

/// With fewer, only a very large gain can be told from chance.
const SOUND_GATE: usize = 20;
/// Fewer examples than this teach too little to be worth judging.
const LEAST_EXAMPLES: f64 = 50.0;
/// Writing an example takes about as long as learning it.
const WRITING_COST: f64 = 2.0;
/// A lesson's passages serve about four questions, and each adds its own tokens.
const QUESTIONS_IN_A_LESSON: usize = 4;
const QUESTION_TOKENS: usize = 50;
/// Each new example is seen twice, or once beside an old one.
const PASSES: f64 = 2.0;
/// What a prompt of `cream` costs, in tokens of plain training.
const CREAM_TOKENS: f64 = 1500.0;
/// Loading the model for it takes as long as this many prompts, at most.
const LOADING_PROMPTS: usize = 8;
const CREAM_SHARE: f64 = 0.3;
/// With fewer prompts, `cream` changes too little for a check of that stage alone to see.
const PROMPTS_TO_VALIDATE: usize = 8;
const VALIDATION_QUESTIONS: usize = 20;

pub struct Plan {
    tokens_per_second: f64,
    seconds_to_learn_one: f64,
    gate_questions: usize,
    validation_questions: usize,
    /// When the stages must end, from the run's start.
    trained_by: f64,
    /// Each stage but `sft`, which gets the rest, with its seconds.
    others: Vec<(Stage, f64)>,
}

fn minutes(seconds: f64) -> String {
    let whole = if seconds < 120.0 { (seconds / 10.0).ceil() * 10.0 } else { (seconds / 60.0).round() * 60.0 };
    humantime::format_duration(Duration::from_secs(whole as u64)).to_string().replace(' ', "")
}

impl Improver {
    /// Fails if the library or the budget is too small. Moves `began` on by the time that downloads take.
    pub(super) fn plan(&self, live: &Option<String>, began: &mut Instant, budget: f64, call: &Call) -> Result<Plan> {
        let (settings, Surveyed { probes, prompts }) =
            (&self.environment.settings, self.team.curator.call(Survey, call)?);
        let fetching = Instant::now();
        let cluster = &self.environment.cluster;
        self.environment.writer(call)?;
        cluster.crew(Role::Writer, Part::Writer, call)?;
        cluster.crew(Role::Generator, Part::Model, call)?;
        self.environment.reader(call)?;
        if !settings.reranker.is_empty() {
            self.environment.reranker(call)?;
        }
        if !settings.entailment.is_empty() {
            self.environment.entailment(call)?;
        }
        *began += fetching.elapsed();
        // The first answer of each kind also loads its models.
        let time = |questions: Vec<_>| {
            let score = Score {
                questions,
                lineup: Lineup::only(Modality::Text, live.clone()),
                seconds: f64::MAX,
                task: "timing answers".into(),
            };
            anyhow::Ok(mean(self.team.evaluator.call(score, call)?.seconds.get(1..).unwrap_or_default()))
        };
        let anchors = gate::anchors();
        let (anchor_seconds, answer_seconds) = (time(anchors[..3].into())?, time(probes)?);
        self.team.release_serving_models(call)?;
        // With short prompts, a cluster's step would be all traffic.
        let prompt_tokens = if cluster.spreads(Role::Trainer) {
            settings.retrieval.passage_tokens.min(settings.example_tokens())
        } else {
            48
        };
        let timing = self.team.trainer.call(Bench { workload: Workload::Sft, steps: 1, prompt_tokens }, call)?;
        let (tokens_per_second, spent) = (timing.tokens_per_second, began.elapsed().as_secs_f64());

        let lesson_tokens = settings.retrieval.passage_tokens.min(settings.retrieval.passages * settings.chunks.tokens);
        let seconds_to_learn_one =
            PASSES * (lesson_tokens / QUESTIONS_IN_A_LESSON + QUESTION_TOKENS) as f64 / tokens_per_second;
        let schedule = Schedule::of(&settings.train.stages, settings, 0);
        let validation_questions =
            if prompts >= PROMPTS_TO_VALIDATE || schedule.stages.len() > 1 { VALIDATION_QUESTIONS } else { 0 };
        let others = validation_questions * schedule.stages.len().max(2) / 2 + self.pins()?.len();
        // What the live adapter answered in the run that made it is remembered, but the library may have changed since.
        let judging = |questions: usize| {
            2.0 * (anchors.len() as f64 * anchor_seconds + (questions + others) as f64 * answer_seconds)
        };
        let least = spent + judging(SOUND_GATE) + WRITING_COST * LEAST_EXAMPLES * seconds_to_learn_one;
        ensure!(
            budget >= least,
            "a budget of {} is too short for a sound gate: here an answer takes {answer_seconds:.1} s, judging takes {}, and \
             training does {tokens_per_second:.0} tokens a second; give --budget {}m or more",
            humantime::format_duration(Duration::from_secs(budget as u64)),
            minutes(judging(SOUND_GATE)),
            (1.25 * least / 60.0).ceil()
        );
        let affordable = |share: f64| ((share * budget - judging(0)) / (2.0 * answer_seconds)) as usize;
        // A first adapter's gain is settled at the first look. A later one's is smaller, and needs more questions.
        let most = if live.is_some() { LOOKS[1] } else { LOOKS[0] };
        let gate_questions = affordable(GATE_SHARE).min(most).max(affordable(0.5).clamp(SOUND_GATE, LOOKS[0]));
        let trained_by = budget - judging(gate_questions);
        let cream_tokens = (prompts + LOADING_PROMPTS * prompts.min(1)) as f64 * CREAM_TOKENS;
        let cream_seconds = (cream_tokens / tokens_per_second).min(CREAM_SHARE * (trained_by - spent));
        let timed = |&(stage, _): &(Stage, f64)| (stage, schedule.part_of(stage) * (trained_by - spent) / WRITING_COST);
        let mut others = Vec::from_iter(schedule.stages.iter().filter(|(stage, _)| *stage != Stage::Sft).map(timed));
        others.extend(
            (prompts > 0 && !settings.train.stages.contains(&Stage::Cream)).then_some((Stage::Cream, cream_seconds)),
        );
        call.report(Progress::Note(format!(
            "this {} answers in {answer_seconds:.1} s and trains on {tokens_per_second:.0} tokens a second; up to {} go to \
             writing questions and learning them, and {} to judging the result",
            if settings.cluster.url.is_empty() { "machine" } else { "cluster" },
            minutes(trained_by - spent),
            minutes(budget - trained_by)
        )))?;
        Ok(Plan { tokens_per_second, seconds_to_learn_one, gate_questions, validation_questions, trained_by, others })
    }

    pub(super) fn gather(
        &self,
        plan: &Plan,
        parent: Option<&str>,
        excluded: Vec<String>,
        began: Instant,
        call: &Call,
    ) -> Result<(Dataset, Schedule)> {
        let (newest_learned, left) = (self.store.newest_example_of(parent)?, || {
            plan.trained_by
                - plan.others.iter().map(|(_, seconds)| seconds).sum::<f64>()
                - began.elapsed().as_secs_f64()
        });
        let on_figures = self.write_on_figures(left(), call)?;
        let write = Write {
            seconds: left(),
            seconds_to_learn_one: plan.seconds_to_learn_one,
            newest_learned,
            least_gate_questions: SOUND_GATE,
            gate_questions: plan.gate_questions,
            validation_questions: plan.validation_questions,
        };
        let written = self.team.curator.call(write, call)?;
        let written = Curation {
            written: written.written + on_figures.written,
            accepted: written.accepted + on_figures.accepted,
            ..written
        };
        let tokens = (left() * plan.tokens_per_second) as usize;
        let seconds_of =
            |stage| plan.others.iter().find(|other| other.0 == stage).map_or(left().max(1.0), |other| other.1);
        let mut stages = self.environment.settings.train.stages.clone();
        let choosing_seconds =
            if stages.contains(&Stage::Context) { CHOOSING_SHARE * seconds_of(Stage::Context) } else { 0.0 };
        let mut dataset =
            self.team.curator.call(Assemble { tokens, newest_learned, choosing_seconds, excluded, written }, call)?;
        ensure!(
            dataset.gate.len() >= MIN_QUESTIONS,
            "only {} good questions could be written for the gate, and it needs {MIN_QUESTIONS}; add documents with more \
             prose, accept some with `ragwell data review`, or give a larger --budget",
            dataset.gate.len()
        );
        dataset.validation.truncate(plan.validation_questions);
        if stages.contains(&Stage::Cream) {
            dataset.top_up_prompts(self.environment.settings.cream.prompts);
        }
        stages.extend((!dataset.prompts.is_empty() && !stages.contains(&Stage::Cream)).then_some(Stage::Cream));
        let stages = stages.into_iter().map(|stage| (stage, seconds_of(stage).max(1.0))).collect();
        Ok((dataset, Schedule { stages, first_look: plan.gate_questions.min(LOOKS[0]) }))
    }
}
