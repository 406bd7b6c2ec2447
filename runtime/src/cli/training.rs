//! `improve`, `train` and `report`: their options, and a report in words.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::Args;
use clap::builder::{OsStringValueParser, TypedValueParser};

use super::commands::Program;
use super::wording;
use crate::program::parse_budget;
use crate::report::{Experiment, Report};
use crate::{DataFile, Improvement, Stage, Training};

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
    /// Train on the prompts that `ask` sends, and compare its verified replies by worth instead of F1
    #[arg(long)]
    verified: bool,
    /// The folder for report.json and report.html; the same command goes on from what is finished there
    #[arg(long, default_value = "report", value_name = "DIR")]
    out: PathBuf,
}

impl Program<'_> {
    pub fn improve(&self, budget: Duration, exclude: Vec<PathBuf>, forget: bool, figures: bool) -> Result<()> {
        let mut improvement = Improvement::within(budget);
        for file in exclude {
            improvement = improvement.exclude(file);
        }
        if forget {
            improvement = improvement.forget();
        }
        if figures {
            improvement = improvement.figures();
        }
        let report = self.ragwell.improve(&improvement)?;
        self.output.result(&report, &wording::run(&report))
    }

    pub fn train(&self, options: Train) -> Result<()> {
        let mut training = Training::mixing(options.data.data).budget(options.budget);
        if let Some(stages) = options.stages {
            training = training.stages(stages);
        }
        for file in options.exclude {
            training = training.exclude(file);
        }
        let report = self.ragwell.train(&training)?;
        self.output.result(&report, &wording::run(&report))
    }

    pub fn report(&self, options: Compare) -> Result<()> {
        let page = options.out.join("report.html");
        let experiment = Experiment {
            data: options.data.data,
            tests: options.test,
            stages: options.stages,
            budget: options.budget,
            limit: options.limit.map_or(usize::MAX, usize::from),
            start: options.from,
            verified: options.verified,
            folder: options.out,
        };
        let report = self.ragwell.report(&experiment)?;
        let mut words = String::new();
        for trained in report.rows.iter().filter_map(|row| row.training.as_ref()) {
            words.extend(trained.report.stages.iter().map(wording::stage));
        }
        words += &format!("\n{}\nIntervals, other metrics and curves are in {}.", score_table(&report), page.display());
        self.output.result(&report, &words)
    }
}

/// A line for each row of the report, with a column for each test file and one for their mean.
fn score_table(report: &Report) -> String {
    let mut headings: Vec<String> = report.sets.iter().map(|set| set.name.clone()).collect();
    headings.push("mean".into());
    let mut table = table_line(report.measure_name(), &headings, &headings);
    for row in &report.rows {
        let mut cells = Vec::new();
        for metrics in row.sets.iter().chain([&row.mean]) {
            cells.push(metrics.get(report.measure).map(|score| format!("{:.1}", score.mean)).unwrap_or_default());
        }
        table += &table_line(&row.name, &cells, &headings);
    }
    table
}

fn table_line(name: &str, cells: &[String], headings: &[String]) -> String {
    let mut line = format!("{name:12}");
    for (cell, heading) in cells.iter().zip(headings) {
        let width = heading.chars().count().max(5);
        line += &format!("  {cell:>width$}");
    }
    line + "\n"
}
