-- One row. `revision` rises with every change to the passages, and `retractions` whenever a person takes back
-- something that could be trained on.
CREATE TABLE library (
    id TEXT NOT NULL,
    revision INTEGER NOT NULL,
    retractions INTEGER NOT NULL,
    embedder_name TEXT,
    embedder_hash TEXT,
    -- Of the vectors that are searched.
    generation INTEGER NOT NULL,
    -- Of those that an unfinished reindex has made, with their embedder's hash.
    next_generation INTEGER NOT NULL,
    next_hash TEXT
) STRICT;
INSERT INTO library VALUES (hex(randomblob(16)), 0, 0, NULL, NULL, 0, 0, NULL);

-- Every file that was added, even one that gave no document. `FileRecord` explains the columns.
CREATE TABLE files (
    source TEXT PRIMARY KEY,
    collection TEXT NOT NULL,
    stamp TEXT NOT NULL,
    hash TEXT NOT NULL,
    modified INTEGER NOT NULL,
    mount TEXT NOT NULL,
    problem TEXT,
    failed INTEGER NOT NULL,
    gaps TEXT NOT NULL,
    awaits_ocr INTEGER NOT NULL
) STRICT;
CREATE INDEX files_by_hash ON files (hash);
CREATE INDEX files_by_collection ON files (collection);

-- The folders that were added, and with inode 0 the files that were added by name.
CREATE TABLE folders (source TEXT PRIMARY KEY, inode INTEGER NOT NULL, collection TEXT NOT NULL) STRICT;

CREATE TABLE documents (
    id INTEGER PRIMARY KEY,
    source TEXT NOT NULL UNIQUE,
    -- Of the text and the settings that cut it.
    hash TEXT NOT NULL,
    added_at INTEGER NOT NULL DEFAULT (unixepoch())
) STRICT;
CREATE INDEX documents_by_hash ON documents (hash);

-- Small copies of the figures, each named after its bytes.
CREATE TABLE pictures (id TEXT PRIMARY KEY, jpeg BLOB NOT NULL) STRICT;

-- As in `vectors`. All are from the model that the memo "image encoder" names.
CREATE TABLE picture_vectors (picture TEXT PRIMARY KEY REFERENCES pictures ON DELETE CASCADE, vector BLOB NOT NULL) STRICT;

CREATE TABLE chunks (
    -- Never reused, because it is the key in the vector index.
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    document INTEGER NOT NULL REFERENCES documents ON DELETE CASCADE,
    page INTEGER,
    -- The page in words, such as "slide 3".
    place TEXT,
    title TEXT NOT NULL,
    text TEXT NOT NULL,
    -- The title and the text as keyword search needs them, if that differs: see `keywords::spaced`.
    spaced TEXT,
    -- Of the title, the text and the picture. Every `passage` column holds one: it outlives a rename, and an edit elsewhere
    -- in the file.
    digest TEXT NOT NULL,
    -- Of a figure. One without text is not in `vectors`, `segments` or `searchable`.
    picture TEXT REFERENCES pictures
) STRICT;
CREATE INDEX chunks_by_picture ON chunks (picture) WHERE picture IS NOT NULL;
CREATE INDEX chunks_by_document ON chunks (document);
CREATE INDEX chunks_by_digest ON chunks (digest);

CREATE TABLE vectors (
    chunk INTEGER NOT NULL REFERENCES chunks ON DELETE CASCADE,
    generation INTEGER NOT NULL,
    -- Little-endian f16, of unit length.
    vector BLOB NOT NULL,
    UNIQUE (chunk, generation)
) STRICT;

-- Each run of 16,384 chunk ids that has a chunk. `stamp` is drawn anew whenever one comes or goes.
CREATE TABLE segments (number INTEGER PRIMARY KEY, chunks INTEGER NOT NULL, stamp INTEGER NOT NULL) STRICT;

CREATE VIEW searchable AS SELECT id, iif(spaced IS NULL, title, '') AS title, ifnull(spaced, text) AS text FROM chunks
WHERE picture IS NULL OR chunks.text != '';
CREATE VIRTUAL TABLE chunk_words USING fts5 (
    title, text, content = searchable, content_rowid = id, tokenize = 'porter unicode61 remove_diacritics 2'
);
INSERT INTO chunk_words (chunk_words, rank) VALUES ('secure-delete', 1);
-- A document's words are added in one statement, not by a trigger: FTS5 writes a segment of its own for each.
CREATE TRIGGER chunk_removed AFTER DELETE ON chunks WHEN old.picture IS NULL OR old.text != '' BEGIN
    INSERT INTO chunk_words (chunk_words, rowid, title, text)
    VALUES ('delete', old.id, iif(old.spaced IS NULL, old.title, ''), ifnull(old.spaced, old.text));
END;

CREATE TABLE answers (
    id TEXT PRIMARY KEY,
    question TEXT NOT NULL,
    -- The earlier turns, as JSON.
    history TEXT NOT NULL,
    -- Null if the answer was put together from many prompts.
    style TEXT CHECK (style IN ('short', 'full')),
    -- Equal for two askings of one question.
    key TEXT NOT NULL,
    answer TEXT NOT NULL,
    adapter TEXT,
    -- The name of the key that asked.
    asker TEXT,
    asked_at INTEGER NOT NULL DEFAULT (unixepoch())
) STRICT;

-- The passages that were in an answer's prompt, the one that it quoted first.
CREATE TABLE answer_passages (
    answer TEXT NOT NULL REFERENCES answers ON DELETE CASCADE,
    position INTEGER NOT NULL,
    source TEXT NOT NULL,
    passage TEXT,
    PRIMARY KEY (answer, position)
) STRICT;
CREATE INDEX answers_by_source ON answer_passages (source);
CREATE INDEX answers_by_passage ON answer_passages (passage);

-- It repeats the question, because a correction outlives an answer that was also shown a removed document.
CREATE TABLE feedback (
    answer TEXT PRIMARY KEY,
    question TEXT NOT NULL,
    history TEXT NOT NULL,
    style TEXT CHECK (style IN ('short', 'full')),
    key TEXT NOT NULL,
    liked INTEGER NOT NULL,
    correction TEXT,
    -- What it rests on, if anything.
    source TEXT,
    passage TEXT,
    given_at INTEGER NOT NULL DEFAULT (unixepoch())
) STRICT;
CREATE INDEX feedback_by_key ON feedback (key);

CREATE TABLE pins (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    question TEXT NOT NULL,
    key TEXT NOT NULL UNIQUE,
    -- Null if the right reply is a refusal.
    answer TEXT,
    source TEXT,
    passage TEXT
) STRICT;

-- Questions written about the passages, with the reader's answers and three scores from 0 to 10.
CREATE TABLE examples (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    passage TEXT NOT NULL,
    sentence TEXT NOT NULL,
    question TEXT NOT NULL,
    answer TEXT NOT NULL,
    factual REAL NOT NULL,
    language REAL NOT NULL,
    relevance REAL NOT NULL,
    -- For a table or a picture.
    cross_modal REAL,
    -- It is asked with the passage's picture, and is for the vision model.
    of_picture INTEGER NOT NULL,
    review TEXT CHECK (review IN ('accepted', 'fixed', 'rejected')),
    gate_uses INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX examples_by_passage ON examples (passage);

-- How often the writer has been through each passage's text, and through its picture.
CREATE TABLE written (
    passage TEXT NOT NULL,
    of_picture INTEGER NOT NULL,
    rounds INTEGER NOT NULL,
    PRIMARY KEY (passage, of_picture)
) STRICT;

-- The gate's cache. It holds answers too, so any change to the documents empties it.
CREATE TABLE outcomes (key TEXT PRIMARY KEY, outcome TEXT NOT NULL) STRICT;

CREATE TABLE adapters (
    id TEXT PRIMARY KEY,
    base_hash TEXT NOT NULL,
    base_name TEXT NOT NULL,
    parent TEXT REFERENCES adapters,
    -- The adapter that was live when the gate judged this one.
    rival TEXT REFERENCES adapters,
    run TEXT,
    verdict TEXT NOT NULL CHECK (verdict IN ('promoted', 'rejected', 'inconclusive', 'set aside', 'imported', 'measured')),
    reason TEXT NOT NULL,
    -- The examples up to this id were there when it, or an ancestor, was trained.
    newest_example INTEGER NOT NULL DEFAULT 0,
    created_at INTEGER NOT NULL DEFAULT (unixepoch())
) STRICT;

-- The documents that an adapter or its ancestors were shown in training, with their hashes at that time.
CREATE TABLE adapter_sources (
    adapter TEXT NOT NULL REFERENCES adapters,
    source TEXT NOT NULL,
    hash TEXT,
    -- Another file under the same name does not undo this.
    removed INTEGER NOT NULL,
    UNIQUE (adapter, source, hash)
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

CREATE TABLE run_steps (
    run TEXT NOT NULL REFERENCES runs,
    -- The stage's place in the run.
    position INTEGER NOT NULL,
    step INTEGER NOT NULL,
    -- A JSON object of the loss and all else that was measured.
    record TEXT NOT NULL,
    PRIMARY KEY (run, position, step)
) STRICT;

-- Some of the gate's questions with both answers, as JSON. Any removal of a document empties it.
CREATE TABLE run_samples (run TEXT PRIMARY KEY REFERENCES runs, samples TEXT NOT NULL) STRICT;

CREATE TABLE keys (
    name TEXT PRIMARY KEY,
    -- SHA-256. A key is 256 random bits, so a slow hash would add nothing.
    hash TEXT NOT NULL UNIQUE,
    admin INTEGER NOT NULL,
    -- One to a line; null is all of them.
    collections TEXT
) STRICT;

-- Readers' corrections that wait for an admin.
CREATE TABLE proposals (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    answer TEXT NOT NULL REFERENCES answers ON DELETE CASCADE,
    asker TEXT NOT NULL,
    correction TEXT NOT NULL,
    UNIQUE (answer, asker)
) STRICT;

-- Collections that nothing is trained on.
CREATE TABLE kept_out (collection TEXT PRIMARY KEY) STRICT;

-- Paths that a person removed and that a look at the folders would find again. Only an `add` that a person gives brings one back.
CREATE TABLE left_out (source TEXT PRIMARY KEY) STRICT;

-- What the daemon must know after a restart.
CREATE TABLE memos (name TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT;

-- The latest jobs that a cluster's workers kept failing at, each as JSON.
CREATE TABLE set_aside (id INTEGER PRIMARY KEY, record TEXT NOT NULL) STRICT;
