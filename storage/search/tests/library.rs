//! Ingest and search together, with an embedder that counts three words.

use std::path::{Path, PathBuf};

use anyhow::Result;
use ragwell_core::{Call, Passage, PassageId, Scope};
use ragwell_documents::{Document, Mounts, Reading};
use ragwell_search::ingest::{self, Add, Cleanup, Embedder, ImageEncoder, Models, Parse, Parser, Parts, Settings};
use ragwell_search::retrieve::{Indexes, TextQuery, search_text};
use ragwell_search::{AddReport, Chunks, Inventory, open_index, scope};
use ragwell_store::{Chunk, EmbedderId, Store};
use tempfile::TempDir;

const BOILER: &str = "The boiler is serviced in March.";
const CRANE: &str = "The crane lifts twelve tonnes.";

struct Scripted;

fn vector_of(text: &str) -> Vec<f32> {
    let mut vector: Vec<f32> =
        ["boiler", "crane", "dock"].iter().map(|word| text.matches(word).count() as f32).collect();
    vector.push(0.1);
    let length = vector.iter().map(|value| value * value).sum::<f32>().sqrt();
    vector.iter().map(|value| value / length).collect()
}

impl Embedder for Scripted {
    fn id(&self) -> EmbedderId<'_> {
        EmbedderId { name: "scripted", hash: "0" }
    }

    fn max_tokens(&self) -> usize {
        128
    }

    fn count_tokens(&self, text: &str) -> Result<usize> {
        Ok(text.split_whitespace().count())
    }

    fn embed(&self, chunks: &[&Chunk], _: &Call, _: &dyn Fn() -> Result<()>) -> Result<Vec<Vec<f32>>> {
        Ok(chunks.iter().map(|chunk| vector_of(&chunk.text)).collect())
    }
}

impl Models for Scripted {
    fn load_embedder(&self, _: &Call) -> Result<Box<dyn Embedder>> {
        Ok(Box::new(Scripted))
    }

    fn image_encoder_name(&self) -> Option<&str> {
        None
    }

    fn lacks_image_encoder(&self) -> bool {
        false
    }

    fn load_image_encoder(&self, _: &Call) -> Result<Option<Box<dyn ImageEncoder>>> {
        Ok(None)
    }
}

impl Parser for Scripted {
    fn parse(&self, request: Parse, _: &Call) -> Result<Result<Document, String>> {
        let reading =
            Reading { tesseract: None, ocr_follows: false, languages: "eng", off_limits: &[], tick: &|| Ok(()) };
        Ok(reading.read(&request.path, request.format).map_err(|error| error.to_string()))
    }
}

impl Cleanup for Scripted {
    fn sweep_features(&self, _: &Store) -> Result<()> {
        Ok(())
    }

    fn clear_run(&self, _: &Store, _: &Call) -> Result<()> {
        Ok(())
    }

    fn noting_changes(&self, _: &Store, _: &Call, erase: &dyn Fn() -> Result<()>) -> Result<()> {
        erase()
    }
}

struct Library {
    store: Store,
    settings: Settings,
    data: TempDir,
    files: TempDir,
}

impl Library {
    fn with_two_files() -> Result<Self> {
        let data = tempfile::tempdir()?;
        let chunks = Chunks { tokens: 64, overlap: 0 };
        let settings = Settings { chunks, tesseract: String::new(), ocr_languages: String::new(), threads: 1 };
        let library = Self { store: Store::open(data.path())?, settings, data, files: tempfile::tempdir()? };
        std::fs::write(library.path("boiler.txt"), BOILER)?;
        std::fs::write(library.path("crane.txt"), CRANE)?;
        assert_eq!(library.add(false)?.added, 2);
        Ok(library)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.files.path().join(name)
    }

    fn parts(&self) -> Parts<'_> {
        Parts {
            store: &self.store,
            settings: &self.settings,
            data_dir: self.data.path(),
            parser: &Scripted,
            models: &Scripted,
            cleanup: &Scripted,
        }
    }

    fn add(&self, watching: bool) -> Result<AddReport> {
        let order = Add { paths: vec![self.files.path().into()], watching, ..Add::default() };
        ingest::add(order, &Mounts::parse(""), &self.parts(), &Call::detached())
    }

    fn search(&self, text: &str, scope: &Scope) -> Result<Vec<Passage>> {
        let mut keyword_store = self.store.for_searching()?;
        let mut vectors = open_index(&self.store, &Call::detached())?;
        let among = scope::chunks(scope, &self.store)?;
        let indexes = Indexes { store: &self.store, keyword_store: &mut keyword_store, vectors: &mut vectors };
        let query = TextQuery { text, among: among.as_deref(), candidates: 10, limit: 10 };
        search_text(indexes, &query, |text| Ok(vector_of(text))).map(|hits| hits.by_content)
    }
}

#[test]
fn a_search_finds_each_text_once_with_its_id_and_only_a_fused_score() -> Result<()> {
    let library = Library::with_two_files()?;
    std::fs::write(library.path("copy.txt"), CRANE)?;
    library.add(false)?;
    let found = library.search("crane", &Scope::default())?;
    assert_eq!(Vec::from_iter(found.iter().map(|passage| passage.text.trim())), [CRANE, BOILER]);
    assert_eq!(found[0].id, PassageId::of(&found[0].title, CRANE, None));
    assert!(found[0].fused_score > found[1].fused_score);
    assert_eq!(found[0].relevance, None);
    Ok(())
}

#[test]
fn a_scope_keeps_a_search_to_its_file() -> Result<()> {
    let library = Library::with_two_files()?;
    let scope = Scope { source: Some(library.path("boiler.txt")), ..Scope::default() };
    let found = library.search("crane", &scope)?;
    assert_eq!(Vec::from_iter(found.iter().map(|passage| passage.text.trim())), [BOILER]);
    Ok(())
}

#[test]
fn a_name_finds_only_files_that_the_asker_may_see() -> Result<()> {
    let library = Library::with_two_files()?;
    std::fs::create_dir(library.path("hr"))?;
    std::fs::write(library.path("hr/crane.txt"), "The crane driver earns 40,000.")?;
    let order = Add { paths: vec![library.path("hr")], collection: Some("hr".into()), ..Add::default() };
    ingest::add(order, &Mounts::parse(""), &library.parts(), &Call::detached())?;
    let named = |allowed: Option<Vec<String>>| Scope { source: Some("Crane.txt".into()), allowed, ..Scope::default() };
    let error = scope::documents(&named(None), &library.store).unwrap_err().to_string();
    assert!(error.starts_with("2 files or folders are called `Crane.txt`"), "{error}");
    let seen = scope::documents(&named(Some(vec!["default".into()])), &library.store)?;
    assert_eq!(seen, [library.path("crane.txt").canonicalize()?.to_string_lossy()]);
    Ok(())
}

#[test]
fn a_changed_file_is_updated_and_a_deleted_one_is_set_aside() -> Result<()> {
    let library = Library::with_two_files()?;
    std::fs::write(library.path("boiler.txt"), "The boiler is serviced in April.")?;
    std::fs::remove_file(library.path("crane.txt"))?;
    let report = library.add(false)?;
    assert_eq!([report.added, report.updated, report.removed], [0, 1, 1]);
    let inventory = Inventory::of(&library.store)?;
    assert_eq!([inventory.documents.len(), inventory.set_aside.len()], [1, 1]);
    Ok(())
}

#[test]
fn a_removed_file_comes_back_for_a_person_and_not_for_a_watcher() -> Result<()> {
    let library = Library::with_two_files()?;
    let uploads = Path::new("/no/uploads");
    assert_eq!(ingest::remove(&[library.path("crane.txt")], uploads, &library.parts(), &Call::detached())?, 1);
    assert_eq!(library.add(true)?.added, 0);
    assert_eq!(library.add(false)?.added, 1);
    Ok(())
}
