# The pipeline file: params, secrets, and the mistakes that are found before anything runs.
version: 1
anchors:
  - &calling
    nodes:
      people: { type: source, path: people.csv }
      call: { type: api_lookup, from: people, connection: api, path: "n/${id}" }
      out: { type: load, from: call, path: out.csv }
  - &people { people.csv: "id,name\n1,Ann\n" }
  - &any { "*": { body: { ok: true } } }
  - &with_params
    layout: { rows: { x: 10, y: 20 } }
    params: { rate: { default: 1.5 }, day: { type: date }, label: {} }
    nodes:
      rows: { type: source, rows: [{ n: 2 }] }
      wide: { type: transform, from: rows, columns: { x: n * PARAM('rate'), day: PARAM('day'), label: PARAM('label') } }
      out: { type: load, from: wide, path: "{{param.day}}.jsonl" }
cases:
  a param has its declared type, its default's, or text:
    pipeline: *with_params
    params: { rate: "0.25", day: 2031-02-03, label: "7" }
    expect: { rows: { 2031-02-03.jsonl: [{ n: 2, x: 0.50, day: 2031-02-03, label: "7" }] } }

  a param with no default is required:
    pipeline: *with_params
    params: { day: 2031-02-03 }
    expect: { exit: 2, error: { code: missing_param, says: label } }

  a param must fit its type:
    pipeline: *with_params
    params: { day: soon, label: x }
    expect: { exit: 2, error: { code: invalid_param, says: [day, soon] } }

  a param that the file lacks is refused:
    pipeline: *with_params
    params: { day: 2031-02-03, label: x, rates: "1" }
    expect: { exit: 2, error: { code: unknown_param, says: "`rate`" } }

  a mistake does not hide those of the nodes after it:
    pipeline:
      nodes:
        rows: { type: source, rows: [{ n: 2 }] }
        wide: { type: transform, from: rows, columns: { x: first + 1 } }
        kept: { type: filter, from: wide, where: x > second }
        parted: { type: router, from: kept, routes: { big: x > third } }
        out: { type: load, from: parted.big, path: "${n}-${x}-${fourth}.csv" }
    expect: { exit: 2, says: ["`first`", "`second`", "`third`", "`fourth`", Found 4 errors] }

  a setting of the wrong kind does not hide its node's other mistakes:
    pipeline:
      connections: { api: { type: http, base_url: "http://127.0.0.1:1" } }
      nodes:
        rows: { type: source, rows: [{ n: 2 }] }
        call: { type: api_lookup, from: rows, connection: api, path: "x/${first}", concurrency: many }
        kept: { type: filter, from: rows, where: n > second, on_error: perhaps, max_failed: 5 }
        each:
          type: loop
          from: rows
          parallel: perhaps
          body: { inner: { type: filter, from: item, where: n > third } }
    expect: { exit: 2, says: ["`first`", "`second`", "`third`", "`concurrency`", "`parallel`", Found 6 errors] }

  nor those about the rows that a lookup looks in:
    pipeline:
      nodes:
        rows: { type: source, rows: [{ n: 2 }] }
        one: { type: lookup, from: rows, with: later, on: { n: first }, columns: [name, second], join: outer }
        two: { type: lookup, from: rows, with: third, on: n, join: outer }
        three: { type: lookup, from: rows, with: [later], on: { n: m } }
        each: { type: loop, from: rows, body: { four: { type: lookup, from: item, with: item, on: { n: fourth }, join: outer } } }
        later: { type: source, rows: [{ n: 2, name: x }] }
    expect: { exit: 2, says: ["`first`", "`second`", "`third`", "`fourth`", Found 8 errors] }

  nor those of a target that only Node Calls run:
    pipeline:
      connections: { api: { type: http, base_url: "http://127.0.0.1:1" } }
      nodes:
        rows: { type: source, rows: [{ n: 2 }] }
        get: { type: api_lookup, connection: api, path: "x/${first}", query: { a: "${n}${tag}", b: "${mended}" }, concurrency: many }
        wide: { type: transform, columns: { x: second + tag } }
        joined: { type: lookup, with: rows, on: { tag: third }, join: outer }
        each:
          type: loop
          from: rows
          body:
            one: { type: node_call, from: item, target: get, bindings: { tag: n, query.b: n } }
            two: { type: node_call, from: one, target: joined, bindings: { tag: 1 } }
            three: { type: node_call, from: item, target: wide, bindings: { tag: n }, cache: 5 }
    expect: { exit: 2, says: ["`first`", "`second`", "`third`", Found 6 errors] }

  what only follows from a setting of the wrong kind is not reported:
    pipeline:
      nodes:
        rows: { type: source, rows: [{ n: 2, doc: <a/> }] }
        wide: { type: transform, from: rows, columns: { x: [1], y: x + 1, z: first } }
        kept: { type: filter, from: wide, where: x > y }
        ruled:
          type: filter
          from: rows
          where: { rules: [5, { column: second, op: "=", value: 1 }] }
        sorted: { type: compute, from: rows, columns: share = n / 2, sort: [share] }
        parsed: { type: xml, from: rows, column: doc, namespaces: [p], fields: { a: "/p:a" } }
    expect: { exit: 2, says: ["`first`", "`second`", Found 6 errors] }

  a mistake in a target is told once:
    pipeline:
      nodes:
        rows: { type: source, rows: [{ n: 2 }] }
        text: { type: message, from: rows, template: "${n" }
        each: { type: loop, from: rows, body: { call: { type: node_call, from: item, target: text } } }
        out: { type: load, from: nowhere, path: out.csv }
    expect: { exit: 2, says: [invalid_template, unknown_node, Found 2 errors] }

  an unknown key is shown with the nearest name:
    pipeline: *calling
    change: { nodes.call.prefx: a_ }
    files: *people
    api: *any
    expect: { exit: 2, error: { code: unknown_key, node: call, says: "`prefix`" }, calls: 0 }

  a column that the header lacks is found before any call:
    pipeline: *calling
    change: { nodes.call.query.who: "${nmae}" }
    files: *people
    api: *any
    expect: { exit: 2, error: { code: unknown_column, node: call, says: "`name`" }, calls: 0 }

  a typo after declared columns costs no call:
    pipeline: *calling
    change: { nodes.call.columns.score: integer, nodes.good: { type: filter, from: call, where: scroe > 1 } }
    files: *people
    api: *any
    expect: { exit: 2, error: { code: unknown_column, node: good, says: "`score`" }, calls: 0 }

  a typo after a learning lookup costs few calls, and they are kept:
    pipeline: *calling
    change: { nodes.good: { type: filter, from: call, where: scroe > 1 } }
    files: { people.csv: { header: id, line: $n, count: 400 } }
    api: { GET /n/*: { body: { score: 5 }, delay: 10ms } }
    expect: { error: { code: unknown_column, node: good, says: "`score`" }, calls_at_most: 150 }
    then:
      - change: { nodes.good.where: score > 1 }
        api: { GET /n/*: { body: { score: 5 } } }
        expect: { counts: { good: { rows_in: 400 } }, calls_at_most: 399 }

  every mistake is reported at once:
    pipeline:
      nodes:
        rows: { type: source, rows: [{ id: 1, name: Ann }] }
        a: { type: fork, from: b }
        b: { type: fork, from: a }
        c: { type: fork, from: row }
        d: { type: fork, from: rows.rejected }
        e: { type: filter, from: rows, where: idd > 1 }
        f: { type: api_lookup, from: rows, connection: nowhere, path: x }
        g: { type: transform, from: rows, columns: { x: id + true } }
        h: { type: load, from: rows, path: "${id.csv" }
        i: { type: filter, where: "true" }
        j: { type: filtre, from: rows }
        k: { type: transform, from: rows, columns: { x: SYS('nothing') } }
        l: { type: transform, from: rows, columns: { x: UPPR(name) } }
        m: { type: filter, from: rows, where: id > }
        fine: { type: load, from: rows, path: fine.csv }
    expect:
      exit: 2
      absent: fine.csv
      says: [cycle, unknown_node, unknown_port, unknown_column, unknown_connection, type_mismatch, invalid_template,
             misplaced_node, unknown_node_type, unknown_variable, unknown_function, invalid_expression]

  after can close a cycle too:
    pipeline: *calling
    change: { nodes.people.after: [out] }
    files: *people
    api: *any
    expect: { exit: 2, error: { code: cycle }, calls: 0 }

  a node's name has no dot:
    pipeline: { nodes: { a.b: { type: source, rows: [] } } }
    expect: { exit: 2, error: { code: invalid_setting, says: dot } }

  a rest_write has no out port:
    pipeline: *calling
    change: { nodes.call.type: rest_write }
    files: *people
    api: *any
    expect: { exit: 2, error: { code: unknown_port, node: out }, calls: 0 }

  a duration needs its unit:
    pipeline: *calling
    change: { connections.api.timeout: 30 }
    files: *people
    api: *any
    expect: { exit: 2, error: { code: invalid_setting, says: 30s }, calls: 0 }

  a missing secret is named, and can be set for a resume:
    pipeline: *calling
    change: { connections.api.auth: { type: bearer, token: { secret: key } }, nodes.call.on_error: continue }
    files: *people
    api: *any
    expect: { error: { code: secret_missing, says: ROWCREW_SECRET_KEY }, calls: 0 }
    then:
      - secrets: { key: hush }
        expect: { headers: { Authorization: Bearer hush }, files: { out.csv: "id,name,ok\n1,Ann,true\n" } }

  a secret's file wins over its variable:
    pipeline: *calling
    change: { nodes.call.headers.X-Key: "{{secret.key}}" }
    files: { people.csv: "id\n1\n", vault/default/key: "from-the-file\n" }
    settings: { secrets_dir: vault }
    secrets: { key: from-the-variable }
    api: *any
    expect: { headers: { X-Key: from-the-file } }
