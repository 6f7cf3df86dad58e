# Types, expressions and conditions.
version: 1
anchors:
  - &computing
    nodes:
      rows: { type: source, path: in.csv }
      calc: { type: transform, from: rows, columns: { x: v } }
      out: { type: load, from: calc, path: out.jsonl }
  - &copying
    nodes:
      rows: { type: source, path: in.csv }
      out: { type: load, from: rows, path: out.jsonl }
  - &filtering
    nodes:
      rows: { type: source, path: in.csv }
      keep: { type: filter, from: rows, where: "true" }
      brief: { type: transform, from: keep, select: id }
      out: { type: load, from: brief, path: out.csv }
  - &towns { in.csv: "id,town,size\n1,Oslo,700\n2,Osaka,2700\n3,,15\n4,Lagos,\n" }
cases:
  a type is learned from the last row too:
    pipeline: *copying
    files: { in.csv: "a,b,c\n1,1,1\n2,2,2\n3,3,3\n4,4,4\n5,5,5\n6,6,6\n7,7,7\n8,8,8\n09,9.25,9\n" }
    expect:
      rows:
        out.jsonl: [{ a: "1", b: 1, c: 1 }, { a: "2", b: 2, c: 2 }, { a: "3", b: 3, c: 3 }, { a: "4", b: 4, c: 4 },
                    { a: "5", b: 5, c: 5 }, { a: "6", b: 6, c: 6 }, { a: "7", b: 7, c: 7 }, { a: "8", b: 8, c: 8 },
                    { a: "09", b: 9.25, c: 9 }]

  spellings that a number would lose stay text:
    pipeline: *copying
    files: { in.csv: "phone,power,fixed,loose,huge,gap\n+44,2e3,3.10,3.10,9223372036854775808,NA\n44,2,4.00,4.5,1,\n" }
    expect:
      rows:
        out.jsonl:
          - { phone: "+44", power: "2e3", fixed: 3.10, loose: 3.1, huge: 9223372036854775808, gap: NA }
          - { phone: "44", power: "2", fixed: 4.00, loose: 4.5, huge: 1, gap: null }

  null_values are null:
    pipeline: *copying
    change: { nodes.rows.null_values: [NA] }
    files: { in.csv: "id,v\n1,NA\n2,3\n" }
    expect: { rows: { out.jsonl: [{ id: 1, v: null }, { id: 2, v: 3 }] } }

  JSON keeps strings, digits and mixed kinds:
    pipeline: *copying
    change: { nodes.rows.path: in.jsonl }
    files:
      in.jsonl: |
        {"s": "12", "n": 0.12345678901234567890123, "m": 1.50}
        {"s": "13", "m": "x", "late": {"a": [1.0]}}
    expect:
      rows:
        out.jsonl:
          - { s: "12", n: 0.12345678901234567890123, m: 1.50, late: null }
          - { s: "13", n: null, m: x, late: { a: [1.0] } }

  a value that does not fit its declared type is a failed row:
    pipeline: *copying
    change: { nodes.rows.columns.v: integer }
    files: { in.csv: "id,v\n1,7\n2,7.5\n" }
    expect: { error: { code: invalid_value, node: rows, says: [row 2, "7.5"] } }
    then:
      - change: { nodes.rows.columns.v: decimal(2) }
        expect: { rows: { out.jsonl: [{ id: 1, v: 7.00 }, { id: 2, v: 7.50 }] } }

  ordering by dates in another spelling shows how to declare them:
    pipeline: *computing
    change: { nodes.calc.columns.x: "v > '2031-02-01'" }
    files: { in.csv: "v\n28.01.2031\n03.02.2031\n" }
    expect: { error: { code: type_mismatch, node: calc, says: date } }
    then:
      - change: { nodes.rows.columns.v: date }
        expect: { rows: { out.jsonl: [{ v: 2031-01-28, x: false }, { v: 2031-02-03, x: true }] } }

  day or month first is never guessed:
    pipeline: *copying
    change: { nodes.rows.columns.v: date }
    files: { in.csv: "v\n\n03/02/2031\n" }
    expect: { error: { code: ambiguous_file, says: ["in.csv, line 3", format] } }
    then:
      - change: { nodes.rows.columns.v: { type: date, format: "%d/%m/%Y" } }
        expect: { rows: { out.jsonl: [{ v: 2031-02-03 }] } }

  local times are read in their zone:
    pipeline: *copying
    change: { nodes.rows.columns.v: timestamp, nodes.rows.timezone: Europe/Berlin }
    files: { in.csv: "v\n2024-01-15 12:00\n2024-07-15 12:00\n" }
    expect: { rows: { out.jsonl: [{ v: "2024-01-15T11:00:00Z" }, { v: "2024-07-15T10:00:00Z" }] } }

  arithmetic is exact:
    pipeline: *computing
    change: { nodes.calc.columns: { sum: v + 0.2, half: 9 / 2, third: 1 / 3, product: v * v } }
    files: { in.csv: "v\n0.1\n" }
    expect: { rows: { out.jsonl: [{ v: 0.1, sum: 0.3, half: 4.5, third: 0.333333333333, product: 0.01 }] } }

  overflow fails its row:
    pipeline: *computing
    change: { nodes.calc.columns.x: v + 1 }
    files: { in.csv: "v\n1\n9223372036854775807\n" }
    expect: { error: { code: overflow, node: calc, says: row 2 } }

  a failed cast fails its row:
    pipeline: *computing
    change: { nodes.calc.columns.x: CAST(v AS INTEGER), nodes.calc.on_error: continue }
    files: { in.csv: "v\n12\ntwelve\n" }
    expect: { rows: { out.jsonl: [{ v: "12", x: 12 }, { v: twelve, x: null }] }, counts: { calc: { rows_failed: 1 } } }

  a branch that is not taken cannot fail:
    pipeline: *computing
    change: { nodes.calc.columns: { a: "IF(v = 0, 0, 8 / v)", b: CASE WHEN v <> 0 THEN 8 / v END } }
    files: { in.csv: "v\n0\n4\n" }
    expect: { rows: { out.jsonl: [{ v: 0, a: 0, b: null }, { v: 4, a: 2, b: 2 }] } }

  words are columns and quotes are text:
    pipeline: *computing
    change: { nodes.calc.columns: { a: '"v"', b: "CONCAT(`Due Day`, '-', gap, V)", c: LENGTH(v) }, nodes.calc.select: "a; b\nc" }
    files: { in.csv: "v,Due Day,gap\n123,Mon,\n" }
    expect: { rows: { out.jsonl: [{ a: v, b: Mon-123, c: 3 }] }, warnings: [{ code: quoted_column, node: calc }] }

  paths read into json:
    pipeline: *computing
    change:
      nodes.rows: { type: source, rows: [{ v: { city: Rome, tags: [a, b], n: 2 } }, { v: { tags: [] } }] }
      nodes.calc.columns: { city: v.city, tag: "v.tags[0]", text: TO_JSON(v.tags), back: PARSE_JSON(text) }
      nodes.calc.drop: v
    expect:
      rows: { out.jsonl: [{ city: Rome, tag: a, text: '["a","b"]', back: [a, b] }, { city: null, tag: null, text: "[]", back: [] }] }

  SYS knows the run:
    pipeline: *computing
    change: { name: nightly, nodes.calc.columns.x: "CONCAT(SYS('pipeline.name'), '/', SYS('node.name'), '/', SYS('execution.mode'))" }
    files: { in.csv: "v\n1\n" }
    expect: { rows: { out.jsonl: [{ v: 1, x: nightly/calc/run }] } }

  different parts never give one cache key:
    pipeline: *computing
    change:
      nodes.calc.columns:
        joined: "CACHE_KEY('a', v)"
        x: "CACHE_KEY(joined, 'c') = CACHE_KEY('a', v, 'c') OR CACHE_KEY(NULL, v) = CACHE_KEY('', v)"
    files: { in.csv: "v\n1\n" }
    expect: { rows: { out.jsonl: [{ v: 1, joined: "a\u00011", x: false }] } }

  a transform computes in order, then renames, drops and selects:
    pipeline: *computing
    change:
      nodes.calc: { type: transform, from: rows, select: [last, v], drop: w, rename: { x: last }, columns: { v: v + 1, x: v * w } }
    files: { in.csv: "v,w\n1,5\n" }
    expect: { rows: { out.jsonl: [{ last: 10, v: 2 }] } }

  a null condition is false:
    pipeline: *filtering
    change: { nodes.keep.where: NOT size > 1000 }
    files: *towns
    expect: { files: { out.csv: "id\n1\n3\n" } }

  all rules must match:
    pipeline: *filtering
    change:
      nodes.keep.where:
        match: all
        rules: [{ column: town, op: starts_with, value: Os }, { column: size, op: not_in, value: [15, 700] }]
    files: *towns
    expect: { files: { out.csv: "id\n2\n" } }

  any rule may match:
    pipeline: *filtering
    change:
      nodes.keep.where: { match: any, rules: [{ column: town, op: is_empty }, { column: town, op: matches, value: "^L.*s$" }] }
    files: *towns
    expect: { files: { out.csv: "id\n3\n4\n" } }
