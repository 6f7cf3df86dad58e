-- Times are nanoseconds since 1970. A holder is the name of its lock file.

-- What fences and listings need is in columns before `record`, so that they decode nothing.
CREATE TABLE runs (
    id           INTEGER PRIMARY KEY,
    account      TEXT NOT NULL,
    project      TEXT NOT NULL,
    name         TEXT NOT NULL,
    pipeline     TEXT NOT NULL,
    started_at   INTEGER NOT NULL,
    committed_at INTEGER NOT NULL DEFAULT 0,
    generation   INTEGER NOT NULL,
    epoch        INTEGER NOT NULL DEFAULT 1,
    driver       INTEGER,
    status       TEXT NOT NULL DEFAULT 'running',
    halt         TEXT,
    cancel       INTEGER NOT NULL DEFAULT 0,
    purged       INTEGER NOT NULL DEFAULT 0,
    -- A digest of the lines last logged, to know a repeated commit by.
    last_logged  BLOB,
    record       BLOB NOT NULL DEFAULT x'',
    UNIQUE (account, project, name)
) STRICT;
CREATE INDEX runs_by_start ON runs (account, project, started_at);
CREATE INDEX runs_kept ON runs (id) WHERE purged = 0;

CREATE TABLE launches (run INTEGER PRIMARY KEY, record BLOB NOT NULL) STRICT;

-- `start` is big-endian, since SQLite's integers are signed.
CREATE TABLE tasks (
    run      INTEGER NOT NULL,
    stage    BLOB NOT NULL,
    start    BLOB NOT NULL,
    finished INTEGER NOT NULL,
    record   BLOB NOT NULL,
    UNIQUE (run, stage, start)
) STRICT;

CREATE TABLE log (
    run    INTEGER NOT NULL,
    line   INTEGER NOT NULL,
    record BLOB NOT NULL,
    PRIMARY KEY (run, line)
) STRICT, WITHOUT ROWID;

-- The latest attempt at each task of the run's generation. It has no holder once it is released.
CREATE TABLE leases (
    run     INTEGER NOT NULL,
    stage   INTEGER NOT NULL,
    start   INTEGER NOT NULL,
    attempt INTEGER NOT NULL,
    holder  INTEGER,
    PRIMARY KEY (run, stage, start)
) STRICT, WITHOUT ROWID;

-- The stem is what `first` and `last` both begin with, so every position that the page covers begins with it too.
CREATE TABLE pages (
    id      INTEGER PRIMARY KEY,
    run     INTEGER NOT NULL,
    site    TEXT NOT NULL,
    attempt TEXT NOT NULL,
    first   BLOB NOT NULL,
    last    BLOB NOT NULL,
    stem    BLOB NOT NULL,
    UNIQUE (run, site, first, attempt)
) STRICT;
CREATE INDEX pages_by_stem ON pages (run, site, stem);

-- The id is the page's id times 2^32 plus the segment's place, so that an append writes to one tree and no index.
-- A payload is a BLOB if it is inline, and otherwise the TEXT of a blob's name.
CREATE TABLE segments (id INTEGER PRIMARY KEY, payload ANY NOT NULL) STRICT;

CREATE TABLE budgets (
    run   INTEGER NOT NULL,
    site  TEXT NOT NULL,
    spent INTEGER NOT NULL,
    PRIMARY KEY (run, site)
) STRICT, WITHOUT ROWID;

CREATE TABLE shared_reads (
    run     INTEGER NOT NULL,
    key     BLOB NOT NULL,
    holder  INTEGER,
    only_in INTEGER,
    payload ANY,
    UNIQUE (run, key)
) STRICT;

-- The cache: its namespaces, and their entries.
CREATE TABLE shelves (
    id        INTEGER PRIMARY KEY,
    account   TEXT NOT NULL,
    project   TEXT NOT NULL,
    namespace TEXT NOT NULL,
    UNIQUE (account, project, namespace)
) STRICT;

CREATE TABLE shelved (
    shelf      INTEGER NOT NULL,
    key        TEXT NOT NULL,
    expires_at INTEGER,
    value      BLOB NOT NULL,
    PRIMARY KEY (shelf, key)
) STRICT, WITHOUT ROWID;
CREATE INDEX shelved_by_expiry ON shelved (expires_at) WHERE expires_at IS NOT NULL;

CREATE TABLE demands (
    account       TEXT NOT NULL,
    address       TEXT NOT NULL,
    holder        INTEGER NOT NULL,
    ends_at       INTEGER NOT NULL,
    spacing       INTEGER,
    max_in_flight INTEGER,
    in_flight     INTEGER NOT NULL,
    wanted        INTEGER NOT NULL,
    granted       INTEGER NOT NULL,
    turn          INTEGER NOT NULL,
    PRIMARY KEY (account, address, holder)
) STRICT, WITHOUT ROWID;

CREATE TABLE timetables (
    account      TEXT NOT NULL,
    address      TEXT NOT NULL,
    written_at   INTEGER NOT NULL,
    next_start   INTEGER NOT NULL,
    spacing      INTEGER NOT NULL,
    paused_until INTEGER NOT NULL,
    PRIMARY KEY (account, address)
) STRICT, WITHOUT ROWID;
