CREATE TABLE watermarks (
    account  TEXT NOT NULL,
    project  TEXT NOT NULL,
    pipeline TEXT NOT NULL,
    node     TEXT NOT NULL,
    record   BLOB NOT NULL,
    PRIMARY KEY (account, project, pipeline, node)
) STRICT, WITHOUT ROWID;
