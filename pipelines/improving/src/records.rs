//! What a run reads from the database, and what it writes there.

/// The run that is under way or paused.
#[derive(Clone, Debug, PartialEq)]
pub struct OpenRun {
    pub id: String,
    pub fingerprint: String,
    /// The JSON that was saved last; `None` before training begins.
    pub state: Option<String>,
}

/// A document whose text is in a run's data.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RunSource {
    pub source: String,
    /// The digests of some of its passages, to find it by after a rename.
    pub passages: Vec<String>,
    /// False if the document served only for judging.
    pub trained: bool,
}

/// Everything that is stored, in one transaction, when a run comes to its verdict.
#[derive(Clone, Debug)]
pub struct FinishedRun {
    pub report_json: String,
    /// A promoted adapter goes live.
    pub adapter: Option<AdapterRecord>,
    /// The newest written example that the run learned.
    pub newest_example: i64,
    /// The written examples that the gate asked, whose uses are counted.
    pub judged_by: Vec<i64>,
    pub samples_json: String,
    /// The samples are dropped if the library has changed since this revision.
    pub revision: i64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct AdapterRecord {
    pub id: String,
    pub base: Base,
    /// The adapter that it was trained on from.
    pub parent: Option<String>,
    /// The live adapter that it was compared with.
    pub rival: Option<String>,
    pub standing: Standing,
    pub reason: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Promoted,
    Rejected,
    Inconclusive,
    /// The gate left the adapter undecided, and a person chose not to go on from it.
    SetAside,
    Imported,
    /// A trial made the adapter, and the gate never saw it.
    Measured,
}

/// A base model's weights.
#[derive(Clone, Debug, PartialEq)]
pub struct Base {
    pub name: String,
    pub hash: String,
}

#[derive(Clone, Debug)]
pub struct Pin {
    pub question: String,
    /// `None` if the right reply is a refusal.
    pub answer: Option<String>,
    /// The passage that the answer rests on has been edited, or has gone.
    pub is_outdated: bool,
}

/// The ids of the usable written questions about figures.
#[derive(Clone, Debug, Default)]
pub struct FigureQuestions {
    pub training: Vec<i64>,
    pub gate: Vec<i64>,
}
