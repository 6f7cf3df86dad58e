version: 1
anchors:
  parent: &parent
    params: { factor: { default: 3 } }
    nodes:
      ids: { type: source, rows: [{ id: 1 }, { id: 2 }] }
      sub: { type: sub_workflow, from: ids, path: parts/scale.yaml, params: { by: "{{param.factor}}" }, output: scaled }
      out: { type: load, from: sub, path: out.csv }
  scale: &scale
    parts/scale.yaml: |
      params: { by: { default: 1 } }
      nodes:
        begin: { type: start }
        scaled: { type: transform, from: begin, columns: { v: "12 / id * PARAM('by')" } }
cases:
  start emits the params:
    pipeline:
      params: { name: { default: acme }, most: { default: 1.50 } }
      nodes: { begin: { type: start }, out: { type: load, from: begin, path: out.jsonl } }
    expect: { rows: { out.jsonl: [{ name: acme, most: 1.50 }] } }

  a sub-workflow gets the rows and the params:
    pipeline: *parent
    files: *scale
    expect: { warnings: [], files: { out.csv: "id,v\n1,36\n2,18\n" } }

  one file serves twice, with its own names, params and paths:
    pipeline: *parent
    change:
      nodes.sub: { type: sub_workflow, from: ids, path: parts/join.yaml, params: { name: a } }
      nodes.again: { type: sub_workflow, from: sub, path: parts/join.yaml, params: { name: b } }
      nodes.out.from: again
      nodes.copied: { type: source, after: again, path: parts/b-copy.csv }
      nodes.copy: { type: load, from: copied, path: copy.csv }
    files:
      parts/join.yaml: |
        params: { name: {} }
        nodes:
          begin: { type: start }
          ids: { type: source, path: "{{param.name}}.csv" }
          copy: { type: load, from: ids, path: "{{param.name}}-copy.csv" }
          out: { type: lookup, from: begin, with: copy, on: { id: id } }
      parts/a.csv: "id,a\n1,x\n"
      parts/b.csv: "id,b\n2,y\n"
    expect: { files: { out.csv: "id,a,b\n1,x,\n2,,y\n", parts/a-copy.csv: "id,a\n1,x\n", copy.csv: "id,b\n2,y\n" } }

  in a loop its params read the item, through a further sub-workflow too:
    pipeline:
      nodes:
        ids: { type: source, rows: [{ id: 1, by: "5" }, { id: 2, by: "7" }] }
        each: { type: loop, from: ids, body: { sub: { type: sub_workflow, from: item, path: outer.yaml, params: { by: "{{item.by}}" } } } }
        out: { type: load, from: each, path: out.csv }
    files:
      <<: *scale
      outer.yaml: |
        params: { by: { type: integer } }
        nodes:
          begin: { type: start }
          inner: { type: sub_workflow, from: begin, path: parts/scale.yaml, params: { by: "{{param.by}}0" } }
          own: { type: transform, from: inner, columns: { by: "PARAM('by') + 1" } }
    expect: { files: { out.csv: "id,by,v\n1,6,600\n2,8,420\n" } }

  its variables stay within it:
    pipeline: *parent
    change:
      nodes.vars: { type: variable, from: ids, set: { a: { value: outer } } }
      nodes.sub: { type: sub_workflow, from: vars, path: set.yaml }
      nodes.out.path: "{var.exec.a}.csv"
    files: { set.yaml: "nodes: { begin: { type: start }, vars: { type: variable, from: begin, set: { a: { value: inner } } } }" }
    expect: { files: { outer.csv: "id\n1\n2\n" } }

  its error port has the rows that fail within it:
    pipeline: *parent
    change:
      nodes.ids.rows: [{ id: 0 }, { id: 2 }]
      nodes.failed: { type: transform, from: sub.error, select: "id, error_code" }
      nodes.bad: { type: load, from: failed, path: bad.csv }
    files: *scale
    expect: { files: { out.csv: "id,v\n2,18\n", bad.csv: "id,error_code\n0,division_by_zero\n" } }

  a failure within it names the inner node:
    pipeline: *parent
    change: { nodes.ids.rows: [{ id: 0 }] }
    files: *scale
    expect: { error: { code: division_by_zero, node: sub/scaled } }

  on a skipped branch its own sources and loads do nothing:
    pipeline: *parent
    change:
      nodes.never: { type: decision, from: ids, when: "false" }
      nodes.sub: { type: sub_workflow, from: never.then, path: copy.yaml, output: begin }
    files:
      copy.yaml: "nodes: { begin: { type: start }, own: { type: source, rows: [{ n: 1 }] }, copy: { type: load, from: own, path: copy.csv } }"
    expect: { absent: [copy.csv, out.csv] }

  a problem within it names its file and line:
    pipeline: *parent
    change: { nodes.ids.rows: [{ number: 1 }] }
    files: *scale
    expect: { exit: 2, error: { code: unknown_column, says: "in `parts/scale.yaml`, line 4" } }

  a param that it lacks is refused:
    pipeline: *parent
    change: { nodes.sub.params: { bye: 2 } }
    files: *scale
    expect: { exit: 2, error: { code: unknown_param, node: sub, says: "did you mean `by`" } }

  a file that is missing is refused:
    pipeline: *parent
    expect: { exit: 2, error: { code: file_not_found, node: sub } }

  recursion is refused:
    pipeline: *parent
    files:
      parts/scale.yaml: "{ params: { by: {} }, nodes: { scaled: { type: sub_workflow, path: ../back.yaml } } }"
      back.yaml: "nodes: { again: { type: sub_workflow, path: ./parts/scale.yaml } }"
    expect: { exit: 2, error: { code: cycle, says: "`parts/scale.yaml` runs `back.yaml` runs `parts/scale.yaml`" } }

  a body holds no start:
    pipeline: *parent
    change: { nodes.sub: { type: loop, from: ids, body: { begin: { type: start } } } }
    expect: { exit: 2, error: { code: misplaced_node, node: begin } }

  it counts its input and its failed rows:
    pipeline: *parent
    change: { nodes.ids.rows: [{ id: 0 }, { id: 2 }], nodes.lost: { type: load, from: sub.error, path: lost.csv } }
    files: *scale
    expect: { counts: { sub: { rows_in: 2, rows_out: 1, rows_failed: 1 } } }

  params from the item reach Code, and keep a cached call's results apart:
    pipeline:
      nodes:
        ids: { type: source, rows: [{ id: 1, by: 10 }, { id: 1, by: 20 }, { id: 1, by: 10 }] }
        each: { type: loop, from: ids, body: { sub: { type: sub_workflow, from: item, path: calls.yaml, params: { by: "{{item.by}}" } } } }
        out: { type: load, from: each, path: out.csv }
    files:
      calls.yaml: |
        params: { by: { default: 1 } }
        nodes:
          begin: { type: start }
          scale: { type: code, code: "return [{ v: items[0].json.id * $params.by, vars: Object.keys($vars).length }]" }
          inner: { type: loop, from: begin, body: { call: { type: node_call, from: item, target: scale, cache: { key: id } } } }
    expect: { files: { out.csv: "v,vars\n10,0\n20,0\n10,0\n" }, counts: { sub/call: { cache_hits: 1 } } }

  a mail about the run cannot be in one that waits:
    pipeline: *parent
    change: { nodes.sub: { type: sub_workflow, after: ids, path: tell.yaml, output: begin } }
    files:
      tell.yaml: |
        connections: { post: { type: smtp, host: 127.0.0.1, from: a@example.com } }
        nodes:
          begin: { type: start }
          tell: { type: notification, connection: post, when: run_failed, to: b@example.com, subject: x }
    expect: { exit: 2, error: { code: misplaced_node, node: sub/tell } }

  a row that fails within it leaves as the input row that it came from:
    pipeline: *parent
    change:
      nodes.ids.rows: [{ id: 0, name: a }, { id: 2, name: b }, { id: 3, name: c }, { id: 4, name: d }]
      nodes.sub: { type: sub_workflow, from: ids, path: steps.yaml }
      nodes.failed: { type: transform, from: sub.error, drop: error_message }
      nodes.bad: { type: load, from: failed, path: bad.csv }
    files: &steps
      steps.yaml: |
        nodes:
          begin: { type: start }
          own: { type: transform, from: begin, columns: { n: id, id: id + 100, error_code: "'mine'" }, drop: name }
          first: { type: transform, from: own, columns: { v: 12 / n }, select: "n, v" }
          sorted: { type: compute, from: first, mode: derive, sort: [n desc] }
          second: { type: transform, from: sorted, columns: { w: 1 / (n - 3) }, select: n }
    expect:
      files: { out.csv: "n\n4\n2\n", bad.csv: "id,name,error_code\n0,a,division_by_zero\n3,c,division_by_zero\n" }
      counts: { sub: { rows_in: 4, rows_out: 2, rows_failed: 2 } }

  so it does in a loop, and through a further sub-workflow:
    pipeline:
      nodes:
        ids: { type: source, rows: [{ key: 0 }, { key: 2 }, { key: 3 }] }
        each:
          type: loop
          from: ids
          output: failed
          body:
            sub: { type: sub_workflow, from: item, path: outer.yaml }
            failed: { type: transform, from: sub.error, drop: error_message }
        out: { type: load, from: each, path: out.csv }
    files:
      <<: *steps
      outer.yaml: |
        nodes:
          begin: { type: start }
          named: { type: transform, from: begin, columns: { id: key, name: "'x'" }, drop: key }
          inner: { type: sub_workflow, from: named, path: steps.yaml }
    expect: { files: { out.csv: "key,error_code\n0,division_by_zero\n3,division_by_zero\n" } }

  a failed row that came from several input rows has null for their columns:
    pipeline: *parent
    change:
      nodes.sub: { type: sub_workflow, from: ids, path: sum.yaml }
      nodes.failed: { type: transform, from: sub.error, drop: error_message }
      nodes.out.from: failed
    files:
      sum.yaml: |
        nodes:
          begin: { type: start }
          sum: { type: compute, from: begin, mode: group_by, aggregates: { n: SUM(id) } }
          ratio: { type: transform, from: sum, columns: { v: 1 / (n - 3) } }
    expect: { files: { out.csv: "id,error_code\n,division_by_zero\n" } }

  in a loop its own column is not hidden by the caller's item:
    pipeline: &in_loop
      nodes:
        ids: { type: source, rows: [{ id: 1, item: { id: 7 } }] }
        each: { type: loop, from: ids, body: { sub: { type: sub_workflow, from: item, path: own.yaml } } }
        out: { type: load, from: each, path: out.csv }
    files:
      own.yaml: |
        nodes:
          begin: { type: start }
          read: { type: transform, from: begin, columns: { own: item.id }, select: own }
          code: { type: code, from: read, code: "return { ...$json, seen: typeof $item + Object.keys($loops).length }" }
    expect: { files: { out.csv: "own,seen\n7,undefined0\n" } }

  it cannot read the caller's item:
    pipeline: *in_loop
    files: { own.yaml: "nodes: { begin: { type: start }, say: { type: message, from: begin, template: '{{item.id}}' } }" }
    expect: { exit: 2, error: { code: unknown_variable, node: sub/say, says: "pass the value in `params`" } }

  with on_error fail its error branch ends, and nothing else is written:
    pipeline:
      nodes:
        ids: { type: source, rows: [{ id: 1 }, { id: 2 }, { id: 3 }] }
        sub: { type: sub_workflow, from: ids, path: pay.yaml, on_error: fail }
        why: { type: transform, from: sub.error, select: "id, error_code" }
        bad: { type: load, from: why, path: bad.csv }
        out: { type: load, from: sub, path: out.csv }
    files:
      pay.yaml: |
        nodes:
          begin: { type: start }
          one: { type: transform, from: begin, columns: { v: 1 / (id - 2) } }
          two: { type: transform, from: one, columns: { w: 1 / (id - 3) } }
          kept: { type: load, from: two, path: kept.csv }
    expect:
      error: { code: division_by_zero, node: sub/one }
      files: { bad.csv: "id,error_code\n2,division_by_zero\n3,division_by_zero\n" }
      absent: [out.csv, kept.csv]
