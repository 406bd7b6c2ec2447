//! `eval` and `check`.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use serde_json::json;

use super::arguments::Eval;
use super::commands::Program;
use super::wording;
use crate::{Evaluation, Exam};

impl Program<'_> {
    pub fn check(&self, file: &Path) -> Result<()> {
        let results = self.ragwell.check(file)?;
        self.output.result(json!({ "results": results }), &wording::checked(&results))
    }

    pub fn evaluate(&self, eval: &Eval) -> Result<()> {
        if let Some(path) = &eval.predictions {
            check_predictions_path(path, &eval.file)?;
        }
        let limit = eval.limit.map_or(usize::MAX, usize::from);
        if eval.file.is_dir() { self.evaluate_search(eval, limit) } else { self.evaluate_answers(eval, limit) }
    }

    fn evaluate_search(&self, eval: &Eval, limit: usize) -> Result<()> {
        ensure!(
            eval.adapter.is_none() && !eval.reader && !eval.all_metrics,
            "a BEIR folder tests only the search; leave out --adapter, --reader and --all-metrics"
        );
        let scores = self.ragwell.evaluate_retrieval(&eval.file, limit)?;
        write_predictions(eval, &scores.rankings)?;
        let ndcg = scores.ndcg_at_10;
        let recall = scores.recall_at_10;
        let metrics = BTreeMap::from([("ndcg_at_10".to_owned(), ndcg), ("recall_at_10".to_owned(), recall)]);
        let value =
            json!({ "count": ndcg.count, "ndcg_at_10": ndcg.mean, "recall_at_10": recall.mean, "metrics": metrics });
        self.output.result(value, &wording::estimates(&metrics, 3))
    }

    fn evaluate_answers(&self, eval: &Eval, limit: usize) -> Result<()> {
        let mut exam = Exam::new(&eval.file).limit(limit).style(eval.style);
        if let Some(id) = &eval.adapter {
            exam = exam.adapter(id);
        }
        if eval.all_metrics {
            exam = exam.all_metrics();
        }
        let evaluation =
            if eval.reader { self.ragwell.evaluate_reader(&exam)? } else { self.ragwell.evaluate(&exam)? };
        write_predictions(eval, &evaluation.predictions)?;
        let mut value = json!(evaluation.scores);
        value["metrics"] = json!(evaluation.metrics);
        value["outcomes"] = json!(evaluation.outcomes);
        value["outcomes_by_kind"] = json!(evaluation.outcomes_by_kind);
        let words = format!("{}\n{}", outcome_table(&evaluation), wording::estimates(&evaluation.metrics, 1));
        self.output.result(value, &words)
    }
}

/// A line for all the questions, and under it one for each kind.
fn outcome_table(evaluation: &Evaluation) -> String {
    let mut rows = vec![("all".to_owned(), &evaluation.outcomes)];
    for (kind, shares) in &evaluation.outcomes_by_kind {
        rows.push((format!("  {kind}"), shares));
    }
    let width = rows.iter().map(|(name, _)| name.chars().count()).max().unwrap_or(0);
    let mut words = format!("{:width$}  % right  % refused  % wrong  questions\n", "");
    for (name, shares) in rows {
        words += &format!(
            "{name:width$} {:8.1} {:10.1} {:8.1} {:10}\n",
            shares.right, shares.refused, shares.wrong, shares.count
        );
    }
    words
}

/// A path that cannot be written is reported before the work, and an old file is kept until the work is done.
fn check_predictions_path(path: &Path, questions: &Path) -> Result<()> {
    File::options().create(true).append(true).open(path).with_context(|| cannot_write(path))?;
    let is_input = path.canonicalize().is_ok_and(|path| questions.canonicalize().is_ok_and(|file| file == path));
    ensure!(!is_input, "--predictions would overwrite the questions; name another file");
    Ok(())
}

fn write_predictions(eval: &Eval, rows: &[impl Serialize]) -> Result<()> {
    let Some(path) = &eval.predictions else { return Ok(()) };
    let lines: String = rows.iter().map(|row| format!("{}\n", json!(row))).collect();
    std::fs::write(path, lines).with_context(|| cannot_write(path))
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write the predictions to {}", path.display())
}
