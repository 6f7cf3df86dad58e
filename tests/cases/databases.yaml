version: 1
anchors:
  - &db { db: { type: sqlite, url: "sqlite:shop.db" } }
  - &ids { type: source, rows: [{ id: 1 }] }
cases:
  a url of another kind is refused:
    pipeline:
      connections: { db: { type: postgres, url: "mysql://me@127.0.0.1/shop" } }
      nodes: { ids: *ids }
    expect: { exit: 2, error: { code: invalid_setting, says: "postgres://" } }

  the settings of files and of tables do not mix:
    pipeline:
      connections: *db
      nodes:
        one: { type: source, connection: db, table: t, path: in.csv }
        two: { type: source, rows: [], query: SELECT 1 }
        three: { type: load, from: one, path: out.csv, mode: replace }
    expect:
      exit: 2
      error: { code: invalid_setting }
      says: ["`path` is for files", "`query` is for a `connection`", "`mode` is for a `connection`"]

  an upsert needs keys that are columns:
    pipeline:
      connections: { db: { type: postgres, url: { secret: url } } }
      nodes:
        ids: *ids
        one: { type: load, from: ids, connection: db, table: t, mode: upsert }
        two: { type: load, from: ids, connection: db, table: t, mode: upsert, keys: idd }
        three: { type: load, from: ids, connection: db, table: t, keys: id }
    expect:
      exit: 2
      error: { code: missing_setting }
      says: ["an upsert needs `keys`", "did you mean `id`?", "`keys` are for an upsert"]

  a value cannot stand where a name does:
    pipeline:
      connections: *db
      nodes:
        ids: *ids
        one: { type: db_script, from: ids, connection: db, per_row: true, script: "SELECT * FROM t_${id}" }
        two: { type: db_script, from: ids, connection: db, per_row: true, script: 'SELECT "${id}" FROM t' }
        three: { type: source, connection: db, table: "t_${id}" }
    expect:
      exit: 2
      error: { code: invalid_template }
      says: [in node `one`, in node `two`, all rows have one table]

  a query is one statement:
    pipeline:
      connections: *db
      nodes: { one: { type: source, connection: db, query: "SELECT 1; SELECT 2" } }
    expect: { exit: 2, error: { code: invalid_setting, says: one statement } }

  a missing SQLite file is not made by reading it:
    pipeline:
      connections: *db
      nodes: { one: { type: source, connection: db, table: t } }
    expect: { error: { code: file_not_found, says: shop.db }, absent: [shop.db] }

  dates in another spelling have no highest value:
    pipeline:
      nodes: { one: { type: source, path: in.csv, incremental: { column: day } } }
    files: { in.csv: "day\n31.01.2024\n" }
    expect: { error: { code: type_mismatch, node: one } }
