//! `bench` and `doctor`.

use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;

use super::arguments::Benchmark;
use super::commands::{Program, exit_code};
use super::measurements;
use crate::benchmarks::{Bench, BenchSearch, Recommendation, ServingLoad, read_questions, recommend_profile};

impl Program<'_> {
    pub fn bench(&self, benchmark: Benchmark) -> Result<()> {
        match benchmark {
            Benchmark::Train { workload, steps, prompt_tokens } => {
                let report = self.ragwell.bench_training(Bench { workload, steps: steps.get(), prompt_tokens })?;
                self.output.result(&report, &measurements::training(&report))
            }
            Benchmark::Serve { requests, clients, prompt_tokens, answer_tokens, while_training } => {
                let requests = requests.get();
                let answer_tokens = answer_tokens.get();
                let load = ServingLoad { requests, prompt_tokens, answer_tokens, while_training };
                let report = self.ragwell.bench_clients(load, clients.get())?;
                self.output.result(&report, &measurements::serving(&report))
            }
            Benchmark::Search { questions, queries, chunks, keep } => {
                let questions = match questions {
                    Some(file) => read_questions(file)?,
                    None => Vec::new(),
                };
                let made = chunks.map(|chunks| (chunks.get(), keep));
                let report = self.ragwell.bench_search(BenchSearch { questions, queries: queries.get(), made })?;
                self.output.result(&report, &measurements::search(&report))
            }
        }
    }

    pub fn doctor(&self, gpu: bool) -> Result<ExitCode> {
        let diagnosis = self.ragwell.doctor(gpu)?;
        let Recommendation { profile, reason, .. } = recommend_profile();
        let findings = self.ragwell.inspect()?;
        let mut words = String::from_iter(
            findings.iter().map(|one| measurements::finding(one.subject, one.needs_attention, &one.state)),
        );
        words += &measurements::diagnosis(&diagnosis);
        words += &format!("\nThe profile for this machine is `{profile}` ({reason}).");
        let mut value = json!(diagnosis);
        value["findings"] = json!(findings);
        value["recommended"] = profile.into();
        value["recommended_because"] = reason.into();
        self.output.result(value, &words)?;
        Ok(exit_code(diagnosis.passed))
    }
}
