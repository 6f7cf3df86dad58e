# Resuming a run that failed. Runs that are killed or interrupted are tested in `it/faults.rs`.
version: 1
anchors:
  - &reading
    nodes:
      ids: { type: source, path: ids.csv }
      call: { type: api_lookup, from: ids, connection: api, path: "n/${id}", concurrency: 1 }
      out: { type: load, from: call, path: out.csv }
  - &paying
    nodes:
      ids: { type: source, path: ids.csv }
      priced: { type: transform, from: ids, columns: { sum: id * 10 } }
      pay: { type: api_lookup, from: priced, connection: api, method: POST, path: "pay/${id}/${sum}", concurrency: 1 }
      out: { type: load, from: pay, path: out.csv }
  - &three { ids.csv: "id\n1\n2\n3\n" }
  - &echo { body: '{"n": $*}' }
  - &paid { body: { paid: true } }
  - &second_refused { POST /pay/2/20: [{ status: 400 }, *paid], POST /pay/*: *paid }
  - &second_lost { POST /pay/2/20: [{ drop: true }, *paid], POST /pay/*: *paid }
  - &stopped_at_second { error: { code: http_status, node: pay, says: row 2 }, requests: [POST /pay/1/10, POST /pay/2/20] }
  - &all_paid { out.csv: "id,sum,paid\n1,10,true\n2,20,true\n3,30,true\n" }
  - &refused { exit: 2, error: { code: source_changed }, calls: 0 }
cases:
  the row that stopped the run is tried again and no other:
    pipeline: *paying
    files: *three
    api: *second_refused
    expect: *stopped_at_second
    then:
      - expect: { requests: [POST /pay/2/20, POST /pay/3/30], files: *all_paid, counts: { pay: { rows_in: 3, rows_failed: 0 } } }
      - expect: { exit: 2, error: { code: not_resumable }, calls: 0 }

  a write in doubt is not sent again for a key or a rule that is added afterwards:
    pipeline: *paying
    files: *three
    api: { POST /pay/2/20: [{ status: 500 }, *paid], POST /pay/*: *paid }
    expect: { error: { code: outcome_unknown } }
    then:
      - change: { nodes.pay.idempotency_header: Idempotency-Key }
        expect: *refused
      - change: { nodes.pay.idempotency_header: null, nodes.pay.retry_when: status = 500 }
        expect: { error: { code: outcome_unknown, says: --unknown resend }, calls: 0 }
      - unknown: resend
        expect: { requests: [POST /pay/2/20, POST /pay/3/30], files: *all_paid }

  error settings may be mended:
    pipeline: *paying
    files: *three
    api: { POST /pay/2/20: { status: 400 }, POST /pay/*: *paid }
    expect: *stopped_at_second
    then:
      - change: { nodes.pay.on_error: continue, nodes.pay.timeout: 1m, nodes.pay.concurrency: 2 }
        expect: { files: { out.csv: "id,sum,paid\n1,10,true\n2,20,\n3,30,true\n" }, calls_at_most: 2 }

  credentials may be mended:
    pipeline: *paying
    change: { connections.api.auth: { type: bearer, token: { secret: token } } }
    secrets: { token: expired }
    files: *three
    api: { POST /pay/2/20: [{ status: 401 }, *paid], POST /pay/*: *paid }
    expect: *stopped_at_second
    then:
      - secrets: { fresh: renewed }
        change: { connections.api.auth.token.secret: fresh }
        expect: { calls: 2, headers: { Authorization: Bearer renewed }, files: *all_paid }

  earlier calls count against a raised budget:
    pipeline: *reading
    change: { nodes.call.max_calls: 4, nodes.call.concurrency: 4, nodes.call.on_error: continue }
    files: { ids.csv: { header: id, line: $n, count: 12 } }
    api: { GET /n/*: *echo }
    expect: { error: { code: budget_spent, node: call }, calls: 4 }
    then:
      - expect: { error: { code: budget_spent }, calls: 0 }
      - change: { nodes.call.max_calls: 9 }
        expect: { error: { code: budget_spent }, calls: 5 }
      - change: { nodes.call.max_calls: 12 }
        expect: { calls: 3, files: { out.csv: { header: "id,n", line: "$n,$n", count: 12 } } }

  an unknown outcome stays stopped until it is skipped:
    pipeline: *paying
    files: *three
    api: *second_lost
    expect: &lost { error: { code: outcome_unknown, says: row 2 }, calls: 2 }
    then:
      - expect: { error: { code: outcome_unknown, says: row 2 }, calls: 0 }
      - unknown: skip
        expect:
          requests: [POST /pay/3/30]
          files: { out.csv: "id,sum,paid\n1,10,true\n2,20,\n3,30,true\n" }
          warnings: [{ code: rows_skipped, node: pay }]

  an unknown outcome is sent again when the user says so:
    pipeline: *paying
    files: *three
    api: *second_lost
    expect: *lost
    then:
      - { unknown: resend, expect: { requests: [POST /pay/2/20, POST /pay/3/30], files: *all_paid } }

  leave to resend covers one sending:
    pipeline: *paying
    files: *three
    api: { POST /pay/2/20: { drop: true }, POST /pay/*: *paid }
    expect: *lost
    then:
      - { unknown: resend, expect: { error: { code: outcome_unknown }, requests: [POST /pay/2/20] } }
      - expect: { error: { code: outcome_unknown }, calls: 0 }

  an unknown outcome follows on_error:
    pipeline: *paying
    change: { nodes.brief: { type: transform, from: pay.error, select: "id, error_code" }, nodes.out.from: brief }
    files: *three
    api: *second_lost
    expect: { files: { out.csv: "id,error_code\n2,outcome_unknown\n" }, calls: 3 }

  a changed source file is refused until it is put back:
    pipeline: *paying
    files: *three
    api: *second_refused
    expect: *stopped_at_second
    then:
      - { files: { ids.csv: "id\n1\n2\n4\n" }, expect: *refused }
      - { files: *three, expect: { files: *all_paid, calls: 2 } }

  a changed request of a node that has written is refused:
    pipeline: *paying
    files: *three
    api: *second_refused
    expect: *stopped_at_second
    then:
      - { change: { nodes.pay.query.again: "1" }, expect: *refused }

  a changed value upstream of a write stops the resume before any call:
    pipeline: *paying
    files: *three
    api: *second_refused
    expect: *stopped_at_second
    then:
      - change: { nodes.priced.columns.sum: id * 11, nodes.pay.concurrency: 4 }
        expect: { error: { code: source_changed, node: pay }, calls: 0 }
      - { change: { nodes.priced.columns.sum: id * 10 }, expect: { files: *all_paid, calls: 2 } }

  renaming a node that has written sends nothing twice:
    pipeline: *paying
    files: *three
    api: *second_refused
    expect: *stopped_at_second
    then:
      - pipeline:
          nodes:
            ids: { type: source, path: ids.csv }
            priced: { type: transform, from: ids, columns: { sum: id * 10 } }
            settle: { type: api_lookup, from: priced, connection: api, method: POST, path: "pay/${id}/${sum}" }
        expect: *refused

  a changed read is made anew for every row:
    pipeline: *reading
    files: *three
    api: { GET /n/3: { status: 400 }, GET /n/*: *echo, GET /m/*: { body: '{"n": $*0}' } }
    expect: { error: { code: http_status } }
    then:
      - change: { nodes.call.path: "m/${id}" }
        expect: { files: { out.csv: "id,n\n1,10\n2,20\n3,30\n" }, calls: 3 }

  mended answer columns are read from the answers that were kept:
    pipeline: *paying
    change: { nodes.pay.columns.paid: boolean }
    files: *three
    api: { POST /pay/2/20: { body: { paid: later } }, POST /pay/*: *paid }
    expect: { error: { code: invalid_value, says: row 2 } }
    then:
      - change: { nodes.pay.columns.paid: json }
        expect: { files: { out.csv: "id,sum,paid\n1,10,true\n2,20,later\n3,30,true\n" }, calls_at_most: 1 }

  a row that failed and went on is not tried again:
    pipeline: *paying
    change: { nodes.pay.on_error: continue, nodes.out.if_exists: fail }
    files: { ids.csv: "id\n1\n2\n3\n", out.csv: old }
    api: *second_refused
    expect: { error: { code: file_exists } }
    then:
      - change: { nodes.out.path: new.csv }
        expect: { files: { new.csv: "id,sum,paid\n1,10,true\n2,20,\n3,30,true\n" } }

  failed rows that were appended to a table stay, and the resume succeeds:
    pipeline: *paying
    embedded_only: an SQLite file beside the pipeline is read-only on a server
    change:
      # Named like the state, so that its bytes are not compared: they hold the id of the run.
      connections.db: { type: sqlite, url: "sqlite:.rowcrew-shop.db" }
      nodes.pay.on_error: fail
      nodes.rejects: { type: load, from: pay.error, connection: db, table: rejects }
    files: *three
    api: *second_refused
    expect: { error: { code: http_status, node: pay } }
    then: [{ expect: { requests: [POST /pay/2/20], files: *all_paid } }]

  a table of notices gets each new one, and the same one once:
    pipeline: *paying
    embedded_only: an SQLite file beside the pipeline is read-only on a server
    change:
      connections.db: { type: sqlite, url: "sqlite:.rowcrew-shop.db" }
      nodes.audit: { type: load, from: pay.notify, connection: db, table: audit }
      nodes.back: { type: source, after: [pay, audit], connection: db, query: SELECT status FROM audit ORDER BY rowid }
      nodes.calc: { type: transform, from: back, columns: { n: 1 / 0 } }
      nodes.out.from: calc
    files: *three
    api: *second_refused
    expect: *stopped_at_second
    then:
      - expect: { error: { code: division_by_zero } }
      - { change: { nodes.calc.columns: {} }, expect: { files: { out.csv: "status\nfailed\nsucceeded\n" } } }

  a table of several nodes' notices gets only those that are new:
    pipeline: *paying
    embedded_only: an SQLite file beside the pipeline is read-only on a server
    change:
      connections.db: { type: sqlite, url: "sqlite:.rowcrew-shop.db" }
      nodes.first: { type: source, rows: [{ n: 1 }] }
      nodes.ids.after: first
      nodes.audit: { type: load, from: [first.notify, pay.notify], connection: db, table: audit }
      nodes.back: { type: source, after: [pay, audit], connection: db, query: "SELECT node, status FROM audit ORDER BY rowid" }
      nodes.out.from: back
    files: *three
    api: *second_refused
    expect: *stopped_at_second
    then: [{ expect: { files: { out.csv: "node,status\nfirst,succeeded\npay,failed\npay,succeeded\n" } } }]

  a table of failed rows gets each new failure, and equal rows as often as they fail:
    pipeline: *paying
    embedded_only: an SQLite file beside the pipeline is read-only on a server
    change:
      connections.db: { type: sqlite, url: "sqlite:.rowcrew-shop.db" }
      nodes.pay.on_error: fail
      nodes.why: { type: transform, from: pay.error, select: error_status }
      nodes.rejects: { type: load, from: why, connection: db, table: rejects }
      nodes.back: { type: source, after: [pay, rejects], connection: db, query: SELECT * FROM rejects ORDER BY rowid }
      nodes.out.from: back
    files: *three
    api:
      POST /pay/1/10: [{ status: 400 }, *paid]
      POST /pay/2/20: [{ status: 400 }, { status: 400 }, { status: 400 }, *paid]
      POST /pay/3/30: [{ status: 400 }, { status: 409 }, { status: 400 }, *paid]
    expect: { error: { code: http_status }, calls: 3 }
    then:
      - expect: { error: { code: http_status }, calls: 3 }
      - expect: { error: { code: http_status }, calls: 2 }
      - expect: { files: { out.csv: "error_status\n400\n400\n400\n409\n" } }

  a Loop over notices appends the new ones:
    pipeline: *paying
    embedded_only: an SQLite file beside the pipeline is read-only on a server
    change:
      connections.db: { type: sqlite, url: "sqlite:.rowcrew-shop.db" }
      nodes.each: { type: loop, from: pay.notify, body: { audit: { type: load, from: item, connection: db, table: audit } } }
      nodes.back: { type: source, after: [pay, each], connection: db, query: SELECT status FROM audit ORDER BY rowid }
      nodes.out.from: back
    files: *three
    api: *second_refused
    expect: *stopped_at_second
    then: [{ expect: { files: { out.csv: "status\nfailed\nsucceeded\n" } } }]
