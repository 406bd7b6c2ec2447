//! Damaged files may fail, but must not crash a reader of ours. `FUZZ_SECONDS=600` tries each kind of file for so long,
//! and `FUZZ_ONLY=docx` only that kind.

use std::cell::RefCell;
use std::io::{Cursor, Read, Write};
use std::time::{Duration, Instant};

use rand::RngExt;
use rand::seq::IndexedRandom;

use crate::{mail, office, plain, printed, try_read};

const QUICK_ROUNDS: u64 = 60;
const PIECES: [&str; 16] = [
    "",
    "0",
    "-1",
    "4294967295",
    "99999999999999999999",
    "1e38",
    "é",
    "𝒜",
    "\n",
    "\"",
    "&amp;",
    ">",
    "- ",
    "{",
    "\\",
    "\u{ad}",
];

thread_local! {
    static PANIC: RefCell<Option<String>> = const { RefCell::new(None) };
}

/// Most changes swap or repeat whole tokens, since a stray byte mostly stops at the first check of syntax.
fn mutate(bytes: &[u8], random: &mut ragwell_core::Random) -> Vec<u8> {
    let mut tokens =
        Vec::from_iter(bytes.chunk_by(|a, b| a.is_ascii_alphanumeric() && b.is_ascii_alphanumeric()).map(Vec::from));
    for _ in 0..random.random_range(1..=3) {
        let Some(other) = tokens.choose(random).cloned() else { break };
        let at = random.random_range(0..tokens.len());
        let end = (at + random.random_range(1..30)).min(tokens.len());
        match random.random_range(0..8) {
            0 => drop(tokens.drain(at..end)),
            1 => tokens.insert(at, tokens[at..end].concat()),
            2 => tokens[at] = other,
            3 => tokens[at].iter_mut().take(1).for_each(|byte| *byte = random.random()),
            _ => {
                let word = (at..tokens.len()).find(|&at| tokens[at].first().is_some_and(u8::is_ascii_alphanumeric));
                tokens[word.unwrap_or(at)] = PIECES.choose(random).unwrap().as_bytes().into();
            }
        }
    }
    tokens.concat()
}

/// A ZIP archive is changed inside its last parts, which are the sample's own, so that its checksums still hold.
fn damage(bytes: &[u8], random: &mut ragwell_core::Random) -> Vec<u8> {
    let Ok(mut archive) = zip::ZipArchive::new(Cursor::new(bytes)) else { return mutate(bytes, random) };
    let chosen = archive.len() - 1 - random.random_range(0..archive.len().min(7));
    let mut copy = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for index in 0..archive.len() {
        if index != chosen {
            copy.raw_copy_file(archive.by_index_raw(index).unwrap()).unwrap();
            continue;
        }
        let mut part = archive.by_index(index).unwrap();
        let mut content = Vec::new();
        part.read_to_end(&mut content).unwrap();
        copy.start_file(part.name(), zip::write::SimpleFileOptions::default()).unwrap();
        copy.write_all(&mutate(&content, random)).unwrap();
    }
    copy.finish().unwrap().into_inner()
}

#[test]
fn no_damaged_file_crashes_a_reader_of_ours() {
    let usual_hook = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        PANIC.set(Some(panic.to_string()));
        usual_hook(panic);
    }));
    let time = Duration::from_secs(std::env::var("FUZZ_SECONDS").map_or(0, |seconds| seconds.parse().unwrap()));
    let only = std::env::var("FUZZ_ONLY").unwrap_or_default();
    let samples = [office::samples(), mail::samples(), printed::samples(), plain::samples()].concat();
    for kind in samples.chunk_by(|a, b| a.0 == b.0).filter(|kind| kind[0].0.ends_with(&only)) {
        let began = Instant::now();
        let mut rounds = 0;
        while rounds < QUICK_ROUNDS || began.elapsed() < time {
            let mut random = ragwell_core::random(0, kind[0].0, rounds);
            let (name, bytes) = kind.choose(&mut random).unwrap();
            let _ = try_read(name, damage(bytes, &mut random), None);
            // A library's own panic fails only the file. Such a one has a full path, and ours have not.
            let panic = PANIC.take().filter(|panic| !panic.starts_with("panicked at /") || panic.contains("/library/"));
            assert_eq!(panic, None, "{name}, round {rounds}");
            rounds += 1;
        }
        println!("{}: {rounds} files", kind[0].0);
    }
}
