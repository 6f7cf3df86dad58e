# How rows flow between nodes.
version: 1
anchors:
  - &nothing { type: source, path: none.csv }
cases:
  a union has all rows of the first and then of the second:
    pipeline:
      nodes:
        a: { type: source, rows: [{ id: 1, x: a }, { id: 2, x: b }] }
        b: { type: source, rows: [{ y: true, id: 0.5 }] }
        out: { type: load, from: [b, a], path: out.jsonl }
    expect:
      rows: { out.jsonl: [{ y: true, id: 0.5, x: null }, { y: null, id: 1, x: a }, { y: null, id: 2, x: b }] }

  a union keeps its order when the first arm is slower:
    pipeline:
      nodes:
        ids: { type: source, rows: [{ id: 1 }, { id: 2 }, { id: 3 }, { id: 4 }] }
        even: { type: filter, from: ids, where: id % 2 = 0 }
        slow: { type: api_lookup, from: even, connection: api, path: "n/${id}", columns: { n: integer } }
        out: { type: load, from: [slow, even.rejected], path: out.csv }
    api: { GET /n/*: { body: '{"n": $*0}', delay: 100ms } }
    expect: { files: { out.csv: "id,n\n2,20\n4,40\n1,\n3,\n" } }

  a union of text and numbers keeps each value as it was:
    pipeline:
      nodes:
        a: { type: source, rows: [{ v: "007" }] }
        b: { type: source, rows: [{ v: 7.50 }] }
        c: { type: source, rows: [{ v: null }] }
        out: { type: load, from: [a, b, c], path: out.jsonl }
    expect: { rows: { out.jsonl: [{ v: "007" }, { v: 7.50 }, { v: null }] }, warnings: [{ code: mixed_types }] }

  every reader of a port gets every row:
    pipeline:
      nodes:
        ids: { type: source, path: ids.csv }
        copy: { type: fork, from: ids }
        double: { type: transform, from: copy, columns: { id: id * 10 } }
        a: { type: load, from: copy, path: a.csv }
        b: { type: load, from: double, path: b.csv }
    files: { ids.csv: &ids { header: id, line: $n, count: 16 } }
    expect: { files: { a.csv: *ids, b.csv: { header: id, line: $n0, count: 16 } } }

  a router sends a row to its first match or with all to each:
    pipeline: &routing
      nodes:
        rows: { type: source, rows: [{ n: 50 }, { n: 5 }, { n: null }, { n: 500 }] }
        route: { type: router, from: rows, routes: { large: n > 100, medium: n > 10 } }
        out: { type: load, from: [route.large, route.medium, route.default], path: out.jsonl }
    expect: { rows: { out.jsonl: [{ n: 500 }, { n: 50 }, { n: 5 }, { n: null }] } }

  a router in mode all copies a row to each match:
    pipeline: *routing
    change: { nodes.route.mode: all }
    expect: { rows: { out.jsonl: [{ n: 500 }, { n: 50 }, { n: 500 }, { n: 5 }, { n: null }] } }

  an empty stream keeps its columns and makes no call:
    pipeline:
      nodes:
        none: *nothing
        wide: { type: transform, from: none, columns: { next: id + 1 } }
        call: { type: api_lookup, from: wide, connection: api, path: "n/${id}", columns: { n: integer }, status_column: s }
        send: { type: rest_write, from: call, connection: api, path: n, batch_size: 5 }
        csv: { type: load, from: call, path: out.csv }
        json: { type: load, from: call, path: out.jsonl }
    files: { none.csv: "id,name\n" }
    api: { "*": {} }
    expect: { files: { out.csv: "id,name,next,n,s\n", out.jsonl: "" }, calls: 0 }

  a learning lookup of no rows lets later nodes read any column:
    pipeline:
      nodes:
        none: *nothing
        call: { type: api_lookup, from: none, connection: api, path: "n/${id}" }
        wide: { type: transform, from: call, columns: { more: score + 1 }, select: "id, more" }
        out: { type: load, from: wide, path: out.csv }
    files: { none.csv: "id\n" }
    api: { "*": {} }
    expect: { files: { out.csv: "id,more\n" }, calls: 0 }

  a filter, a union, an expanding lookup and a batched write ignore the chunks:
    pipeline:
      nodes:
        ids: { type: source, path: ids.csv }
        third: { type: filter, from: ids, where: id % 3 = 0 }
        extra: { type: source, rows: [{ id: 100 }, { id: 2 }] }
        parts: { type: api_lookup, from: [third, extra], connection: api, path: "parts/${id}", expand: true }
        send: { type: rest_write, from: parts, connection: api, path: batch, batch_size: 5, item: '"${id}${part}"' }
    files: { ids.csv: { header: id, line: $n, count: 20 } }
    api:
      GET /parts/3: { body: [{ part: a }, { part: b }, { part: c }], delay: 50ms }
      GET /parts/9: { body: [] }
      GET /parts/*: { body: [{ part: a }, { part: b }] }
      POST /batch: {}
    expect:
      counts: { parts: { rows_in: 8, rows_out: 16 }, send: { rows_in: 16, rows_out: 16 } }
      requests:
        - GET /parts/3
        - GET /parts/6
        - GET /parts/9
        - GET /parts/12
        - GET /parts/15
        - GET /parts/18
        - GET /parts/100
        - GET /parts/2
        - POST /batch ["3a","3b","3c","6a","6b"]
        - POST /batch ["9","12a","12b","15a","15b"]
        - POST /batch ["18a","18b","100a","100b","2a"]
        - POST /batch ["2b"]
