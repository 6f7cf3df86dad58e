version: 1
anchors:
  orders: &orders { type: source, rows: [{ order: 1, who: 7 }, { order: 2, who: 8 }, { order: 3, who: 7 }] }
  out: &out { type: load, from: each, path: out.jsonl }
  scoring: &scoring
    params: { region: { default: eu } }
    nodes:
      orders: *orders
      score: { type: api_lookup, connection: api, path: "s/${customer}" }
      each:
        type: loop
        from: orders
        body:
          call:
            type: node_call
            from: item
            target: score
            bindings: { customer: "{{item.who}}" }
            cache: { key: "{{item.who}}", merge: true }
      out: *out
  scores: &scores { GET /s/*: { body: '{"score": $*.50}' } }
  scored: &scored { out.jsonl: [{ order: 1, who: 7, score: 7.50 }, { order: 2, who: 8, score: 8.50 }, { order: 3, who: 7, score: 7.50 }] }
  calling: &calling
    nodes:
      orders: *orders
      target: { type: transform, columns: { v: "0" } }
      each: { type: loop, from: orders, body: { call: { type: node_call, from: item, target: target } } }
      out: *out
cases:
  iterations with one key share a call:
    pipeline: *scoring
    api: *scores
    expect:
      warnings: []
      requests: [GET /s/7, GET /s/8]
      rows: *scored
      counts: { call: { rows_in: 3, rows_out: 3, cache_hits: 1, cache_misses: 2, direct_calls: 0 }, score: { rows_in: 2 } }

  without merge a hit is the first result as it was:
    pipeline: *scoring
    change: { nodes.each.parallel: false, nodes.each.body.call.cache.merge: false }
    api: *scores
    expect:
      warnings: [{ code: merge_advised, node: call }]
      rows: { out.jsonl: [{ order: 1, who: 7, score: 7.50 }, { order: 2, who: 8, score: 8.50 }, { order: 1, who: 7, score: 7.50 }] }

  a merge lays every record of an expansion on the own row, and an empty result is kept too:
    pipeline: *scoring
    change: { nodes.score.expand: true }
    api: { GET /s/7: { body: [{ n: 1 }, { n: 2 }] }, GET /s/8: { body: [] } }
    expect:
      calls: 2
      rows: { out.jsonl: [{ order: 1, who: 7, n: 1 }, { order: 1, who: 7, n: 2 }, { order: 2, who: 8, n: null }, { order: 3, who: 7, n: 1 }, { order: 3, who: 7, n: 2 }] }

  a merge reuses a column that the target overwrote:
    pipeline: *calling
    change: { nodes.target.columns: { who: who * 2 }, nodes.each.body.call.cache: { key: who, merge: true } }
    expect: { rows: { out.jsonl: [{ order: 1, who: 14 }, { order: 2, who: 16 }, { order: 3, who: 14 }] }, counts: { call: { cache_hits: 1 } } }

  a null key shares nothing:
    pipeline: *calling
    change:
      nodes.orders.rows: [{ order: 1, who: null }, { order: 2, who: null }]
      nodes.target.columns.v: "`order` * 2"
      nodes.each.body.call.cache: { key: "{{item.who}}", merge: true }
    expect: { rows: { out.jsonl: [{ order: 1, who: null, v: 2 }, { order: 2, who: null, v: 4 }] }, counts: { call: { direct_calls: 2 } } }

  a failure is not cached:
    pipeline: *scoring
    change: { nodes.each.parallel: false, nodes.each.body.call.on_error: continue }
    api: { GET /s/7: [{ status: 400 }, { body: { score: 1 } }], GET /s/8: { body: { score: 2 } } }
    expect:
      warnings: [{ code: rows_failed, node: call }]
      rows: { out.jsonl: [{ order: 1, who: 7, score: null }, { order: 2, who: 8, score: 2 }, { order: 3, who: 7, score: 1 }] }

  a cached write is sent once for its key, and not again if its outcome is unknown:
    pipeline: *scoring
    change:
      nodes.score.method: POST
      nodes.score.send_row: true
      nodes.each.parallel: false
      nodes.each.body.failed: { type: transform, from: call.error, select: "order, error_code" }
      nodes.each.output: failed
    api: { POST /s/7: { drop: true }, POST /s/8: { body: { score: 2 } } }
    expect: { calls: 2, rows: { out.jsonl: [{ order: 1, error_code: outcome_unknown }, { order: 3, error_code: outcome_unknown }] } }

  a cached write that was refused is tried by the next iteration:
    pipeline: *scoring
    change: { nodes.score.method: POST, nodes.each.parallel: false, nodes.each.on_error: continue }
    api: { POST /s/7: [{ status: 400 }, { body: { score: 1 } }], POST /s/8: { body: { score: 2 } } }
    expect:
      warnings: [{ code: rows_failed, node: each }]
      rows: { out.jsonl: [{ order: 1, who: 7, score: null }, { order: 2, who: 8, score: 2 }, { order: 3, who: 7, score: 1 }] }

  a resume whose target was mended repeats no cached write:
    pipeline: *scoring
    change:
      nodes.score.method: POST
      nodes.calc: { type: transform, from: each, columns: { v: score / 0 } }
      nodes.out.from: calc
    api: { POST /s/*: { body: '{"score": $*}' } }
    expect: { calls: 2, error: { code: division_by_zero } }
    then:
      - change: { nodes.score.prefix: my_, nodes.calc.columns.v: my_score, nodes.calc.select: v }
        expect: { calls: 0, rows: { out.jsonl: [{ v: 7 }, { v: 8 }, { v: 7 }] } }

  persisted results last until what decides them changes:
    pipeline: *scoring
    change: { nodes.each.body.call.cache.persist: true, nodes.score.query: { region: "{{param.region}}" } }
    api: { GET /s/*: { body: { score: 1 } } }
    expect: { calls: 2 }
    then:
      - { new_run: true, expect: { calls: 0, counts: { call: { cache_hits: 3 } } } }
      - { new_run: true, change: { nodes.score.concurrency: 2, nodes.score.description: x }, expect: { calls: 0 } }
      - { new_run: true, params: { region: us }, expect: { calls: 2 } }
      - { new_run: true, change: { nodes.score.prefix: p_ }, expect: { calls: 2 } }
      - { new_run: true, change: { nodes.each.body.call.cache.version: 2 }, expect: { calls: 2 } }
      - { new_run: true, change: { nodes.each.body.call.bindings.customer: "{{item.who}}0" }, expect: { calls: 2 } }

  two calls of one target share its keys:
    pipeline: *scoring
    change:
      nodes.each.body.again: { type: node_call, from: call, target: score, bindings: { customer: "{{item.who}}" }, cache: { key: who, merge: true } }
    api: *scores
    expect:
      calls: 2
      rows: { out.jsonl: [{ order: 1, who: 7, score: 7.50, score_2: 7.50 }, { order: 2, who: 8, score: 8.50, score_2: 8.50 }, { order: 3, who: 7, score: 7.50, score_2: 7.50 }] }

  bindings set a query, a header and a body, each escaped for its place:
    pipeline: *scoring
    change:
      nodes.orders.rows: [{ who: "a&b\"", n: 5 }]
      nodes.score: { type: api_lookup, connection: api, method: POST, path: s, query: { kept: own }, body: { own: 1 } }
      nodes.each.body.call: { type: node_call, from: item, target: score, bindings: { query.who: "x-{{item.who}}", headers.X-N: n + 1, body.n: "{{item.n}}", body.who: who } }
    api: { POST /s*: { body: { ok: true } } }
    expect: { requests: ['POST /s?kept=own&who=x-a%26b%22 {"own":1,"n":5,"who":"a&b\""}'], headers: { x-n: "6" } }

  a rule's value and a plain setting take the item's value:
    pipeline: *calling
    change:
      nodes.target: { type: filter, where: { match: all, rules: [{ column: who, op: "=", value: 0 }] } }
      nodes.each.body.call.bindings: { where.rules.0.value: "`order` + 6" }
    expect: { rows: { out.jsonl: [{ order: 1, who: 7 }, { order: 2, who: 8 }] } }

  text from an item is never a template or a condition:
    pipeline: *calling
    change:
      nodes.orders.rows: [{ text: "${secret} {{item.secret}}", secret: s }]
      nodes.target: { type: message, template: unused }
      nodes.each.body.call.bindings: { template: text }
    expect: { rows: { out.jsonl: [{ text: "${secret} {{item.secret}}", secret: s, message: "${secret} {{item.secret}}" }] } }

  a binding may give a setting that the target lacks:
    pipeline: *calling
    change: { nodes.target: { type: message }, nodes.each.body.call.bindings: { template: "#{{item.order}}", column: "'label'" } }
    expect: { rows: { out.jsonl: [{ order: 1, who: 7, label: "#1" }, { order: 2, who: 8, label: "#2" }, { order: 3, who: 7, label: "#3" }] } }

  a target with a from also runs as usual, without the bindings:
    pipeline: *calling
    change:
      nodes.target.from: orders
      nodes.each.body.call.bindings: { columns.v: "{{item.order}}" }
      nodes.out.from: [each, target]
      nodes.out.path: out.csv
    expect: { files: { out.csv: "order,who,v\n1,7,1\n2,8,2\n3,7,3\n1,7,0\n2,8,0\n3,7,0\n" } }

  port chooses what comes back:
    pipeline: *calling
    change: { nodes.target: { type: filter, where: who = 7 }, nodes.each.body.call.port: rejected }
    expect: { rows: { out.jsonl: [{ order: 2, who: 8 }] } }

  a load as target gathers all calls, and its own rows:
    pipeline: *calling
    change:
      nodes.more: { type: source, rows: [{ order: 9, note: late }] }
      nodes.target: { type: load, from: more, path: all.csv }
      nodes.again: { type: source, after: target, path: all.csv }
      nodes.out: { type: load, from: again, path: again.csv }
    expect: { files: { again.csv: "order,who,note\n1,7,\n2,8,\n3,7,\n9,,late\n" } }

  a target's own on_error holds unless the call says otherwise:
    pipeline: *calling
    change: { nodes.target: { type: transform, on_error: continue, columns: { v: 1 / (who - 8) } } }
    expect:
      warnings: [{ code: rows_failed, node: call }]
      rows: { out.jsonl: [{ order: 1, who: 7, v: -1 }, { order: 2, who: 8, v: null }, { order: 3, who: 7, v: -1 }] }

  an element that lacks a bound field stops the run:
    pipeline: *calling
    change:
      nodes.orders.rows: [{ parts: [{ sku: a }, { code: b }] }]
      nodes.each.over: parts
      nodes.each.on_error: continue
      nodes.each.body.call.bindings: { columns.v: "{{item.sku}}" }
    expect: { error: { code: missing_reference, node: call, says: "in the binding `columns.v`, the item lacks `{{item.sku}}`: where that path ends it has `code`" } }

  a binding that is never read is warned of:
    pipeline: *calling
    change: { nodes.each.body.call.bindings: { custmer: "{{item.who}}" } }
    expect: { warnings: [{ code: unused_binding, node: call, says: custmer }] }

  a binding cannot change the method:
    pipeline: *scoring
    change: { nodes.each.body.call.bindings.method: "'POST'" }
    api: { GET /x: { status: 500 } }
    expect: { exit: 2, error: { code: invalid_setting, node: call, says: "cannot change `method`" } }

  a binding cannot add a port:
    pipeline: *calling
    change: { nodes.target: { type: router, routes: { out: "true" } }, nodes.each.body.call.bindings: { routes.other: "false" } }
    expect: { exit: 2, error: { code: invalid_setting, node: call, says: ports } }

  a forbidden target is a warning where the error port is read:
    pipeline: *calling
    change:
      nodes.target: { type: source, rows: [] }
      nodes.each.body.failed: { type: transform, from: call.error, select: error_code }
      nodes.each.output: failed
    expect:
      warnings: [{ code: target_not_allowed }]
      rows: { out.jsonl: [{ error_code: target_not_allowed }, { error_code: target_not_allowed }, { error_code: target_not_allowed }] }

  a binding that is an expression of one path stops the run where the item lacks it:
    pipeline: *calling
    change:
      nodes.orders.rows: [{ who: { town: Oslo } }]
      nodes.each.body.call.bindings: { columns.v: item.who.city }
    expect: { error: { code: missing_reference, node: call, says: "it has `town`" } }

  a reference in a list is read, whatever stood in its place:
    pipeline: *calling
    change:
      nodes.target: { type: filter, where: { match: all, rules: [{ column: order, op: in, value: [] }, { column: who, op: "=", value: any }] } }
      nodes.each.body.call.bindings: { where.rules.0.value: [9, "{{item.order}}"], where.rules.1.value: item.order + 6 }
    expect: { rows: { out.jsonl: [{ order: 1, who: 7 }, { order: 2, who: 8 }] } }

  a reference in a mapping of expressions is a constant:
    pipeline: *calling
    change:
      nodes.orders.rows: [{ note: 1 + 1 }]
      nodes.each.body.call.bindings: { columns: { v: "{{item.note}}" } }
    expect: { rows: { out.jsonl: [{ note: 1 + 1, v: 1 + 1 }] } }

  a reference in a list that is no setting is refused:
    pipeline: *calling
    change: { nodes.each.body.call.bindings: { both: ["{{item.who}}"] } }
    expect: { exit: 2, error: { code: invalid_setting, node: call, says: would stay text } }

  a misspelt item is warned of:
    pipeline: *calling
    change: { nodes.each.body.call.bindings: { columns.v: "{{itme.who}}" } }
    expect: { warnings: [{ code: invalid_template, node: call, says: "itme.who" }] }

  a call's own mistake is not blamed on its target:
    pipeline: *calling
    change: { nodes.each.body.call.cache: true }
    expect: { exit: 2, error: { code: invalid_setting, node: call } }

  a merge overwrites no own column that the target would have left:
    pipeline: *scoring
    change:
      nodes.orders.rows: [{ list: [{ who: 7, Score: a }, { who: 7, Score: b, score: c }] }]
      nodes.each.over: list
      nodes.each.parallel: false
      nodes.each.output: shown
      nodes.each.body.shown: { type: transform, from: call, columns: { score: "CONCAT(score)" } }
    api: *scores
    expect:
      rows: { out.jsonl: [{ who: 7, Score: a, score: "7.50", score_2: null }, { who: 7, Score: b, score: c, score_2: 7.50 }] }

  a cache reader writes back as a target:
    pipeline:
      nodes:
        orders: *orders
        known: { type: cache, key: who, value_column: score }
        each:
          type: loop
          from: orders
          parallel: false
          body:
            hit: { type: node_call, from: item, target: known, port: hit }
            miss: { type: node_call, from: item, target: known, port: miss }
            fetch: { type: api_lookup, from: miss, connection: api, path: "s/${who}" }
            both: { type: fork, from: [hit, fetch] }
        out: *out
    api: *scores
    expect: { requests: [GET /s/7, GET /s/8], rows: *scored }

  a lookup matches on a binding, which hides a column:
    pipeline:
      nodes:
        ids: { type: source, rows: [{ id: 1 }, { id: 2 }] }
        names: { type: source, rows: [{ id: 2, kind: a, name: Bo }, { id: 3, kind: a, name: Cy }] }
        named: { type: lookup, with: names, on: { id: id, wanted: kind } }
        each:
          type: loop
          from: ids
          body:
            call: { type: node_call, from: item, target: named, bindings: { id: id + 1, wanted: "'a'" } }
        out: { type: load, from: each, path: out.csv }
    expect: { warnings: [], files: { out.csv: "id,name\n1,Bo\n2,Cy\n" } }

  a clash with a column of the call's input is told once, at the call:
    pipeline: *calling
    change:
      nodes.orders.rows: [{ error_code: a, doc: "<n>1</n>" }]
      nodes.target: { type: xml, column: doc, fields: { doc: /n } }
      nodes.each.body.bad: { type: load, from: call.error, path: bad.csv }
    expect:
      warnings: [{ code: column_clash, node: call, says: error_code_2 }, { code: column_clash, node: call, says: doc_2 }]

  a clash with a column that is learned is told once too:
    pipeline: *scoring
    change: { nodes.each.body.call: { type: node_call, from: item, target: score, bindings: { customer: who } } }
    api: { GET /s/*: { body: { who: x } } }
    expect: { warnings: [{ code: column_clash, node: call, says: who_2 }] }

  a doubt about the target's own settings is told once, at the target:
    pipeline: *calling
    change: { nodes.target.columns.v: '"who"' }
    expect: { warnings: [{ code: quoted_column, node: target }] }
