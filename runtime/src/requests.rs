//! What a caller can ask for. Each is built from its one required part, so that options can be added later.

use std::path::PathBuf;
use std::time::Duration;

use ragwell_actors::generator::Decoding;
use ragwell_actors::ingestor::Add;
use ragwell_actors::{Picture, Scope};
use ragwell_task::images::Image;
use ragwell_task::{Turn, holdout, questions};

use crate::{DataFile, Error, Result, Stage, Style};

/// Files for [`Ragwell::add_with`](crate::Ragwell::add_with) and [`Ragwell::watch`](crate::Ragwell::watch).
#[derive(Clone, Debug)]
pub struct Addition(pub(crate) Add);

impl Addition {
    /// Each file stays in its collection, and a new one joins its folder's.
    pub fn new(paths: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        Self(Add { paths: paths.into_iter().map(Into::into).collect(), ..Add::default() })
    }

    /// Puts them into this collection.
    pub fn collection(self, name: impl Into<String>) -> Self {
        Self(Add { collection: Some(name.into()), ..self.0 })
    }
}

/// A search for [`Ragwell::search_with`](crate::Ragwell::search_with).
#[derive(Clone, Debug)]
pub struct Query {
    pub(crate) text: String,
    pub(crate) image: Option<Picture>,
    pub(crate) scope: Scope,
}

impl Query {
    /// Searches the whole library.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), image: None, scope: Scope::default() }
    }

    /// Finds figures that look like this image file's contents. The text may then be empty.
    pub fn image(self, bytes: impl Into<Vec<u8>>) -> Self {
        Self { image: Some(Picture(bytes.into())), ..self }
    }

    /// Looks only in this file or folder.
    pub fn source(mut self, path: impl Into<PathBuf>) -> Self {
        self.scope.source = Some(path.into());
        self
    }

    /// Looks only in this collection.
    pub fn collection(mut self, name: impl Into<String>) -> Self {
        self.scope.collection = Some(name.into());
        self
    }
}

/// A question for [`Ragwell::ask`](crate::Ragwell::ask).
#[derive(Clone, Debug)]
pub struct Question {
    pub(crate) asked: questions::Question,
    pub(crate) adapter: Option<String>,
    pub(crate) scope: Scope,
    /// Of the asker's key.
    pub(crate) name: Option<String>,
    pub(crate) decoding: Decoding,
}

impl Question {
    /// Asks the live adapter, about the whole library, in the style that the wording suggests.
    pub fn new(text: impl Into<String>) -> Self {
        let asked = questions::Question { question: text.into(), ..Default::default() };
        Self { asked, adapter: None, scope: Scope::default(), name: None, decoding: Decoding::default() }
    }

    /// Sets the form of the answer.
    pub fn style(mut self, style: Style) -> Self {
        self.asked.style = style;
        self
    }

    /// Asks about this image file's contents. The library may then be empty.
    pub fn image(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.asked.images.push(Image::Sent(Picture(bytes.into()).to_data_url()));
        self
    }

    /// Asks this adapter, or `base` for the model without one.
    pub fn adapter(self, id: impl Into<String>) -> Self {
        Self { adapter: Some(id.into()), ..self }
    }

    /// Looks only in this file or folder.
    pub fn source(mut self, path: impl Into<PathBuf>) -> Self {
        self.scope.source = Some(path.into());
        self
    }

    /// Looks only in this collection.
    pub fn collection(mut self, name: impl Into<String>) -> Self {
        self.scope.collection = Some(name.into());
        self
    }

    /// Adds an earlier exchange of the conversation, oldest first.
    pub fn after(mut self, question: impl Into<String>, answer: impl Into<String>) -> Self {
        self.asked.history.extend([Turn::new("user", question), Turn::new("assistant", answer)]);
        self
    }
}

pub(crate) fn parse_budget(text: &str) -> std::result::Result<Duration, &'static str> {
    let time = humantime::parse_duration(&text.to_lowercase()).ok().filter(|time| !time.is_zero());
    time.ok_or("give a time with its unit, like 90s, 30m or 2h")
}

/// The marks of the files' questions.
pub(crate) fn excluded(files: &[PathBuf]) -> Result<Vec<String>> {
    let rows =
        files.iter().map(|file| questions::read(file)).collect::<anyhow::Result<Vec<_>>>().map_err(Error::new)?;
    Ok(rows.iter().flatten().flat_map(holdout::marks).collect())
}

/// A run for [`Ragwell::train`](crate::Ragwell::train).
#[derive(Clone, Debug)]
pub struct Training {
    pub(crate) data: Vec<DataFile>,
    pub(crate) stages: Option<Vec<Stage>>,
    pub(crate) budget: Duration,
    pub(crate) exclude: Vec<PathBuf>,
}

impl Training {
    /// The settings' stages on one file, within 30 minutes.
    pub fn new(data: impl Into<PathBuf>) -> Self {
        Self::mixing([DataFile::new(data)])
    }

    /// The same on several files.
    pub fn mixing(files: impl IntoIterator<Item = DataFile>) -> Self {
        Self {
            data: files.into_iter().collect(),
            stages: None,
            budget: Duration::from_secs(30 * 60),
            exclude: Vec::new(),
        }
    }

    /// Sets the stages, in the order they run.
    pub fn stages(self, stages: impl IntoIterator<Item = Stage>) -> Self {
        Self { stages: Some(stages.into_iter().collect()), ..self }
    }

    /// Adds a file whose questions no example may resemble, so that they stay a fair test.
    pub fn exclude(mut self, questions: impl Into<PathBuf>) -> Self {
        self.exclude.push(questions.into());
        self
    }

    /// Bounds the whole run's wall time, the gate included.
    pub fn budget(self, budget: Duration) -> Self {
        Self { budget, ..self }
    }
}

/// A run for [`Ragwell::improve`](crate::Ragwell::improve).
#[derive(Clone, Debug)]
pub struct Improvement {
    pub(crate) budget: Duration,
    pub(crate) exclude: Vec<PathBuf>,
    pub(crate) forget: bool,
    pub(crate) figures: bool,
}

impl Improvement {
    /// The budget bounds the whole run's wall time, the gate included.
    pub fn within(budget: Duration) -> Self {
        Self { budget, exclude: Vec::new(), forget: false, figures: false }
    }

    /// Adds a file whose questions no example may resemble, so that they stay a fair test.
    pub fn exclude(mut self, questions: impl Into<PathBuf>) -> Self {
        self.exclude.push(questions.into());
        self
    }

    /// Goes back first to an adapter whose documents have not changed at all, or to the base model.
    pub fn forget(self) -> Self {
        Self { forget: true, ..self }
    }

    /// Trains the vision model on the library's figures, whether it is its turn or not.
    pub fn figures(self) -> Self {
        Self { figures: true, ..self }
    }
}

/// What a person makes of an answer, for [`Ragwell::feedback`](crate::Ragwell::feedback).
#[derive(Clone, Debug)]
pub struct Feedback {
    pub(crate) liked: bool,
    pub(crate) correction: Option<String>,
}

impl Feedback {
    /// The answer is right.
    pub fn up() -> Self {
        Self { liked: true, correction: None }
    }

    /// The answer is wrong.
    pub fn down() -> Self {
        Self { liked: false, correction: None }
    }

    /// Gives the answer that the question gets from now on.
    pub fn correction(self, text: impl Into<String>) -> Self {
        Self { correction: Some(text.into()), ..self }
    }
}

/// A file of labelled questions for [`Ragwell::evaluate`](crate::Ragwell::evaluate).
#[derive(Clone, Debug)]
pub struct Exam {
    pub(crate) file: PathBuf,
    pub(crate) adapter: Option<String>,
    pub(crate) limit: usize,
    pub(crate) style: Style,
    pub(crate) all_metrics: bool,
}

impl Exam {
    /// Puts every question of the file to the live adapter.
    pub fn new(file: impl Into<PathBuf>) -> Self {
        Self { file: file.into(), adapter: None, limit: usize::MAX, style: Style::Auto, all_metrics: false }
    }

    /// Scores this adapter, or `base` for the model without one.
    pub fn adapter(self, id: impl Into<String>) -> Self {
        Self { adapter: Some(id.into()), ..self }
    }

    /// Takes only the first `count` questions.
    pub fn limit(self, count: usize) -> Self {
        Self { limit: count, ..self }
    }

    /// Asks every question in this style. With `Auto`, a row's own style counts.
    pub fn style(self, style: Style) -> Self {
        Self { style, ..self }
    }

    /// Adds ROUGE, BERTScore, relaxed accuracy, support, the entailment of summaries, and counts of tokens.
    pub fn all_metrics(self) -> Self {
        Self { all_metrics: true, ..self }
    }

    pub(crate) fn questions(&self) -> Result<Vec<questions::Question>> {
        let mut questions = questions::read(&self.file).map_err(Error::new)?;
        questions.truncate(self.limit);
        if self.style != Style::Auto {
            questions.iter_mut().for_each(|question| question.style = self.style);
        }
        Ok(questions)
    }
}
