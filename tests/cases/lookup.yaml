# A lookup in a second stream.
version: 1
anchors:
  - &files
    orders.csv: "order,customer\n1,20\n2,\n3,10\n4,30\n5,20\n"
    customers.csv: "id,name\n20.0,Bo\n10.0,Al\n,Nobody\n20.0,Bea\n30.5,Cy\n"
  - &joining
    nodes:
      orders: { type: source, path: orders.csv }
      customers: { type: source, path: customers.csv }
      it: { type: lookup, from: orders, with: customers, on: { customer: id } }
      out: { type: load, from: it, path: out.csv }
cases:
  a row gets its first match by value and keeps its place:
    pipeline: *joining
    files: *files
    expect:
      files: { out.csv: "order,customer,name\n1,20,Bo\n2,,\n3,10,Al\n4,30,\n5,20,Bo\n" }
      counts: { it: { rows_in: 5, rows_out: 5 } }

  an inner join of all matches:
    pipeline: *joining
    change: { nodes.it.join: inner, nodes.it.matches: all, nodes.it.prefix: c_, nodes.it.columns: [name, id] }
    files: *files
    expect:
      files:
        out.csv: |
          order,customer,c_name,c_id
          1,20,Bo,20.0
          1,20,Bea,20.0
          3,10,Al,10.0
          5,20,Bo,20.0
          5,20,Bea,20.0

  several matches fail the run until the rows may go on:
    pipeline: *joining
    change: { nodes.it.matches: error }
    files: *files
    expect: { error: { code: several_matches, node: it, says: "row 1" }, absent: [out.csv] }
    then:
      - change: { nodes.it.on_error: continue }
        expect:
          files: { out.csv: "order,customer,name\n1,20,\n2,,\n3,10,Al\n4,30,\n5,20,\n" }
          warnings: [{ code: rows_failed }]

  rows with several matches leave by error:
    pipeline: *joining
    change:
      nodes.it.matches: error
      nodes.codes: { type: transform, from: it.error, drop: error_message }
      nodes.failed: { type: load, from: codes, path: failed.csv }
    files: *files
    expect:
      files:
        out.csv: "order,customer,name\n2,,\n3,10,Al\n4,30,\n"
        failed.csv: "order,customer,error_code\n1,20,several_matches\n5,20,several_matches\n"

  text keys are not matched with numbers:
    pipeline: *joining
    files: { orders.csv: "order,customer\n1,007\n", customers.csv: "id,name\n7,Bo\n" }
    expect: { error: { code: type_mismatch, node: it, says: CAST }, absent: [out.csv] }

  an empty second stream matches nothing:
    pipeline: *joining
    files: { orders.csv: "order,customer\n1,20\n", customers.csv: "id,name\n" }
    expect: { files: { out.csv: "order,customer,name\n1,20,\n" } }

  an empty input keeps its columns:
    pipeline: *joining
    files: { orders.csv: "order,customer\n", customers.csv: "id,name\n7,Bo\n" }
    expect: { files: { out.csv: "order,customer,name\n" } }

  a stream is looked up in itself and no column is overwritten:
    pipeline:
      nodes:
        staff: { type: source, rows: [{ id: 1, name: Al, boss: 2 }, { id: 2, name: Bo, boss: null }] }
        it: { type: lookup, from: staff, with: staff, on: { boss: id }, columns: name }
        out: { type: load, from: it, path: out.csv }
    expect:
      files: { out.csv: "id,name,boss,name_2\n1,Al,2,Bo\n2,Bo,,\n" }
      warnings: [{ code: column_clash, node: it, says: prefix }]

  the second stream may be answers whose columns are learned:
    pipeline:
      nodes:
        orders: { type: source, rows: [{ order: 1, customer: 8 }, { order: 2, customer: 7 }] }
        ids: { type: source, rows: [{ customer: 7 }, { customer: 8 }] }
        scores: { type: api_lookup, from: ids, connection: api, path: "score/${customer}" }
        joined: { type: lookup, from: orders, with: scores, on: customer }
        it: { type: compute, from: joined, sort: score }
        out: { type: load, from: it, path: out.csv }
    api: { GET /score/*: { body: '{"score": $*0}' } }
    expect: { files: { out.csv: "order,customer,score\n2,7,70\n1,8,80\n" } }

  in a loop both streams are the iteration's:
    pipeline:
      nodes:
        orders: { type: source, rows: [{ customer: 20 }, { customer: 30 }, { customer: 10 }] }
        each:
          type: loop
          from: orders
          body:
            customers: { type: source, path: customers.csv }
            it: { type: lookup, from: item, with: customers, on: { customer: id }, matches: all }
        out: { type: load, from: each, path: out.csv }
    files: *files
    expect: { files: { out.csv: "customer,name\n20,Bo\n20,Bea\n30,\n10,Al\n" } }

  a changed second stream is joined again on a resume:
    pipeline: *joining
    change:
      nodes.named: { type: transform, from: customers }
      nodes.it.with: named
      nodes.it.matches: error
    files: *files
    expect: { error: { code: several_matches } }
    then:
      - change: { nodes.named: { type: filter, from: customers, where: name != 'Bo' } }
        expect: { files: { out.csv: "order,customer,name\n1,20,Bea\n2,,\n3,10,Al\n4,30,\n5,20,Bea\n" } }

  an unknown second stream is refused:
    pipeline: *joining
    change: { nodes.it.with: customer }
    files: *files
    expect: { error: { code: unknown_node, node: it, says: customers }, exit: 2 }

  a second stream that reads the lookup is a cycle:
    pipeline: *joining
    change: { nodes.later: { type: fork, from: it }, nodes.it.with: later }
    files: *files
    expect: { error: { code: cycle }, exit: 2 }
