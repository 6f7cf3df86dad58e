version: 1
anchors:
  cache: &cache { type: cache, namespace: scores, key: id, value_column: score }
  known: &known { <<: *cache, from: ids }
  fetch: &fetch { type: api_lookup, from: known.miss, connection: api, path: "s/${id}" }
  lookup: &lookup
    nodes:
      ids: { type: source, path: ids.csv }
      known: *known
      fetch: *fetch
      out: { type: load, from: [known.hit, fetch], path: out.csv }
  writer: &writer
    nodes:
      given: { type: source, path: given.jsonl }
      store: { <<: *cache, from: given, mode: write }
  reader: &reader
    nodes:
      ids: { type: source, path: ids.csv }
      known: *known
      hits: { type: load, from: known.hit, path: hits.jsonl }
      misses: { type: load, from: known.miss, path: misses.jsonl }
  echo: &echo { GET /s/*: { body: '{"score": $*.50}' } }
cases:
  a reader writes back by itself, and the next run calls only for new keys:
    pipeline: *lookup
    files: { ids.csv: "id\n2\n1\n2\n" }
    api: *echo
    expect: { calls: 3, warnings: [], counts: { known: { cache_hits: 0, cache_misses: 3 } } }
    then:
      - new_run: true
        files: { ids.csv: "id\n3\n1\n2\n" }
        expect:
          requests: [GET /s/3]
          files: { out.csv: "id,score\n1,1.50\n2,2.50\n3,3.50\n" }
          counts: { known: { rows_in: 3, rows_out: 3, cache_hits: 2, cache_misses: 1 } }
      - { new_run: true, expect: { calls: 0, warnings: [], files: { out.csv: "id,score\n3,3.50\n1,1.50\n2,2.50\n" } } }

  a writer downstream takes the place of writing back:
    pipeline: *lookup
    change:
      nodes.twice: { type: transform, from: fetch, columns: { score: score * 2 } }
      nodes.store: { <<: *cache, from: twice, mode: write }
      nodes.out.from: [known.hit, store]
    files: { ids.csv: "id\n1\n" }
    api: *echo
    then: [{ new_run: true, expect: { calls: 0, files: { out.csv: "id,score\n1,3.00\n" } } }]

  what is written back is the first filling, under the key that missed:
    pipeline: *lookup
    change:
      nodes.moved: { type: transform, from: known.miss, columns: { id: id + 1 } }
      nodes.other: { <<: *fetch, from: moved, path: other }
      nodes.fetch.from: other
      nodes.twice: { type: transform, from: fetch, columns: { score: score * 2 } }
      nodes.out.from: [known.hit, twice]
    files: { ids.csv: "id\n1\n" }
    api: { GET /other: { body: { band: A } }, <<: *echo }
    expect: { warnings: [], files: { out.csv: "id,score,band\n2,5.00,A\n" } }
    then: [{ new_run: true, expect: { calls: 0, files: { out.csv: "id,score\n1,2.50\n" } } }]

  an input column of the value's name is stored only once a node has replaced it:
    pipeline:
      nodes:
        ids: { type: source, rows: [{ mail: A@x.org }] }
        known: { type: cache, from: ids, key: mail, value_column: mail }
        kept: { type: filter, from: known.miss, where: "mail <> ''" }
        tidy: { type: transform, from: kept, columns: { mail: LOWER(mail) } }
        out: { type: load, from: known.hit, path: out.csv }
    then: [{ new_run: true, expect: { files: { out.csv: "mail\na@x.org\n" } } }]

  a column that a union brings from the hits fills nothing:
    pipeline: *reader
    change:
      nodes.known.cache_nulls: true
      nodes.both: { type: fork, from: [known.hit, known.miss] }
      nodes.made: { type: transform, from: both, columns: { score: "COALESCE(score, id * 2)" } }
    files: { ids.csv: "id\n4\n" }
    then: [{ new_run: true, expect: { rows: { hits.jsonl: [{ id: 4, score: 8 }] } } }]

  answers that never have the value are warned of:
    pipeline: *lookup
    files: { ids.csv: "id\n1\n" }
    api: { GET /s/1: { body: { points: 1 } } }
    expect: { warnings: [{ code: never_cached, node: known }] }

  a Node Call reads and writes a cache:
    pipeline:
      nodes:
        ids: { type: source, rows: [{ id: 1, score: 5 }] }
        store: { <<: *cache, mode: write }
        peek: *cache
        each:
          type: loop
          from: ids
          body:
            put: { type: node_call, from: item, target: store }
            bare: { type: transform, from: put, drop: [score] }
            get: { type: node_call, from: bare, target: peek, port: hit }
        again: { <<: *cache, from: each, value_column: later }
        out: { type: load, from: again.hit, path: out.csv }
    expect: { files: { out.csv: "id,score,later\n1,5,5\n" } }

  a second cache on the miss branch fills the first:
    pipeline: *lookup
    change: { nodes.known.namespace: far }
    files: { ids.csv: "id\n1\n" }
    api: *echo
    then:
      - new_run: true
        files: { ids.csv: "id\n1\n2\n" }
        change:
          nodes.near: { <<: *known, namespace: near }
          nodes.known.from: near.miss
          nodes.out.from: [near.hit, known.hit, fetch]
        expect: { requests: [GET /s/2] }
      - { new_run: true, expect: { calls: 0, counts: { near: { cache_hits: 2 } } } }

  a miss branch that never fills the value is warned of:
    pipeline: *lookup
    change: { nodes.fetch.prefix: credit_, nodes.fetch.columns: { score: decimal(2) } }
    files: { ids.csv: "id\n1\n" }
    api: *echo
    expect: { warnings: [{ code: never_cached, node: known, says: score }] }

  a failed row is never stored, and a null only when asked:
    pipeline: *lookup
    change: { nodes.fetch.on_error: continue, nodes.fetch.empty_on: [404] }
    files: { ids.csv: "id\n1\n2\n3\n" }
    api: { GET /s/2: { status: 404 }, GET /s/3: { status: 400 }, <<: *echo }
    then:
      - { new_run: true, change: { nodes.known.cache_nulls: true }, expect: { requests: [GET /s/2, GET /s/3] } }
      - { new_run: true, expect: { requests: [GET /s/3], files: { out.csv: "id,score\n1,1.50\n2,\n3,\n" } } }

  no answer having records is cached too:
    pipeline: *lookup
    change: { nodes.known.cache_nulls: true }
    files: { ids.csv: "id\n1\n" }
    api: { GET /s/1: { status: 204 } }
    then: [{ new_run: true, expect: { calls: 0 } }]

  a failed row stays unstored when it is given a value, sorted and united:
    pipeline: *lookup
    change:
      nodes.fetch.on_error: continue
      nodes.patched: { type: transform, from: fetch, columns: { score: "COALESCE(score, 0)" } }
      nodes.sorted: { type: compute, from: patched, mode: derive, sort: [id desc] }
      nodes.store: { <<: *cache, from: [known.hit, sorted], mode: write, write_policy: always }
    files: { ids.csv: "id\n1\n2\n3\n" }
    api: { GET /s/2: { status: 400 }, <<: *echo }
    then: [{ new_run: true, expect: { requests: [GET /s/2] } }]

  values of every type come back as they were:
    pipeline:
      nodes:
        given:
          type: source
          rows: [{ t: "007", i: 9007199254740993, d: 19.90, f: 1e300, b: true, day: "2024-01-31", at: "2024-01-31T10:00:00.000001Z", j: { a: [1.10] }, n: null }]
          columns: { f: float, day: date, at: timestamp }
        store: { type: cache, from: given, mode: write, key: "''", value_column: &all "t, i, d, f, b, day, at, j, n" }
        one: { type: source, rows: [{ id: 1 }] }
        known: { type: cache, from: one, after: [store], key: "''", value_column: *all }
        used: { type: transform, from: known.hit, columns: { year: "DATE_PART('year', day)", a: "j.a[0]", d2: d * 2 } }
        out: { type: load, from: used, path: out.csv }
    expect:
      warnings: []
      files:
        out.csv: |
          id,t,i,d,f,b,day,at,j,n,year,a,d2
          1,007,9007199254740993,19.90,1e300,true,2024-01-31,2024-01-31T10:00:00.000001Z,"{""a"":[1.10]}",,2024,1.10,39.80

  values of several runs unite exactly, or are converted to value_type:
    pipeline: *writer
    files: { given.jsonl: '{"id":1,"score":7}' }
    then:
      - { new_run: true, files: { given.jsonl: '{"id":2,"score":0.25}' } }
      - { new_run: true, files: { given.jsonl: '{"id":3,"score":"08"}' } }
      - new_run: true
        pipeline: *reader
        files: { ids.csv: "id\n1\n2\n" }
        expect: { warnings: [], rows: { hits.jsonl: [{ id: 1, score: 7 }, { id: 2, score: 0.25 }] } }
      - new_run: true
        files: { ids.csv: "id\n1\n2\n3\n" }
        expect:
          warnings: [{ code: mixed_types, node: known }]
          rows: { hits.jsonl: [{ id: 1, score: 7 }, { id: 2, score: 0.25 }, { id: 3, score: "08" }] }
      - new_run: true
        change: { nodes.known.value_type: text }
        expect: { rows: { hits.jsonl: [{ id: 1, score: "7" }, { id: 2, score: "0.25" }, { id: 3, score: "08" }] } }
      - new_run: true
        change: { nodes.known.value_type: decimal }
        expect: { rows: { hits.jsonl: [{ id: 1, score: 7 }, { id: 2, score: 0.25 }, { id: 3, score: 8 }] } }
      - new_run: true
        change: { nodes.known.value_type: integer }
        expect: { error: { code: invalid_value, node: known, says: [row 2, "0.25", value_type] } }
      - change: { nodes.known.on_error: continue }
        expect: { rows: { hits.jsonl: [{ id: 1, score: 7 }, { id: 3, score: 8 }], misses.jsonl: [{ id: 2 }] } }

  a key's first row wins, or with always its last, and a reader above sees neither:
    pipeline:
      nodes:
        ids: { type: source, path: ids.csv, columns: { n: integer } }
        known: { <<: *known, key: n % 2 }
        next: { type: transform, from: [known.hit, known.miss], columns: { score: n } }
        store: { <<: *cache, from: next, mode: write, key: n % 2 }
        again: { <<: *cache, from: store, key: n % 2 }
        above: &range { type: compute, from: known.hit, mode: group_by, aggregates: { low: MIN(score), high: MAX(score) } }
        below: { <<: *range, from: again.hit }
        out: { type: load, from: [above, below], path: out.csv }
    files: { ids.csv: { header: n, line: $n, count: 60 } }
    expect: { files: { out.csv: "low,high\n,\n1,2\n" } }
    then:
      - new_run: true
        change: { nodes.store.write_policy: always }
        expect: { files: { out.csv: "low,high\n1,2\n59,60\n" } }
      - { new_run: true, expect: { files: { out.csv: "low,high\n59,60\n59,60\n" } } }

  a null key misses, and a key that fails follows on_error:
    pipeline: *reader
    change:
      nodes.known.key: 6 / id
      nodes.failed: { type: load, from: known.error, path: failed.csv }
      nodes.store: { <<: *cache, from: known.miss, mode: write, key: id, value_column: name }
    files: { ids.csv: "id,name\n,a\n0,b\n" }
    expect:
      rows: { hits.jsonl: [], misses.jsonl: [{ id: null, name: a }] }
      counts: { known: { rows_failed: 1, cache_misses: 1 }, store: { rows_out: 1 } }

  an entry that lacks a column is fetched again, once:
    pipeline: *lookup
    files: { ids.csv: "id\n1\n" }
    api: { GET /s/1: { body: { score: 1, band: A } } }
    then:
      - { new_run: true, change: { nodes.known.value_column: [band, score] }, expect: { calls: 1 } }
      - { new_run: true, expect: { calls: 0, files: { out.csv: "id,band,score\n1,A,1\n" } } }

  a named namespace may be read under another column's name:
    pipeline: *writer
    change: { nodes.store.namespace: "{{param.of}}", params.of: { default: scores } }
    files: { given.jsonl: '{"id":1,"score":7}' }
    then:
      - new_run: true
        pipeline: *reader
        change: { nodes.known.value_column: earlier }
        files: { ids.csv: "id\n1\n" }
        expect: { rows: { hits.jsonl: [{ id: 1, earlier: 7 }] } }

  a resume keeps the hits and misses that the run had:
    pipeline: *lookup
    change:
      nodes.out: { type: rest_write, from: [known.hit, fetch], connection: api, path: "pay/${id}", concurrency: 1 }
    files: { ids.csv: "id\n1\n2\n" }
    api: { POST /pay/2: [{ status: 400 }, {}], POST /pay/1: {}, <<: *echo }
    expect: { error: { code: http_status, node: out } }
    then:
      - change: { nodes.known.ttl_seconds: 600 }
        expect: { requests: ['POST /pay/2 {"id":2,"score":2.50}'], counts: { known: { cache_misses: 2 } } }

  in a Loop a later iteration sees what an earlier one stored:
    pipeline:
      nodes:
        ids: { type: source, path: ids.csv }
        each:
          type: loop
          from: ids
          parallel: false
          body:
            known: { <<: *cache, from: item }
            fetch: *fetch
            both: { type: fork, from: [known.hit, fetch] }
        out: { type: load, from: each, path: out.csv }
    files: { ids.csv: "id\n1\n2\n1\n2\n1\n" }
    api: *echo
    expect:
      requests: [GET /s/1, GET /s/2]
      files: { out.csv: "id,score\n1,1.50\n2,2.50\n1,1.50\n2,2.50\n1,1.50\n" }
      counts: { known: { cache_hits: 3, cache_misses: 2 } }
      warnings: []
    then: [{ new_run: true, expect: { calls: 0, warnings: [], counts: { known: { cache_hits: 5 } } } }]

  in a Loop always makes a counter:
    pipeline:
      nodes:
        ids: { type: source, path: ids.csv }
        each:
          type: loop
          from: ids
          parallel: false
          body:
            known: { <<: *cache, from: item, key: "'count'" }
            next: { type: transform, from: [known.hit, known.miss], columns: { score: "COALESCE(score, 0) + 1" } }
            store: { <<: *cache, from: next, key: "'count'", mode: write, write_policy: always }
        out: { type: load, from: each, path: out.csv }
    files: { ids.csv: "id\n7\n8\n9\n" }
    expect: { files: { out.csv: "id,score\n7,1\n8,2\n9,3\n" } }

  a Loop on the miss branch is written back, but for its failed rows:
    pipeline: *lookup
    change:
      nodes.fetch: { type: loop, from: known.miss, body: { call: { <<: *fetch, from: item, on_error: continue } } }
      nodes.known.cache_nulls: true
    files: { ids.csv: "id\n1\n2\n" }
    api: { GET /s/2: { status: 400 }, <<: *echo }
    then: [{ new_run: true, expect: { requests: [GET /s/2] } }]

  mistakes in the settings are all found at once:
    pipeline:
      nodes:
        ids: { type: source, rows: [{ id: 1 }] }
        a: { <<: *known, key: nope, ttl_seconds: 0, namespace: "${id}" }
        b: { <<: *known, mode: write, namespace: "call:x" }
        c: { <<: *known, value_column: [x, y], value_type: [text, text, text] }
        d: { <<: *known, mode: write }
    expect:
      exit: 2
      error: { code: invalid_setting }
      says: ["`nope`", not above 0, cannot depend on the row, Node Calls', has 3 types, "unknown column `score`"]

  the example cache-scores:
    pipeline: ../../examples/cache-scores/pipeline.yaml
    params: { api: $API }
    api: { GET /score/0: { status: 404 }, GET /score/*: { body: { score: 700, limit: 2500.50 } } }
    expect: { calls: 3 }
    then: [{ new_run: true, params: { api: $API }, expect: { requests: [GET /score/0] } }]

  the example cache-rates:
    pipeline: ../../examples/cache-rates/pipeline.yaml
    expect:
      warnings: []
      files:
        out/priced.csv: "order,currency,amount,rate,euros\n1,USD,100.00,0.9200,92.00\n3,GBP,10.00,1.1700,11.70\n"
        out/unpriced.csv: "order,currency,amount\n2,CHF,80.00\n"

  code that guesses or loses the key that missed is named:
    pipeline:
      nodes:
        ids: { type: source, rows: [{ id: 1 }, { id: 2 }] }
        known: *known
        js: { type: code, from: known.miss, code: "return items.map((item) => ({ score: item.json.id }))" }
    expect: { warnings: [{ code: never_cached, says: "`js`" }] }
    then:
      - new_run: true
        change: { nodes.known.namespace: second, nodes.js.code: "return [{ score: 1 }]" }
        expect: { warnings: [{ code: never_cached, says: "`js`" }] }
      - new_run: true
        change: { nodes.known.namespace: third, nodes.js.code: "return [{ score: 1, pairedItem: 1 }]" }
        expect: { warnings: [] }

  fresh rows from code are stored only where they show the key that missed in their place:
    pipeline: &scripted
      nodes:
        ids: { type: source, rows: [{ id: 1 }, { id: 2 }, { id: 3 }] }
        known: *known
        js: { type: code, from: known.miss, code: "return items.map(({ json }) => ({ id: json.id, score: json.id * 10 })).reverse()" }
        hits: { type: load, from: known.hit, path: hits.jsonl }
    expect: { warnings: [{ code: never_cached, node: known, says: "`js`" }] }
    then:
      - new_run: true
        change: { nodes.js.code: "return items.map(({ json }) => ({ id: json.id, score: json.id * 10 }))" }
        expect: { warnings: [], rows: { hits.jsonl: [{ id: 2, score: 20 }] } }
      - new_run: true
        expect: { rows: { hits.jsonl: [{ id: 1, score: 10 }, { id: 2, score: 20 }, { id: 3, score: 30 }] } }

  of several fresh rows for one miss, only the one that shows its key is stored:
    pipeline: *scripted
    change: { nodes.ids.rows: [{ id: 1 }], nodes.js.code: "return [{ id: 2, score: 20 }, { id: 1, score: 10 }]" }
    expect: { warnings: [{ code: never_cached }] }
    then: [{ new_run: true, expect: { rows: { hits.jsonl: [{ id: 1, score: 10 }] } } }]

  a guessed key stays a guess behind another cache:
    pipeline: *scripted
    change:
      nodes.js.code: "return items.map(({ json }) => ({ n: json.id })).reverse()"
      nodes.other: { type: cache, from: js, namespace: other, key: n, value_column: unused }
      nodes.calc: { type: transform, from: other.miss, columns: { score: n * 10 } }
    expect: { warnings: [{ code: never_cached }] }
    then: [{ new_run: true, expect: { rows: { hits.jsonl: [] } } }]

  a key that reads a link confirms no guess:
    pipeline: *scripted
    change: { nodes.known.key: "$('ids').item.id" }
    expect: { warnings: [{ code: never_cached }] }
    then: [{ new_run: true, expect: { rows: { hits.jsonl: [] } } }]
