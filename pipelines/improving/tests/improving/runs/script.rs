//! What the scripted parts know, and what they have been asked.

use std::collections::HashMap;
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::Result;
use ragwell_core::Question;
use ragwell_core::example::Example;
use ragwell_core::grader::Reward;
use ragwell_core::prompt::REFUSAL;
use ragwell_improving::examples::dataset::Dataset;
use ragwell_improving::examples::orders::Rows;
use ragwell_improving::records::{AdapterRecord, FigureQuestions, FinishedRun, OpenRun, Pin, RunSource};
use ragwell_improving::settings::{Settings, StageShares};
use ragwell_improving::{Improve, Material, Stage, gate};

pub const BUDGET: Duration = Duration::from_secs(3600);
pub const RIGHT: &str = "copper";
/// A question's id tells its set.
pub const GATE: usize = 1000;
const VALIDATION: usize = 2000;

static ANCHORS: LazyLock<Vec<Question>> = LazyLock::new(gate::anchors);

/// Something that happens in the middle of a run.
pub type Incident = fn(&mut Script) -> Result<()>;

#[derive(Default)]
pub struct Script {
    /// Each adapter's skill, by the name of the stage that made it, and the base model's under "base".
    pub skills: HashMap<&'static str, Skill>,
    /// The incident happens once, when its event comes.
    pub incident: Option<(&'static str, Incident)>,
    pub dataset: Dataset,
    pub pins: Vec<Pin>,
    pub revision: i64,
    pub figures: usize,
    pub figure_questions: FigureQuestions,
    pub retirement: Option<String>,
    pub lost_source: Option<String>,
    pub outdated_adapter: Option<String>,
    /// An adapter whose document has been edited, but still says what the adapter learned.
    pub edited_adapter: Option<String>,
    /// Whether the text model answers about images too.
    pub has_one_model: bool,
    /// The newest example that every adapter has learned.
    pub newest_learned: i64,
    pub notes_on_restricted: Vec<String>,

    pub now: Duration,
    pub events: Vec<String>,
    pub notes: Vec<String>,
    pub answers_given: usize,
    /// The adapter that each stage went on from.
    pub starts: Vec<Option<String>>,
    /// Of the last order to curate, and of the last stage.
    pub is_served: bool,
    pub reward: Option<Reward>,
    /// The `newest_learned` of each order to write or to assemble.
    pub newest_learned_in_orders: Vec<i64>,
    pub runs_started: usize,
    pub open_run: Option<OpenRun>,
    pub stage: String,
    pub dataset_json: Option<String>,
    pub sources: Vec<RunSource>,
    pub finished: Option<FinishedRun>,
    pub failure: Option<String>,
    pub deleted: Vec<String>,
    pub adapters: Vec<AdapterRecord>,
    pub live: Option<String>,
    pub memo: Option<String>,
    pub cache: HashMap<String, String>,
}

#[derive(Clone, Copy)]
pub struct Skill {
    /// The adapter knows this many of the first gate questions, and this many of the first validation questions.
    pub gate: usize,
    pub validation: usize,
    pub knows_anchors: bool,
    pub knows_pins: bool,
    pub can_refuse: bool,
    /// Its right answers have needless words, which lower their F1.
    pub is_wordy: bool,
}

pub const UNTRAINED: Skill =
    Skill { gate: 0, validation: 0, knows_anchors: true, knows_pins: true, can_refuse: true, is_wordy: false };
pub const TRAINED: Skill = Skill { gate: 999, validation: 10, ..UNTRAINED };

impl Skill {
    pub fn reply(self, id: &str) -> String {
        let right = if self.is_wordy { format!("it is made of {RIGHT}") } else { RIGHT.into() };
        let reply_if = |knows: bool, reply: &str| String::from(if knows { reply } else { "tin" });
        if let Some(anchor) = ANCHORS.iter().find(|anchor| anchor.id == id) {
            return match anchor.answers.first() {
                Some(answer) => reply_if(self.knows_anchors, answer),
                None => reply_if(self.can_refuse, REFUSAL),
            };
        }
        match id.parse::<usize>() {
            Ok(number) if number >= VALIDATION => reply_if(number - VALIDATION < self.validation, &right),
            Ok(number) => reply_if(number < GATE + self.gate, &right),
            Err(_) => reply_if(self.knows_pins, &right),
        }
    }
}

pub fn questions(first_id: usize, count: usize) -> Vec<Question> {
    let question = |id: usize| Question {
        id: id.to_string(),
        question: format!("What is pipe {id} made of?"),
        answers: vec![RIGHT.into()],
        ..Question::default()
    };
    (first_id..first_id + count).map(question).collect()
}

pub fn dataset() -> Dataset {
    Dataset {
        examples: vec![Example { target: vec![1], ..Example::default() }],
        gate: questions(GATE, 60),
        validation: questions(VALIDATION, 20),
        newest_example: 7,
        ..Dataset::default()
    }
}

pub fn settings(stages: &[Stage]) -> Settings {
    Settings {
        stages: stages.to_vec(),
        shares: StageShares { sft: 3.0, context: 1.0, dapo: 1.0, cream: 1.0 },
        cream_prompts: 4,
        passages: 2,
        passage_tokens: 400,
        chunk_tokens: 100,
        example_tokens: 300,
        deciding_json: r#"{"model":"small","language":"en"}"#.into(),
    }
}

pub fn on_library() -> Improve {
    Improve::new(Material::Library { forget: false, figures: false }, BUDGET)
}

pub fn on_rows() -> Improve {
    let files = vec![Rows { questions: questions(0, 3), weight: 1.0, reward_threshold: None }];
    Improve::new(Material::Labelled { files, stages: None }, BUDGET)
}
