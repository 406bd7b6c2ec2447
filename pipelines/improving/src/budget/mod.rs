//! Every constant and formula that shares out a run's time. Nothing here reads a clock or a file.

mod examples;
mod judging;
mod plan;
mod schedule;
mod time;
mod writing;

pub use examples::{
    UNLABELLED_TOKENS, choosing_seconds, curating_seconds, figure_assembly_seconds, figure_writing_seconds,
    figures_beside_text_seconds, unlabelled_questions,
};
pub use judging::{
    AnswerTimes, CANDIDATE_SHARE, JudgingLoad, LIVE_SHARE, baseline_seconds, reserve, stage_seconds,
    undo_check_seconds, validation_questions,
};
pub use plan::{Plan, SOUND_GATE, Speeds, TooShort, Workload, plan, timing_prompt_tokens};
pub use schedule::Schedule;
pub use time::Time;
pub use writing::WritingProgress;
