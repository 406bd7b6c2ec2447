-- A conversation is the answers with one asker and one id. Each has the title that the person gave it, if any.
ALTER TABLE answers ADD COLUMN conversation TEXT;
ALTER TABLE answers ADD COLUMN title TEXT;
-- What was shown beside the answer, as JSON: its warnings and its scope. It holds no passage.
ALTER TABLE answers ADD COLUMN details TEXT;
CREATE INDEX answers_by_conversation ON answers (asker, conversation) WHERE conversation IS NOT NULL;
CREATE INDEX answers_by_time ON answers (asked_at);

-- Where an answer's quotes stand. Their text is read from the passage, and so goes with it.
CREATE TABLE answer_quotes (
    answer TEXT NOT NULL REFERENCES answers ON DELETE CASCADE,
    position INTEGER NOT NULL,
    source TEXT NOT NULL,
    passage TEXT NOT NULL,
    -- In bytes of the passage's text.
    start INTEGER NOT NULL,
    end INTEGER NOT NULL,
    -- The answer's sentences that rest on it, as JSON.
    supports TEXT NOT NULL,
    PRIMARY KEY (answer, position)
) STRICT;
CREATE INDEX answer_quotes_by_source ON answer_quotes (source);

-- Small copies of the images that a conversation's question was about.
CREATE TABLE answer_images (
    answer TEXT NOT NULL REFERENCES answers ON DELETE CASCADE,
    position INTEGER NOT NULL,
    jpeg BLOB NOT NULL,
    PRIMARY KEY (answer, position)
) STRICT;
