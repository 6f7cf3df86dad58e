version: 1
anchors:
  - &ids { type: source, rows: [{ id: 1 }, { id: 2 }] }
  - &pay { type: api_lookup, connection: api, method: POST, path: "pay/${id}" }
  - &two_calls
    nodes:
      ids: *ids
      pay: *pay
      each:
        type: loop
        from: ids
        parallel: false
        body:
          first: { type: filter, from: item, where: id = 1 }
          one: { type: node_call, from: first, target: pay, cache: { key: "{{item.id}}" } }
          other: { type: node_call, from: first.rejected, target: pay, cache: { key: "{{item.id}}" } }
  - &second_lost { POST /pay/1: { body: { ok: true } }, POST /pay/2: [{ drop: true }, { body: { ok: true } }] }
  - &listed [The outcome of 1 write is unknown, "row 2 of `ids`: the API may have processed it"]
  - &refused { exit: 2, error: { code: source_changed }, calls: 0 }
cases:
  an unknown write is listed where a later call shares the cache:
    pipeline: *two_calls
    change: { nodes.each.body.other.on_error: continue }
    api: *second_lost
    expect: { says: *listed, calls: 2 }

  an unknown write is listed where the call returns the failed rows:
    pipeline: *two_calls
    change: { nodes.each.body: { call: { type: node_call, from: item, target: pay, port: error } } }
    api: *second_lost
    expect: { says: *listed, calls: 2 }

  a resume does not part or join calls that have shared writes:
    pipeline: *two_calls
    api: *second_lost
    expect: { error: { code: outcome_unknown, node: other }, calls: 2 }
    then:
      - { change: { nodes.each.body.other.cache.merge: true }, expect: *refused }
      - { change: { nodes.each.body.other.cache: { key: "k{{item.id}}" } }, expect: *refused }
      - change: { nodes.each.body.other.cache: { key: "{{item.id}}" } }
        unknown: resend
        expect: { requests: [POST /pay/2] }

  cached writes behind different variables are each sent:
    pipeline:
      nodes:
        ids: *ids
        pay: { type: api_lookup, connection: api, method: POST, path: "pay/${id}{var.exec.bank}" }
        a: { type: variable, from: ids, set: { bank: { value: a } } }
        b: { type: variable, from: ids, after: at_a, set: { bank: { value: b } } }
        at_a: { type: loop, from: a, body: { one: { type: node_call, from: item, target: pay, cache: { key: id } } } }
        at_b: { type: loop, from: b, body: { other: { type: node_call, from: item, target: pay, cache: { key: id } } } }
        out: { type: load, from: [at_a, at_b], path: out.csv }
    api: { POST /pay/*: { body: { paid: $* } } }
    expect: { calls: 4, files: { out.csv: "id,paid\n1,1a\n2,2a\n1,1b\n2,2b\n" } }

  persisted results are not given to another value of a param in the connection:
    pipeline:
      params: { tenant: { default: a } }
      connections: { api: { headers: { X-Tenant: "{{param.tenant}}" } } }
      nodes:
        ids: *ids
        get: { type: api_lookup, connection: api, path: "s/${id}" }
        each: { type: loop, from: ids, body: { call: { type: node_call, from: item, target: get, cache: { key: id, persist: true } } } }
    api: { GET /s/*: { body: { score: 1 } } }
    expect: { calls: 2 }
    then:
      - { new_run: true, params: { tenant: b }, expect: { calls: 2, headers: { x-tenant: b } } }
      - { new_run: true, expect: { calls: 0 } }

  an item with a name of its own is no constant:
    pipeline:
      nodes:
        ids: *ids
        get: { type: api_lookup, connection: api, path: "s/${id}" }
        each:
          type: loop
          from: ids
          item_variable: order
          body:
            call: { type: node_call, from: order, target: get, bindings: { prefix: "p{{order.id}}_" }, cache: { key: "{{order.id}}" } }
        out: { type: load, from: each, path: out.csv }
    api: { GET /s/*: { body: { n: 7 } } }
    expect: { warnings: [], files: { out.csv: "id,p1_n,p2_n\n1,7,\n2,,7\n" } }

  nor is it one in a sub-workflow's params:
    pipeline:
      nodes:
        ids: *ids
        each:
          type: loop
          from: ids
          item_variable: order
          body: { part: { type: sub_workflow, path: part.yaml, params: { label: "n{{order.id}}" } } }
        out: { type: load, from: each, path: out.csv }
    files: { part.yaml: "params: { label: {} }\nnodes: { start: { type: start } }\n" }
    expect: { files: { out.csv: "label\nn1\nn2\n" } }

  a Load has no result to share:
    pipeline:
      nodes:
        ids: *ids
        out: { type: load, path: out.csv }
        each: { type: loop, from: ids, body: { call: { type: node_call, from: item, target: out, cache: { key: id } } } }
    expect: { exit: 2, error: { code: invalid_setting, says: a hit would leave them out } }
