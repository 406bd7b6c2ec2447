//! Fits the weights with which a question's query is chosen, and prints them.
//!
//! `fit_ranker [--hold-out] URL SET…`, where the daemon at URL has the default embedder, and each set is a folder with `docs/` and `train.jsonl`. A row names its CSV or
//! Markdown file and its answers, but no query: every query that gives a right answer counts as right. `SET:prose` adds
//! a set's questions as ones that no table answers. With `--hold-out`, a fifth of the files are left out of the
//! fitting, and their scores are printed instead of the weights.

mod embedding;
mod fitting;
mod lessons;
mod sets;

use anyhow::{Result, ensure};

fn main() -> Result<()> {
    let mut arguments: Vec<String> = std::env::args().skip(1).collect();
    let holds_out = arguments.extract_if(.., |argument| argument == "--hold-out").count() > 0;
    ensure!(arguments.len() > 1, "usage: fit_ranker [--hold-out] URL SET…");
    let daemon = arguments.remove(0);
    let sets: Vec<sets::Set> = arguments.iter().map(|argument| sets::read(argument)).collect::<Result<_>>()?;
    let (lessons, features) = lessons::make(&sets, &embedding::vectors(&daemon, &sets)?);
    let (held, fitted): (Vec<_>, Vec<_>) = lessons.into_iter().partition(|lesson| holds_out && lesson.fold == 0);
    let weights = fitting::fit(&fitted, features.len());
    if holds_out {
        for (index, name) in arguments.iter().enumerate() {
            println!("{name}: {}", fitting::report(held.iter().filter(|lesson| lesson.set == index), &weights));
        }
        return Ok(());
    }
    let mut lines: Vec<(&String, f32)> = features.iter().zip(weights).filter(|(_, weight)| *weight != 0.0).collect();
    lines.sort_by_key(|(feature, _)| *feature);
    for (feature, weight) in lines {
        println!("{weight:.2}\t{feature}");
    }
    Ok(())
}
