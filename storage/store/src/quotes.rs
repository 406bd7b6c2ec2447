//! Takes erased answers out of the later questions that were recorded with them, or that quote them.

use std::collections::HashSet;

use aho_corasick::{AhoCorasick, MatchKind};
use anyhow::Result;
use rusqlite::params;
use serde_json::Value;

use crate::Store;

/// A shorter answer, such as a date, may stand in a question by chance.
const QUOTED_CHARS: usize = 24;

struct Eraser<'a> {
    answers: &'a HashSet<String>,
    long_answers: AhoCorasick,
}

impl Eraser<'_> {
    fn without_quotes(&self, text: &str) -> String {
        let mut rest = String::new();
        self.long_answers.replace_all_with(text, &mut rest, |_, _, rest| {
            rest.push('…');
            true
        });
        rest
    }

    /// In a list of turns, or of texts.
    fn erase_in(&self, list: &Value) -> Value {
        let mut list = list.clone();
        for item in list.as_array_mut().into_iter().flatten() {
            let is_answer = item["role"] == "assistant";
            let content = if item.is_object() { &mut item["content"] } else { item };
            if let Value::String(text) = content {
                *text = if is_answer && self.answers.contains(text.trim()) {
                    String::new()
                } else {
                    self.without_quotes(text)
                };
            }
        }
        list
    }
}

impl Store {
    /// The answers and corrections that came from the document.
    pub(crate) fn answers_from(&self, source: &str) -> Result<Vec<String>> {
        let sql =
            "SELECT answers.answer FROM answer_passages JOIN answers ON id = answer_passages.answer WHERE source = ?1
                   UNION SELECT correction FROM feedback WHERE source = ?1 AND correction IS NOT NULL";
        self.rows(sql, [source], |row| row.get(0))
    }

    /// Inside a transaction.
    pub(crate) fn erase_quotes(&self, answers: &HashSet<String>) -> Result<()> {
        if answers.is_empty() {
            return Ok(());
        }
        let long = answers.iter().filter(|answer| answer.chars().count() >= QUOTED_CHARS);
        let eraser = Eraser {
            answers,
            long_answers: AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(long)?,
        };
        for table in ["answers", "feedback"] {
            let mut select =
                self.connection.prepare(&format!("SELECT rowid, question, history, earlier FROM {table}"))?;
            let mut rows = select.query([])?;
            while let Some(row) = rows.next()? {
                let question: String = row.get(1)?;
                let history: Value = serde_json::from_str(row.get_ref(2)?.as_str()?)?;
                let earlier: Value = serde_json::from_str(row.get_ref(3)?.as_str()?)?;
                let new_question = eraser.without_quotes(&question);
                let new_history = eraser.erase_in(&history);
                let new_earlier = eraser.erase_in(&earlier);
                // The key is made of the question and the earlier ones.
                let loses_key = new_question != question || new_earlier != earlier;
                if loses_key || new_history != history {
                    let sql = format!(
                        "UPDATE {table} SET question = ?, history = ?, earlier = ?, key = iif(?, hex(randomblob(8)), key) WHERE rowid = ?"
                    );
                    let id: i64 = row.get(0)?;
                    if loses_key && table == "answers" {
                        // The question as it was understood quotes the same.
                        self.execute(
                            "UPDATE answers SET details = json_remove(details, '$.read_as') WHERE rowid = ?",
                            [id],
                        )?;
                    }
                    self.execute(
                        &sql,
                        params![new_question, new_history.to_string(), new_earlier.to_string(), loses_key, id],
                    )?;
                }
            }
        }
        Ok(())
    }
}
