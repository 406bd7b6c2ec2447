//! Finding and cutting files.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use ragwell_documents::{Chunker, Format, Found, Section, discover, spellings};

fn count_words(text: &str) -> usize {
    text.split_whitespace().count()
}

#[test]
fn discovery_accounts_for_every_entry() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().canonicalize().unwrap();
    std::fs::create_dir(root.join(".git")).unwrap();
    for name in ["A.MD", "b.dwg", ".git/c.md"] {
        std::fs::write(root.join(name), "x").unwrap();
    }
    std::os::unix::fs::symlink(&root, root.join("loop")).unwrap();
    std::os::unix::fs::symlink("nowhere", root.join("z.md")).unwrap();
    std::os::unix::fs::symlink("..", root.join("up")).unwrap();
    std::os::unix::fs::symlink("nowhere", root.join(".#lock.md")).unwrap();
    let found = discover(&root);
    use Found::{Failed, File, Skipped};
    assert!(
        matches!(
            found[..],
            [Skipped(..), Skipped(..), File(_, Format::Markdown), Skipped(..), Skipped(..), Skipped(..), Failed(..)]
        ),
        "{found:?}"
    );
    assert_eq!(spellings(&root.join("loop/gone/x.md")), ["gone/x.md", "loop/gone/x.md"].map(|name| root.join(name)));
}

#[test]
fn ignore_files_hold_for_their_own_folder_and_the_nearest_rule_wins() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().canonicalize().unwrap();
    let rules = [(".gitignore", "\u{feff}*.txt\r\nold/\r\n"), ("a/.ragwellignore", "!kept.txt\nb.md\n")];
    let files = ["a/b.md", "a/kept.txt", "a/lost.txt", "b.md", "c/kept.txt", "old/d.md", "~$open.docx"];
    for (name, text) in files.map(|name| (name, "x")).into_iter().chain(rules) {
        std::fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
        std::fs::write(root.join(name), text).unwrap();
    }
    let found = discover(&root);
    let paths = |wanted: fn(&Found) -> bool| Vec::from_iter(found.iter().filter(|one| wanted(one)).map(Found::path));
    assert_eq!(paths(|one| matches!(one, Found::File(..))), ["a/kept.txt", "b.md"].map(|name| root.join(name)));
    let ignored = ["a/b.md", "a/lost.txt", "c/kept.txt", "old"].map(|name| root.join(name));
    assert_eq!(paths(|one| matches!(one, Found::Ignored(..))), ignored);
}

#[test]
fn a_long_text_is_cut_between_its_paragraphs_and_loses_nothing() {
    let chunker = Chunker { max_tokens: 200, overlap: 0, count_tokens: &|text| text.len() / 4 };
    for (piece, ending) in [("One line.\nAnd one more.\n\n", "more."), ("冷蔵庫", "")] {
        let chunks = chunker.split(&Section { title: String::new(), text: piece.repeat(10_000) }).unwrap();
        assert!(chunks.iter().all(|chunk| chunk.text.ends_with(ending)));
        let printed = |text: String| text.split_whitespace().collect::<String>();
        assert_eq!(printed(chunks.into_iter().map(|chunk| chunk.text).collect()), printed(piece.repeat(10_000)));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::with_cases(64) })]

    #[test]
    fn each_row_of_a_table_stands_whole_under_its_header(rows in 1usize..200, max_tokens in 20usize..90) {
        let rows: Vec<_> = (0..rows).map(|n| format!("| bolt {n} | {} mm |", 3 * n)).collect();
        let text = format!("Before it.\n\n| Part | Size |\n|:---|---:|\n{}\n\nAfter it.", rows.join("\n"));
        let chunker = Chunker { max_tokens, overlap: 0, count_tokens: &count_words };
        let chunks = chunker.split(&Section { title: "Parts".into(), text }).unwrap();
        prop_assert!(chunks.iter().all(|chunk| count_words(&chunk.text) < max_tokens));
        prop_assert!(chunks[0].text.starts_with("Before it.") && chunks[chunks.len() - 1].text.ends_with("After it."));
        for row in &rows {
            let holding: Vec<_> = chunks.iter().filter(|chunk| chunk.text.contains(row)).collect();
            prop_assert!(holding.len() == 1 && holding[0].text.contains("| Part | Size |\n|"));
        }
    }

    #[test]
    fn chunks_fit_are_verbatim_and_cover_every_word(
        gaps in prop::collection::vec(prop::sample::select(vec![" ", " ", ". ", "\n", "\n\n", " | "]), 1..300),
        max_tokens in 8usize..60, overlap in 0usize..40,
    ) {
        let text: String = gaps.iter().enumerate().map(|(n, gap)| format!("W{n}é{gap}")).collect();
        let chunker = Chunker { max_tokens, overlap, count_tokens: &count_words };
        let chunks = chunker.split(&Section { title: "Two words".into(), text: text.clone() }).unwrap();
        prop_assert!(chunks.iter().all(|chunk| count_words(&chunk.text) + 2 <= max_tokens && text.contains(&chunk.text)));
        for word in (0..gaps.len()).map(|n| format!("W{n}é")) {
            prop_assert!(chunks.iter().any(|chunk| chunk.text.contains(&word)));
        }
    }
}
