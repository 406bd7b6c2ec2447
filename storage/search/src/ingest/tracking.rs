//! Tells a file that moved or came back from a new one, so that it keeps its collection, its being removed, and all
//! that rests on it. The clues, strongest first, are its inode, its path, its bytes and its text.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use ragwell_core::Call;
use ragwell_documents::Mounts;
use ragwell_store::{Chunk, Sketch, Store, Trace};

use super::candidate::{Arrival, Candidate};
use super::disk::{RECENT_SECONDS, has_gone, identity, went_recently};
use super::places::Places;

/// The collection for a file that may belong to either of two closed ones. No key that is held to those can read it.
const UNDECIDED: &str = "undecided";

pub struct Tracker<'a> {
    store: &'a Store,
    call: &'a Call,
    pub mounts: &'a Mounts,
    pub places: Places,
    /// The collection that a person names for all of the files.
    pub collection: Option<&'a str>,
    /// A person's `add` brings removed files back, and a watcher's pass does not.
    pub watching: bool,
    /// The stored files that this pass has not found.
    pub gone: BTreeSet<String>,
    /// The files that went a short while ago. Each is taken off the list when it is found again.
    recently_gone: OnceCell<RefCell<Vec<(Trace, Sketch)>>>,
}

impl<'a> Tracker<'a> {
    pub fn new(
        store: &'a Store,
        mounts: &'a Mounts,
        collection: Option<&'a str>,
        watching: bool,
        call: &'a Call,
    ) -> Result<Self> {
        let places = Places::load(store)?;
        Ok(Self {
            store,
            call,
            mounts,
            places,
            collection,
            watching,
            gone: BTreeSet::new(),
            recently_gone: OnceCell::new(),
        })
    }

    /// Gives the file its collection, as far as that can be told without opening it.
    pub fn trace_by_name(&self, file: &mut Candidate) -> Result<()> {
        let source = file.record.source.clone();
        if let Some(known) = file.known.as_ref().filter(|known| known.identity == file.record.identity) {
            file.record.collection = self.collection.unwrap_or(&known.collection).into();
            return Ok(());
        }
        let here = self.store.trace_at(&source)?;
        let collection = here.as_ref().map_or(self.places.collection_at(source.as_ref()), |here| &here.collection);
        file.record.collection = self.collection.unwrap_or(collection).into();
        let mut mover = self.mover(file)?;
        if let Some(here) = &here
            && let Some(from) = mover.take()
        {
            mover = self.moved_onto(from, here)?;
        }
        let is_left_out = self.watching && file.known.is_none() && self.places.leaves_out(source.as_ref());
        if let Some(mover) = mover.filter(|mover| mover.removed || !is_left_out) {
            return self.adopt(file, mover);
        }
        if is_left_out || (self.watching && here.is_some_and(|here| here.removed)) {
            file.arrival = Arrival::Removed;
        }
        Ok(())
    }

    /// The origin of a file that was moved onto `target`, or `None` if it is only a new version of `target`.
    fn moved_onto(&self, mut mover: Trace, target: &Trace) -> Result<Option<Trace>> {
        if self.is_save(&mover, target)? {
            return Ok(None);
        }
        if !mover.removed && !self.is_inside_place_of(&mover, &target.source) {
            mover.collection = self.safer_collection(&mover, target)?;
        }
        Ok(Some(mover))
    }

    /// The file that had this inode under another path, and has it there no more.
    fn mover(&self, file: &Candidate) -> Result<Option<Trace>> {
        let Some(own) = &file.record.identity else { return Ok(None) };
        for trace in self.store.traces_with_identity(own)? {
            if trace.source != file.record.source && identity(trace.source.as_ref()).as_ref() != Some(own) {
                return Ok(Some(trace));
            }
        }
        Ok(None)
    }

    /// Whether a file that was moved onto another is a new version of that, and not a document in its own right.
    fn is_save(&self, mover: &Trace, target: &Trace) -> Result<bool> {
        if mover.removed {
            return Ok(false);
        }
        let from = Path::new(&mover.source);
        let is_beside = self.places.holding(from).is_some_and(|place| Path::new(&target.source).starts_with(place));
        if mover.collection != target.collection && is_beside && mover.collection == self.places.collection_at(from) {
            return Ok(true);
        }
        let sketches = self.store.sketch_of(mover)?.zip(self.store.sketch_of(target)?);
        Ok(mover.bytes.is_none() || sketches.is_some_and(|(mover, target)| mover.likeness(&target).is_some()))
    }

    /// A file that was moved onto another from an unrelated folder may be either of the two documents, so it gets the
    /// more closed of their collections.
    fn safer_collection(&self, mover: &Trace, target: &Trace) -> Result<String> {
        if mover.collection == target.collection || self.store.may_train_on(&target.collection)? {
            return Ok(mover.collection.clone());
        }
        if self.store.may_train_on(&mover.collection)? {
            return Ok(target.collection.clone());
        }
        self.store.set_training(UNDECIDED, false)?;
        Ok(UNDECIDED.into())
    }

    /// Whether the old file lay in the followed folder that would give this path its collection.
    fn is_inside_place_of(&self, old: &Trace, path: &str) -> bool {
        self.places.holding(path.as_ref()).is_some_and(|place| Path::new(&old.source).starts_with(place))
    }

    /// Traces a file that has just been hashed. Git, and a move to another disk, keep no inode.
    pub fn trace_by_bytes(&self, file: &mut Candidate) -> Result<()> {
        if !self.is_untraced(file)? {
            return Ok(());
        }
        let bytes = file.record.hash.split(' ').next().unwrap_or_default();
        let mut traces = self.store.traces_with_bytes(bytes)?;
        let has_original = traces.iter().any(|trace| !self.has_left(trace) && trace.source != file.record.source);
        // A blank form, copied or fetched again into another collection, is no old file that has come back.
        traces.retain(|trace| {
            let is_in_its_place =
                trace.collection == file.record.collection || self.is_inside_place_of(trace, &file.record.source);
            self.has_left(trace) && (is_in_its_place || (went_recently(trace) && !has_original))
        });
        let best = traces
            .into_iter()
            .max_by_key(|trace| (trace.collection == file.record.collection, is_namesake(trace, file)));
        match best {
            Some(origin) => self.adopt(file, origin),
            None => Ok(()),
        }
    }

    /// Traces a file that has just been read. It may have been renamed and saved anew between two passes.
    pub fn trace_by_text(&self, file: &mut Candidate, chunks: &[Chunk]) -> Result<()> {
        if !self.is_untraced(file)? || self.recently_gone()?.borrow().is_empty() {
            return Ok(());
        }
        let Some(sketch) = Sketch::of(chunks) else { return Ok(()) };
        let mut gone = self.recently_gone()?.borrow_mut();
        while let Some(index) = self.most_alike(file, &sketch, &gone) {
            let (origin, _) = gone.swap_remove(index);
            // A stronger clue may have shown where it went.
            if self.store.trace_at(&origin.source)?.is_some() {
                return self.adopt(file, origin);
            }
        }
        Ok(())
    }

    /// The index in `gone` of the file whose text is most like `sketch`.
    fn most_alike(&self, file: &Candidate, sketch: &Sketch, gone: &[(Trace, Sketch)]) -> Option<usize> {
        let mut best: Option<(usize, f64)> = None;
        for (index, (trace, old)) in gone.iter().enumerate() {
            let Some(likeness) = old.likeness(sketch) else { continue };
            // A likeness alone must not take a file out of the collection of a folder that the other was never in.
            let is_related = trace.collection == file.record.collection
                || is_namesake(trace, file)
                || self.is_inside_place_of(trace, &file.record.source);
            if is_related && best.is_none_or(|(_, most)| likeness > most) {
                best = Some((index, likeness));
            }
        }
        best.map(|(index, _)| index)
    }

    fn is_untraced(&self, file: &Candidate) -> Result<bool> {
        let source = &file.record.source;
        Ok(file.arrival == Arrival::Untraced
            && self.store.document_hash(source)?.is_none()
            && self.store.departed_at(source)?.is_none())
    }

    fn recently_gone(&self) -> Result<&RefCell<Vec<(Trace, Sketch)>>> {
        if let Some(known) = self.recently_gone.get() {
            return Ok(known);
        }
        let mut traces = self.store.departed_within(RECENT_SECONDS)?;
        for source in &self.gone {
            traces.extend(self.store.trace_at(source)?);
        }
        let mut sketched = Vec::new();
        for trace in traces.into_iter().filter(|trace| self.has_left(trace)) {
            if let Some(sketch) = self.store.sketch_of(&trace)? {
                sketched.push((trace, sketch));
            }
        }
        Ok(self.recently_gone.get_or_init(|| sketched.into()))
    }

    /// While the original is there, or only its disk is away, the other file is a copy.
    fn has_left(&self, trace: &Trace) -> bool {
        has_gone(&trace.source) && self.mounts.has(trace.mount.as_ref())
    }

    /// Treats `file` as the one that `origin` was.
    fn adopt(&self, file: &mut Candidate, origin: Trace) -> Result<()> {
        let source = file.record.source.clone();
        let old = origin.source.clone();
        file.record.collection = self.collection.unwrap_or(&origin.collection).into();
        file.arrival = Arrival::Traced;
        // If another file has taken the old path, that one goes on as the document, as after a save with a backup.
        if has_gone(&old) {
            if self.store.document_hash(&old)?.is_some() {
                file.arrival = Arrival::Moved;
            }
            self.store.rename(&old, &source)?;
            file.forget_known();
        }
        if origin.removed && self.watching {
            file.arrival = Arrival::Removed;
            self.store.set_documents_aside(&Vec::from_iter(file.known.take().map(|known| known.source)))?;
            let identity = file.record.identity.clone();
            self.store.put_departed(&[Trace { source: source.clone(), identity, gone_at: None, ..origin }])?;
            return self
                .call
                .note(format!("{source} stays out, as it is the removed {old}; `ragwell add` brings it back"));
        }
        let usual = self.places.collection_at(source.as_ref());
        if self.collection.is_none() && usual != origin.collection {
            let own = &origin.collection;
            return self.call.note(format!(
                "{source} was {old}, and is in the collection `{own}`, not its folder's; `ragwell add` with `--collection` moves it"
            ));
        }
        Ok(())
    }

    /// Keeps the removed files under a folder recognisable while they are saved anew, and notes when they go.
    pub fn watch_removed(&self, folder: &Path) -> Result<()> {
        let mut changed = Vec::new();
        for trace in self.store.departed_under(&folder.to_string_lossy())?.into_iter().filter(|trace| trace.removed) {
            let current = if has_gone(&trace.source) {
                Trace { gone_at: trace.gone_at.or_else(|| Some(ragwell_store::now())), ..trace.clone() }
            } else {
                Trace { gone_at: None, identity: identity(trace.source.as_ref()), ..trace.clone() }
            };
            if current != trace {
                changed.push(current);
            }
        }
        self.store.put_departed(&changed)
    }
}

fn is_namesake(trace: &Trace, file: &Candidate) -> bool {
    Path::new(&trace.source).file_name() == Path::new(&file.record.source).file_name()
}
