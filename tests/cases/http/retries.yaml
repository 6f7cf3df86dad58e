# What is tried again, and the rules on an answer.
version: 1
anchors:
  - &calling
    nodes:
      rows: { type: source, rows: [{ id: 1 }] }
      call: { type: api_lookup, from: rows, connection: api, path: x }
      out: { type: load, from: call, path: out.csv }
  - &fine { body: { v: 5 } }
  - &done { out.csv: "id,v\n1,5\n" }
  - &unknown { error: { code: outcome_unknown, node: call, says: may have processed }, calls: 1 }
cases:
  a read is tried again after a dropped connection, a 408 and a 500:
    pipeline: *calling
    api: { GET /x: [{ drop: true }, { status: 408 }, { status: 500 }, *fine] }
    expect: { files: *done, calls: 4 }

  a read gives up when its retries are spent:
    pipeline: *calling
    change: { connections.api.retries: 1 }
    api: { GET /x: { status: 502 } }
    expect: { error: { code: http_status, says: "502" }, calls: 2 }

  a 400 is final:
    pipeline: *calling
    api: { GET /x: [{ status: 400 }, *fine] }
    expect: { error: { code: http_status, says: "400" }, calls: 1 }

  a write is tried again after a 429 and a 503:
    pipeline: *calling
    change: { nodes.call.method: POST }
    api: { POST /x: [{ status: 429 }, { status: 503 }, *fine] }
    expect: { files: *done, calls: 3 }

  a write is not sent again after a 408:
    pipeline: *calling
    change: { nodes.call.method: PATCH }
    api: { PATCH /x: [{ status: 408 }, *fine] }
    expect: *unknown

  a write is not sent again after a dropped connection:
    pipeline: *calling
    change: { nodes.call.method: DELETE }
    api: { DELETE /x: [{ drop: true }, *fine] }
    expect: *unknown

  a write is not sent again after a timeout:
    pipeline: *calling
    change: { nodes.call.method: POST, nodes.call.timeout: 1500ms }
    api: { POST /x: { delay: 1h } }
    expect: *unknown

  with retry_503 off a 503 may have been processed:
    pipeline: *calling
    change: { nodes.call.method: POST, nodes.call.retry_503: false }
    api: { POST /x: [{ status: 503 }, *fine] }
    expect: *unknown

  a safe POST is treated as a read:
    pipeline: *calling
    change: { nodes.call.method: POST, nodes.call.safe: true }
    api: { POST /x: [{ status: 500 }, *fine] }
    expect: { files: *done, calls: 2 }

  a write that never left is not unknown:
    pipeline: *calling
    change: { nodes.call.method: POST, connections.api: { base_url: $CLOSED, retries: 1 } }
    api: { POST /x: *fine }
    expect: { error: { code: connect_failed } }
    then:
      - change: { connections.api.base_url: $API }
        expect: { files: *done, calls: 1 }

  a 403 with Retry-After counts as a 429:
    pipeline: *calling
    api: { GET /x: [{ status: 403, headers: { Retry-After: "0" } }, *fine] }
    expect: { files: *done, calls: 2 }

  a pause past max_wait stops even a run that would continue:
    pipeline: *calling
    change: { connections.api.max_wait: 1s, nodes.call.on_error: continue }
    api: { GET /x: { status: 429, headers: { Retry-After: "30" } } }
    expect: { error: { code: rate_limited, node: call }, calls: 1, absent: out.csv }

  empty_on reads a status as no records:
    pipeline: *calling
    change: { nodes.call.empty_on: [410], nodes.call.columns.v: integer }
    api: { GET /x: { status: 410, body: { v: 9 } } }
    expect: { files: { out.csv: "id,v\n1,\n" }, counts: { call: { rows_failed: 0 } } }

  fail_when reads the headers:
    pipeline: *calling
    change: { nodes.call.fail_when: "status = 200 AND headers['X-State'] = 'bad'" }
    api: { GET /x: { headers: { x-state: bad }, body: { v: 5 } } }
    expect: { error: { code: answer_rejected, node: call }, calls: 1 }

  retry_when polls, a write too:
    pipeline: *calling
    change: &polling { nodes.call.method: POST, nodes.call.retry_when: body.busy, nodes.call.retries: 2, nodes.call.retry_wait: 1ms }
    api: { POST /x: [&busy { body: { busy: true } }, *busy, *fine] }
    expect: { files: *done, calls: 3 }

  a poll whose tries run out is rejected:
    pipeline: *calling
    change: *polling
    api: { POST /x: *busy }
    expect: { error: { code: answer_rejected }, calls: 3 }
