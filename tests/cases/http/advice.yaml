version: 1
pipeline:
  nodes:
    ids: { type: source, rows: [{ id: 1 }, { id: null }, { id: 3 }, { id: 4 }] }
    call: { type: api_lookup, from: ids, connection: api, method: POST, path: "n/${id}", fail_when: body.bad, concurrency: 1 }
anchors:
  api: &api { POST /n/1: { status: 400 }, POST /n/3: { status: 500 }, POST /n/4: { body: { bad: true } } }
cases:
  a failure that stops the run advises how to go on:
    api: *api
    expect: { error: { code: http_status, says: "mend the request or the row, or set `on_error: continue`" } }

  a failure that has not stopped the run advises neither a resume nor on_error:
    api: *api
    change:
      nodes.advice: { type: transform, from: call.error, columns: { advice: "SPLIT_PART(error_message, '; ', -1)" }, select: advice }
      nodes.out: { type: load, from: advice, path: out.csv }
    expect:
      files:
        out.csv: |
          advice
          mend the request or the row
          filter such rows out first
          check at the API whether it did
          mend the row

  nor does the warning about rows that were let through:
    api: *api
    change: { nodes.call.on_error: continue, nodes.call.columns: { v: text } }
    expect: { warnings: [{ code: rows_failed, says: "mend the request or the row; read `call.error`" }] }

  nor does a failure that a Loop lets through:
    api: *api
    change:
      nodes.call:
        type: loop
        from: ids
        on_error: continue
        body: { one: { type: rest_write, from: item, connection: api, path: n/1 } }
    expect: { warnings: [{ code: rows_failed, says: "mend the request or the row; read `call.error`" }] }

  rows that were too many are not said to have been let through:
    api: *api
    change: { nodes.call.on_error: continue, nodes.call.max_failed: 0%, nodes.call.columns: { v: text } }
    expect: { error: { code: too_many_failures }, warnings: [] }

  a clash in spite of a prefix advises another:
    api: { POST /n/1: { body: { d: 1 } } }
    change: { nodes.ids.rows: [{ id: 1 }], nodes.call.prefix: i }
    expect: { warnings: [{ code: column_clash, says: "choose another `prefix`" }] }

  where every call failed, no_records says so:
    api: *api
    change: { nodes.call.on_error: continue, nodes.call.records_path: data }
    expect: { warnings: [{ code: no_records, says: every row failed }, { code: rows_failed }] }

  so it does in a Loop:
    api: *api
    change:
      nodes.call:
        type: loop
        from: ids
        body: { one: { type: api_lookup, from: item, connection: api, method: POST, path: n/1, on_error: continue } }
    expect: { warnings: [{ code: no_records, says: every row failed }, { code: rows_failed }] }

  where some answer came, no_records advises its records_path:
    api: { POST /n/1: { status: 400 }, POST /n/*: { body: { rows: [] } } }
    change: { nodes.call.on_error: continue, nodes.call.records_path: data }
    expect: { warnings: [{ code: no_records, says: "check `records_path`" }, { code: rows_failed }] }

  for a HEAD, no_records says that it has no body:
    api: { HEAD /n: {} }
    change: { nodes.call: { type: api_lookup, from: ids, connection: api, method: head, path: n, status_column: status } }
    expect: { warnings: [{ code: no_records, says: "set `columns: {}`" }] }

  a HEAD that declares no columns has no warning:
    api: { HEAD /n: {} }
    change:
      nodes.call: { type: api_lookup, from: ids, connection: api, method: HEAD, path: n, status_column: status, columns: {} }
      nodes.out: { type: load, from: call, path: out.csv }
    expect: { warnings: [], files: { out.csv: "id,status\n1,200\n,200\n3,200\n4,200\n" } }
