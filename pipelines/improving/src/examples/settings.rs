//! The settings that decide the examples, beside answering's own. `configs/defaults.toml` gives their meanings.

#[derive(Clone, Debug)]
pub struct Settings {
    pub seed: u64,
    /// `train.refusals`.
    pub refusals: f64,
    /// `train.full_answers`.
    pub full_answers: f64,
    /// `train.max_tokens`. The text model's context may lower it.
    pub max_tokens: usize,
    /// `train.max_steps`; `None` is no limit.
    pub max_steps: Option<usize>,
    /// `train.questions`: the most questions that one run accepts; `None` is no limit.
    pub max_questions: Option<usize>,
    /// `context.batch`.
    pub context_batch: usize,
    /// `cream.prompts`.
    pub cream_prompts: usize,
    /// The only language that the reader knows; `None` if it knows any.
    pub reader_language: Option<String>,
}
