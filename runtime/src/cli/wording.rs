//! Results in words, for a person.

use std::collections::BTreeMap;
use std::time::{Duration, UNIX_EPOCH};

use crate::http::caveats;
use crate::text::one_line;
use crate::{
    AdapterInfo, Adapters, Answer, Checked, Citation, Curation, Estimate, OutcomeShares, RowCounts, RunReport, Scores,
    SetAsideJob, StageReport, Status, Vouched, WorkerStatus,
};

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub fn clock(seconds: f64) -> String {
    humantime::format_duration(Duration::from_secs(seconds.round() as u64)).to_string()
}

/// Those of `counts` that are not zero, each after a comma.
pub fn if_any(counts: &[(usize, &str)]) -> String {
    counts.iter().filter(|(number, _)| *number > 0).map(|(number, what)| format!(", {number} {what}")).collect()
}

/// Such as "manual.pdf, page 3, 2026-03-01".
pub fn origin(source: &str, place: &Option<String>, date: &Option<String>) -> String {
    [Some(source), place.as_deref(), date.as_deref()].into_iter().flatten().collect::<Vec<_>>().join(", ")
}

/// What follows an answer's text.
pub fn sources(answer: &Answer, has_source: bool) -> String {
    let is_same_place = |a: &Citation, b: &Citation| a.source == b.source && a.place == b.place && a.weight == b.weight;
    let cited = |citations| quotes(citations, &answer.answer);
    let mut words: String = answer.citations.chunk_by(is_same_place).map(cited).collect();
    if !answer.closest.is_empty() {
        words += "\n  Closest passages, which are not an answer:\n";
        words.extend(answer.closest.chunk_by(is_same_place).map(cited));
    }
    words += &unsupported(&answer.unsupported);
    let remedy = if has_source { "" } else { "; with --source PATH, a whole file or folder is gone through" };
    for caveat in caveats(answer, remedy) {
        words += &format!("  ({caveat})\n");
    }
    words
}

/// The quotes from one place, followed by that place. One that a longer reply already has is not repeated.
fn quotes(cited: &[Citation], reply: &str) -> String {
    let is_new =
        |quote: &str| !quote.is_empty() && (reply.trim() == quote || !one_line(reply).contains(&one_line(quote)));
    let mut words = String::from("\n");
    for citation in cited.iter().filter(|citation| is_new(&citation.quote)) {
        words += &format!("  \"{}\"\n", one_line(&citation.quote));
    }
    let Citation { source, place, date, weight, .. } = &cited[0];
    let weight = weight.map(|weight| format!(" (weight {weight:.2})")).unwrap_or_default();
    format!("{words}  {}{weight}\n", origin(source, place, date))
}

fn unsupported(sentences: &[String]) -> String {
    sentences
        .iter()
        .map(|sentence| format!("  ! not supported by the passages: \"{}\"\n", one_line(sentence)))
        .collect()
}

pub fn checked(results: &[Checked]) -> String {
    results
        .iter()
        .map(|one| format!("{}: support {:.2}\n{}", one.id, one.support, unsupported(&one.unsupported)))
        .collect()
}

pub fn vouched(list: &[Vouched], if_none: &str) -> String {
    let entry = |Vouched { id, question, answer, source, flagged, set_aside, .. }: &Vouched| {
        let flag = if *set_aside {
            " (not in use until its file returns)"
        } else if *flagged {
            " (not in use: its passage has changed; give it again if it still holds)"
        } else {
            ""
        };
        let source = source.as_ref().map_or(String::new(), |source| format!("   {source}{flag}\n"));
        format!("{id}. {}\n   {}\n{source}", one_line(question), one_line(answer))
    };
    if list.is_empty() { if_none.into() } else { list.iter().map(entry).collect() }
}

pub fn estimates(metrics: &BTreeMap<String, Estimate>, decimals: usize) -> String {
    let mut words = format!("{:16} {:>6} {:>16} questions\n", "", "mean", "95 % interval");
    for (name, &Estimate { mean, low, high, count, .. }) in metrics {
        // The F1 on answerable or unanswerable questions only repeats `f1`, unless there are both kinds.
        if name.starts_with("f1_") && metrics["f1"].count == count {
            continue;
        }
        let interval = format!("{low:.decimals$} to {high:.decimals$}");
        words += &format!("{name:16} {mean:6.decimals$} {interval:>16} {count:9}\n");
    }
    words
}

/// What was live, and the new adapter, on the held-out questions.
fn scores(report: &RunReport) -> String {
    let Some(outcomes) = report.outcomes else { return String::new() };
    let row = |name: &str, OutcomeShares { count, right, refused, wrong, .. }, scores: &Scores| {
        format!("{name:6} {count:9} {right:7.1} {refused:9.1} {wrong:7.1} {:6.1}\n", scores.f1)
    };
    format!(
        "\n       questions % right % refused % wrong     F1\n{}{}",
        row("before", outcomes.before, &report.before),
        row("after", outcomes.after, &report.after)
    )
}

pub fn run(report: &RunReport) -> String {
    let RowCounts { training, held_out, too_long, overlapping, not_reached, .. } = report.rows;
    let skipped = if_any(&[
        (too_long, "skipped as too long"),
        (overlapping, "skipped as too like a held-out one"),
        (not_reached, "not reached within the budget"),
    ]);
    let outcome = match &report.adapter {
        Some(id) if report.promoted => format!("Adapter {id} now answers; `ragwell adapters rollback` undoes that."),
        Some(id) => format!("What answers has not changed. To try this adapter: `ragwell ask --adapter {id} …`."),
        None => "What answers has not changed.".into(),
    };
    format!(
        "{}Rows: {training} for training, {held_out} held out{skipped}.\n{}{}\nGate: {}.\n{outcome}",
        report.examples.as_ref().map(curation).unwrap_or_default(),
        report.stages.iter().map(stage).collect::<String>(),
        scores(report),
        report.reason
    )
}

fn curation(&Curation { written, accepted, doubtful, new, replayed, rated, asked, .. }: &Curation) -> String {
    let review = if_any(&[(doubtful, "wait for `ragwell data review`")]);
    let others = if_any(&[(replayed, "from earlier runs"), (rated, "that you rated"), (asked, "that you asked")]);
    format!("Questions: {written} written, {accepted} accepted{review}.\nChosen for training: {new} new{others}.\n")
}

pub fn stage(stage: &StageReport) -> String {
    let parts = [
        Some(format!("{} in {}", count(stage.steps, "step"), clock(stage.seconds))),
        stage.first_loss.zip(stage.last_loss).map(|(first, last)| format!("loss {first:.3} to {last:.3}")),
        stage.mean_reward.map(|reward| format!("mean reward {reward:.2}")),
        stage.consistency.map(|consistency| format!("consistency {consistency:.2}")),
        stage.note.clone(),
    ];
    format!("Stage {}: {}.\n", stage.name, parts.into_iter().flatten().collect::<Vec<_>>().join("; "))
}

pub fn adapters(Adapters { active, active_for_images, adapters, .. }: &Adapters) -> String {
    let mut words = String::new();
    for info in adapters {
        let is_live = active.as_ref() == Some(&info.id) || active_for_images.as_ref() == Some(&info.id);
        words += &adapter(info, is_live);
    }
    match active {
        Some(id) => words += &format!("Adapter {id} answers."),
        None => words += "The base model answers.",
    }
    if let Some(id) = active_for_images {
        words += &format!(" Adapter {id} answers about images.");
    }
    words
}

fn adapter(info: &AdapterInfo, is_live: bool) -> String {
    let AdapterInfo { id, parent, reason, base, retired, retired_because, removed_sources, .. } = info;
    let mark = if is_live { '*' } else { ' ' };
    let parent = parent.as_deref().unwrap_or("base");
    let other_base = if *retired && retired_because.is_none() { format!(" (for {base})") } else { String::new() };
    let mut words = format!("{mark} {id}  from {parent}{other_base}  {reason}\n");
    for source in removed_sources {
        words += &format!("    learned from {source}, which has left the library\n");
    }
    if let Some(cause) = retired_because {
        words += &format!("    retired: {cause}\n");
    }
    words
}

pub fn status(status: &Status) -> String {
    let actors =
        status.actors.iter().map(|one| format!("{:20} {}, {}\n", one.name, one.state, count(one.restarts, "restart")));
    let run = status.run.as_ref().map_or("No training run is open.".into(), |run| {
        let state = if run.running { "is running" } else { "is paused; the same command resumes it" };
        format!("{}, at {} step {}, {state}.", run.id, run.stage, run.step)
    });
    actors.collect::<String>() + &run + &cluster(status)
}

fn cluster(Status { cluster, cluster_error, workers, set_aside, .. }: &Status) -> String {
    let Some(url) = cluster else { return String::new() };
    let mut words = match cluster_error {
        Some(error) => format!("\n\nThe cluster cannot be asked: {error}"),
        None => format!("\n\nThe cluster at {url} has {}.", count(workers.len(), "worker")),
    };
    for WorkerStatus { name, roles, device, state, reason, jobs, .. } in workers {
        let reason = reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
        words += &format!(
            "\n{name:20} {} on {device}, {} done, {state}{reason}",
            roles.join(","),
            count(*jobs as usize, "job")
        );
    }
    for SetAsideJob { role, workers, reason, at, .. } in set_aside {
        let time = humantime::format_rfc3339_seconds(UNIX_EPOCH + Duration::from_secs(*at));
        words +=
            &format!("\nSet aside at {time}: a job for the {role}, which {} tried: {reason}", workers.join(" and "));
    }
    words
}
