//! Brings one file up to date: hashes it, has it read, and cuts, embeds and stores its text.

use std::cell::OnceCell;
use std::path::Path;

use anyhow::{Context, Result};
use ragwell_core::{Call, Fault, Progress};
use ragwell_documents::{Chunker, Document, Format, Gap, Part, PrintedTable, Tesseract};
use ragwell_store::{Chunk, Contents, FileRecord};

use super::candidate::{Arrival, Candidate};
use super::cutting::{Pieces, cut};
use super::disk::hash_of_bytes;
use super::parts::{Embedder, Parse, Parts};
use super::tracking::Tracker;
use super::vectors::with_vectors;

/// Searches during an ingest go through the segments that have no graph yet one vector at a time.
const MAX_SEGMENTS_WITHOUT_GRAPH: usize = 3;
const NO_TEXT: &str = "it holds no text";
const UNREADABLE: &str = "it cannot be read; check its permissions";

pub enum Outcome {
    Done,
    AwaitsOcr,
}

pub struct Indexer<'a> {
    parts: &'a Parts<'a>,
    tracker: &'a Tracker<'a>,
    call: &'a Call,
    embedder: OnceCell<Box<dyn Embedder>>,
    /// The error says why there is no Tesseract.
    tesseract: OnceCell<Result<Tesseract, String>>,
}

impl<'a> Indexer<'a> {
    pub fn new(parts: &'a Parts<'a>, tracker: &'a Tracker<'a>, call: &'a Call) -> Self {
        Self { parts, tracker, call, embedder: OnceCell::new(), tesseract: OnceCell::new() }
    }

    /// Loads the embedder when it is first needed. Fails if the library's vectors came from another.
    pub fn embedder(&self) -> Result<&dyn Embedder> {
        if let Some(embedder) = self.embedder.get() {
            return Ok(embedder.as_ref());
        }
        let embedder = self.parts.models.load_embedder(self.call)?;
        self.parts.store.check_embedder(embedder.id())?;
        Ok(self.embedder.get_or_init(|| embedder).as_ref())
    }

    fn tesseract(&self) -> Result<&Tesseract, &String> {
        let settings = self.parts.settings;
        let find = || Tesseract::find(&settings.tesseract, &settings.ocr_languages, settings.threads);
        self.tesseract.get_or_init(|| find().map_err(|error| error.to_string())).as_ref()
    }

    /// Whether reading the same bytes again may give more than it did.
    pub fn is_worth_retrying(&self, record: &FileRecord) -> bool {
        (record.failed && !self.tracker.watching) || (record.awaits_ocr && self.tesseract().is_ok())
    }

    /// Does all that can be done without OCR.
    pub fn refresh(&self, file: &mut Candidate, progress: &Progress) -> Result<Outcome> {
        // A watcher's pass that finds nothing shows no progress.
        if self.tracker.watching {
            self.call.keep_alive()?;
        } else {
            self.call.report(progress.clone())?;
        }
        let hash = match hash_of(file) {
            Ok(hash) => hash,
            Err(error) => {
                file.record.hash.clear();
                self.fail(&mut file.record, format!("{error:#}"))?;
                return Ok(Outcome::Done);
            }
        };
        if hash == file.record.hash {
            if !self.is_worth_retrying(&file.record) {
                self.update_record(file)?;
                return Ok(Outcome::Done);
            }
            if file.record.awaits_ocr && self.tesseract().is_ok() {
                return Ok(Outcome::AwaitsOcr);
            }
        }
        file.record.hash = hash;
        self.tracker.trace_by_bytes(file)?;
        if file.arrival == Arrival::Removed || self.copy_twin(file, progress)? {
            return Ok(Outcome::Done);
        }
        // An image has no typed text, and would be decoded twice.
        if file.format == Format::Image && self.tesseract().is_ok() {
            return Ok(Outcome::AwaitsOcr);
        }
        self.read_typed_text(file, progress)
    }

    /// Reads a file with OCR.
    pub fn read_scan(&self, file: &mut Candidate, progress: &Progress) -> Result<()> {
        // The file may have waited for hours.
        file.record.hash = hash_anew(file).unwrap_or_default();
        if self.copy_twin(file, progress)? {
            return Ok(());
        }
        match self.parse(file, self.tesseract().ok(), progress)? {
            Ok(document) => self.keep(file, document, progress),
            Err(reason) => self.fail(&mut file.record, reason),
        }
    }

    /// Stores the times and the collection of a file whose bytes have not changed.
    fn update_record(&self, file: &mut Candidate) -> Result<()> {
        if let Some(known) = file.known.as_ref().filter(|known| known.failed) {
            file.record.modified = known.modified;
        }
        if file.known.as_ref() != Some(&file.record) {
            self.parts.store.put_file(&file.record, None)?;
        }
        Ok(())
    }

    fn read_typed_text(&self, file: &mut Candidate, progress: &Progress) -> Result<Outcome> {
        let document = match self.parse(file, None, progress)? {
            Ok(document) => document,
            Err(reason) => {
                self.fail(&mut file.record, reason)?;
                return Ok(Outcome::Done);
            }
        };
        if !document.gaps.iter().any(|gap| gap.awaits_ocr) {
            self.keep(file, document, progress)?;
            return Ok(Outcome::Done);
        }
        if let Err(why_not) = self.tesseract() {
            // A changed setting must not cost the text that OCR has already given.
            if file.was_read_whole() {
                self.fail(&mut file.record, format!("it needs OCR, and {why_not}"))?;
            } else {
                self.keep(file, document, progress)?;
            }
            return Ok(Outcome::Done);
        }
        // The typed pages of a new file can be searched meanwhile. An older text is not replaced by a part of the new.
        if !document.parts.is_empty() && self.parts.store.document_hash(&file.record.source)?.is_none() {
            self.keep(file, document, progress)?;
        }
        Ok(if file.arrival == Arrival::Removed { Outcome::Done } else { Outcome::AwaitsOcr })
    }

    fn parse(
        &self,
        file: &Candidate,
        tesseract: Option<&Tesseract>,
        progress: &Progress,
    ) -> Result<Result<Document, String>> {
        self.call.report(progress.clone())?;
        let request = Parse {
            path: file.record.source.clone().into(),
            format: file.format,
            tesseract: tesseract.cloned(),
            ocr_follows: tesseract.is_none() && file.format == Format::Pdf && self.tesseract().is_ok(),
            languages: self.parts.settings.ocr_languages.clone(),
            off_limits: file.off_limits.clone(),
            progress: progress.clone(),
        };
        self.parts.parser.parse(request, self.call)
    }

    /// A copy or a renamed file is neither read nor embedded again. Returns whether the file is one.
    fn copy_twin(&self, file: &mut Candidate, progress: &Progress) -> Result<bool> {
        // The same web page in another folder has other pictures.
        if file.format == Format::Html {
            return Ok(false);
        }
        let store = self.parts.store;
        let record = &mut file.record;
        let Some(twin) = store.file_with(&record.hash)? else { return Ok(false) };
        let Some(hash) = store.document_hash(&twin.source)? else { return Ok(false) };
        let stored_chunks = store.chunks(&store.chunks_under(&twin.source)?)?;
        let chunks: Vec<Chunk> = stored_chunks.into_iter().map(|stored| stored.chunk).collect();
        record.problem = None;
        record.failed = false;
        record.gaps = twin.gaps;
        record.awaits_ocr = false;
        if store.document_hash(&record.source)?.as_ref() == Some(&hash) {
            store.put_file(record, None)?;
        } else {
            self.embed_and_store(
                record,
                &hash,
                Pieces { chunks, tables: store.placed_tables(&twin.source)?, pictures: Vec::new() },
                progress,
            )?;
        }
        Ok(true)
    }

    /// Stores what the parser made of a file.
    fn keep(&self, file: &mut Candidate, document: Document, progress: &Progress) -> Result<()> {
        let Document { parts, mut gaps, tables } = document;
        self.record_gaps(&mut file.record, &mut gaps)?;
        if parts.is_empty() {
            file.record.problem = Some(match gaps.first() {
                Some(gap) => format!("it gave no text: {}", gap.reason),
                None => NO_TEXT.into(),
            });
            file.record.failed = !gaps.is_empty();
            return self.store_problem(&mut file.record);
        }
        file.record.problem = None;
        file.record.failed = false;
        self.keep_text(file, parts, tables, progress)
    }

    fn record_gaps(&self, record: &mut FileRecord, gaps: &mut [Gap]) -> Result<()> {
        for gap in gaps.iter_mut().filter(|gap| gap.awaits_ocr) {
            if let Err(why_not) = self.tesseract() {
                gap.reason += &format!(", and {why_not}");
            }
        }
        record.gaps = serde_json::to_string(&*gaps)?;
        record.awaits_ocr = gaps.iter().any(|gap| gap.awaits_ocr);
        Ok(())
    }

    fn keep_text(
        &self,
        file: &mut Candidate,
        parts: Vec<Part>,
        tables: Vec<PrintedTable>,
        progress: &Progress,
    ) -> Result<()> {
        let store = self.parts.store;
        let embedder = self.embedder()?;
        let max_tokens = self.parts.settings.chunks.tokens.min(embedder.max_tokens());
        let overlap = self.parts.settings.chunks.overlap;
        let hash = ragwell_core::digest(serde_json::to_vec(&(max_tokens, overlap, &parts))?);
        let has_its_tables = store.tables_of(&file.record.source)?.len() == tables.len();
        if store.document_hash(&file.record.source)?.as_ref() == Some(&hash) && has_its_tables {
            return store.put_file(&file.record, None);
        }
        let count_tokens = |text: &str| embedder.count_tokens(text).unwrap_or(usize::MAX);
        let chunker = Chunker { max_tokens, overlap, count_tokens: &count_tokens };
        let pieces = cut(parts, tables, chunker, &|| self.call.report(progress.clone()))?;
        self.tracker.trace_by_text(file, &pieces.chunks)?;
        if file.arrival == Arrival::Removed {
            return Ok(());
        }
        self.embed_and_store(&mut file.record, &hash, pieces, progress)
    }

    fn embed_and_store(&self, record: &mut FileRecord, hash: &str, pieces: Pieces, progress: &Progress) -> Result<()> {
        let store = self.parts.store;
        let embedder = self.embedder()?;
        let skipped = pieces.without_vectors();
        let Pieces { chunks, tables, pictures } = pieces;
        let tick = || self.call.report(progress.clone());
        let chunks = match with_vectors(chunks, &skipped, store, |new| embedder.embed(new, self.call, &tick)) {
            Ok(chunks) => chunks,
            Err(error) if error.is::<Fault>() => return Err(error),
            Err(error) => return self.fail(record, format!("{error:#}")),
        };
        store.put_file(
            record,
            Some(Contents { hash, chunks: &chunks, tables: &tables, pictures: &pictures, embedder: embedder.id() }),
        )?;
        // A graph that an edit has outdated can wait for the end, as the next file may outdate it again.
        if store.graphs_lacking()? > MAX_SEGMENTS_WITHOUT_GRAPH {
            store.build_graphs(&|_, _| tick())?;
        }
        Ok(())
    }

    fn fail(&self, record: &mut FileRecord, reason: String) -> Result<()> {
        record.problem = Some(reason);
        record.failed = true;
        record.awaits_ocr = false;
        self.store_problem(record)
    }

    /// Stores the record of a file that gave no text. The text that is stored stays, with its date.
    fn store_problem(&self, record: &mut FileRecord) -> Result<()> {
        let store = self.parts.store;
        if let Some(stored) = store.file(&record.source)? {
            record.modified = stored.modified;
        }
        store.put_file(record, None)
    }
}

/// The hash of the file's bytes, followed by its recipe. An untouched file is not opened.
fn hash_of(file: &Candidate) -> Result<String> {
    if file.is_untouched() && !file.record.hash.is_empty() {
        return Ok(file.record.hash.clone());
    }
    hash_anew(file)
}

fn hash_anew(file: &Candidate) -> Result<String> {
    let path = Path::new(&file.record.source);
    file.format.check_size(path.metadata().context(UNREADABLE)?.len())?;
    let bytes = hash_of_bytes(path).context(UNREADABLE)?;
    Ok(format!("{bytes} {}", file.recipe))
}
