//! Finding, reading and cutting files.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use ragwell_documents::{Chunker, Document, Format, Found, Section, discover, spellings};

fn count_words(text: &str) -> usize {
    text.split_whitespace().count()
}

#[test]
fn markdown_sections_carry_their_headings_and_lose_nothing() {
    let text = "Intro.\n\n# Dock\n## Bays\nBay 4.\n```\n# not a heading\n```\n## To do\n\nCafe\n====\nTea.";
    let sections = Document { text: text.into(), format: Format::Markdown }.sections();
    let found: Vec<_> = sections.iter().map(|section| (section.title.as_str(), section.text.trim())).collect();
    let bays = ("Dock > Bays", "Bay 4.\n```\n# not a heading\n```");
    assert_eq!(found, [("", "Intro."), bays, ("Dock", "## To do"), ("Cafe", "Tea.")]);
}

#[test]
fn line_endings_and_byte_order_marks_do_not_change_the_text() {
    let folder = tempfile::tempdir().unwrap();
    let read = |bytes: &[u8]| {
        std::fs::write(folder.path().join("a.txt"), bytes).unwrap();
        Document::read(&folder.path().join("a.txt"), Format::Text).map(|document| document.text)
    };
    let utf16: Vec<u8> = "\u{feff}Kühl\r\nraum".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in ["Kühl\nraum".as_bytes(), "\u{feff}Kühl\r\nraum".as_bytes(), "Kühl\rraum".as_bytes(), &utf16] {
        assert_eq!(read(bytes).unwrap(), "Kühl\nraum");
    }
    assert!(read(b"K\xfchl").unwrap_err().to_string().contains("save it as UTF-8"));
}

#[test]
fn discovery_accounts_for_every_entry() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().canonicalize().unwrap();
    std::fs::create_dir(root.join(".git")).unwrap();
    for name in ["A.MD", "b.pdf", ".git/c.md"] {
        std::fs::write(root.join(name), "x").unwrap();
    }
    std::os::unix::fs::symlink(&root, root.join("loop")).unwrap();
    std::os::unix::fs::symlink("nowhere", root.join("z.md")).unwrap();
    let found = discover(&root);
    use Found::{Failed, File, Skipped};
    assert!(
        matches!(found[..], [Skipped(..), File(_, Format::Markdown), Skipped(..), Skipped(..), Failed(..)]),
        "{found:?}"
    );
    assert_eq!(spellings(&root.join("loop/gone/x.md")), ["gone/x.md", "loop/gone/x.md"].map(|name| root.join(name)));
}

#[test]
fn a_long_file_is_cut_into_sections_between_its_paragraphs() {
    for (piece, ending) in [("One line.\nAnd one more.\n\n", "more.\n\n"), ("冷蔵庫", "")] {
        let text = piece.repeat(30_000);
        let sections = Document { text: text.clone(), format: Format::Text }.sections();
        assert!(sections.len() > 3 && sections.iter().all(|section| section.text.ends_with(ending)));
        assert_eq!(sections.into_iter().map(|section| section.text).collect::<String>(), text);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::with_cases(64) })]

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
