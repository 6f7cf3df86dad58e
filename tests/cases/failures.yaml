# What a failed row does to its row and to the run.
version: 1
anchors:
  - &orders { type: source, rows: [{ id: 1, parts: 4 }, { id: 2, parts: 0 }, { id: 3, parts: 5 }] }
  - &share { type: transform, from: orders, columns: { share: 10 / parts } }
  - &out { type: load, from: share, path: out.csv }
  - &dividing { nodes: { orders: *orders, share: *share, out: *out } }
  - &with_rejects
    nodes:
      orders: *orders
      share: *share
      out: *out
      brief: { type: transform, from: share.error, drop: error_message }
      rejects: { type: load, from: brief, path: rejects.csv }
  - &twenty { ids.csv: { header: id, line: $n, count: 20 } }
  - &every_tenth
    nodes:
      ids: { type: source, path: ids.csv }
      share: { type: transform, from: ids, columns: { share: 1 / (id % 10) }, on_error: continue }
      out: *out
cases:
  by default a failed row fails the run:
    pipeline: *dividing
    expect: { error: { code: division_by_zero, node: share, says: row 2 }, absent: out.csv, says: division_by_zero }

  continue passes the row on with null columns and warns:
    pipeline: *dividing
    change: { nodes.share.on_error: continue }
    expect:
      files: { out.csv: "id,parts,share\n1,4,2.5\n2,0,\n3,5,2\n" }
      warnings: [{ code: rows_failed, node: share }]
      counts: { share: { rows_in: 3, rows_out: 3, rows_failed: 1 } }

  reading the error port sends the row there alone:
    pipeline: *with_rejects
    expect:
      files:
        out.csv: "id,parts,share\n1,4,2.5\n3,5,2\n"
        rejects.csv: "id,parts,error_code\n2,0,division_by_zero\n"
      counts: { share: { rows_in: 3, rows_out: 2, rows_failed: 1 } }

  fail with the error port read ends that branch and then fails:
    pipeline: *with_rejects
    change: { nodes.share.on_error: fail }
    expect:
      error: { code: division_by_zero, node: share, says: row 2 }
      files: { rejects.csv: "id,parts,error_code\n2,0,division_by_zero\n" }
      absent: out.csv

  fail with the error port read succeeds when no row fails:
    pipeline: *with_rejects
    change: { nodes.share.on_error: fail, nodes.share.columns.share: parts + 1 }
    expect: { files: { out.csv: "id,parts,share\n1,4,5\n2,0,1\n3,5,6\n", rejects.csv: "id,parts,error_code\n" } }

  a filter that continues drops the failed row from both ports:
    pipeline:
      nodes:
        orders: *orders
        big: { type: filter, from: orders, where: 10 / parts > 2, on_error: continue }
        kept: { type: load, from: big, path: kept.csv }
        rest: { type: load, from: big.rejected, path: rest.csv }
    expect:
      files: { kept.csv: "id,parts\n1,4\n", rest.csv: "id,parts\n3,5\n" }
      warnings: [{ code: rows_failed, node: big }]

  a failed run keeps the earlier file:
    pipeline: *dividing
    files: { out.csv: "yesterday\n" }
    expect: { error: { code: division_by_zero }, files: { out.csv: "yesterday\n" } }

  the error names the first failed row whatever the chunks:
    pipeline: *every_tenth
    change: { nodes.share.on_error: fail }
    files: *twenty
    expect: { error: { code: division_by_zero, says: row 10 } }

  after a filter the error names the row of the source:
    pipeline:
      nodes:
        ids: { type: source, path: ids.csv }
        late: { type: filter, from: ids, where: id > 12 }
        share: { type: transform, from: late, columns: { share: 1 / (id - 17) } }
        out: *out
    files: *twenty
    expect: { error: { code: division_by_zero, node: share, says: row 17 } }

  as many failures as max_failed are allowed:
    pipeline: *every_tenth
    change: { nodes.share.max_failed: 2 }
    files: *twenty
    expect: { counts: { share: { rows_failed: 2 }, out: { rows_in: 20 } }, warnings: [{ code: rows_failed, says: "2" }] }

  one failure more than max_failed fails the run:
    pipeline: *every_tenth
    change: { nodes.share.max_failed: 1 }
    files: *twenty
    expect: { error: { code: too_many_failures, node: share }, absent: out.csv }
    then:
      - change: { nodes.share.max_failed: 2 }
        expect: { counts: { share: { rows_in: 20, rows_failed: 2 } } }

  a share is judged at the end and not on the first rows:
    pipeline: *every_tenth
    change: { nodes.share.max_failed: 10%, nodes.share.columns.share: "1 / IF(id < 3, 0, 1)" }
    files: *twenty
    expect: { counts: { share: { rows_failed: 2 }, out: { rows_in: 20 } } }

  a share that is passed leaves no file:
    pipeline: *every_tenth
    change: { nodes.share.max_failed: 9% }
    files: *twenty
    expect: { error: { code: too_many_failures, node: share }, absent: out.csv }

  max_failed counts rows that leave by the error port:
    pipeline: *with_rejects
    change: { nodes.share.max_failed: 0 }
    expect: { error: { code: too_many_failures, node: share }, absent: out.csv }

  a missing file fails the run whatever on_error says:
    pipeline: *every_tenth
    change: { nodes.ids.on_error: continue }
    expect: { error: { code: file_not_found, node: ids, says: ids.csv }, absent: out.csv }

  notify gives one row in a run that succeeds:
    pipeline: &notifying
      nodes:
        orders: *orders
        share: *share
        out: *out
        brief: { type: transform, from: share.notify, drop: message }
        told: { type: load, from: brief, path: told.csv }
    change: { nodes.share.on_error: continue }
    expect: { files: { told.csv: "node,status,rows_in,rows_out,rows_failed\nshare,succeeded,3,3,1\n" } }

  notify gives one row in a run that fails:
    pipeline: *notifying
    change:
      nodes.brief: { type: transform, from: share.notify, columns: { why: "message LIKE '%zero%'" }, select: "node, status, why" }
    expect:
      error: { code: division_by_zero }
      files: { told.csv: "node,status,why\nshare,failed,true\n" }
      absent: out.csv
    then:
      - change: { nodes.share.columns.share: parts, nodes.brief.select: "node, status" }
        expect: { files: { told.csv: "node,status\nshare,succeeded\n" } }

  notify of a node that the failure stopped says so:
    pipeline: *notifying
    change: { nodes.brief: { type: transform, from: out.notify, select: "node, status" } }
    expect: { error: { code: division_by_zero }, files: { told.csv: "node,status\nout,failed\n" } }

  notify_on failure gives no row after a success:
    pipeline: *notifying
    change: { nodes.share.on_error: continue, nodes.share.notify_on: failure }
    expect: { files: { told.csv: "node,status,rows_in,rows_out,rows_failed\n" } }

  notify_on success sends nothing after a failure:
    pipeline: &calling_home
      nodes:
        orders: *orders
        share: *share
        out: *out
        tell: { type: rest_write, from: share.notify, connection: api, path: "ended/${node}/${status}", send_row: false }
    change: { nodes.share.notify_on: success }
    api: { POST /ended/*: {} }
    expect: { error: { code: division_by_zero }, calls: 0 }

  notify can call an API in a failed run:
    pipeline: *calling_home
    api: { POST /ended/*: {} }
    expect: { error: { code: division_by_zero }, requests: [POST /ended/share/failed] }
    then:
      - change: { nodes.share.columns.share: parts }
        expect: { requests: [POST /ended/share/succeeded] }

  after holds a node back when the other fails:
    pipeline:
      nodes:
        orders: *orders
        share: *share
        out: *out
        send: { type: rest_write, from: orders, after: [out], connection: api, path: "orders/${id}", send_row: false }
    api: { POST /orders/*: {} }
    expect: { error: { code: division_by_zero }, calls: 0 }
    then:
      - change: { nodes.share.on_error: continue }
        expect: { requests: [POST /orders/1, POST /orders/2, POST /orders/3] }

  a hundred refused logins in a row stop a run that would continue:
    pipeline: &many_calls
      connections: { api: { retries: 0 } }
      nodes:
        ids: { type: source, path: ids.csv }
        call: { type: api_lookup, from: ids, connection: api, path: "n/${id}", on_error: continue }
        out: { type: load, from: call, path: out.csv }
    files: { ids.csv: { header: id, line: $n, count: 250 } }
    api: { GET /n/*: { status: 401 } }
    expect: { error: { code: connection_down, node: call }, calls_at_most: 150, absent: out.csv }
    then:
      - api: { GET /n/*: { body: '{"n": $*}' } }
        expect: { files: { out.csv: { header: "id,n", line: "$n,$n", count: 250 } }, warnings: [] }

  ninety-nine refused logins do not:
    pipeline: *many_calls
    files: { ids.csv: { header: id, line: $n, count: 99 } }
    api: { GET /n/*: { status: 401 } }
    expect: { calls: 99, counts: { call: { rows_failed: 99 } } }

  a hundred calls that cannot connect stop the run too:
    pipeline: *many_calls
    change: { connections.api.base_url: $CLOSED }
    files: { ids.csv: { header: id, line: $n, count: 120 } }
    api: { GET /n/*: { body: '{"n": $*}' } }
    expect: { error: { code: connection_down, node: call } }
    then:
      - change: { connections.api.base_url: $API }
        expect: { files: { out.csv: { header: "id,n", line: "$n,$n", count: 120 } }, calls: 120 }

  other refusals are no sign that the connection is down:
    pipeline: *many_calls
    files: { ids.csv: { header: id, line: $n, count: 110 } }
    api: { GET /n/*: { status: 404 } }
    expect: { calls: 110, counts: { call: { rows_failed: 110 } } }

  an error branch ends that also reads a later node's failed rows:
    pipeline:
      nodes:
        ids: { type: source, rows: [{ id: 1 }, { id: 2 }, { id: 3 }, { id: 4 }] }
        get: { type: api_lookup, from: ids, on_error: fail, connection: api, path: "get/${id}" }
        pay: { type: api_lookup, from: get, connection: api, method: POST, path: "pay/${id}" }
        why: { type: transform, from: [get.error, pay.error], select: "id, error_status" }
        bad: { type: load, from: why, path: bad.csv }
        got: { type: load, from: get, path: got.csv }
        tell: { type: rest_write, from: pay, connection: api, path: "tell/${id}" }
    api:
      GET /get/2: [{ status: 404 }, { body: { n: 2 } }]
      GET /get/*: { body: { n: 1 } }
      POST /pay/3: { status: 422 }
      POST /*: { body: { ok: true } }
    expect: { error: { code: http_status, node: get }, calls: 7, files: { bad.csv: "id,error_status\n2,404\n3,422\n" }, absent: [got.csv] }
    then:
      - expect: { calls: 5, files: { bad.csv: "id,error_status\n3,422\n", got.csv: "id,n\n1,1\n2,2\n3,1\n4,1\n" } }
