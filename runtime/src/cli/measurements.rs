//! Benchmarks and the doctor's checks, in words.

use super::wording::count;
use crate::benchmarks::{BenchReport, Diagnosis, Percentiles, SearchReport, ServingReport, Traffic};

fn memory(host: usize, card: Option<usize>) -> String {
    format!("{host} MB at most{}", card.map(|card| format!(", and {card} MB on the GPU")).unwrap_or_default())
}

pub fn training(report: &BenchReport) -> String {
    let BenchReport { model, kernels, seconds_per_step, tokens_per_second, useful_gops, .. } = report;
    if let Some(Traffic { workers, sent_bytes, received_bytes }) = report.cluster {
        let sent = sent_bytes as f64 / 1e6;
        let received = received_bytes as f64 / 1e6;
        return format!(
            "{model}, {}\n{seconds_per_step:.2} s a step, {tokens_per_second:.0} tokens a second\n\
             {sent:.2} MB sent and {received:.2} MB received for each step",
            count(workers, "worker")
        );
    }
    let share = report.peak_gops.map(|peak| format!(", {:.0} % of the peak of {peak:.0}", 100.0 * useful_gops / peak));
    format!(
        "{model}, {kernels} kernels, {}\n{seconds_per_step:.2} s a step, {tokens_per_second:.0} tokens a second\n\
         {useful_gops:.0} G operations a second{}\n{}, {} recomputed",
        count(report.threads, "thread"),
        share.unwrap_or_default(),
        memory(report.peak_rss_mb, report.peak_gpu_mb),
        count(report.recomputed_layers, "layer")
    )
}

fn spread(Percentiles { p50, p95 }: &Percentiles) -> String {
    format!("{p50:.3} s (median), {p95:.3} s (95th percentile)")
}

pub fn search(report: &SearchReport) -> String {
    let SearchReport { start_seconds, vector_recall_at_10: vectors, keyword_recall_at_10: keywords, .. } = report;
    let stored =
        report.storing_seconds.map(|[tenth, all]| format!(", stored in {all:.1} s, the first tenth in {tenth:.1} s"));
    format!(
        "{}{}\nStart and first search: {start_seconds:.2} s\nSearch before reranking: {}\n\
         Found of exact search's best 10: {vectors:.3} by vectors, {keywords:.3} by keywords\n\
         {:.0} passages a second embedded, {:.0} reranked\n{}",
        count(report.chunks, "passage"),
        stored.unwrap_or_default(),
        spread(&report.search_seconds),
        report.embedded_per_second,
        report.reranked_per_second,
        memory(report.peak_rss_mb, None)
    )
}

pub fn serving(report: &ServingReport) -> String {
    format!(
        "{}{}\nFirst token: {}\nWhole answer: {}\n{:.0} tokens a second read{}\n{}",
        count(report.requests, "answer"),
        report.training_steps.map(|steps| format!(", beside {}", count(steps, "training step"))).unwrap_or_default(),
        spread(&report.first_token_seconds),
        spread(&report.answer_seconds),
        report.prompt_tokens_per_second,
        report.tokens_per_second.map(|rate| format!(", {rate:.1} written")).unwrap_or_default(),
        memory(report.peak_rss_mb, report.peak_gpu_mb)
    )
}

/// One line, and one more for each check that failed.
pub fn diagnosis(Diagnosis { passed, device, checks, .. }: &Diagnosis) -> String {
    if *passed {
        return finding("Arithmetic", false, &format!("all {} checks passed on {device}", checks.len()));
    }
    let mut words = finding(
        "Arithmetic",
        true,
        &format!("wrong on {device}; do not train with these kernels, and see `train.kernels`"),
    );
    for check in checks.iter().filter(|check| !check.passed) {
        words += &format!("    {}: an error of {:.1e}, with a limit of {}\n", check.name, check.error, check.limit);
    }
    words
}

pub fn finding(subject: &str, needs_attention: bool, state: &str) -> String {
    format!("{:3} {subject:11} {state}\n", if needs_attention { "!" } else { "ok" })
}
