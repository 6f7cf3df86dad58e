# Sorts, windows and Buffer All.
version: 1
anchors:
  - &scores
    type: source
    rows:
      - { id: 1, team: b, points: 2.50 }
      - { id: 2, team: a, points: null }
      - { id: 3, team: b, points: 10.00 }
      - { id: 4, team: null, points: 2.50 }
      - { id: 5, team: b, points: 10.00 }
      - { id: 6, team: a, points: -1.25 }
      - { id: 7, team: null, points: 0.00 }
      - { id: 8, team: b, points: 2.50 }
  - &out { type: load, from: it, path: out.csv }
cases:
  a sort is stable and has nulls last both ways:
    pipeline:
      nodes:
        scores: *scores
        down: { type: compute, from: scores, mode: derive, sort: [points desc] }
        up: { type: compute, from: scores, sort: "team; points" }
        it: { type: transform, from: [down, up], select: id }
        out: *out
    expect:
      files: { out.csv: "id\n3\n5\n1\n4\n8\n7\n6\n2\n6\n2\n1\n8\n3\n5\n7\n4\n" }
      counts: { down: { rows_in: 8, rows_out: 8 } }

  a sort of a union keeps the first arm ahead in a tie:
    pipeline:
      nodes:
        a: { type: source, rows: [{ n: 2, arm: a }, { n: 1, arm: a }] }
        b: { type: source, rows: [{ n: 1.0, arm: b }, { n: 1.5, arm: b }] }
        it: { type: compute, from: [b, a], sort: n }
        out: *out
    expect: { files: { out.csv: "n,arm\n1,b\n1,a\n1.5,b\n2,a\n" } }

  json values sort by value and stay as they were written:
    pipeline:
      nodes:
        people: { type: source, path: people.jsonl }
        it: { type: compute, from: people, columns: { about: about.age }, sort: about }
        out: *out
    files:
      people.jsonl: |
        {"about": {"age": 10}}
        {"about": {"age": "unknown"}}
        {"about": {}}
        {"about": {"age": 9.50}}
    expect: { rows: { out.jsonl: [{ about: 9.50 }, { about: 10 }, { about: unknown }, { about: null }] } }
    change: { nodes.out.path: out.jsonl }

  derive with no sort keeps the order:
    pipeline:
      nodes:
        ids: { type: source, rows: [{ id: 2 }, { id: 1 }] }
        it: { type: compute, from: ids, mode: derive, columns: { twice: id * 2, more: twice + 1 } }
        out: *out
    expect: { files: { out.csv: "id,twice,more\n2,4,5\n1,2,3\n" } }

  a row that fails before a sort leaves by error:
    pipeline:
      nodes:
        ids: { type: source, rows: [{ id: 2 }, { id: 0 }, { id: 4 }] }
        it: { type: compute, from: ids, columns: { share: 8 / id }, sort: share }
        out: *out
        codes: { type: transform, from: it.error, select: [id, error_code] }
        failed: { type: load, from: codes, path: failed.csv }
    expect:
      files: { out.csv: "id,share\n4,2\n2,4\n", failed.csv: "id,error_code\n0,division_by_zero\n" }
      counts: { it: { rows_in: 3, rows_out: 2, rows_failed: 1 } }

  a failure after a sort names the row by its new place:
    pipeline:
      nodes:
        scores: *scores
        sorted: { type: compute, from: scores, sort: points }
        it: { type: transform, from: sorted, columns: { x: 1 / points } }
        out: *out
    expect: { error: { code: division_by_zero, node: it, says: row 2 }, absent: [out.csv] }

  a failure after a window is numbered across chunks:
    pipeline:
      nodes:
        ids: { type: source, path: ids.csv }
        ranked: { type: compute, from: ids, mode: window, order_by: id desc, columns: { n: row_number } }
        even: { type: filter, from: ranked, where: id % 2 = 0 }
        it: { type: transform, from: even, columns: { x: 1 / (n - 3) } }
        out: *out
    files: { ids.csv: { header: id, line: $n, count: 20 } }
    expect: { error: { code: division_by_zero, node: it }, says: "row 9 (row 18 of `ids`)", absent: [out.csv] }

  in a loop a sort, a window and buffer all cover one iteration:
    pipeline:
      nodes:
        lists: { type: source, rows: [{ all: [3, 1, 3] }, { all: [] }, { all: [9, 8] }] }
        it:
          type: loop
          from: lists
          body:
            each: { type: loop, from: item, over: all, item_variable: one, body: { same: { type: fork, from: one } } }
            held: { type: fork, from: each, mode: buffer_all }
            sorted: { type: compute, from: held, sort: value }
            ranked: { type: compute, from: sorted, mode: window, order_by: value desc, columns: { r: rank } }
        out: *out
    expect: { files: { out.csv: "value,r\n1,3\n3,1\n3,1\n8,2\n9,1\n" } }

  sorted rows are sent in their new order and only once across a resume:
    pipeline:
      nodes:
        scores: *scores
        sorted: { type: compute, from: scores, sort: id desc }
        send: { type: rest_write, from: sorted, connection: api, path: ids, batch_size: 4, item: "${id}", concurrency: 1, max_calls: 1 }
    api: { POST /ids: { status: 200 } }
    expect: { error: { code: budget_spent }, requests: ["POST /ids [8,7,6,5]"] }
    then:
      - change: { nodes.send.max_calls: 2 }
        expect: { requests: ["POST /ids [4,3,2,1]"] }

  dates in another spelling are not sorted as text:
    pipeline:
      nodes:
        days: { type: source, path: days.csv }
        it: { type: compute, from: days, sort: day }
        out: *out
    files: { days.csv: "day\n31.01.2024\n01.02.2024\n" }
    expect: { error: { code: type_mismatch, node: it, says: 31.01.2024 }, absent: [out.csv] }

  a window ranks within each partition and keeps the order:
    pipeline:
      nodes:
        scores: *scores
        it:
          type: compute
          from: scores
          mode: window
          partition_by: team
          order_by: [points desc]
          columns: { n: row_number, points: rank, dense: dense_rank }
        out: *out
    expect:
      files:
        out.csv: |
          id,team,points,n,dense
          1,b,3,3,2
          2,a,2,2,2
          3,b,1,1,1
          4,,1,1,1
          5,b,1,2,1
          6,a,1,1,1
          7,,2,2,2
          8,b,3,4,2

  a window with no keys numbers the whole stream:
    pipeline:
      nodes:
        ids: { type: source, path: ids.csv }
        it: { type: compute, from: ids, mode: window, columns: { n: row_number } }
        out: *out
    files: { ids.csv: { header: id, line: $n0, count: 30 } }
    expect: { files: { out.csv: { header: "id,n", line: "$n0,$n", count: 30 } } }

  an empty stream keeps its columns:
    pipeline:
      nodes:
        none: { type: source, path: none.csv }
        sorted: { type: compute, from: none, sort: a }
        ranked: { type: compute, from: sorted, mode: window, order_by: b, columns: { r: rank } }
        it: { type: fork, from: ranked, mode: buffer_all }
        out: *out
    files: { none.csv: "a,b\n" }
    expect: { files: { out.csv: "a,b,r\n" } }

  a setting of another mode is refused:
    pipeline:
      nodes:
        scores: *scores
        it: { type: compute, from: scores, keys: team }
    expect: { error: { code: invalid_setting, node: it, says: "mode: group_by" }, exit: 2 }

  buffer all passes on every row of a union in order:
    pipeline:
      nodes:
        ids: { type: source, path: ids.csv }
        low: { type: filter, from: ids, where: id <= 9 }
        it: { type: fork, from: [low, low.rejected], mode: buffer_all }
        out: *out
    files: { ids.csv: &ids { header: id, line: $n, count: 20 } }
    expect: { files: { out.csv: *ids } }
