//! Results in words, for a person.

use std::collections::BTreeMap;
use std::time::{Duration, UNIX_EPOCH};

use ragwell_task::text::one_line;

use crate::{
    AdapterInfo, Adapters, Answer, Checked, Curation, Estimate, RowCounts, RunReport, Scores, SetAsideJob, StageReport,
    Status, Vouched, WorkerStatus,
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
    let by_file = answer
        .citations
        .chunk_by(|a, b| (&a.source, &a.place, a.weight) == (&b.source, &b.place, b.weight))
        .map(|cited| {
            let quotes: String = cited
                .iter()
                .filter(|one| !one.quote.is_empty())
                .map(|one| format!("  \"{}\"\n", one_line(&one.quote)))
                .collect();
            let weight = cited[0].weight.map(|weight| format!(" (weight {weight:.2})")).unwrap_or_default();
            format!("\n{quotes}  {}{weight}\n", origin(&cited[0].source, &cited[0].place, &cited[0].date))
        });
    let left_out = |number, noun| (number > 0).then(|| format!("{} did not fit", count(number, noun)));
    let remedy = if has_source { "" } else { "; with --source PATH, a whole file or folder is gone through" };
    let notes = [
        answer.corrected.then(|| "a correction that was given for this question".into()),
        answer.partial.then(|| {
            format!("drawn from only {}, so it may be incomplete{remedy}", count(answer.passages_read, "passage"))
        }),
        (answer.images_read > 0 && !answer.refused).then(|| "read from an image, and not checked".into()),
        answer.truncated.then(|| "cut short at the length limit".into()),
        left_out(answer.passages_left_out, "passage"),
        left_out(answer.turns_left_out, "earlier turn"),
    ];
    let notes = notes.into_iter().flatten().map(|note| format!("  ({note})\n"));
    by_file.chain([unsupported(&answer.unsupported)]).chain(notes).collect()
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
        let flag = match (set_aside, flagged) {
            (true, _) => " (not in use until its file returns)",
            (false, true) => " (not in use: its passage has changed; give it again if it still holds)",
            (false, false) => "",
        };
        let source = source.as_ref().map_or(String::new(), |source| format!("   {source}{flag}\n"));
        format!("{id}. {}\n   {}\n{source}", one_line(question), one_line(answer))
    };
    if list.is_empty() { if_none.into() } else { list.iter().map(entry).collect() }
}

pub fn estimates(metrics: &BTreeMap<String, Estimate>, decimals: usize) -> String {
    // These two only repeat `f1` unless there are both.
    let repeats = |name: &str, count| name.starts_with("f1_") && metrics["f1"].count == count;
    let line = |(name, &Estimate { mean, low, high, count, .. }): (&String, &Estimate)| {
        let interval = format!("{low:.decimals$} to {high:.decimals$}");
        format!("{name:16} {mean:6.decimals$} {interval:>16} {count:9}\n")
    };
    let lines = metrics.iter().filter(|(name, found)| !repeats(name, found.count)).map(line);
    format!("{:16} {:>6} {:>16} questions\n{}", "", "mean", "95 % interval", String::from_iter(lines))
}

fn scores(rows: &[(&str, &Scores)]) -> String {
    let width = rows.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
    let row = |&(name, scores): &(&str, &Scores)| {
        let Scores { count, f1, exact_match, contains, refusal_rate, .. } = scores;
        format!("{name:width$} {count:9} {f1:6.1} {exact_match:6.1} {contains:9.1} {refusal_rate:8.1}\n")
    };
    format!("{:width$} questions     F1  exact  contains  refused\n{}", "", rows.iter().map(row).collect::<String>())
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
        "{}Rows: {training} for training, {held_out} held out{skipped}.\n{}\n{}\nGate: {}.\n{outcome}",
        report.examples.as_ref().map(curation).unwrap_or_default(),
        report.stages.iter().map(stage).collect::<String>(),
        scores(&[("before", &report.before), ("after", &report.after)]),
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
    let line =
        |AdapterInfo { id, parent, reason, base, retired, retired_because, removed_sources, .. }: &AdapterInfo| {
            let mark = if [active, active_for_images].iter().any(|live| live.as_ref() == Some(id)) { '*' } else { ' ' };
            let retired = if *retired && retired_because.is_none() { format!(" (for {base})") } else { String::new() };
            let mut removed: String = removed_sources
                .iter()
                .map(|source| format!("    learned from {source}, which has left the library\n"))
                .collect();
            removed.extend(retired_because.iter().map(|cause| format!("    retired: {cause}\n")));
            format!("{mark} {id}  from {}{retired}  {reason}\n{removed}", parent.as_deref().unwrap_or("base"))
        };
    let live = active.as_ref().map_or("The base model".into(), |id| format!("Adapter {id}"));
    let for_images =
        active_for_images.as_ref().map(|id| format!(" Adapter {id} answers about images.")).unwrap_or_default();
    format!("{}{live} answers.{for_images}", adapters.iter().map(line).collect::<String>())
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
