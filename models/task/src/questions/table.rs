//! Questions in CSV, as spreadsheets save it.

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use csv::{ReaderBuilder, StringRecord, Trim};

use super::{Context, Question};
use crate::images::Image;

const DELIMITERS: [u8; 4] = [b',', b';', b'\t', b'|'];
/// Titles and notes may stand above the header.
const HEADER_WITHIN: usize = 50;

/// The separator is the one under which some row names a question and an answer column.
pub fn parse(text: &str) -> Result<Vec<Question>> {
    for delimiter in DELIMITERS {
        let mut reader = ReaderBuilder::new();
        reader.delimiter(delimiter).has_headers(false).flexible(true).trim(Trim::All);
        let mut records = reader.from_reader(text.as_bytes()).into_records();
        let Some(header) = records.by_ref().take(HEADER_WITHIN).flatten().find_map(Header::of) else { continue };
        let (mut questions, mut line, mut counted) = (Vec::new(), 1, 0);
        while let Some(record) = records.next() {
            let record = record?;
            // The reader's own line count leaves out blank lines and lags after a carriage return.
            let after_previous = record.position().map_or(counted, |position| position.byte() as usize);
            let start = text.len() - text[after_previous..].trim_start_matches(['\r', '\n']).len();
            line += text[counted..start].matches('\n').count();
            counted = start;
            let written = &text[start..start.max(records.reader().position().byte() as usize)];
            ensure!(
                record.iter().all(|cell| !cell.contains('\n') || is_closed(cell, written)),
                "line {line}: a quote opens a cell and does not close it; close it, or remove it"
            );
            if record.iter().any(|cell| !cell.is_empty()) && record != header.names {
                let number = questions.len() + 1;
                questions.push(header.question(&record, number).with_context(|| format!("line {line}"))?);
            }
        }
        return Ok(questions);
    }
    bail!("no row names a `question` and an `answer` column; add that header")
}

/// The reader lets a stray quote take in the rows below it, and does not say so.
fn is_closed(cell: &str, row: &str) -> bool {
    row.rsplit_once(&cell.replace('"', "\"\"")).is_some_and(|(_, rest)| rest.trim_start().starts_with('"'))
}

struct Header {
    names: StringRecord,
    question: usize,
    answers: Vec<usize>,
}

impl Header {
    fn of(names: StringRecord) -> Option<Self> {
        let question = *columns(&names, "question").first()?;
        let answers = columns(&names, "answer");
        (!answers.is_empty()).then_some(Self { names, question, answers })
    }

    fn question(&self, record: &StringRecord, number: usize) -> Result<Question> {
        ensure!(
            record.iter().skip(self.names.len()).all(str::is_empty),
            "it has {} cells and the header has {}; put quotes around a cell that holds the separator",
            record.len(),
            self.names.len()
        );
        ensure!(
            self.answers[0] < record.len(),
            "it ends before the answer column; check its quotes, and leave the cell empty for a refusal"
        );
        let cell = |column: &usize| record.get(*column).filter(|cell| !cell.is_empty()).map(String::from);
        let named = |name| columns(&self.names, name).first().and_then(cell);
        let context = named("context").map(|text| Context { title: named("title").unwrap_or_default(), text });
        Ok(Question {
            id: named("id").unwrap_or_else(|| number.to_string()),
            question: cell(&self.question).context("the question is empty; fill it in or delete the row")?,
            answers: self.answers.iter().filter_map(cell).collect(),
            contexts: context.into_iter().collect(),
            style: named("style")
                .map_or(Ok(Default::default()), |name| name.parse())
                .map_err(|error: String| anyhow!(error))?,
            images: columns(&self.names, "image")
                .iter()
                .filter_map(cell)
                .filter(|name| !name.contains("://"))
                .map(|name| Image::named(&name))
                .collect(),
            source: named("source"),
            ..Question::default()
        })
    }
}

/// The columns called `name`, in any case, in the plural, or numbered as in `Answer 2`.
fn columns(names: &StringRecord, name: &str) -> Vec<usize> {
    let matches = |cell: &str| {
        let cell = cell.trim_matches(|c: char| !c.is_alphabetic()).to_lowercase();
        cell.strip_suffix('s').unwrap_or(&cell) == name
    };
    names.iter().enumerate().filter(|(_, cell)| matches(cell)).map(|(column, _)| column).collect()
}
