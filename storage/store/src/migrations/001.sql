-- One row. `revision` rises with every change to the passages, and `erasures` with every removal.
CREATE TABLE library (
    id TEXT NOT NULL,
    revision INTEGER NOT NULL,
    erasures INTEGER NOT NULL,
    embedder_name TEXT,
    embedder_hash TEXT
) STRICT;
INSERT INTO library VALUES (hex(randomblob(16)), 0, 0, NULL, NULL);

CREATE TABLE documents (
    id INTEGER PRIMARY KEY,
    source TEXT NOT NULL UNIQUE,
    -- Of the text and the settings that cut it.
    hash TEXT NOT NULL,
    added_at INTEGER NOT NULL DEFAULT (unixepoch())
) STRICT;

CREATE TABLE chunks (
    -- Never reused, because it is the key in the vector index.
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    document INTEGER NOT NULL REFERENCES documents ON DELETE CASCADE,
    page INTEGER,
    title TEXT NOT NULL,
    text TEXT NOT NULL,
    -- Little-endian f32.
    vector BLOB NOT NULL
) STRICT;
CREATE INDEX chunks_by_document ON chunks (document);

CREATE VIRTUAL TABLE chunk_words USING fts5 (
    title, text, content = chunks, content_rowid = id, tokenize = 'porter unicode61 remove_diacritics 2'
);
INSERT INTO chunk_words (chunk_words, rank) VALUES ('secure-delete', 1);
CREATE TRIGGER chunk_added AFTER INSERT ON chunks BEGIN
    INSERT INTO chunk_words (rowid, title, text) VALUES (new.id, new.title, new.text);
END;
CREATE TRIGGER chunk_removed AFTER DELETE ON chunks BEGIN
    INSERT INTO chunk_words (chunk_words, rowid, title, text) VALUES ('delete', old.id, old.title, old.text);
END;

CREATE TABLE answers (
    id TEXT PRIMARY KEY,
    question TEXT NOT NULL,
    answer TEXT NOT NULL,
    adapter TEXT,
    asked_at INTEGER NOT NULL DEFAULT (unixepoch())
) STRICT;

-- The documents that were in an answer's prompt.
CREATE TABLE answer_sources (
    answer TEXT NOT NULL REFERENCES answers ON DELETE CASCADE,
    source TEXT NOT NULL,
    PRIMARY KEY (answer, source)
) STRICT;
CREATE INDEX answers_by_source ON answer_sources (source);

-- The gate's cache. It holds scores, not text.
CREATE TABLE outcomes (key TEXT PRIMARY KEY, outcome TEXT NOT NULL) STRICT;

CREATE TABLE adapters (
    id TEXT PRIMARY KEY,
    base_hash TEXT NOT NULL,
    base_name TEXT NOT NULL,
    parent TEXT REFERENCES adapters,
    -- The adapter that was live when the gate judged this one.
    rival TEXT REFERENCES adapters,
    run TEXT,
    verdict TEXT NOT NULL CHECK (verdict IN ('promoted', 'rejected', 'inconclusive', 'set aside', 'imported')),
    reason TEXT NOT NULL,
    created_at INTEGER NOT NULL DEFAULT (unixepoch())
) STRICT;

-- A stack for each base: the last row is live, and a rollback deletes it. A null adapter is the bare base.
CREATE TABLE activations (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    base_hash TEXT NOT NULL,
    adapter TEXT REFERENCES adapters
) STRICT;

CREATE TABLE runs (
    id TEXT PRIMARY KEY,
    -- Of everything that decides the result; a run resumes only under the same one.
    fingerprint TEXT NOT NULL,
    status TEXT NOT NULL CHECK (status IN ('open', 'finished', 'failed', 'abandoned')),
    stage TEXT NOT NULL DEFAULT 'prepare',
    step INTEGER NOT NULL DEFAULT 0,
    -- While open, the JSON state to resume from; then the JSON report, or the error.
    record TEXT,
    started_at INTEGER NOT NULL DEFAULT (unixepoch())
) STRICT;
