//! The time for answering held-out questions, and what that leaves for each stage.

use ragwell_core::mean;

use super::schedule::Schedule;
use super::time::{SPARE_SECONDS, Time};
use crate::gate::LOOKS;

/// The live model's first answers take at most this share of the budget.
const BASELINE_SHARE: f64 = 0.25;
/// The gate takes more than this share of the budget only for its first look.
pub(super) const GATE_SHARE: f64 = 0.3;
/// One stage's answers to the validation questions take more than this share of the budget only for the first fifty.
const VALIDATION_SHARE: f64 = 0.02;
/// Each of the two adapters that are compared after a stage gets at most this share of the time that is left.
const UNDO_CHECK_SHARE: f64 = 0.3;
/// The answers that judging needs are given this much more time than was measured.
const SAFETY_FACTOR: f64 = 1.1;
/// However slow the answers are, the reserve takes at most this share of the time that is left.
const MAX_RESERVE_SHARE: f64 = 0.7;

/// At the gate, the live adapter answers first, with this share of the time that is left.
pub const LIVE_SHARE: f64 = 0.5;
/// The candidate then answers the same questions, with this share of the time that is left.
pub const CANDIDATE_SHARE: f64 = 1.0;

/// How long the live model's first answers took.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct AnswerTimes {
    pub anchor_seconds: f64,
    /// The seconds for one held-out question.
    pub answer_seconds: f64,
    /// The questions of the gate's first look that the live model had no time for.
    pub unanswered: usize,
}

impl AnswerTimes {
    /// `seconds` has a value for each question that was answered, of the `asked` ones that begin with the anchors.
    pub fn of(seconds: &[f64], anchors: usize, asked: usize) -> Self {
        let (of_anchors, of_held_out) = seconds.split_at(anchors.min(seconds.len()));
        Self {
            anchor_seconds: typical(of_anchors),
            answer_seconds: typical(if of_held_out.is_empty() { of_anchors } else { of_held_out }),
            unanswered: asked - seconds.len(),
        }
    }
}

/// The first answer of each kind also loads its models, so it counts only if it is the only one.
fn typical(seconds: &[f64]) -> f64 {
    mean(if seconds.len() > 1 { &seconds[1..] } else { seconds })
}

/// The numbers of questions that a run has yet to ask, with the time that one takes.
#[derive(Clone, Copy, Debug)]
pub struct JudgingLoad {
    pub times: AnswerTimes,
    pub anchors: usize,
    pub pins: usize,
    pub gate_questions: usize,
    pub validation_questions: usize,
}

pub fn baseline_seconds(budget: f64) -> f64 {
    BASELINE_SHARE * budget
}

/// The most validation questions to ask after a stage.
pub fn validation_questions(budget: f64, answer_seconds: f64) -> usize {
    let affordable = (VALIDATION_SHARE * budget / answer_seconds.max(1e-3)) as usize;
    affordable.clamp(LOOKS[0], LOOKS[2])
}

pub fn undo_check_seconds(time: Time) -> f64 {
    UNDO_CHECK_SHARE * time.left()
}

/// The seconds for the stage at `position`. What earlier stages did not use is shared among the later ones.
pub fn stage_seconds(time: Time, schedule: &Schedule, position: usize, load: &JudgingLoad) -> f64 {
    schedule.share_of_rest(position) * (time.left() - reserve(time, schedule, position, load))
}

/// The seconds that judging will need once the stage at `position` has run.
pub fn reserve(time: Time, schedule: &Schedule, position: usize, load: &JudgingLoad) -> f64 {
    let AnswerTimes { anchor_seconds, answer_seconds, unanswered } = load.times;
    let first_look = schedule.first_look.min(load.gate_questions);
    let second_look = LOOKS[1].min(load.gate_questions);
    let stages = schedule.stages.len();
    let validations = if stages > 1 { stages - position.saturating_sub(1) } else { 0 };
    let answers = unanswered + 2 * load.pins + first_look + validations * load.validation_questions;
    let needed = anchor_seconds * load.anchors as f64 + answer_seconds * answers as f64;
    let later_answers = 2 * (second_look - first_look);
    let wanted = needed + answer_seconds * later_answers as f64;
    let granted = wanted.min(GATE_SHARE * time.budget).max(SAFETY_FACTOR * needed);
    (granted + SPARE_SECONDS).min(MAX_RESERVE_SHARE * time.left())
}
