-- A document's tables, in reading order. `ragwell_tables::Table` explains the columns; lists are JSON.
CREATE TABLE tables (
    -- Never reused, so that an answer cannot cite the rows of a table that came later.
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    document INTEGER NOT NULL REFERENCES documents ON DELETE CASCADE,
    notes TEXT NOT NULL,
    height INTEGER NOT NULL,
    -- Each row that is not data, with its role.
    roles TEXT NOT NULL,
    hidden TEXT NOT NULL
) STRICT;
CREATE INDEX tables_by_document ON tables (document);

CREATE TABLE table_columns (
    table_id INTEGER NOT NULL REFERENCES tables ON DELETE CASCADE,
    position INTEGER NOT NULL,
    name TEXT NOT NULL,
    kind TEXT NOT NULL,
    doubt TEXT NOT NULL,
    -- The distinct cells, and for each row the index of its cell as a little-endian u32.
    texts TEXT NOT NULL,
    codes BLOB NOT NULL,
    PRIMARY KEY (table_id, position)
) STRICT;

-- A run of a table's rows that stand in one chunk, with the bytes of each in the chunk's text.
CREATE TABLE table_passages (
    table_id INTEGER NOT NULL REFERENCES tables ON DELETE CASCADE,
    first_row INTEGER NOT NULL,
    chunk INTEGER NOT NULL REFERENCES chunks ON DELETE CASCADE,
    spans TEXT NOT NULL,
    PRIMARY KEY (table_id, first_row)
) STRICT;
CREATE INDEX table_passages_by_chunk ON table_passages (chunk);

-- Under the table's id.
CREATE VIRTUAL TABLE table_words USING fts5 (path, title, header, cells, tokenize = 'porter unicode61 remove_diacritics 2');
INSERT INTO table_words (table_words, rank) VALUES ('secure-delete', 1);
CREATE TRIGGER table_removed AFTER DELETE ON tables BEGIN
    DELETE FROM table_words WHERE rowid = old.id;
END;
CREATE TRIGGER tables_renamed AFTER UPDATE OF source ON documents BEGIN
    UPDATE table_words SET path = new.source WHERE rowid IN (SELECT id FROM tables WHERE document = new.id);
END;
