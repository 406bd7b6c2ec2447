//! Shares out the budget of a run that must write its own questions, from the speeds that were measured.

use super::examples::CHOOSING_SHARE;
use super::judging::GATE_SHARE;
use super::schedule::{Schedule, total_weight, weight_of};
use super::time::Time;
use crate::gate::LOOKS;
use crate::settings::Settings;
use crate::stage::Stage;

/// With fewer questions for the gate, only a very large gain can be told from chance.
pub const SOUND_GATE: usize = 20;
/// The gate's first look may take up to this share of the budget.
const FIRST_LOOK_SHARE: f64 = 0.5;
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
/// Loading the model for `cream` takes as long as this many prompts, at most.
const LOADING_PROMPTS: usize = 8;
/// A `cream` stage that people's questions add takes at most this share of the time for writing and training.
const CREAM_SHARE: f64 = 0.3;
/// A person's question shares its passages with no other, so it costs as much as this many written ones.
const FEEDBACK_COST: f64 = 2.0;
/// The writing leaves at most this share of the time for writing and training to people's questions.
const FEEDBACK_SHARE: f64 = 0.4;
/// With fewer prompts, `cream` changes too little for a check of that stage alone to see.
const PROMPTS_TO_VALIDATE: usize = 8;
const VALIDATION_QUESTIONS: usize = 20;
/// The prompts that training is timed with are short, so that the timing costs little.
const TIMING_PROMPT_TOKENS: usize = 48;
/// The budget that is suggested in place of too short a one is this much above the least.
const SUGGESTION_FACTOR: f64 = 1.25;

#[derive(Clone, Copy, Debug)]
pub struct Speeds {
    pub anchor_seconds: f64,
    /// The seconds for an answer from the library.
    pub answer_seconds: f64,
    /// The speed of training.
    pub tokens_per_second: f64,
}

/// What a run has to deal with besides the questions that it writes.
#[derive(Clone, Copy, Debug)]
pub struct Workload {
    pub anchors: usize,
    pub pins: usize,
    /// The number of people's questions, rated or not.
    pub prompts: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Plan {
    pub tokens_per_second: f64,
    pub seconds_to_learn_one: f64,
    /// The time that `sft` needs for people's own questions, which the writing leaves alone.
    pub feedback_seconds: f64,
    pub gate_questions: usize,
    pub validation_questions: usize,
    /// When the stages must end, in seconds from the run's start.
    pub trained_by: f64,
    /// Each stage with its seconds, except `sft`, which gets the rest.
    pub other_stages: Vec<(Stage, f64)>,
}

/// The budget cannot pay for a sound gate and the least training.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TooShort {
    pub judging_seconds: f64,
    pub suggested_minutes: f64,
}

/// The length of the prompts to time training with. With short prompts, a cluster's step would be all traffic.
pub fn timing_prompt_tokens(settings: &Settings, is_on_workers: bool) -> usize {
    if is_on_workers { settings.passage_tokens.min(settings.example_tokens) } else { TIMING_PROMPT_TOKENS }
}

pub fn plan(time: Time, speeds: Speeds, workload: Workload, settings: &Settings) -> Result<Plan, TooShort> {
    let tokens_per_second = speeds.tokens_per_second;
    let seconds_to_learn_one = PASSES * tokens_of_one_question(settings) as f64 / tokens_per_second;
    let stages = settings.stages.len();
    let is_validated = workload.prompts >= PROMPTS_TO_VALIDATE || stages > 1;
    let validation_questions = if is_validated { VALIDATION_QUESTIONS } else { 0 };
    let judging = JudgingCost {
        speeds,
        anchors: workload.anchors,
        other_questions: validation_questions * stages.max(2) / 2 + workload.pins,
    };

    let judging_seconds = judging.seconds(SOUND_GATE);
    let least = time.spent + judging_seconds + WRITING_COST * LEAST_EXAMPLES * seconds_to_learn_one;
    let is_enough = time.budget >= least;
    if !is_enough {
        return Err(TooShort { judging_seconds, suggested_minutes: (SUGGESTION_FACTOR * least / 60.0).ceil() });
    }

    let gate_questions = judging.gate_questions(time.budget);
    let trained_by = time.budget - judging.seconds(gate_questions);
    let other_stages = other_stages(trained_by - time.spent, workload.prompts, tokens_per_second, settings);
    let feedback_seconds = FEEDBACK_COST * workload.prompts as f64 * seconds_to_learn_one;
    let feedback_seconds = feedback_seconds.min(FEEDBACK_SHARE * (trained_by - time.spent));
    Ok(Plan {
        tokens_per_second,
        seconds_to_learn_one,
        feedback_seconds,
        gate_questions,
        validation_questions,
        trained_by,
        other_stages,
    })
}

fn tokens_of_one_question(settings: &Settings) -> usize {
    let lesson_tokens = settings.passage_tokens.min(settings.passages * settings.chunk_tokens);
    lesson_tokens / QUESTIONS_IN_A_LESSON + QUESTION_TOKENS
}

/// Shares out the `seconds` for writing and training.
fn other_stages(seconds: f64, prompts: usize, tokens_per_second: f64, settings: &Settings) -> Vec<(Stage, f64)> {
    let schedule = Schedule::of(&settings.stages, &settings.shares);
    let mut others = Vec::new();
    for &stage in &settings.stages {
        if stage != Stage::Sft {
            others.push((stage, schedule.share_of(stage) * seconds / WRITING_COST));
        }
    }
    if prompts > 0 && !settings.stages.contains(&Stage::Cream) {
        let tokens = (prompts + LOADING_PROMPTS) as f64 * CREAM_TOKENS;
        others.push((Stage::Cream, (tokens / tokens_per_second).min(CREAM_SHARE * seconds)));
    }
    others
}

/// Both adapters' answers are paid for. Those that the live adapter gave in the run that made it are cached, but the
/// library may have changed since.
struct JudgingCost {
    speeds: Speeds,
    anchors: usize,
    /// The validation questions and the pins.
    other_questions: usize,
}

impl JudgingCost {
    fn seconds(&self, gate_questions: usize) -> f64 {
        let Speeds { anchor_seconds, answer_seconds, .. } = self.speeds;
        2.0 * (self.anchors as f64 * anchor_seconds + (gate_questions + self.other_questions) as f64 * answer_seconds)
    }

    fn gate_questions(&self, budget: f64) -> usize {
        let affordable =
            |share: f64| ((share * budget - self.seconds(0)) / (2.0 * self.speeds.answer_seconds)) as usize;
        let first_look = affordable(FIRST_LOOK_SHARE).clamp(SOUND_GATE, LOOKS[0]);
        affordable(GATE_SHARE).min(LOOKS[1]).max(first_look)
    }
}

impl Plan {
    /// The seconds that are left for writing and `sft` together.
    pub fn seconds_left(&self, spent: f64) -> f64 {
        self.trained_by - total_weight(&self.other_stages) - spent
    }

    /// The tokens that `sft` has time to train on.
    pub fn tokens(&self, spent: f64) -> usize {
        (self.seconds_left(spent) * self.tokens_per_second) as usize
    }

    /// The seconds for finding what the context gate would choose from.
    pub fn choosing_seconds(&self) -> f64 {
        weight_of(Stage::Context, &self.other_stages).map_or(0.0, |seconds| CHOOSING_SHARE * seconds)
    }

    /// Weights each stage by its seconds.
    pub fn schedule(&self, stages: &[Stage], spent: f64) -> Schedule {
        let mut weighted = Vec::new();
        for &stage in stages {
            let seconds = weight_of(stage, &self.other_stages).unwrap_or(self.seconds_left(spent));
            weighted.push((stage, seconds.max(1.0)));
        }
        Schedule { stages: weighted, first_look: self.first_look() }
    }

    pub fn first_look(&self) -> usize {
        self.gate_questions.min(LOOKS[0])
    }
}
