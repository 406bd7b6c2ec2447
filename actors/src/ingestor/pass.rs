//! The second step of adding: reading, cutting and storing the files that have changed. Scans wait until the end.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result};
use ragwell_documents::{Chunker, Document, Format, Gap, Part, Picture, Section, Tesseract};
use ragwell_inference::Embedder;
use ragwell_store::{Chunk, Contents, FileRecord};

use super::disk::hash_of_bytes;
use super::survey::Candidate;
use super::tracking::{Arrival, Tracker};
use super::{AddReport, FileProblem, Ingestor, LONGEST_LOOK, report};
use crate::parser::Parse;
use crate::supervision::{Call, Fault};
use crate::{Progress, embedding};

/// Searches during an ingest go through the segments that have no graph yet one vector at a time.
const MOST_LACKING: usize = 3;
const NO_TEXT: &str = "it holds no text";

/// Raising it has every file of the format read again.
fn readers_version(format: Format) -> u32 {
    match format {
        Format::OpenText
        | Format::RichText
        | Format::Epub
        | Format::Pdf
        | Format::Html
        | Format::Word
        | Format::Mail => 3,
        _ => 2,
    }
}

impl Ingestor {
    pub(super) fn recipe(&self, format: Format) -> String {
        let settings = &self.environment.settings;
        let (chunks, languages) = (settings.chunks, &settings.parsing.ocr_languages);
        let languages = if matches!(format, Format::Pdf | Format::Image | Format::Mail) { languages } else { "" };
        format!("{} {format:?} {} {} {languages}", readers_version(format), chunks.tokens, chunks.overlap)
    }
}

pub struct Pass<'a> {
    ingestor: &'a Ingestor,
    tracker: &'a Tracker<'a>,
    call: &'a Call,
    embedder: OnceCell<Embedder>,
    /// Or why there is none.
    tesseract: OnceCell<Result<Tesseract, String>>,
    watching: bool,
}

/// A file, with the hash of the text that it had before this pass.
type Queued = (Candidate, Option<String>);

impl<'a> Pass<'a> {
    pub fn new(ingestor: &'a Ingestor, tracker: &'a Tracker<'a>, call: &'a Call) -> Self {
        Self {
            ingestor,
            tracker,
            call,
            embedder: OnceCell::new(),
            tesseract: OnceCell::new(),
            watching: tracker.watching,
        }
    }

    pub fn embedder(&self) -> Result<&Embedder> {
        if let Some(embedder) = self.embedder.get() {
            return Ok(embedder);
        }
        let embedder = self.ingestor.environment.embedder(self.call)?;
        self.ingestor.store.check_embedder(self.ingestor.identity(&embedder))?;
        Ok(self.embedder.get_or_init(|| embedder))
    }

    fn tesseract(&self) -> Result<&Tesseract, &String> {
        let settings = &self.ingestor.environment.settings;
        let find = || Tesseract::find(&settings.parsing.tesseract, &settings.parsing.ocr_languages, settings.threads());
        self.tesseract.get_or_init(|| find().map_err(|error| error.to_string())).as_ref()
    }

    /// Returns the files that now hold no text. A watcher may leave some files to its next look.
    pub fn run(&self, files: Vec<Candidate>, report: &mut AddReport) -> Result<BTreeSet<String>> {
        let (store, mut emptied) = (&self.ingestor.store, BTreeSet::new());
        let mut tally = |(file, before): Queued| {
            let FileRecord { source, problem, failed, .. } = &file.record;
            report.removed += usize::from(file.arrival == Arrival::Moved);
            match (problem, before, store.document_hash(source)?) {
                _ if file.arrival == Arrival::Removed => report.skipped.push(FileProblem::removed(source.as_ref())),
                (Some(reason), ..) if *failed => report.failed.push(FileProblem::new(source.as_ref(), reason.clone())),
                (Some(reason), _, stored) => {
                    report.skipped.push(FileProblem::new(source.as_ref(), reason.clone()));
                    emptied.extend(stored.map(|_| source.clone()));
                }
                (None, None, _) => report.added += 1,
                (None, before, after) if before != after => report.updated += 1,
                _ => report.unchanged += 1,
            }
            report.unread.extend(report::unread(&file.record)?);
            anyhow::Ok(())
        };
        let (mut changed, mut scans, mut waiting) = (Vec::new(), Vec::new(), 0);
        for file in files {
            // Under its new path, a moved file counts as added.
            let before = store.document_hash(&file.record.source)?.filter(|_| file.arrival != Arrival::Moved);
            let is_settled = file.is_untouched() && file.known.as_ref() == Some(&file.record);
            // Half of a new text would delete what was learned from the other half.
            let is_being_written = self.watching && before.is_some() && file.is_fresh;
            if is_being_written {
                waiting += 1;
            } else if is_settled && !self.is_worth_retrying(&file.record) {
                tally((file, before))?;
            } else {
                changed.push((file, before));
            }
        }
        let total = changed.len();
        let began = Instant::now();
        let goes_on = |done: usize| done == 0 || !self.watching || began.elapsed() < LONGEST_LOOK;
        for (done, (mut file, before)) in changed.into_iter().enumerate().take_while(|(done, _)| goes_on(*done)) {
            let progress = Progress::Count { task: "indexing files".into(), done, total };
            match self.refresh(&mut file, &progress)? {
                true => scans.push((file, before)),
                false => tally((file, before))?,
            }
        }
        let total = scans.len();
        for (done, (mut file, before)) in scans.into_iter().enumerate().take_while(|(done, _)| goes_on(*done)) {
            let progress = Progress::Count { task: "reading scans".into(), done, total };
            // It may have waited for hours.
            file.record.hash = self.hash_anew(&file).unwrap_or_default();
            if !self.copy_twin(&mut file, &progress)? {
                let parsed = self.parse(&file, self.tesseract().ok(), &progress)?;
                self.keep(&mut file, parsed, &progress)?;
            }
            tally((file, before))?;
        }
        report.unchanged += waiting;
        Ok(emptied)
    }

    fn is_worth_retrying(&self, record: &FileRecord) -> bool {
        (record.failed && !self.watching) || (record.awaits_ocr && self.tesseract().is_ok())
    }

    /// All that can be done without OCR. Returns whether OCR is to follow.
    fn refresh(&self, file: &mut Candidate, progress: &Progress) -> Result<bool> {
        let store = &self.ingestor.store;
        // A watcher's look that finds nothing shows no progress.
        if self.watching {
            self.call.keep_alive()?;
        } else {
            self.call.report(progress.clone())?;
        }
        match self.hash(file) {
            Ok(hash) if hash == file.record.hash && !self.is_worth_retrying(&file.record) => {
                if let Some(known) = file.known.as_ref().filter(|known| known.failed) {
                    file.record.modified = known.modified;
                }
                if file.known.as_ref() != Some(&file.record) {
                    store.put_file(&file.record, None)?;
                }
                return Ok(false);
            }
            Ok(hash) if hash == file.record.hash && file.record.awaits_ocr && self.tesseract().is_ok() => {
                return Ok(true);
            }
            Ok(hash) => file.record.hash = hash,
            Err(error) => {
                file.record.hash.clear();
                return self.keep(file, Err(format!("{error:#}")), progress).map(|()| false);
            }
        }
        self.tracker.trace_by_bytes(file)?;
        if file.arrival == Arrival::Removed || self.copy_twin(file, progress)? {
            return Ok(false);
        }
        let parsed = self.parse(file, None, progress)?;
        let scanned = parsed.as_ref().ok().filter(|document| document.gaps.iter().any(|gap| gap.awaits_ocr));
        let Some(scanned) = scanned.filter(|_| self.tesseract().is_ok()) else {
            // A changed setting must not cost the text that OCR has already given.
            let parsed = match scanned.filter(|_| file.was_read_whole()).and_then(|_| self.tesseract().err()) {
                Some(why_not) => Err(format!("it needs OCR, and {why_not}")),
                None => parsed,
            };
            return self.keep(file, parsed, progress).map(|()| false);
        };
        // The typed pages of a new file can be searched meanwhile. An older text is not replaced by a part of the new.
        if !scanned.parts.is_empty() && store.document_hash(&file.record.source)?.is_none() {
            self.keep(file, parsed, progress)?;
        }
        Ok(file.arrival != Arrival::Removed)
    }

    fn hash(&self, file: &Candidate) -> Result<String> {
        if file.is_untouched() && !file.record.hash.is_empty() {
            return Ok(file.record.hash.clone());
        }
        self.hash_anew(file)
    }

    fn hash_anew(&self, file: &Candidate) -> Result<String> {
        let (path, unreadable) = (Path::new(&file.record.source), "it cannot be read; check its permissions");
        file.format.check_size(path.metadata().context(unreadable)?.len())?;
        let bytes = hash_of_bytes(path).context(unreadable)?;
        Ok(format!("{bytes} {}", file.recipe))
    }

    fn parse(
        &self,
        file: &Candidate,
        tesseract: Option<&Tesseract>,
        progress: &Progress,
    ) -> Result<Result<Document, String>> {
        self.call.report(progress.clone())?;
        let (path, tesseract) = (file.record.source.clone().into(), tesseract.cloned());
        let off_limits = file.off_limits.clone();
        self.ingestor
            .parser
            .call(Parse { path, format: file.format, tesseract, off_limits, progress: progress.clone() }, self.call)
    }

    /// A copy or a renamed file is neither read nor embedded again. Returns whether it is one.
    fn copy_twin(&self, file: &mut Candidate, progress: &Progress) -> Result<bool> {
        // The same web page in another folder has other pictures.
        if file.format == Format::Html {
            return Ok(false);
        }
        let (store, record) = (&self.ingestor.store, &mut file.record);
        let Some(twin) = store.file_with(&record.hash)? else { return Ok(false) };
        let Some(hash) = store.document_hash(&twin.source)? else { return Ok(false) };
        let chunks = store.chunks(&store.chunks_under(&twin.source)?)?.into_iter().map(|stored| stored.chunk).collect();
        (record.problem, record.failed, record.gaps, record.awaits_ocr) = (None, false, twin.gaps, false);
        if store.document_hash(&record.source)?.as_ref() == Some(&hash) {
            return store.put_file(record, None).map(|()| true);
        }
        self.store(record, &hash, chunks, &[], progress).map(|()| true)
    }

    fn keep(&self, file: &mut Candidate, parsed: Result<Document, String>, progress: &Progress) -> Result<()> {
        let store = &self.ingestor.store;
        let record = &mut file.record;
        let Document { parts, mut gaps } = match parsed {
            Ok(document) => document,
            Err(reason) => return self.fail(record, reason),
        };
        for Gap { reason, .. } in gaps.iter_mut().filter(|gap| gap.awaits_ocr) {
            reason.extend(self.tesseract().err().map(|why_not| format!(", and {why_not}")));
        }
        (record.problem, record.failed) = (None, false);
        (record.gaps, record.awaits_ocr) = (serde_json::to_string(&gaps)?, gaps.iter().any(|gap| gap.awaits_ocr));
        if parts.is_empty() {
            record.problem =
                Some(gaps.first().map_or(NO_TEXT.into(), |gap| format!("it gave no text: {}", gap.reason)));
            record.failed = !gaps.is_empty();
            record.modified = store.file(&record.source)?.map_or(record.modified, |stored| stored.modified);
            return store.put_file(record, None);
        }
        let (embedder, sizes) = (self.embedder()?, self.ingestor.environment.settings.chunks);
        let (max_tokens, overlap) = (sizes.tokens.min(embedder.max_tokens), sizes.overlap);
        let hash = ragwell_task::digest(serde_json::to_vec(&(max_tokens, overlap, &parts))?);
        if store.document_hash(&record.source)?.as_ref() == Some(&hash) {
            return store.put_file(record, None);
        }
        let count_tokens = |text: &str| embedder.count_tokens(text).unwrap_or(usize::MAX);
        let (chunker, mut chunks) = (Chunker { max_tokens, overlap, count_tokens: &count_tokens }, Vec::new());
        let mut pictures = Vec::new();
        for Part { page, place, section, picture } in parts {
            let id = picture.as_ref().map(|Picture(jpeg)| ragwell_task::digest(jpeg)[..32].to_owned());
            let pieces = match section.text.is_empty() {
                true => vec![section],
                false => chunker.split_with(&section, &|| self.call.report(progress.clone()))?,
            };
            let chunk =
                |Section { title, text }| Chunk { page, place: place.clone(), title, text, picture: id.clone() };
            chunks.extend(pieces.into_iter().map(chunk));
            pictures.extend(id.zip(picture.map(|Picture(jpeg)| jpeg)));
        }
        self.tracker.trace_by_text(file, &chunks)?;
        if file.arrival == Arrival::Removed {
            return Ok(());
        }
        self.store(&mut file.record, &hash, chunks, &pictures, progress)
    }

    /// The text that is stored stays, with its date.
    fn fail(&self, record: &mut FileRecord, reason: String) -> Result<()> {
        let store = &self.ingestor.store;
        (record.problem, record.failed, record.awaits_ocr) = (Some(reason), true, false);
        record.modified = store.file(&record.source)?.map_or(record.modified, |stored| stored.modified);
        store.put_file(record, None)
    }

    fn store(
        &self,
        record: &mut FileRecord,
        hash: &str,
        chunks: Vec<Chunk>,
        pictures: &[(String, Vec<u8>)],
        progress: &Progress,
    ) -> Result<()> {
        let (store, embedder) = (&self.ingestor.store, self.embedder()?);
        let tick = || self.call.report(progress.clone());
        let embed = |new: &[&Chunk]| self.ingestor.environment.embed_all(embedder, new, self.call, &tick);
        let chunks = match embedding::with_vectors(chunks, store, embed) {
            Err(error) if !error.is::<Fault>() => return self.fail(record, format!("{error:#}")),
            chunks => chunks?,
        };
        let embedder = self.ingestor.identity(embedder);
        store.put_file(record, Some(Contents { hash, chunks: &chunks, pictures, embedder }))?;
        // A graph that an edit has outdated can wait for the end, as the next file may outdate it again.
        if store.graphs_lacking()? > MOST_LACKING {
            store.build_graphs(&|_, _| self.call.report(progress.clone()))?;
        }
        Ok(())
    }
}
