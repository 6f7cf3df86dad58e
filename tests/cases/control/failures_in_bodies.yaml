# The `error` and `notify` branches in a Loop's body, where an iteration fails the run.
version: 1
anchors:
  ids: &ids { type: source, rows: [{ id: 1, by: 2 }, { id: 2, by: 0 }, { id: 3, by: 1 }, { id: 4, by: 0 }] }
  out: &out { type: load, from: each, path: out.csv }
  why: &why { type: transform, from: calc.error, select: "id, error_code" }
  bad: &bad { type: load, from: why, path: bad.csv }
  calc: &calc { type: transform, from: item, on_error: fail, columns: { share: 4 / by } }
  pay: &pay { type: api_lookup, connection: api, method: POST, path: "pay/${id}" }
  dividing: &dividing
    nodes: { ids: *ids, each: { type: loop, from: ids, body: { calc: *calc, why: *why, bad: *bad } }, out: *out }
  watching: &watching
    nodes:
      ids: *ids
      each:
        type: loop
        from: ids
        parallel: false
        body:
          calc: { <<: *pay, from: item }
          told: { type: transform, from: calc.notify, columns: { id: item.id }, select: "id, status" }
          log: { type: load, from: told, path: told.csv }
      out: *out
  paid: &paid { body: { paid: true } }
  second_refused: &second_refused { POST /pay/2: [{ status: 400 }, *paid], POST /pay/*: *paid, POST /tell/*: { status: 204 } }
  both_bad: &both_bad { bad.csv: "id,error_code\n2,division_by_zero\n4,division_by_zero\n" }
  all_paid: &all_paid "id,by,paid\n1,2,true\n2,0,true\n3,1,true\n4,0,true\n"
cases:
  a Load on an error branch gets every failed row, and then the run fails:
    pipeline: *dividing
    change:
      nodes.each.body.good: { type: load, from: calc, path: good.csv }
      nodes.later: { type: rest_read, after: each, connection: api, path: never }
    api: { GET /never: {} }
    expect:
      error: { code: division_by_zero, node: calc, says: "row 2 of `ids`" }
      files: *both_bad
      absent: [out.csv, good.csv]
      calls: 0
    then:
      - change: { nodes.each.body.calc.columns.share: 4 * by }
        expect: { files: { bad.csv: "id,error_code\n", good.csv: "id,by,share\n1,2,8\n2,0,0\n3,1,4\n4,0,0\n" }, calls: 1 }

  a resume sends only the write that failed, and empties the error branch's file:
    pipeline: *dividing
    change:
      nodes.each.body.calc: { <<: *pay, from: item, on_error: fail }
      nodes.each.body.tell: { type: rest_write, from: why, connection: api, path: "tell/${id}" }
    api: { POST /pay/2: [{ status: 400 }, { status: 400 }, *paid], POST /pay/*: *paid, POST /tell/*: { status: 204 } }
    expect: { error: { code: http_status, node: calc }, files: { bad.csv: "id,error_code\n2,http_status\n" }, calls: 5 }
    then:
      - expect: { error: { code: http_status, node: calc }, requests: [POST /pay/2] }
      - expect: { requests: [POST /pay/2], files: { bad.csv: "id,error_code\n", out.csv: *all_paid } }

  a Node Call's error branch ends too, with a Load as target:
    pipeline: *dividing
    change:
      nodes.pay: *pay
      nodes.keep: { type: load, path: bad.csv }
      nodes.each.body.calc: { type: node_call, from: item, target: pay, on_error: fail, cache: { key: id, merge: true } }
      nodes.each.body.bad: { type: node_call, from: why, target: keep }
    api: *second_refused
    expect: { error: { code: http_status, node: calc }, files: { bad.csv: "id,error_code\n2,http_status\n" }, absent: [out.csv] }
    then:
      - expect: { requests: [POST /pay/2], files: { bad.csv: "id,error_code\n", out.csv: *all_paid } }

  the error branch of an inner body ends for all of its iterations:
    pipeline: *dividing
    change:
      nodes.each.batch_size: 4
      nodes.each.item_variable: some
      nodes.each.body: { inner: { type: loop, from: some, parallel: false, body: { calc: *calc, why: *why, bad: *bad } } }
    expect: { error: { code: division_by_zero, node: calc }, files: *both_bad, absent: [out.csv] }

  an inner Loop's own error branch ends:
    pipeline: *dividing
    change:
      nodes.each.item_variable: one
      nodes.each.body.calc: { type: loop, from: one, on_error: fail, body: { inner: *calc } }
    expect: { error: { code: division_by_zero, node: calc }, files: *both_bad, absent: [out.csv] }

  an error branch in the body ends beside the Loop's own:
    pipeline: *dividing
    change: { nodes.each.on_error: fail, nodes.lost: { type: load, from: each.error, path: lost.csv } }
    expect: { error: { code: division_by_zero, node: each }, files: *both_bad, absent: [out.csv] }

  one branch takes the failed rows of two nodes in a row:
    pipeline: *dividing
    change:
      nodes.each.body.next: { type: transform, from: calc, on_error: fail, columns: { n: 1 / (by - 1) } }
      nodes.each.body.why.from: [calc.error, next.error]
    expect:
      error: { code: division_by_zero, node: calc }
      files: { bad.csv: "id,error_code\n2,division_by_zero\n3,division_by_zero\n4,division_by_zero\n" }

  a failure on the error branch stops the run, and is the one that is told:
    pipeline: *dividing
    change: { nodes.each.body.why.columns: { worse: id / 0 } }
    expect: { error: { code: division_by_zero, node: why }, absent: [bad.csv, out.csv] }

  a Load of notices is written in a failed run, and again by its resume:
    pipeline: *watching
    api: *second_refused
    expect: { error: { code: http_status, node: calc }, calls: 2, files: { told.csv: "id,status\n1,succeeded\n2,failed\n" }, absent: [out.csv] }
    then:
      - expect:
          calls: 3
          files: { told.csv: "id,status\n1,succeeded\n2,succeeded\n3,succeeded\n4,succeeded\n", out.csv: *all_paid }

  a resume tells of a failed iteration's new end, and of no end twice:
    pipeline: *watching
    change: { nodes.each.body.log: { type: api_lookup, method: POST, from: told, connection: api, path: "tell/${id}/${status}", columns: { ok: boolean } } }
    api: { POST /pay/2: [{ status: 400 }, { status: 400 }, *paid], POST /pay/*: *paid, POST /tell/*: { status: 204 } }
    expect: { error: { code: http_status }, requests: [POST /pay/1, POST /tell/1/succeeded, POST /pay/2, POST /tell/2/failed] }
    then:
      - expect: { error: { code: http_status }, requests: [POST /pay/2] }
      - expect:
          requests: [POST /pay/2, POST /tell/2/succeeded, POST /pay/3, POST /tell/3/succeeded, POST /pay/4, POST /tell/4/succeeded]

  failed rows that were appended to a table stay, and the resume succeeds:
    pipeline: *dividing
    embedded_only: an SQLite file beside the pipeline is read-only on a server
    change:
      # Named like the state, so that its bytes are not compared: they hold the id of the run.
      connections.db: { type: sqlite, url: "sqlite:.rowcrew-shop.db" }
      nodes.each.body.calc: { <<: *pay, from: item, on_error: fail }
      nodes.each.body.bad: { type: load, from: why, connection: db, table: rejects }
      nodes.back: { type: source, after: each, connection: db, table: rejects }
      nodes.out.from: back
    api: *second_refused
    expect: { error: { code: http_status, node: calc } }
    then: [{ expect: { calls: 1, files: { out.csv: "id,error_code\n2,http_status\n" } } }]

  notices are appended to a table in a failed run, and its resume adds the others:
    pipeline: *watching
    embedded_only: an SQLite file beside the pipeline is read-only on a server
    change:
      connections.db: { type: sqlite, url: "sqlite:.rowcrew-shop.db" }
      nodes.each.body.log: { type: load, from: told, connection: db, table: audit }
      nodes.back: { type: source, after: each, connection: db, query: SELECT * FROM audit ORDER BY rowid }
      nodes.out.from: back
    api: { POST /pay/2: [{ status: 400 }, { status: 400 }, *paid], POST /pay/*: *paid }
    expect: { error: { code: http_status, node: calc }, calls: 2 }
    then:
      - expect: { error: { code: http_status, node: calc }, calls: 1 }
      - expect: { files: { out.csv: "id,status\n1,succeeded\n2,failed\n2,succeeded\n3,succeeded\n4,succeeded\n" } }
