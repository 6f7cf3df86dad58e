# A Node Call's bindings, where the target's settings name them as columns.
version: 1
anchors:
  calling: &calling
    connections:
      org: { type: salesforce, base_url: $API, auth: { type: bearer, token: session } }
    nodes:
      rows: { type: source, rows: [{ id: 1, n: 5 }, { id: 2, n: 7 }, { id: 3, n: 6 }] }
      target: { type: fork }
      each:
        type: loop
        from: rows
        batch_size: 2
        body: { call: { type: node_call, from: item, target: target, bindings: { tag: "t{{item.id}}" } } }
      out: { type: load, from: each, path: out.csv }
cases:
  a Group By's keys:
    pipeline: *calling
    change: { nodes.target: { type: compute, mode: group_by, keys: tag, aggregates: { sum: SUM(n), loud: UPPER(tag) } } }
    expect: { warnings: [], files: { out.csv: "tag,sum,loud\nt1,12,T1\nt3,6,T3\n" } }

  select, where one hides a column:
    pipeline: *calling
    change: { nodes.target: { type: transform, select: "n, tag, id" }, nodes.each.body.call.bindings.n: id * 100 }
    expect: { warnings: [], files: { out.csv: "n,tag,id\n100,t1,1\n100,t1,2\n300,t3,3\n" } }

  rename, which leaves the hidden column:
    pipeline: *calling
    change: { nodes.target: { type: transform, rename: { n: m } }, nodes.each.body.call.bindings: { n: id * 100 } }
    expect: { warnings: [], files: { out.csv: "m,id,n\n100,1,5\n100,2,7\n300,3,6\n" } }

  a column that the target computes hides the binding from there on:
    pipeline: *calling
    change: { nodes.target: { type: transform, columns: { tag: UPPER(tag), again: tag }, select: "tag, again" } }
    expect: { warnings: [], files: { out.csv: "tag,again\nT1,T1\nT1,T1\nT3,T3\n" } }

  a sort, whose rows keep their own values:
    pipeline: *calling
    change: { nodes.target: { type: compute, sort: [tag desc, id, n desc] }, nodes.each.body.call.bindings.id: 0 }
    expect: { warnings: [], files: { out.csv: "id,n\n2,7\n1,5\n3,6\n" } }

  a window:
    pipeline: *calling
    change:
      nodes.target: { type: compute, mode: window, partition_by: tag, order_by: n, columns: { place: rank } }
      nodes.each.body.call.bindings.n: 0
    expect: { warnings: [], files: { out.csv: "id,n,place\n1,5,1\n2,7,1\n3,6,1\n" } }

  a pivot:
    pipeline: *calling
    change:
      nodes.target: { type: reshape, mode: pivot, keys: all, pivot_column: tag, value_column: n, aggregate: sum }
      nodes.each.body.call.bindings.all: true
    expect: { warnings: [], files: { out.csv: "all,t1,t3\ntrue,12,\ntrue,,6\n" } }

  an unpivot:
    pipeline: *calling
    change:
      nodes.each.batch_size: 3
      nodes.target: { type: reshape, mode: unpivot, keys: [tag, id], name_column: name, value_column: value }
      nodes.each.body.call.bindings.id: 9
    expect: { warnings: [], files: { out.csv: "tag,id,name,value\nt1,9,n,5\nt1,9,n,7\nt1,9,n,6\n" } }

  an XML column, which failed rows do not take along:
    pipeline: *calling
    change:
      nodes.target: { type: xml, column: doc, fields: { a: /a } }
      nodes.each.body.call.bindings: { doc: "IF(id = 1, '<a>x</a>', '<a>')" }
      nodes.each.body.why: { type: transform, from: call.error, drop: error_message }
      nodes.each.body.bad: { type: load, from: why, path: bad.csv }
    expect: { warnings: [], files: { out.csv: "id,n,a\n1,5,x\n2,7,x\n", bad.csv: "id,n,error_code\n3,6,malformed_xml\n" } }

  a cache's value:
    pipeline: *calling
    change:
      nodes.target: { type: cache, mode: write, key: id, value_column: tag }
      nodes.known: { type: cache, from: each, key: id, value_column: tag }
      nodes.out.from: known.hit
    expect: { warnings: [], files: { out.csv: "id,n,tag\n1,5,t1\n2,7,t1\n3,6,t3\n" } }

  a batch's match, which is sent with the row:
    pipeline: *calling
    change:
      nodes.each.batch_size: 3
      nodes.target: { type: api_batch_lookup, connection: api, path: b, match: { column: tag, field: key }, columns: { v: integer } }
    api: { POST /b: { body: [{ key: t9, v: 9 }, { key: t1, v: 1 }] } }
    expect:
      requests: ['POST /b [{"id":1,"n":5,"tag":"t1"},{"id":2,"n":7,"tag":"t1"},{"id":3,"n":6,"tag":"t1"}]']
      files: { out.csv: "id,n,v\n1,5,1\n2,7,1\n3,6,1\n" }

  a lookup may add a column of the binding's name:
    pipeline: *calling
    change:
      nodes.tags: { type: source, rows: [{ tag: t3, name: three }] }
      nodes.target: { type: lookup, with: tags, on: tag, columns: [tag, name] }
    expect: { warnings: [], files: { out.csv: "id,n,tag,name\n1,5,,\n2,7,,\n3,6,t3,three\n" } }

  so may an XML field:
    pipeline: *calling
    change:
      nodes.target: { type: xml, column: tag, fields: { tag: /a } }
      nodes.each.body.call.bindings.tag: "<a>x{{item.id}}</a>"
    expect: { warnings: [], files: { out.csv: "id,n,tag\n1,5,x1\n2,7,x1\n3,6,x3\n" } }

  an XML field does not take the name of a column that the binding hides:
    pipeline: *calling
    change:
      nodes.rows.rows: [{ id: 1, tag: own }]
      nodes.target: { type: xml, column: tag, fields: { tag: /a } }
      nodes.each.body.call.bindings.tag: "<a>x{{item.id}}</a>"
    expect: { warnings: [{ code: column_clash }], files: { out.csv: "id,tag,tag_2\n1,own,x1\n" } }

  so may a batch's answer:
    pipeline: *calling
    change:
      nodes.each.batch_size: 3
      nodes.target: { type: api_batch_lookup, connection: api, path: b, match: { column: tag, field: tag } }
    api: { POST /b: { body: [{ tag: t1, v: 1 }] } }
    expect: { warnings: [], files: { out.csv: "id,n,tag,v\n1,5,t1,1\n2,7,t1,1\n3,6,t1,1\n" } }

  so may the answer to a batch of items:
    pipeline: *calling
    change:
      nodes.each.batch_size: 3
      nodes.target: { type: api_batch_lookup, connection: api, path: b, item: "${tag}", match: { column: tag, field: tag } }
    api: { POST /b: { body: [{ tag: t1, v: 1 }] } }
    expect: { warnings: [], files: { out.csv: "id,n,tag,v\n1,5,t1,1\n2,7,t1,1\n3,6,t1,1\n" } }

  a batch's answer does not take the name of the rows' last column:
    pipeline: *calling
    change:
      nodes.rows.rows: [{ id: 1, tag: t1 }]
      nodes.target: { type: api_batch_lookup, connection: api, path: b, match: { column: tag, field: tag } }
    api: { POST /b: { body: [{ tag: t1 }] } }
    expect: { warnings: [{ code: column_clash }], files: { out.csv: "id,tag,tag_2\n1,t1,t1\n" } }

  a binding that the target selects is a column like any other:
    pipeline: *calling
    change:
      nodes.target: { type: transform, select: "id, tag" }
      nodes.each.body.call.bindings.tag: "'<a>x</a>'"
      nodes.each.body.parsed: { type: xml, from: call, column: tag, fields: { tag: /a } }
      nodes.rows.rows: [{ id: 1 }]
    expect: { warnings: [{ code: column_clash }], files: { out.csv: "id,tag,tag_2\n1,<a>x</a>,x\n" } }

  Salesforce's id may have the name of a binding:
    pipeline: *calling
    change:
      nodes.rows.rows: [{ Due: 5 }]
      nodes.target: { type: load, connection: org, object: Contact, mode: update, id_column: Id }
      nodes.each.body.call.bindings: { Id: "'003A'" }
    api: { PATCH /services/*: { body: [{ id: "003AAA", success: true, errors: [] }] } }
    expect: { warnings: [], files: { out.csv: "Due,Id\n5,003AAA\n" } }

  a lookup in Salesforce:
    pipeline: *calling
    change: { nodes.target: { type: lookup, connection: org, object: Account, on: { tag: Code }, columns: [Name] } }
    api:
      GET /services/data/v62.0/query?q=*%28%27t1%27%29%20ORDER%20BY%20Id: { body: { done: true, records: [{ Name: One, Code: t1 }] } }
      GET /services/data/v62.0/query?q=*%28%27t3%27%29%20ORDER%20BY%20Id: { body: { done: true, records: [] } }
    expect: { warnings: [], files: { out.csv: "id,n,Name\n1,5,One\n2,7,One\n3,6,\n" } }

  an update in Salesforce, by its Id:
    pipeline: *calling
    change:
      nodes.rows.rows: [{ Due: 5 }]
      nodes.target: { type: load, connection: org, object: Contact, mode: update }
      nodes.each.body.call.bindings: { Id: "'003A'" }
    api: { PATCH /services/*: { body: [{ id: "003A", success: true, errors: [] }] } }
    expect:
      requests:
        - 'PATCH /services/data/v62.0/composite/sobjects {"allOrNone":false,"records":[{"attributes":{"type":"Contact"},"Due":5,"Id":"003A"}]}'
      files: { out.csv: "Due\n5\n" }

  an upsert's keys, which are written:
    pipeline: *calling
    embedded_only: an SQLite file beside the pipeline is read-only on a server
    change:
      # Named like the state, so that its bytes are not compared: they hold the id of the run.
      connections.db: { type: sqlite, url: "sqlite:.rowcrew-shop.db" }
      nodes.target: { type: load, connection: db, table: t, mode: upsert, keys: tag }
      nodes.back: { type: source, after: each, connection: db, query: "SELECT tag, n FROM t ORDER BY tag" }
      nodes.out.from: back
    expect: { warnings: [], files: { out.csv: "tag,n\nt1,7\nt3,6\n" } }
