//! An ingest that is killed, or that runs out of disk.

use std::collections::BTreeMap;
use std::time::Instant;

use rand::RngExt;

use crate::*;

/// With an embedder so quick that most of an ingest is storing.
fn desk() -> Desk {
    let mut desk = Desk::new();
    retrieval::write_embedder(&desk, "quick", 32, 0);
    desk.options.extend(["--set=embedder=quick".into(), "--set=reranker=".into()]);
    desk
}

/// It gives this many chunks, and each says so.
fn write_document(desk: &Desk, number: usize, chunks: usize) {
    let sections = (0..chunks).map(|part| format!("# Part {part}\n\nCrate {number} of size{chunks}.\n\n"));
    desk.write(&format!("docs/{number}.md"), sections.collect::<String>());
}

/// Each stored document's number of chunks, once it is shown to be whole, of one version, and in both indexes.
fn stored(desk: &Desk) -> BTreeMap<String, i64> {
    let database = rusqlite::Connection::open(desk.path("data/ragwell.db")).unwrap();
    database.execute("INSERT INTO chunk_words (chunk_words, rank) VALUES ('integrity-check', 1)", []).unwrap();
    let sql = "SELECT source, count(chunks.id), count(vector), min(text), max(text) FROM documents
               LEFT JOIN chunks ON document = documents.id LEFT JOIN vectors ON chunk = chunks.id GROUP BY source";
    let whole = |row: &rusqlite::Row| {
        let (source, chunks, vectors, first, last): (String, i64, i64, String, String) = row.try_into()?;
        assert!(chunks == vectors && first == last && first.ends_with(&format!("size{chunks}.")), "{source}");
        Ok((source, chunks))
    };
    database.prepare(sql).unwrap().query_map([], whole).unwrap().map(Result::unwrap).collect()
}

#[test]
fn a_hundred_kills_lose_no_document_and_leave_none_half_indexed() {
    let desk = desk();
    let mut random = ragwell_core::random(1, "kills", 0);
    let edit = |round: usize| (0..6).for_each(|n| write_document(&desk, round / 10 + n, 20 + round));
    edit(0);
    desk.json(&["add", "docs"]);
    edit(1);
    let start = Instant::now();
    desk.json(&["add", "docs"]);
    let (whole_time, mut before, mut cut_midway) = (start.elapsed(), stored(&desk), 0);
    for round in 2..102 {
        edit(round);
        let mut adding = desk.command(&["add", "docs"]).spawn().unwrap();
        std::thread::sleep(whole_time.mul_f64(random.random_range(0.0..2.0)));
        adding.kill().unwrap();
        let (is_acknowledged, after) = (adding.wait().unwrap().success(), stored(&desk));
        assert!(before.iter().all(|(source, chunks)| after[source] >= *chunks), "round {round}");
        let current = after.values().filter(|&&chunks| chunks == 20 + round as i64).count();
        assert!(current == 6 || !is_acknowledged, "round {round}");
        cut_midway += usize::from((1..6).contains(&current));
        before = after;
    }
    assert!(cut_midway > 0, "no kill came in the middle of an ingest");
    desk.json(&["add", "docs"]);
    assert_eq!(stored(&desk).len(), 16);
    assert!(text(&desk.json(&["search", "crate 15"])["hits"][0]["text"]).contains("Crate 15 of size121"));
}

#[test]
fn a_full_disk_is_named_and_loses_nothing() {
    let desk = desk();
    write_document(&desk, 0, 10);
    desk.json(&["add", "docs"]);
    (1..30).for_each(|number| write_document(&desk, number, 200));
    // A limit on files' size fails their writes as a full disk does, and needs no privilege.
    let (add, mut limited) = (desk.command(&["add", "docs"]), Command::new("sh"));
    limited.args(["-c", "trap '' XFSZ; ulimit -f 2000; exec \"$@\"", "sh"]).arg(add.get_program()).args(add.get_args());
    let output = limited.current_dir(desk.path("")).output().unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(1) && message.contains("make room on its disk"), "{message}");
    let kept = stored(&desk).len();
    assert!((1..30).contains(&kept), "{kept}");
    assert_eq!(desk.json(&["add", "docs"])["added"], 30 - kept);
    assert_eq!(stored(&desk).len(), 30);
}
