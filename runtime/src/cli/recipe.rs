//! `train` and `report`: their options, and a report in words.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::Args;
use clap::builder::{OsStringValueParser, TypedValueParser};

use super::commands::Program;
use super::wording;
use crate::report::{Experiment, Report, Row};
use crate::requests::parse_budget;
use crate::{DataFile, Estimate, Stage, Training};

#[derive(Args)]
pub struct Data {
    /// Questions, chats or pairs, as JSON Lines, JSON or CSV. Several mix evenly, or as in FILE:weight=2:threshold=0.4,
    /// where the threshold is for dapo's reward
    #[arg(long, value_name = "FILE", required = true, num_args = 1..)]
    #[arg(value_parser = OsStringValueParser::new().try_map(DataFile::parse))]
    data: Vec<DataFile>,
}

#[derive(Args)]
pub struct Train {
    #[command(flatten)]
    data: Data,
    /// Any of sft, context, dapo and cream, in the order to run them [default: the setting train.stages]
    #[arg(long, value_delimiter = ',')]
    stages: Option<Vec<Stage>>,
    /// The whole run's wall time, like 90s, 30m or 2h
    #[arg(long, default_value = "30m", value_name = "TIME", value_parser = parse_budget)]
    budget: Duration,
    /// Train on nothing that resembles these files' questions, so that they stay a fair test
    #[arg(long, value_name = "FILE", num_args = 1..)]
    exclude: Vec<PathBuf>,
}

#[derive(Args)]
pub struct Compare {
    #[command(flatten)]
    data: Data,
    /// Questions to score each stage on; nothing that resembles them is trained on
    #[arg(long, value_name = "FILE", required = true, num_args = 1..)]
    test: Vec<PathBuf>,
    /// In the order to run them
    #[arg(long, value_delimiter = ',', default_value = "sft,context,dapo,cream")]
    stages: Vec<Stage>,
    /// The stages' wall time together; scoring comes on top
    #[arg(long, default_value = "30m", value_name = "TIME", value_parser = parse_budget)]
    budget: Duration,
    /// Take only N questions of each test file, evenly spaced
    #[arg(long, value_name = "N")]
    limit: Option<NonZeroUsize>,
    /// The adapter to start from
    #[arg(long, default_value = "base", value_name = "ID|base")]
    from: String,
    /// The folder for report.json and report.html; the same command goes on from what is finished there
    #[arg(long, default_value = "report", value_name = "DIR")]
    out: PathBuf,
}

impl Program<'_> {
    pub fn train(&self, Train { data: Data { data }, stages, budget, exclude }: Train) -> Result<()> {
        let report = self.ragwell.train(&Training { data, stages, budget, exclude })?;
        self.output.result(&report, &wording::run(&report))
    }

    pub fn report(
        &self,
        Compare { data: Data { data }, test, stages, budget, limit, from, out }: Compare,
    ) -> Result<()> {
        let (limit, page) = (limit.map_or(usize::MAX, usize::from), out.join("report.html"));
        let report =
            self.ragwell.report(&Experiment { data, tests: test, stages, budget, limit, start: from, folder: out })?;
        self.output.result(
            &report,
            &format!("{}\nIntervals, other metrics and curves are in {}.", table(&report), page.display()),
        )
    }
}

fn table(Report { sets, rows, .. }: &Report) -> String {
    let headings = Vec::from_iter(sets.iter().map(|set| set.name.as_str()).chain(["mean"]));
    let line = |name: &str, cells: Vec<String>| {
        let cell = |(heading, cell): (&&str, String)| format!("  {cell:>0$}", heading.chars().count().max(5));
        format!("{name:12}{}\n", String::from_iter(headings.iter().zip(cells).map(cell)))
    };
    let f1 = |found: Option<&Estimate>| found.map(|found| format!("{:.1}", found.mean)).unwrap_or_default();
    let scores = |row: &Row| line(&row.name, row.sets.iter().chain([&row.mean]).map(|set| f1(set.get("f1"))).collect());
    let stages = rows.iter().flat_map(|row| &row.training).flat_map(|trained| &trained.report.stages);
    let header = line("F1", headings.iter().map(|&heading| heading.into()).collect());
    format!("{}\n{header}{}", String::from_iter(stages.map(wording::stage)), String::from_iter(rows.iter().map(scores)))
}
