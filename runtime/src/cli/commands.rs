//! Each command: a call to the library, then its result as JSON and as words.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use ragwell_actors::Picture;
use ragwell_actors::provisions::{self, Recommendation};
use ragwell_actors::retriever::{BenchSearch, RetrievalScores};
use ragwell_actors::trainer::Bench;
use serde_json::json;

use super::arguments::{AdapterAction, Benchmark, Command, Eval};
use super::output::{Output, warn};
use super::review::DataAction;
use super::teaching::Teach;
use super::{interrupt, listings, measurements, wording};
use crate::serving_bench::Load;
use crate::{Addition, Config, Exam, Improvement, Query, Ragwell};

#[derive(Clone, Copy)]
pub struct Program<'a> {
    pub ragwell: &'a Ragwell,
    pub config: &'a Config,
    pub output: &'a Output,
}

impl Program<'_> {
    pub fn run(&self, command: Command) -> Result<ExitCode> {
        match command {
            // These wait for input, when a signal should end them at once.
            Command::Ask { question, manner } => self.ask(&question, &manner).map(|()| ExitCode::SUCCESS),
            Command::Chat(manner) => self.chat(&manner),
            Command::Mcp => self.speak_mcp().map(|()| ExitCode::SUCCESS),
            Command::Teach(review @ Teach::Data { action: Some(DataAction::Review { .. }) }) => {
                self.teach(review).map(|()| ExitCode::SUCCESS)
            }
            other => interrupt::allow(self.ragwell, |ragwell| Program { ragwell, ..*self }.run_to_its_end(other)),
        }
    }

    fn run_to_its_end(&self, command: Command) -> Result<ExitCode> {
        let Self { ragwell, config, output } = self;
        match command {
            Command::Add { paths, collection, watch } => {
                let addition = collection.into_iter().fold(Addition::new(paths), Addition::collection);
                return if watch { self.watch(&addition) } else { self.add(&addition) };
            }
            Command::Remove { paths } => {
                let removed = ragwell.remove(paths)?;
                output
                    .result(json!({ "removed": removed }), &format!("Removed {}.", wording::count(removed, "document")))
            }
            Command::Docs => {
                let inventory = ragwell.inventory()?;
                output.result(&inventory, &listings::inventory(&inventory))
            }
            Command::Reindex => {
                let chunks = ragwell.reindex()?;
                output.result(json!({ "chunks": chunks }), &format!("Embedded {}.", wording::count(chunks, "passage")))
            }
            Command::Search { query, image, k, within } => {
                let image = image.as_deref().map(Picture::read).transpose()?;
                let hits =
                    ragwell.search_with(&Query { text: query.join(" "), image, scope: within.scope() }, k.into())?;
                output.result(json!({ "hits": hits }), &listings::hits(&hits))
            }
            Command::Train(train) => self.train(train),
            Command::Report(compare) => self.report(compare),
            Command::Improve { budget, exclude, forget, figures } => {
                let report = ragwell.improve(&Improvement { budget, exclude, forget, figures })?;
                output.result(&report, &wording::run(&report))
            }
            Command::Teach(command) => self.teach(command),
            Command::Check { file } => {
                let results = ragwell.check(file)?;
                output.result(json!({ "results": results }), &wording::checked(&results))
            }
            Command::Eval(eval) => self.evaluate(eval),
            Command::Adapters { action } => self.manage_adapters(action.unwrap_or(AdapterAction::List)),
            Command::Status => {
                let status = ragwell.status()?;
                output.result(&status, &wording::status(&status))?;
                return Ok(ExitCode::from(u8::from(status.cluster_error.is_some())));
            }
            Command::Settings => output.result(config.values(), &config.values().to_string()),
            Command::Bench(Benchmark::Train { workload, steps, prompt_tokens }) => {
                let report = ragwell.bench_training(Bench { workload, steps: steps.get(), prompt_tokens })?;
                output.result(&report, &measurements::training(&report))
            }
            Command::Bench(Benchmark::Serve { requests, prompt_tokens, answer_tokens, while_training }) => {
                let (requests, answer_tokens) = (requests.get(), answer_tokens.get());
                let report = ragwell.bench_serving(Load { requests, prompt_tokens, answer_tokens, while_training })?;
                output.result(&report, &measurements::serving(&report))
            }
            Command::Bench(Benchmark::Search { questions, queries, chunks, keep }) => {
                let questions = questions.as_deref().map(ragwell_task::questions::read).transpose()?;
                let questions = questions.into_iter().flatten().map(|row| row.question).collect();
                let made = chunks.map(|chunks| (chunks.get(), keep));
                let report = ragwell.bench_search(BenchSearch { questions, queries: queries.get(), made })?;
                output.result(&report, &measurements::search(&report))
            }
            Command::Doctor { gpu } => {
                let diagnosis = ragwell.examine(gpu)?;
                let (mut value, Recommendation { profile, reason }) = (json!(diagnosis), provisions::recommend());
                (value["recommended"], value["recommended_because"]) = (profile.into(), reason.clone().into());
                let advice = format!("\nThe profile for this machine is `{profile}` ({reason}).");
                output.result(value, &(measurements::diagnosis(&diagnosis) + &advice))?;
                return Ok(ExitCode::from(u8::from(!diagnosis.passed)));
            }
            Command::Administer(command) => self.administer(command),
            Command::Ask { .. } | Command::Chat(_) | Command::Mcp => return self.run(command),
            Command::Serve { .. }
            | Command::Worker { .. }
            | Command::Restore { .. }
            | Command::Completions { .. }
            | Command::Manual { .. } => {
                unreachable!("these run before the library is opened")
            }
        }
        .map(|()| ExitCode::SUCCESS)
    }

    fn add(&self, addition: &Addition) -> Result<ExitCode> {
        let report = self.ragwell.add_with(addition)?;
        self.output.result(&report, &listings::added(&report))?;
        Ok(ExitCode::from(u8::from(!report.failed.is_empty())))
    }

    fn watch(&self, addition: &Addition) -> Result<ExitCode> {
        let (mut printed, mut is_first) = (Ok(()), true);
        self.ragwell.watch(addition, |report| {
            printed = self.output.result(&report, &listings::added(&report));
            if printed.is_err() {
                self.ragwell.cancel.cancel();
            } else if std::mem::take(&mut is_first) {
                warn("Watching for changes; Ctrl-C stops.");
            }
        })?;
        printed.map(|()| ExitCode::SUCCESS)
    }

    fn evaluate(&self, Eval { file, adapter, reader, limit, style, all_metrics, predictions }: Eval) -> Result<()> {
        let cannot_write = |path: &Path| format!("cannot write the predictions to {}", path.display());
        // A path that cannot be written is reported before the work, and an old file is kept until the work is done.
        if let Some(path) = &predictions {
            File::options().create(true).append(true).open(path).with_context(|| cannot_write(path))?;
            let is_input = path.canonicalize().is_ok_and(|path| file.canonicalize().is_ok_and(|file| file == path));
            ensure!(!is_input, "--predictions would overwrite the questions; name another file");
        }
        let limit = limit.map_or(usize::MAX, usize::from);
        let write = |rows: Vec<serde_json::Value>| {
            let lines: String = rows.iter().map(|row| format!("{row}\n")).collect();
            predictions.iter().try_for_each(|path| std::fs::write(path, &lines).with_context(|| cannot_write(path)))
        };
        if file.is_dir() {
            ensure!(
                adapter.is_none() && !reader && !all_metrics,
                "a BEIR folder tests only the search; leave out --adapter, --reader and --all-metrics"
            );
            let scores = self.ragwell.evaluate_retrieval(&file, limit)?;
            write(scores.rankings.iter().map(|ranking| json!(ranking)).collect())?;
            let RetrievalScores { ndcg_at_10: ndcg, recall_at_10: recall, .. } = scores;
            let metrics = BTreeMap::from([("ndcg_at_10".into(), ndcg), ("recall_at_10".into(), recall)]);
            let words = wording::estimates(&metrics, 3);
            let means = json!({ "count": ndcg.count, "ndcg_at_10": ndcg.mean, "recall_at_10": recall.mean, "metrics": metrics });
            return self.output.result(means, &words);
        }
        let exam = Exam { file, adapter, limit, style, all_metrics };
        let evaluation = if reader { self.ragwell.evaluate_reader(&exam) } else { self.ragwell.evaluate(&exam) }?;
        write(evaluation.predictions.iter().map(|prediction| json!(prediction)).collect())?;
        let mut value = json!(evaluation.scores);
        value["metrics"] = json!(evaluation.metrics);
        self.output.result(value, &wording::estimates(&evaluation.metrics, 1))
    }

    fn manage_adapters(&self, action: AdapterAction) -> Result<()> {
        let ragwell = self.ragwell;
        let (done, words) = match action {
            AdapterAction::List => (None, String::new()),
            AdapterAction::Use { id } => ragwell.use_adapter(&id).map(|_| (None, String::new()))?,
            AdapterAction::Rollback => ragwell.roll_back().map(|_| (None, String::new()))?,
            AdapterAction::Export { id, path, merged } => {
                if merged {
                    ragwell.export_merged(id.as_deref(), &path)
                } else {
                    ragwell.export_adapter(id.as_deref(), &path)
                }?;
                (Some(("exported", path.display().to_string())), format!("Wrote {}.\n", path.display()))
            }
            AdapterAction::Import { path } => {
                let id = ragwell.import_adapter(path)?;
                let words = format!("Imported {id}; `ragwell adapters use {id}` makes it live.\n");
                (Some(("imported", id)), words)
            }
        };
        let adapters = ragwell.adapters()?;
        let mut value = json!(adapters);
        if let Some((key, what)) = done {
            value[key] = what.into();
        }
        self.output.result(value, &(words + &wording::adapters(&adapters)))
    }
}
