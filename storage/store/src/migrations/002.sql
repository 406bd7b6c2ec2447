-- A file's or a folder's inode and time of birth, which a rename keeps. Null where the disk records no birth.
ALTER TABLE files ADD COLUMN identity TEXT;
ALTER TABLE folders ADD COLUMN identity TEXT;
ALTER TABLE left_out ADD COLUMN identity TEXT;
CREATE INDEX files_by_identity ON files (identity);

-- Files that have left the library, with what tells them again. `Trace` explains the columns.
CREATE TABLE departed (
    source TEXT PRIMARY KEY,
    collection TEXT NOT NULL,
    identity TEXT,
    mount TEXT NOT NULL,
    bytes TEXT,
    sketch BLOB,
    removed INTEGER NOT NULL,
    gone_at INTEGER
) STRICT;
CREATE INDEX departed_by_identity ON departed (identity);
CREATE INDEX departed_by_bytes ON departed (bytes);
CREATE INDEX departed_by_time ON departed (gone_at);

-- Passages that were written about, and that have left this file. Their examples wait for them to return.
CREATE TABLE departed_passages (
    source TEXT NOT NULL,
    passage TEXT NOT NULL,
    gone_at INTEGER NOT NULL DEFAULT (unixepoch()),
    PRIMARY KEY (source, passage)
) STRICT;
CREATE INDEX departed_passages_by_time ON departed_passages (gone_at);

-- The passage that a row rested on before a new cut first moved it. It goes back there if that passage returns.
ALTER TABLE examples ADD COLUMN first_passage TEXT;
ALTER TABLE feedback ADD COLUMN first_passage TEXT;
ALTER TABLE pins ADD COLUMN first_passage TEXT;
CREATE INDEX examples_by_first_passage ON examples (first_passage) WHERE first_passage IS NOT NULL;

-- Collections that an admin has let into training, whoever may not read them.
CREATE TABLE let_in (collection TEXT PRIMARY KEY) STRICT;

-- `removed` is set when the document leaves the library in any way, and `collection` is then the one that it was in.
-- `barred` is set when a person removed it, and `outdated` when something that was learned from it is taken back.
ALTER TABLE adapter_sources ADD COLUMN collection TEXT;
ALTER TABLE adapter_sources ADD COLUMN barred INTEGER NOT NULL DEFAULT 0;
ALTER TABLE adapter_sources ADD COLUMN outdated INTEGER NOT NULL DEFAULT 0;
CREATE INDEX adapter_sources_by_source ON adapter_sources (source);
CREATE INDEX adapter_sources_by_hash ON adapter_sources (hash);
UPDATE OR REPLACE adapter_sources
SET removed = 0, source = (SELECT min(source) FROM documents WHERE hash = adapter_sources.hash)
WHERE removed AND hash IN (SELECT hash FROM documents);
-- Format 1 does not tell a removal from a deleted file.
UPDATE adapter_sources SET barred = removed;

-- The same for the open run. A document that gave only held-out questions is not `trained` on.
CREATE TABLE run_sources (
    run TEXT NOT NULL REFERENCES runs,
    source TEXT NOT NULL,
    hash TEXT,
    removed INTEGER NOT NULL,
    collection TEXT,
    barred INTEGER NOT NULL,
    outdated INTEGER NOT NULL,
    trained INTEGER NOT NULL,
    UNIQUE (source, hash, trained)
) STRICT;
CREATE INDEX run_sources_by_hash ON run_sources (hash);

-- How a question was asked. `Asked` explains the columns; lists of collections have one to a line, and null is all.
ALTER TABLE answers ADD COLUMN earlier TEXT NOT NULL DEFAULT '[]';
ALTER TABLE answers ADD COLUMN within TEXT;
ALTER TABLE answers ADD COLUMN images TEXT NOT NULL DEFAULT '';
ALTER TABLE answers ADD COLUMN collections TEXT;
ALTER TABLE feedback ADD COLUMN earlier TEXT NOT NULL DEFAULT '[]';
ALTER TABLE feedback ADD COLUMN within TEXT;
ALTER TABLE feedback ADD COLUMN images TEXT NOT NULL DEFAULT '';
ALTER TABLE feedback ADD COLUMN collections TEXT;
-- The collections that a key must see to get the correction, besides that of its `source`.
ALTER TABLE feedback ADD COLUMN audience TEXT;
-- Of the proposer's key.
ALTER TABLE proposals ADD COLUMN collections TEXT;
CREATE INDEX answers_by_opening ON answers (substr(answer, 1, 40));
CREATE INDEX answers_by_within ON answers (within) WHERE within IS NOT NULL;
CREATE INDEX feedback_by_source ON feedback (source);
CREATE INDEX corrections ON feedback (question) WHERE correction IS NOT NULL;

UPDATE answers SET collections = (SELECT collections FROM keys WHERE name = asker);
UPDATE proposals SET collections = (SELECT collections FROM keys WHERE name = asker);
UPDATE feedback SET collections = (SELECT collections FROM answers WHERE id = feedback.answer);

-- Open WebUI's requests for titles and tags, which quote answers and were no person's questions.
DELETE FROM answers
WHERE question GLOB '### Task:*<chat_history>*'
    AND id NOT IN (SELECT answer FROM feedback UNION ALL SELECT answer FROM proposals);

-- What `model = "auto"` stands for in this folder. A folder that is in use keeps the default of format 1.
CREATE TABLE default_model (id INTEGER PRIMARY KEY CHECK (id = 1), name TEXT NOT NULL) STRICT;
INSERT INTO default_model
SELECT 1, 'HuggingFaceTB/SmolLM2-360M-Instruct'
WHERE EXISTS (SELECT 1 FROM files) OR EXISTS (SELECT 1 FROM adapters) OR EXISTS (SELECT 1 FROM runs);

-- Each document's path, and the names and numbers in its opening, under the document's id.
CREATE VIRTUAL TABLE document_words USING fts5 (path, opening, tokenize = 'porter unicode61 remove_diacritics 2');
INSERT INTO document_words (document_words, rank) VALUES ('secure-delete', 1);
CREATE TRIGGER document_removed AFTER DELETE ON documents BEGIN
    DELETE FROM document_words WHERE rowid = old.id;
END;
CREATE TRIGGER document_renamed AFTER UPDATE OF source ON documents BEGIN
    UPDATE document_words SET path = new.source WHERE rowid = new.id;
END;
