//! What a run needs from the rest of the program. Tests script these traits, and the actors implement them.

use anyhow::Result;
use ragwell_core::example::Example;
use ragwell_core::grader::Reward;
use ragwell_core::{Call, Modality};
use serde::{Deserialize, Serialize};

use crate::budget::Schedule;
use crate::clock::Clock;
use crate::examples::dataset::{Curation, Dataset};
use crate::examples::orders::{Assemble, AssembleFigures, Curate, HoldOut, Survey, Surveyed, Write, WriteOnFigures};
use crate::records::{AdapterRecord, Base, FigureQuestions, FinishedRun, OpenRun, Pin, RunSource};
use crate::scoring::{Judge, Judgement, Score, Scored};
use crate::settings::Settings;
use crate::stage::Stage;

pub struct Parts<'a> {
    pub settings: &'a Settings,
    pub runs: &'a dyn Runs,
    pub adapters: &'a dyn Adapters,
    pub library: &'a dyn Library,
    pub models: &'a dyn Models,
    pub examples: &'a dyn ExampleMaker,
    pub trainer: &'a dyn Trainer,
    pub scorer: &'a dyn Scorer,
    pub clock: &'a dyn Clock,
}

/// Says whether a run is retired. It is asked at each report of progress, on any thread, and so must be cheap.
pub type RetirementWatch = Box<dyn Fn() -> bool + Send + Sync>;

/// The runs' records and files.
pub trait Runs {
    fn open_run(&self) -> Result<Option<OpenRun>>;
    /// Abandons the open run, if there is one, and returns the new run's id.
    fn start(&self, fingerprint: &str) -> Result<String>;
    fn save_state(&self, run: &str, json: &str) -> Result<()>;
    /// Records the name of the stage that the run is in, for `status`.
    fn set_stage(&self, run: &str, name: &str) -> Result<()>;
    fn save_dataset(&self, run: &str, dataset: &Dataset, schedule: &Schedule) -> Result<()>;
    fn load_dataset(&self, run: &str) -> Result<Option<(Dataset, Schedule)>>;
    /// Records the documents that the run draws on, together with those of the adapter that it goes on from.
    fn put_sources(&self, run: &str, parent: Option<&str>, sources: Vec<RunSource>) -> Result<()>;
    /// What the run drew on that a person has since removed or closed, in words.
    fn retirement(&self, run: &str) -> Result<Option<String>>;
    fn watch_retirement(&self, run: &str) -> Result<RetirementWatch>;
    /// A document that the run trained on, and that has left the library since.
    fn lost_source(&self, run: &str) -> Result<Option<String>>;
    /// Fails if the run is retired.
    fn finish(&self, run: &str, finished: FinishedRun) -> Result<()>;
    fn fail(&self, run: &str, message: &str) -> Result<()>;
    /// Deletes the checkpoints and the dataset, and those of the adapters in `made` that have no record.
    fn tidy(&self, made: &[String]) -> Result<()>;
}

/// The adapters' records. `None` in place of an adapter is the base model.
pub trait Adapters {
    /// Oldest first.
    fn all(&self) -> Result<Vec<AdapterRecord>>;
    fn live(&self, base_hash: &str) -> Result<Option<String>>;
    fn last_live_where(&self, base_hash: &str, fits: &dyn Fn(&str) -> Result<bool>) -> Result<Option<String>>;
    fn activate(&self, base_hash: &str, adapter: Option<&str>) -> Result<()>;
    fn is_retired(&self, adapter: &str) -> Result<bool>;
    /// A document that no longer says what the adapter learned from it. With `any_edit`, any change counts.
    fn outdated_source(&self, adapter: &str, any_edit: bool) -> Result<Option<String>>;
    /// The id of the newest written example that the adapter has learned; 0 if it has learned none.
    fn newest_learned(&self, adapter: Option<&str>) -> Result<i64>;
}

/// The documents, the feedback and the written examples.
pub trait Library {
    /// Changes whenever the documents do.
    fn revision(&self) -> Result<i64>;
    /// Changes whenever a person takes back something that a run could learn from.
    fn retractions(&self) -> Result<i64>;
    /// The names of the collections that a person keeps out of training.
    fn kept_out(&self) -> Result<Vec<String>>;
    /// A note for each other collection that is not trained on, because some key may not read it.
    fn notes_on_restricted(&self) -> Result<Vec<String>>;
    fn pins(&self) -> Result<Vec<Pin>>;
    /// Counts the figures that questions can be written about, no further than `limit`.
    fn count_figures(&self, limit: usize) -> Result<usize>;
    fn figure_questions(&self) -> Result<FigureQuestions>;
    /// The id of the newest written example.
    fn newest_example(&self) -> Result<Option<i64>>;
    /// A value that is kept under a name between runs.
    fn memo(&self, name: &str) -> Result<Option<String>>;
    fn put_memo(&self, name: &str, value: Option<&str>) -> Result<()>;
    /// The documents that a recorded answer with this text came from.
    fn sources_of_answer(&self, answer: &str) -> Result<Vec<String>>;
    fn sources_showing(&self, figure: &str) -> Result<Vec<String>>;
    fn may_learn_from(&self, source: &str) -> Result<bool>;
}

/// The model that answers one modality's questions.
pub struct Model {
    pub name: String,
    /// `Text` for a text model that answers about images too.
    pub modality: Modality,
}

pub trait Models {
    /// Fails for `Image` if no model can see. No weights are downloaded.
    fn model(&self, modality: Modality, call: &Call) -> Result<Model>;
    fn has_vision(&self, call: &Call) -> Result<bool>;
    fn has_trainable_vision(&self, call: &Call) -> Result<bool>;
    /// Downloads the weights if they are not at hand.
    fn base(&self, modality: Modality, call: &Call) -> Result<Base>;
    /// The hashes of the models that have adapters.
    fn tuned_bases(&self, call: &Call) -> Result<Vec<(Modality, String)>>;
    /// Downloads the models that write and check questions, and waits for a cluster's workers to have theirs.
    fn fetch_for_writing(&self, call: &Call) -> Result<()>;
    /// Unloads the models that answer, until a question comes. Training and serving then need the larger of their
    /// memories, not the sum.
    fn release_serving(&self, call: &Call) -> Result<()>;
    fn has_cluster(&self) -> bool;
}

pub trait ExampleMaker {
    fn curate(&self, order: Curate, call: &Call) -> Result<Dataset>;
    fn survey(&self, order: Survey, call: &Call) -> Result<Surveyed>;
    fn write(&self, order: Write, call: &Call) -> Result<Curation>;
    fn hold_out(&self, order: HoldOut, call: &Call) -> Result<Dataset>;
    fn assemble(&self, order: Assemble, call: &Call) -> Result<Dataset>;
    fn write_on_figures(&self, order: WriteOnFigures, call: &Call) -> Result<Curation>;
    fn assemble_figures(&self, order: AssembleFigures, call: &Call) -> Result<Dataset>;
}

/// Asks whether these stages could run with the memory that there is.
pub struct FitCheck {
    pub modality: Modality,
    pub stages: Vec<Stage>,
    pub start: Option<String>,
    /// With no examples, the shortest that a run could have is assumed.
    pub examples: Vec<Example>,
}

#[derive(Serialize, Deserialize)]
pub struct StageOrder {
    pub run: String,
    pub modality: Modality,
    /// The stage's place in the run.
    pub position: usize,
    pub stage: Stage,
    /// The adapter to go on from.
    pub start: Option<String>,
    pub examples: Vec<Example>,
    /// The examples for early stopping.
    pub validation: Vec<Example>,
    pub reward: Reward,
    pub seconds: f64,
    /// Whether the time before a resumption counts against `seconds`.
    pub is_total: bool,
}

/// What a stage made, with the figures for its report.
#[derive(Default)]
pub struct Trained {
    /// `None` if the stage took no step.
    pub adapter: Option<String>,
    pub steps: usize,
    pub tokens: usize,
    pub seconds: f64,
    pub first_loss: Option<f64>,
    pub last_loss: Option<f64>,
    pub consistency: Option<f64>,
    pub mean_reward: Option<f64>,
    /// Why the stage stopped early, and what else went amiss.
    pub notes: Vec<String>,
}

pub trait Trainer {
    fn check_fit(&self, check: FitCheck, call: &Call) -> Result<()>;
    /// Times one step of `sft` on prompts of this length.
    fn tokens_per_second(&self, prompt_tokens: usize, call: &Call) -> Result<f64>;
    /// Goes on from the stage's checkpoint, if it has one.
    fn train(&self, order: StageOrder, call: &Call) -> Result<Trained>;
    fn is_on_workers(&self) -> bool;
}

/// Runs `scoring::score` and `scoring::judge`. Each is one request, so that no other scoring takes the gate's time.
pub trait Scorer {
    fn score(&self, order: Score, call: &Call) -> Result<Scored>;
    fn judge(&self, order: Judge, call: &Call) -> Result<Judgement>;
}
