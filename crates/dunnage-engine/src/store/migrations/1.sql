-- SQLite and PostgreSQL both run this text. Times are milliseconds since 1970.

CREATE TABLE conversations (
    id         TEXT   NOT NULL PRIMARY KEY,
    session    TEXT   NOT NULL,
    number     BIGINT NOT NULL,
    started_at BIGINT NOT NULL,
    UNIQUE (session, number)
);

-- A turn is one row, so it is stored whole or not at all. It holds messages start..finish.
CREATE TABLE turns (
    conversation TEXT   NOT NULL REFERENCES conversations ON DELETE CASCADE,
    start        BIGINT NOT NULL,
    finish       BIGINT NOT NULL,
    stored_at    BIGINT NOT NULL,
    alias        TEXT   NOT NULL,
    messages     TEXT   NOT NULL,
    PRIMARY KEY (conversation, start)
);

-- Epochs and summaries. The gateway's have no conversation. The text is bytes since it may hold NUL.
CREATE TABLE derived (
    series       TEXT   NOT NULL,
    anchor       TEXT   NOT NULL,
    revision     BIGINT NOT NULL,
    depth        BIGINT NOT NULL,
    conversation TEXT   REFERENCES conversations ON DELETE CASCADE,
    stored_at    BIGINT NOT NULL,
    text         BYTEA  NOT NULL,
    PRIMARY KEY (series, anchor, revision)
);
CREATE INDEX derived_by_depth ON derived (series, depth, revision);
CREATE INDEX derived_by_owner ON derived (conversation, stored_at);
