-- The index for the search by value. It is made from sealed audit records, off the request path.

CREATE TABLE value_index_progress (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    -- The last seal whose conversation has been indexed.
    seq bigint NOT NULL
);
INSERT INTO value_index_progress (seq) VALUES (0);

-- Each row hangs on its conversation's first event, so the index is deleted with that conversation's content.
CREATE TABLE value_index_conversations (
    conversation text PRIMARY KEY,
    first_event integer NOT NULL DEFAULT 1,
    -- How many of its events have been indexed.
    events integer NOT NULL,
    FOREIGN KEY (conversation, first_event) REFERENCES events ON DELETE CASCADE
);

CREATE TABLE value_index (
    conversation text NOT NULL REFERENCES value_index_conversations ON DELETE CASCADE,
    seq integer NOT NULL,
    -- A keyed fingerprint of each.
    terms bigint[] NOT NULL,
    PRIMARY KEY (conversation, seq)
);
ALTER TABLE value_index ALTER terms SET STORAGE EXTERNAL;
CREATE INDEX value_index_by_term ON value_index USING gin (terms);
