//! Questions in CSV, as spreadsheets save it.

use anyhow::{Context as _, Result, bail, ensure};
use csv::{ReaderBuilder, StringRecord, StringRecordsIntoIter, Trim};
use ragwell_core::images::Image;
use ragwell_core::{Context, Question};

use super::{images, values};

const DELIMITERS: [u8; 4] = [b',', b';', b'\t', b'|'];
/// The header is looked for in this many rows, since titles and notes may stand above it.
const HEADER_WITHIN: usize = 50;

/// The separator is the one under which some row names a question and an answer column.
pub fn parse(text: &str) -> Result<Vec<Question>> {
    for delimiter in DELIMITERS {
        let mut reader = ReaderBuilder::new();
        reader.delimiter(delimiter).has_headers(false).flexible(true).trim(Trim::All);
        let mut records = reader.from_reader(text.as_bytes()).into_records();
        let header = records.by_ref().take(HEADER_WITHIN).flatten().find_map(Header::of);
        if let Some(header) = header {
            return questions_below(&header, records, text);
        }
    }
    bail!("no row names a `question` and an `answer` column; add that header")
}

/// Reads the rest of `records`, which come from `text`.
fn questions_below(header: &Header, mut records: StringRecordsIntoIter<&[u8]>, text: &str) -> Result<Vec<Question>> {
    let mut questions = Vec::new();
    let mut line = 1;
    let mut counted = 0;
    while let Some(record) = records.next() {
        let record = record?;
        // The reader's own line count leaves out blank lines and lags after a carriage return.
        let after_previous = record.position().map_or(counted, |position| position.byte() as usize);
        let start = text.len() - text[after_previous..].trim_start_matches(['\r', '\n']).len();
        line += text[counted..start].matches('\n').count();
        counted = start;

        let end = start.max(records.reader().position().byte() as usize);
        ensure!(
            record.iter().all(|cell| !cell.contains('\n') || is_closed(cell, &text[start..end])),
            "line {line}: a quote opens a cell and does not close it; close it, or remove it"
        );
        let is_blank = record.iter().all(str::is_empty);
        if !is_blank && record != header.names {
            let number = questions.len() + 1;
            questions.push(header.question(&record, number).with_context(|| format!("line {line}"))?);
        }
    }
    Ok(questions)
}

/// Whether a quote follows the cell in the row as it was written. The reader lets a stray quote take in the rows below
/// it, and does not say so.
fn is_closed(cell: &str, row: &str) -> bool {
    row.rsplit_once(&cell.replace('"', "\"\"")).is_some_and(|(_, rest)| rest.trim_start().starts_with('"'))
}

struct Header {
    names: StringRecord,
    question_column: usize,
    answer_columns: Vec<usize>,
}

impl Header {
    /// `None` for a row that does not name a question and an answer column.
    fn of(names: StringRecord) -> Option<Self> {
        let question_column = *columns(&names, "question").first()?;
        let answer_columns = columns(&names, "answer");
        if answer_columns.is_empty() {
            return None;
        }
        Some(Self { names, question_column, answer_columns })
    }

    fn question(&self, record: &StringRecord, number: usize) -> Result<Question> {
        self.check_width(record)?;
        let question = cell(record, self.question_column);
        let source = self.named_cell(record, "source");
        Ok(Question {
            id: self.named_cell(record, "id").unwrap_or_else(|| number.to_string()),
            question: question.context("the question is empty; fill it in or delete the row")?,
            answers: self.answer_columns.iter().filter_map(|&column| cell(record, column)).collect(),
            contexts: self.contexts(record),
            style: values::style(self.named_cell(record, "style"))?,
            images: self.images(record),
            kind: values::kind(self.named_cell(record, "kind")),
            is_scoped: values::is_scoped(self.named_cell(record, "scoped"), source.as_deref())?,
            source,
            ..Question::default()
        })
    }

    fn check_width(&self, record: &StringRecord) -> Result<()> {
        ensure!(
            record.iter().skip(self.names.len()).all(str::is_empty),
            "it has {} cells and the header has {}; put quotes around a cell that holds the separator",
            record.len(),
            self.names.len()
        );
        ensure!(
            self.answer_columns[0] < record.len(),
            "it ends before the answer column; check its quotes, and leave the cell empty for a refusal"
        );
        Ok(())
    }

    fn contexts(&self, record: &StringRecord) -> Vec<Context> {
        let Some(text) = self.named_cell(record, "context") else { return Vec::new() };
        let title = self.named_cell(record, "title").unwrap_or_default();
        vec![Context { title, text }]
    }

    fn images(&self, record: &StringRecord) -> Vec<Image> {
        let mut found = Vec::new();
        for column in columns(&self.names, "image") {
            if let Some(name) = cell(record, column)
                && !images::is_link(&name)
            {
                found.push(images::named(&name));
            }
        }
        found
    }

    /// The record's cell in the first column of this name.
    fn named_cell(&self, record: &StringRecord, name: &str) -> Option<String> {
        let column = *columns(&self.names, name).first()?;
        cell(record, column)
    }
}

/// `None` for a cell that is empty or missing.
fn cell(record: &StringRecord, column: usize) -> Option<String> {
    record.get(column).filter(|cell| !cell.is_empty()).map(String::from)
}

/// The columns called `name`, in any case, in the plural, or numbered as in `Answer 2`.
fn columns(names: &StringRecord, name: &str) -> Vec<usize> {
    let mut columns = Vec::new();
    for (column, heading) in names.iter().enumerate() {
        let heading = heading.trim_matches(|c: char| !c.is_alphabetic()).to_lowercase();
        if heading.strip_suffix('s').unwrap_or(&heading) == name {
            columns.push(column);
        }
    }
    columns
}
