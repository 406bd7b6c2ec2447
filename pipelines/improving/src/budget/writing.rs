//! When the writing of questions ends.

/// Writing questions takes at most this share of the time for writing and training.
const WRITING_SHARE: f64 = 0.5;
/// Held-out questions take at most this share of the time for writing, once the gate has its least number.
const HELD_OUT_SHARE: f64 = 0.3;

/// The limits on writing, and how far the writing has come.
#[derive(Clone, Copy, Debug)]
pub struct WritingProgress {
    /// The time for writing and training together.
    pub seconds: f64,
    pub seconds_to_learn_one: f64,
    /// `None` is no limit.
    pub max_questions: Option<usize>,
    pub seconds_spent: f64,
    /// The questions that this run has accepted, on any side.
    pub accepted: usize,
    /// The training side's questions that the starting adapter has not learned.
    pub to_learn: usize,
}

impl WritingProgress {
    pub fn is_in_time(self) -> bool {
        self.share_spent() < 1.0
    }

    pub fn has_time_for_held_out(self) -> bool {
        self.share_spent() < HELD_OUT_SHARE
    }

    pub fn has_time_to_learn_more(self) -> bool {
        self.seconds_with_learning() < self.seconds && self.is_in_time()
    }

    /// The number of questions that the run will accept at its present pace; `None` until it has accepted one.
    pub fn expected_questions(self) -> Option<usize> {
        if self.accepted == 0 {
            return None;
        }
        let done = self.share_spent().max(self.seconds_with_learning() / self.seconds).max(1e-3);
        Some((self.accepted as f64 / done.min(1.0)) as usize)
    }

    /// The share of the time for writing, or of the limit on questions if that share is larger.
    fn share_spent(self) -> f64 {
        let of_time = self.seconds_spent / (WRITING_SHARE * self.seconds);
        let of_questions = self.accepted as f64 / self.max_questions.unwrap_or(usize::MAX) as f64;
        of_time.max(of_questions)
    }

    /// The seconds so far, and those that it will take to learn the new questions.
    fn seconds_with_learning(self) -> f64 {
        self.seconds_spent + self.to_learn as f64 * self.seconds_to_learn_one
    }
}
