version: 1
anchors:
  ids: &ids { type: source, path: ids.csv }
  out: &out { type: load, from: each, path: out.jsonl }
  get: &get { type: api_lookup, from: item, connection: api, path: "s/{{item.id}}" }
  fetching: &fetching
    nodes: { ids: *ids, each: { type: loop, from: ids, body: { get: *get } }, out: *out }
  dividing: &dividing
    nodes:
      ids: { type: source, rows: [{ id: 1, by: 2 }, { id: 2, by: 0 }, { id: 3, by: 1 }] }
      each: { type: loop, from: ids, body: { calc: { type: transform, from: item, columns: { id: id * 10, share: 4 / by } } } }
      out: *out
  lists: &lists
    type: source
    rows: [{ id: 1, parts: [{ n: 1 }, { n: 2.5, note: x }] }, { id: 2, parts: [] }, { id: 3 }, { id: 4, parts: [{ n: 3 }] }]
cases:
  iterations come out in order, with their index:
    pipeline:
      nodes:
        ids: *ids
        each: { type: loop, from: ids, body: { say: { type: message, from: item, template: "{sys.loop.index}:{{item.id}}" } } }
        last: { type: compute, mode: group_by, from: each, aggregates: { n: COUNT(*), first: FIRST(message), last: LAST(message) } }
        out: { type: load, from: last, path: out.jsonl }
    files: { ids.csv: { header: id, line: $n, count: 300 } }
    expect: { rows: { out.jsonl: [{ n: 300, first: "0:1", last: "299:300" }] }, counts: { each: { rows_in: 300, rows_out: 300 }, say: { rows_in: 300 } } }

  answers are learned for each iteration, and united by name:
    pipeline: *fetching
    files: { ids.csv: "id\n1\n2\n3\n" }
    api:
      GET /s/1: { body: { a: 1 }, delay: 30ms }
      GET /s/2: { body: '{"b": "x", "a": 2.50}' }
      GET /s/3: { status: 204 }
    expect:
      warnings: []
      rows: { out.jsonl: [{ id: 1, a: 1, b: null }, { id: 2, a: 2.5, b: x }, { id: 3, a: null, b: null }] }

  a column that one answer lacks is null there:
    pipeline: *fetching
    change: { nodes.each.body.calc: { type: transform, from: get, columns: { twice: b * 2 }, select: "id, twice" } }
    files: { ids.csv: "id\n1\n2\n" }
    api: { GET /s/1: { body: { a: 1 } }, GET /s/2: { body: { b: 4 } } }
    expect: { rows: { out.jsonl: [{ id: 1, twice: null }, { id: 2, twice: 8 }] } }

  a column that no answer had is an error at the end, and its mend repeats no call:
    pipeline: *fetching
    change: { nodes.each.body.calc: { type: transform, from: get, columns: { twice: scroe * 2 } } }
    files: { ids.csv: "id\n1\n2\n" }
    api: { GET /s/*: { body: '{"score": $*}' } }
    expect: { error: { code: unknown_column, node: calc, says: "did you mean `score`" }, absent: [out.jsonl], calls: 2 }
    then:
      - change: { nodes.each.body.calc.columns.twice: score * 2 }
        expect: { calls: 0, rows: { out.jsonl: [{ id: 1, score: 1, twice: 2 }, { id: 2, score: 2, twice: 4 }] } }

  with no records at all, later columns are null and there is a warning:
    pipeline: *fetching
    change: { nodes.calc: { type: transform, from: each, columns: { twice: score * 2 } }, nodes.out.from: calc }
    files: { ids.csv: "id\n1\n" }
    api: { GET /s/*: { body: "[]" } }
    expect: { warnings: [{ code: no_records, node: get }], rows: { out.jsonl: [{ id: 1, twice: null }] } }

  a loop with no items keeps its columns:
    pipeline: *fetching
    change: { nodes.each.body.get.columns: { score: integer }, nodes.out.path: out.csv }
    files: { ids.csv: "id\n" }
    api: { GET /x: { status: 500 } }
    expect: { files: { out.csv: "id,score\n" }, calls: 0 }

  over makes an item of each element:
    pipeline:
      nodes:
        lists: *lists
        each: { type: loop, from: lists, over: parts, body: { calc: { type: transform, from: item, columns: { at: "SYS('loop.index')", said: note } } } }
        out: *out
    expect:
      counts: { each: { rows_in: 3 } }
      rows: { out.jsonl: [{ n: 1, at: 0, said: null, note: null }, { n: 2.5, at: 1, said: x, note: x }, { n: 3, at: 2, said: null, note: null }] }

  a row whose list is none fails alone:
    pipeline:
      nodes:
        lists: { type: source, rows: [{ id: 1, tags: [a, b] }, { id: 2, tags: { c: 1 } }, { id: 3, tags: [d] }] }
        each: { type: loop, from: lists, over: tags, body: { say: { type: message, from: item, template: "#{{item.value}}" } } }
        out: *out
        failed: { type: transform, from: each.error, select: "id, error_code" }
        bad: { type: load, from: failed, path: bad.jsonl }
    expect:
      rows:
        out.jsonl: [{ value: a, message: "#a" }, { value: b, message: "#b" }, { value: d, message: "#d" }]
        bad.jsonl: [{ id: 2, error_code: invalid_value }]

  batches are consecutive rows, and a reducer covers one:
    pipeline:
      nodes:
        ids: *ids
        each:
          type: loop
          from: ids
          batch_size: 4
          body: { sum: { type: compute, mode: group_by, from: item, aggregates: { n: COUNT(*), ids: "STRING_AGG(id, '+')" } } }
        out: *out
    files: { ids.csv: { header: id, line: $n, count: 10 } }
    expect: { rows: { out.jsonl: [{ n: 4, ids: 1+2+3+4 }, { n: 4, ids: 5+6+7+8 }, { n: 2, ids: 9+10 }] } }

  an inner body sees the outer item, and its own index:
    pipeline:
      nodes:
        lists: *lists
        each:
          type: loop
          from: lists
          item_variable: order
          body:
            inner:
              type: loop
              from: order
              over: parts
              body: { say: { type: message, from: item, template: "{{order.id}}.{sys.loop.index}={{item.n}}" } }
            only: { type: transform, from: inner, select: message }
        out: *out
    expect: { rows: { out.jsonl: [{ message: 1.0=1 }, { message: 1.1=2.5 }, { message: 4.0=3 }] } }

  a failed iteration stops the run, and names its node and row:
    pipeline: *dividing
    expect: { error: { code: division_by_zero, node: calc, says: "row 2 of `ids`" }, absent: [out.jsonl] }

  a failed iteration that continues keeps no value that the body would have changed:
    pipeline: *dividing
    change: { nodes.each.on_error: continue }
    expect:
      warnings: [{ code: rows_failed, node: each, says: "in `calc`" }]
      counts: { each: { rows_in: 3, rows_out: 3, rows_failed: 1 } }
      rows: { out.jsonl: [{ id: 10, by: 2, share: 2 }, { id: null, by: 0, share: null }, { id: 30, by: 1, share: 4 }] }

  a failed iteration's item leaves by the error port:
    pipeline: *dividing
    change:
      nodes.failed: { type: transform, from: each.error, drop: error_message }
      nodes.bad: { type: load, from: failed, path: bad.jsonl }
    expect:
      rows:
        out.jsonl: [{ id: 10, by: 2, share: 2 }, { id: 30, by: 1, share: 4 }]
        bad.jsonl: [{ id: 2, by: 0, error_code: division_by_zero }]

  with on_error fail, the error branch ends and then the run fails:
    pipeline: *dividing
    change:
      nodes.each.on_error: fail
      nodes.failed: { type: transform, from: each.error, select: id }
      nodes.bad: { type: load, from: failed, path: bad.jsonl }
    expect: { error: { code: division_by_zero, node: each }, rows: { bad.jsonl: [{ id: 2 }] }, absent: [out.jsonl] }

  max_failed counts iterations:
    pipeline: *dividing
    change: { nodes.each.on_error: continue, nodes.each.max_failed: 0 }
    expect: { error: { code: too_many_failures, node: each } }

  a resume tries again only the iteration that stopped the run:
    pipeline: *fetching
    change: { nodes.each.parallel: false }
    files: { ids.csv: "id\n1\n2\n3\n" }
    api: { GET /s/2: [{ status: 400 }, { body: { n: 2 } }], GET /s/*: { body: '{"n": $*}' } }
    expect: { error: { code: http_status, node: get }, requests: [GET /s/1, GET /s/2] }
    then: [{ expect: { requests: [GET /s/2, GET /s/3], rows: { out.jsonl: [{ id: 1, n: 1 }, { id: 2, n: 2 }, { id: 3, n: 3 }] } } }]

  a budget holds across iterations, whatever on_error says:
    pipeline: *fetching
    change: { nodes.each.on_error: continue, nodes.each.body.get.max_calls: 3 }
    files: { ids.csv: { header: id, line: $n, count: 5 } }
    api: { GET /s/*: { body: '{"n": $*}' } }
    expect: { error: { code: budget_spent, node: get }, calls: 3 }
    then: [{ change: { nodes.each.body.get.max_calls: 5 }, expect: { calls: 2 } }]

  a source reads the file that its item names:
    pipeline:
      nodes:
        ids: { type: source, rows: [{ name: a }, { name: gone }, { name: b }] }
        each: { type: loop, from: ids, body: { part: { type: source, path: "in/{{item.name}}.csv" } } }
        out: *out
        failed: { type: transform, from: each.error, select: "name, error_code" }
        bad: { type: load, from: failed, path: bad.jsonl }
    files: { in/a.csv: "n\n1\n2\n", in/b.csv: "n;m\n3;x\n" }
    expect:
      rows: { out.jsonl: [{ n: 1, m: null }, { n: 2, m: null }, { n: 3, m: x }], bad.jsonl: [{ name: gone, error_code: file_not_found }] }

  a load in a body gathers the rows of all iterations that name one file:
    pipeline:
      nodes:
        ids: { type: source, rows: [{ id: 1, kind: a }, { id: 2, kind: b }, { id: 3, kind: a }] }
        each:
          type: loop
          from: ids
          body:
            all: { type: load, from: item, path: all.csv }
            own: { type: load, from: item, path: "by/{{item.kind}}.csv" }
        again: { type: source, after: each, path: all.csv }
        out: { type: load, from: again, path: again.csv }
    expect:
      files: { by/a.csv: "id,kind\n1,a\n3,a\n", by/b.csv: "id,kind\n2,b\n", again.csv: "id,kind\n1,a\n2,b\n3,a\n" }

  a load in a body that never runs still replaces its file:
    pipeline:
      nodes: { ids: *ids, each: { type: loop, from: ids, body: { all: { type: load, from: item, path: all.csv } } } }
    files: { ids.csv: "id\n", all.csv: "yesterday\n" }
    expect: { files: { all.csv: "id\n" } }

  a body reads the whole stream of a node outside it:
    pipeline:
      nodes:
        ids: { type: source, rows: [{ id: 1, unit: kg }, { id: 2, unit: g }] }
        each: { type: loop, from: ids, body: { join: { type: lookup, from: item, with: units, on: { unit: unit } } } }
        units: { type: source, path: units.csv }
        out: *out
    files: { units.csv: "unit,grams\ng,1\nkg,1000\n" }
    expect: { rows: { out.jsonl: [{ id: 1, unit: kg, grams: 1000 }, { id: 2, unit: g, grams: 1 }] } }

  notify emits a row for each iteration:
    pipeline: *dividing
    change:
      nodes.each.on_error: continue
      nodes.each.body.told: { type: transform, from: calc.notify, select: "status, rows_failed" }
      nodes.each.body.log: { type: load, from: told, path: told.csv }
    expect:
      warnings: [{ code: rows_failed }]
      files: { told.csv: "status,rows_failed\nsucceeded,0\nfailed,1\nsucceeded,0\n" }

  several last nodes need an output:
    pipeline: *dividing
    change: { nodes.each.body.other: { type: fork, from: item } }
    expect: { exit: 2, error: { code: missing_setting, node: each, says: "`calc`, `other`" } }

  the rows of a body stay in it:
    pipeline: *dividing
    change: { nodes.out.from: calc }
    expect: { exit: 2, error: { code: misplaced_node, node: out, says: "read `each`" } }

  a name is unique, bodies included:
    pipeline: *dividing
    change: { nodes.each.body.ids: { type: fork, from: calc } }
    expect: { exit: 2, error: { code: invalid_setting, says: "also called `ids`" } }

  a body cannot read what follows its loop:
    pipeline: *dividing
    change: { nodes.each.body.calc.from: [item, out] }
    expect: { exit: 2, error: { code: cycle } }

  loops nest only so deep:
    pipeline: *dividing
    change: { nodes.each.body.calc: { type: loop, from: item, body: { deep: { type: fork, from: item } } } }
    settings: { max_loop_depth: 1 }
    expect: { exit: 2, error: { code: limit_exceeded, says: MAX_LOOP_DEPTH } }

  a Load in a body writes nothing if the Loop's end finds a misspelt column:
    pipeline: *fetching
    change:
      nodes.each.body.twice: { type: transform, from: get, columns: { twice: scor * 2 } }
      nodes.each.body.kept: { type: load, from: twice, path: kept.csv }
    files: { ids.csv: "id\n1\n" }
    api: { GET /s/*: { body: { score: 1 } } }
    expect: { error: { code: unknown_column, node: twice }, absent: [kept.csv] }

  a Load in a body writes nothing if the Loop fails after its error branch:
    pipeline: *dividing
    change:
      nodes.each.on_error: fail
      nodes.each.body.kept: { type: load, from: calc, path: kept.csv }
      nodes.lost: { type: load, from: each.error, path: lost.csv }
    expect: { error: { code: division_by_zero }, says: [each], absent: [kept.csv] }

  a text is cut into items, and one with no records is no news:
    pipeline:
      nodes:
        ids: { type: source, rows: [{ ids: "1;2" }] }
        each:
          type: loop
          from: ids
          over: STRING_TO_ARRAY(ids, ';')
          body: { read: { type: rest_read, connection: api, path: "s/{{item.value}}" } }
        out: *out
    api: { GET /s/1: { body: [] }, GET /s/2: { body: [{ n: 5 }] } }
    expect: { warnings: [], rows: { out.jsonl: [{ n: 5 }] } }

  a mail about the run cannot be in a body:
    pipeline:
      connections: { post: { type: smtp, host: 127.0.0.1, from: a@example.com } }
      nodes:
        ids: { type: source, rows: [{ id: 1 }] }
        each:
          type: loop
          from: ids
          body: { tell: { type: notification, connection: post, when: run_failed, to: b@example.com, subject: x } }
    expect: { exit: 2, error: { code: misplaced_node, node: tell } }
