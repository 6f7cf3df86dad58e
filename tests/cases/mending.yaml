# Changes to a pipeline between a run and its resume, none of which may cost a second write or leave an old value.
version: 1
anchors:
  - &paying
    nodes:
      ids: { type: source, path: ids.csv }
      kept: { type: filter, from: ids, where: "true" }
      pay: { type: api_lookup, from: kept, connection: api, method: POST, path: "pay/${id}", concurrency: 1 }
      out: { type: load, from: pay, path: out.csv }
  - &batching
    nodes:
      ids: { type: source, path: ids.csv }
      kept: { type: filter, from: ids, where: "true" }
      pay: { type: rest_write, from: kept, connection: api, path: pay, batch_size: 2, item: "${id}", concurrency: 1 }
  - &four { ids.csv: "id\n1\n2\n3\n4\n" }
  - &paid { body: { paid: true } }
  - &third_refused { POST /pay/3: [{ status: 400 }, *paid], POST /pay/*: *paid }
  - &stopped { error: { code: http_status, node: pay }, calls: 3 }
  - &all_paid { out.csv: { header: "id,paid", line: "$n,true", count: 4 } }
cases:
  the row that stopped the run can be filtered out:
    pipeline: *paying
    files: *four
    api: *third_refused
    expect: *stopped
    then:
      - change: { nodes.kept.where: id <> 3 }
        expect: { requests: [POST /pay/4], files: { out.csv: "id,paid\n1,true\n2,true\n4,true\n" } }

  a filter that lets more through sends only the new rows:
    pipeline: *paying
    change: { nodes.kept.where: id > 1 }
    files: *four
    api: *third_refused
    expect: { error: { code: http_status }, calls: 2 }
    then:
      - change: { nodes.kept.where: "true" }
        expect: { requests: [POST /pay/1, POST /pay/3, POST /pay/4], files: *all_paid }

  a node put in before a write repeats nothing:
    pipeline: *paying
    files: *four
    api: *third_refused
    expect: *stopped
    then:
      - change: { nodes.copy: { type: fork, from: kept }, nodes.pay.from: copy }
        expect: { requests: [POST /pay/3, POST /pay/4], files: *all_paid }

  a union put in before a write is refused:
    pipeline: *paying
    files: *four
    api: *third_refused
    expect: *stopped
    then:
      - change: { nodes.more: { type: source, rows: [{ id: 9 }] }, nodes.pay.from: [more, kept] }
        expect: { exit: 2, error: { code: source_changed }, calls: 0 }

  reordered inline rows are refused:
    pipeline: *paying
    change: { nodes.ids: { type: source, rows: [{ id: 1 }, { id: 2 }, { id: 3 }] } }
    api: *third_refused
    expect: *stopped
    then:
      - change: { nodes.ids.rows: [{ id: 3 }, { id: 1 }, { id: 2 }] }
        expect: { exit: 2, error: { code: source_changed }, calls: 0 }

  a param that changes a write's request is refused:
    pipeline: *paying
    change: { params.tag.default: a, nodes.pay.body: { tag: "{{param.tag}}" } }
    files: *four
    api: *third_refused
    expect: *stopped
    then:
      - { params: { tag: b }, expect: { exit: 2, error: { code: source_changed }, calls: 0 } }

  declaring a write safe after it was sent does not repeat it:
    pipeline: *paying
    files: *four
    api: *third_refused
    expect: *stopped
    then:
      - change: { nodes.pay.safe: true }
        expect: { exit: 2, error: { code: source_changed }, calls: 0 }

  a write that reads the clock is not sent again:
    pipeline: *paying
    change:
      nodes.kept: { type: transform, from: ids, columns: { token: UUID(), at: NOW() } }
      nodes.pay.headers: { X-Token: "${token}", X-At: "${at}" }
    files: *four
    api: *third_refused
    expect: *stopped
    then:
      - change: { nodes.brief: { type: transform, from: pay, select: "id, paid" }, nodes.out.from: brief }
        expect: { calls: 2, files: *all_paid }

  batches that would shift are not sent:
    pipeline: *batching
    change: { nodes.pay.max_calls: 1 }
    files: *four
    api: { POST /pay: {} }
    expect: { error: { code: budget_spent }, requests: ["POST /pay [1,2]"] }
    then:
      - change: { nodes.kept.where: id > 1, nodes.pay.max_calls: 9 }
        expect: { error: { code: source_changed }, calls: 0 }
      - change: { nodes.kept.where: "true" }
        expect: { requests: ["POST /pay [3,4]"] }

  a changed read does not repeat the write that it feeds:
    pipeline: *paying
    change: { nodes.kept: { type: api_lookup, from: ids, connection: api, path: "old/${id}", expand: true }, nodes.pay.path: "pay/${to}" }
    files: { ids.csv: "id\n1\n" }
    api:
      GET /old/1: { body: [{ to: 1 }, { to: 2 }, { to: 3 }] }
      GET /new/1: { body: [{ to: 0 }, { to: 4 }, { to: 1 }, { to: 2 }] }
      POST /pay/3: { status: 400 }
      POST /pay/*: *paid
    expect: { error: { code: http_status }, calls: 4 }
    then:
      - change: { nodes.kept.path: "new/${id}", nodes.pay.concurrency: 4 }
        expect: { error: { code: source_changed }, requests: [GET /new/1] }

  a mended transform and a new prefix cost no call:
    pipeline: *paying
    change: { nodes.calc: { type: transform, from: pay, columns: { x: 1 / (id - 4) } }, nodes.out.from: calc }
    files: *four
    api: { POST /pay/*: *paid }
    expect: { error: { code: division_by_zero, says: row 4 }, calls: 4 }
    then:
      - change: { nodes.calc.columns.x: id * 10, nodes.pay.prefix: p_ }
        expect: { calls: 0, files: { out.csv: { header: "id,p_paid,x", line: "$n,true,$n0", count: 4 } } }

  an error branch that wrote is not repeated:
    pipeline: *paying
    change:
      nodes.pay.on_error: fail
      nodes.report: { type: rest_write, from: pay.error, connection: api, path: "report/${id}", send_row: false }
    files: *four
    api: { POST /pay/3: [{ status: 400 }, { status: 400 }, *paid], POST /*: *paid }
    expect: { error: { code: http_status }, requests: [POST /pay/1, POST /pay/2, POST /pay/3, POST /pay/4, POST /report/3] }
    then:
      - expect: { error: { code: http_status }, requests: [POST /pay/3] }
      - expect: { requests: [POST /pay/3], files: *all_paid }

  a file that was missing can be put in place:
    pipeline: *paying
    api: { POST /pay/*: *paid }
    expect: { error: { code: file_not_found }, calls: 0 }
    then:
      - { files: *four, expect: { calls: 4, files: *all_paid } }

  rows past max_failed are tried again:
    pipeline: *paying
    change: { nodes.pay.on_error: continue, nodes.pay.max_failed: 0 }
    files: *four
    api: *third_refused
    expect: { error: { code: too_many_failures }, calls: 3 }
    then:
      - expect: { requests: [POST /pay/3, POST /pay/4], files: *all_paid, warnings: [] }

  max_failed stops the calls early:
    pipeline: *paying
    change: { nodes.pay.on_error: continue, nodes.pay.max_failed: 3 }
    files: { ids.csv: { header: id, line: $n, count: 300 } }
    api: { POST /pay/*: { status: 400 } }
    expect: { error: { code: too_many_failures }, calls_at_most: 20 }

  dedupe keeps its answers for a resume:
    pipeline: *paying
    change: { nodes.pay: { type: api_lookup, from: kept, connection: api, path: "n/${id}", dedupe: true, concurrency: 1 } }
    files: { ids.csv: "id\n1\n2\n1\n2\n1\n" }
    api: { GET /n/2: [{ status: 400 }, *paid], GET /n/1: *paid }
    expect: { error: { code: http_status }, calls: 2 }
    then:
      - expect: { requests: [GET /n/2], counts: { out: { rows_in: 5 } } }
