//! A library of several segments: its graphs, and keyword search where words are too common to score them all.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use ragwell_store::*;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

const PER_DOCUMENT: i64 = 1000;

fn direction(random: &mut ChaCha8Rng) -> Vec<f32> {
    let vector: Vec<f32> = (0..16).map(|_| random.random_range(-1.0..1.0)).collect();
    let length = vector.iter().map(|value| value * value).sum::<f32>().sqrt();
    vector.iter().map(|value| value / length).collect()
}

/// Each chunk says which of some numbers divide its id. Returns their vectors.
fn put(store: &Store, number: i64) -> Vec<Vec<f32>> {
    let mut random = ChaCha8Rng::seed_from_u64(number as u64);
    let chunk = |id: i64| {
        let words = [1, 3, 4, 7, 1009].iter().map(|by| if id % by == 0 { format!("by{by} ") } else { "no ".into() });
        let words = words.chain([if id > 15_000 {
            "late"
        } else if id == 5 {
            "fifth"
        } else {
            "no"
        }
        .into()]);
        (Chunk { text: words.collect(), ..Chunk::default() }, direction(&mut random))
    };
    let chunks = Vec::from_iter((1..=PER_DOCUMENT).map(|n| number * PER_DOCUMENT + n).map(chunk));
    let (file, embedder) =
        (FileRecord { source: format!("/{number}"), ..FileRecord::default() }, EmbedderId { name: "", hash: "" });
    store.put_file(&file, Some(Contents { hash: "", chunks: &chunks, tables: &[], pictures: &[], embedder })).unwrap();
    chunks.into_iter().map(|(_, vector)| vector).collect()
}

fn library(folder: &Path) -> (Store, Vec<Vec<f32>>) {
    let store = Store::open(folder).unwrap();
    let vectors = (0..2 * SEGMENT / PER_DOCUMENT + 2).flat_map(|number| put(&store, number)).collect();
    (store, vectors)
}

fn ids(found: anyhow::Result<Vec<Scored>>) -> Vec<i64> {
    found.unwrap().iter().map(|one| one.id).collect()
}

fn graphs(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = std::fs::read_dir(folder.join("vectors")).unwrap().map(|entry| entry.unwrap().path());
    paths.map(|path| (path.clone(), std::fs::read(path).unwrap())).collect()
}

#[test]
fn graphs_find_the_nearest_and_only_a_changed_or_damaged_one_is_built_again() {
    let folder = tempfile::tempdir().unwrap();
    let (store, vectors) = library(folder.path());
    let open = || VectorIndex::open(&store, &|_, _| Ok(())).unwrap();
    let (mut index, mut random) = (open(), ChaCha8Rng::seed_from_u64(99));
    let all = Vec::from_iter(1..=vectors.len() as i64);
    let every_third = Vec::from_iter(all.iter().copied().step_by(3));
    for (mut searched, among) in [(VectorIndex::default(), None), (open(), Some(&every_third[..]))] {
        let mut right = 0;
        for query in (0..20).map(|_| direction(&mut random)) {
            let cosine = |id: &i64| vectors[*id as usize - 1].iter().zip(&query).map(|(a, b)| a * b).sum::<f32>();
            let mut nearest = Vec::from_iter(among.unwrap_or(&all).iter().map(|id| (cosine(id), *id)));
            nearest.sort_by(|a, b| b.0.total_cmp(&a.0));
            let found = ids(searched.search(&store, &query, among, 10));
            right += nearest[..10].iter().filter(|(_, id)| found.contains(id)).count();
        }
        assert!(right >= 196, "{right}");
    }

    let built = graphs(folder.path());
    put(&store, 100);
    store.build_graphs(&|_, _| Ok(())).unwrap();
    assert!(built.len() == 2 && graphs(folder.path()) == built);

    assert_eq!(ids(index.search(&store, &vectors[0], None, 1)), [1]);
    store.remove_documents(&["/0".into()]).unwrap();
    let (kept, mut bytes) = built.into_iter().next_back().unwrap();
    assert!(graphs(folder.path()) == [(kept.clone(), bytes.clone())].into());
    assert!(ids(index.search(&store, &vectors[0], None, 10)).iter().all(|&id| id > PER_DOCUMENT));

    bytes[100_000..200_000].fill(255);
    std::fs::write(&kept, &bytes).unwrap();
    assert_eq!(ids(open().search(&store, &vectors[20_000], None, 1)), [20_001]);
    assert!(graphs(folder.path()).len() == 2 && graphs(folder.path())[&kept] != bytes);
}

#[test]
fn common_words_still_count_beside_a_rare_one_and_find_the_best_together() {
    let folder = tempfile::tempdir().unwrap();
    let (store, _) = library(folder.path());
    for query in ["by1009 by3 by4 by1", "by3 by4 by7", "by3 by4", "by3 unknown", "by1", "fifth late"] {
        let [found, exact] = [store.search_keywords(query, None, 10), store.search_keywords_exactly(query, 10)];
        let [found, exact] = [found, exact].map(|best| Vec::from_iter(best.unwrap().iter().map(|one| one.score)));
        assert!(
            found.len() == 10 && found.iter().zip(&exact).all(|(a, b)| (a - b).abs() < 1e-4),
            "{query}: {found:?} {exact:?}"
        );
    }
    assert_eq!(ids(store.search_keywords("by3 by1", Some(&[33_001, 33_003]), 10)), [33_003, 33_001]);
}
