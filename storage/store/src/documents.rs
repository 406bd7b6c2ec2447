//! Documents, their chunks and the embedder that their vectors came from.

use anyhow::{Result, bail, ensure};
use ragwell_core::PassageId;
use rusqlite::params;

use crate::files::UNDER;
use crate::{Contents, FileRecord, Store, keywords, names, now};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Chunk {
    pub page: Option<u32>,
    /// The same in words, such as "slide 3".
    pub place: Option<String>,
    pub title: String,
    pub text: String,
    /// The id of a figure's picture.
    pub picture: Option<String>,
}

impl Chunk {
    /// The id is the same however the lines are wrapped.
    pub fn passage_id(&self) -> PassageId {
        PassageId::of(&self.title, &self.text, self.picture.as_deref())
    }

    /// The passage's id, as the tables hold it.
    pub fn digest(&self) -> String {
        self.passage_id().as_str().into()
    }

    /// A figure without a caption, which only its picture can find.
    pub fn is_wordless(&self) -> bool {
        self.picture.is_some() && self.text.is_empty()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct StoredChunk {
    pub id: i64,
    pub source: String,
    /// The day of the file's last change, as YYYY-MM-DD.
    pub date: Option<String>,
    pub chunk: Chunk,
}

#[derive(Clone, Copy, Debug)]
pub struct EmbedderId<'a> {
    pub name: &'a str,
    pub hash: &'a str,
}

pub(crate) const SELECT_CHUNKS: &str =
    "SELECT chunks.id, source, page, title, text, place, date(modified, 'unixepoch', 'localtime'), picture
    FROM chunks JOIN documents ON documents.id = chunks.document LEFT JOIN files USING (source)";

pub(crate) fn stored_chunk(row: &rusqlite::Row) -> rusqlite::Result<StoredChunk> {
    let chunk =
        Chunk { page: row.get(2)?, title: row.get(3)?, text: row.get(4)?, place: row.get(5)?, picture: row.get(7)? };
    Ok(StoredChunk { id: row.get(0)?, source: row.get(1)?, date: row.get(6)?, chunk })
}

impl Store {
    /// Changes whenever a search could give another result.
    pub fn revision(&self) -> Result<i64> {
        Ok(self.value("SELECT revision FROM library", [])?.unwrap_or(0))
    }

    pub fn is_empty(&self) -> Result<bool> {
        Ok(self.value::<i64>("SELECT id FROM chunks LIMIT 1", [])?.is_none())
    }

    pub fn document_count(&self) -> Result<usize> {
        Ok(self.value::<u32>("SELECT count(*) FROM documents", [])?.unwrap_or(0) as usize)
    }

    /// Of those with text.
    pub fn chunk_count(&self) -> Result<usize> {
        Ok(self.value::<u32>("SELECT ifnull(sum(chunks), 0) FROM segments", [])?.unwrap_or(0) as usize)
    }

    /// Each source with its number of chunks, in name order.
    pub fn documents(&self) -> Result<Vec<(String, u32)>> {
        let sql =
            "SELECT source, (SELECT count(*) FROM chunks WHERE document = documents.id) FROM documents ORDER BY source";
        self.rows(sql, [], |row| Ok((row.get(0)?, row.get(1)?)))
    }

    /// The source `path` itself, and those in the folder `path`.
    pub fn sources_under(&self, path: &str) -> Result<Vec<String>> {
        let sql = format!("SELECT source FROM documents WHERE {UNDER} ORDER BY source");
        self.rows(&sql, [path.trim_end_matches('/')], |row| row.get(0))
    }

    /// The ids of the chunks of those sources, in reading order.
    pub fn chunks_under(&self, path: &str) -> Result<Vec<i64>> {
        let sql = "SELECT chunks.id FROM chunks JOIN documents ON documents.id = chunks.document WHERE source = ? ORDER BY chunks.id";
        let of_source = |source: &String| self.rows(sql, [source], |row| row.get(0));
        Ok(self.sources_under(path)?.iter().map(of_source).collect::<Result<Vec<_>>>()?.concat())
    }

    /// The id of the document's first chunk.
    pub fn first_chunk(&self, source: &str) -> Result<Option<i64>> {
        let sql = "SELECT chunks.id FROM chunks JOIN documents ON documents.id = chunks.document WHERE source = ?
                   ORDER BY chunks.id LIMIT 1";
        self.value(sql, [source])
    }

    /// The document's chunk with this digest, and up to `reach` chunks on each side of it, in reading order.
    pub fn chunks_around(&self, source: &str, digest: &str, reach: u32) -> Result<Vec<StoredChunk>> {
        let sql = "SELECT chunks.id FROM chunks JOIN documents ON documents.id = chunks.document
                   WHERE digest = ? AND source = ? ORDER BY chunks.id LIMIT 1";
        let Some(id) = self.value::<i64>(sql, [digest, source])? else { return Ok(Vec::new()) };
        let sql =
            format!("{SELECT_CHUNKS} WHERE source = ?1 AND chunks.id BETWEEN ?2 - ?3 AND ?2 + ?3 ORDER BY chunks.id");
        self.rows(&sql, params![source, id, reach], stored_chunk)
    }

    /// The local date, as YYYY-MM-DD.
    pub fn today(&self) -> Result<String> {
        Ok(self.value("SELECT date('now', 'localtime')", [])?.unwrap_or_default())
    }

    pub fn document_hash(&self, source: &str) -> Result<Option<String>> {
        self.value("SELECT hash FROM documents WHERE source = ?", [source])
    }

    /// The name and the hash of the embedder that the vectors came from.
    pub fn embedder(&self) -> Result<Option<(String, String)>> {
        let sql = "SELECT embedder_name, embedder_hash FROM library WHERE embedder_hash IS NOT NULL";
        Ok(self.rows(sql, [], |row| Ok((row.get(0)?, row.get(1)?)))?.pop())
    }

    /// Fails if the stored vectors came from another embedder.
    pub fn check_embedder(&self, embedder: EmbedderId) -> Result<()> {
        let sql = "SELECT embedder_name FROM library WHERE embedder_hash <> ? AND EXISTS (SELECT 1 FROM chunks)";
        if let Some(stored) = self.value::<String>(sql, [embedder.hash])? {
            ensure!(
                stored != embedder.name,
                "`{stored}` no longer gives the vectors that the library has; run `ragwell reindex` to embed it again"
            );
            bail!(
                "the library was embedded with `{stored}`, but `embedder` selects other weights, `{}`; set it back, \
                 or run `ragwell reindex` to embed the library again",
                embedder.name
            );
        }
        Ok(())
    }

    /// Inside a transaction.
    pub(crate) fn replace_document(&self, file: &FileRecord, contents: Contents) -> Result<()> {
        let source = file.source.as_str();
        let Contents { hash, chunks, tables, embedder, pictures } = contents;
        self.check_embedder(embedder)?;
        let began = now();
        let replaced = self.delete_document(source)?;
        self.connection.execute("INSERT INTO documents (source, hash) VALUES (?, ?)", [source, hash])?;
        let document = self.connection.last_insert_rowid();
        self.put_pictures(pictures)?;
        let mut insert = self.connection.prepare_cached(
            "INSERT INTO chunks (document, page, place, title, text, spaced, digest, picture) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        )?;
        let generation = self.generation()?;
        let mut all_ids = Vec::new();
        let mut ids = Vec::new();
        for (chunk @ Chunk { page, place, title, text, picture }, vector) in chunks {
            let spaced = keywords::spaced(&format!("{title}\n{text}"));
            let id = insert.insert(params![document, page, place, title, text, spaced, chunk.digest(), picture])?;
            all_ids.push(id);
            if !chunk.is_wordless() {
                self.put_vector(id, generation, vector)?;
                ids.push(id);
            }
        }
        let sql = "INSERT INTO chunk_words (rowid, title, text) SELECT id, title, text FROM searchable WHERE id >= ?";
        self.connection.prepare_cached(sql)?.execute([ids.first()])?;
        names::index(&self.connection, document)?;
        for table in tables {
            crate::tables::insert(&self.connection, document, &all_ids, table)?;
        }
        self.count_in_segments(ids, 1)?;
        let new: Vec<&Chunk> = chunks.iter().map(|(chunk, _)| chunk).collect();
        self.follow_recut(source, &replaced, &new)?;
        if self.is_reread(file)? {
            self.follow_rereading(source, &replaced, &new)?;
        }
        self.set_examples_aside(source, &replaced)?;
        self.welcome(source, hash, &new, began)?;
        self.retire_pictures(&replaced)?;
        self.record_change(embedder)
    }

    /// Returns its chunks.
    pub(crate) fn delete_document(&self, source: &str) -> Result<Vec<Chunk>> {
        let chunks = self.rows(&format!("{SELECT_CHUNKS} WHERE source = ?"), [source], stored_chunk)?;
        self.connection.execute("DELETE FROM documents WHERE source = ?", [source])?;
        self.count_in_segments(
            chunks.iter().filter(|stored| !stored.chunk.is_wordless()).map(|stored| stored.id).collect(),
            -1,
        )?;
        Ok(chunks.into_iter().map(|stored| stored.chunk).collect())
    }

    pub(crate) fn chunks_of(&self, source: &str) -> Result<Vec<Chunk>> {
        self.rows(&format!("{SELECT_CHUNKS} WHERE source = ?"), [source], |row| Ok(stored_chunk(row)?.chunk))
    }

    pub(crate) fn record_change(&self, embedder: EmbedderId) -> Result<()> {
        let sql = "UPDATE library SET revision = revision + 1, embedder_name = ?, embedder_hash = ?";
        self.connection.execute(sql, [embedder.name, embedder.hash])?;
        self.connection.execute("DELETE FROM outcomes", [])?;
        Ok(())
    }

    /// One of the chunks with this digest.
    pub(crate) fn chunk_with(&self, digest: &str) -> Result<Option<StoredChunk>> {
        Ok(self
            .rows(&format!("{SELECT_CHUNKS} WHERE digest = ? ORDER BY chunks.id LIMIT 1"), [digest], stored_chunk)?
            .pop())
    }

    /// The same in this document, or else in its collection. A copy in another is for other readers.
    pub(crate) fn chunk_near(&self, digest: &str, source: &str) -> Result<Option<StoredChunk>> {
        let sql = format!(
            "{SELECT_CHUNKS} WHERE digest = ?1 AND +collection = (SELECT collection FROM files WHERE source = ?2)
             ORDER BY source != ?2, chunks.id LIMIT 1"
        );
        Ok(self.rows(&sql, [digest, source], stored_chunk)?.pop())
    }

    /// The digests of the chunks that still exist among `ids`, in that order.
    pub fn digests(&self, ids: &[i64]) -> Result<Vec<(i64, String)>> {
        let sql =
            "SELECT chunks.id, digest FROM json_each(?) AS wanted JOIN chunks ON chunks.id = value ORDER BY wanted.key";
        self.rows(sql, [format!("{ids:?}")], |row| Ok((row.get(0)?, row.get(1)?)))
    }

    /// Up to `count` chunks with text, evenly spaced through the library.
    pub fn spread_chunks(&self, count: usize) -> Result<Vec<StoredChunk>> {
        let sql = "SELECT chunk FROM vectors WHERE generation = (SELECT generation FROM library) ORDER BY chunk";
        let ids: Vec<i64> = self.rows(sql, [], |row| row.get(0))?;
        let count = count.min(ids.len());
        self.chunks(&Vec::from_iter((0..count).map(|index| ids[index * ids.len() / count])))
    }

    /// When the document's text was last stored, in seconds from 1970.
    pub fn read_at(&self, source: &str) -> Result<Option<i64>> {
        self.value("SELECT added_at FROM documents WHERE source = ?", [source])
    }

    /// The chunks that still exist among `ids`, in that order.
    pub fn chunks(&self, ids: &[i64]) -> Result<Vec<StoredChunk>> {
        let sql = format!("{SELECT_CHUNKS} WHERE chunks.id = ?");
        Ok(ids.iter().map(|id| self.rows(&sql, [id], stored_chunk)).collect::<Result<Vec<_>>>()?.concat())
    }
}
