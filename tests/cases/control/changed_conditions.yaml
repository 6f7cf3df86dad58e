version: 1
anchors:
  - &parted
    params: { least: { default: 0 } }
    nodes:
      ids: { type: source, rows: [{ id: 1 }, { id: 2 }, { id: 3 }] }
      large: { type: filter, from: ids, where: id > PARAM('least') }
      pay: { type: rest_write, from: [large, large.rejected], connection: api, path: "pay/${id}", body: "1", concurrency: 1 }
  - &second_refused { POST /pay/2: [{ status: 400 }, {}], POST /pay/*: {} }
  - &stopped { error: { code: http_status }, calls: 2 }
  - &refused { exit: 2, error: { code: source_changed }, calls: 0 }
cases:
  a resume does not move a row that was sent to another arm of a union:
    pipeline: *parted
    api: *second_refused
    expect: *stopped
    then:
      - { change: { nodes.large.where: id > 1 }, expect: *refused }
      - change: { nodes.large.where: id > PARAM('least'), params.least.default: 1 }
        expect: *refused
      - change: { params.least.default: 0, nodes.large.on_error: continue }
        expect: { requests: [POST /pay/2 1, POST /pay/3 1] }

  nor does a change to what a condition reads, though other columns may be mended:
    pipeline: *parted
    change:
      nodes.computed: { type: transform, from: ids, columns: { twice: id * 2, size: twice, note: 1 } }
      nodes.large: { type: filter, from: computed, where: size > 0 }
    api: *second_refused
    expect: *stopped
    then:
      - { change: { nodes.computed.columns.twice: -id }, expect: *refused }
      - { change: { nodes.computed.columns.twice: id * 2, nodes.computed.columns.note: 2 }, expect: { calls: 2 } }

  a resume does not give a cached write another key:
    pipeline:
      nodes:
        ids: { type: source, rows: [{ id: 1 }, { id: 2 }] }
        keyed: { type: transform, from: ids, columns: { k: id } }
        pay: { type: rest_write, connection: api, path: "pay/${id}", body: "1" }
        each:
          type: loop
          from: keyed
          parallel: false
          body: { call: { type: node_call, from: item, target: pay, cache: { key: "{{item.k}}" } } }
    api: *second_refused
    expect: *stopped
    then:
      - { change: { nodes.keyed.columns.k: id + 10 }, expect: *refused }
      - { change: { nodes.keyed.columns: { k: id, note: 1 } }, expect: { calls: 1 } }

  a changed Decision moves no row that was sent:
    pipeline: *parted
    change: { nodes.large: { type: decision, from: ids, when: id > 0 }, nodes.pay.from: [large.then, large.else] }
    api: *second_refused
    expect: *stopped
    then: [{ change: { nodes.large.when: id > 1 }, expect: *refused }]

  a resume does not move a row that was sent to another batch of a Loop:
    pipeline: *parted
    change:
      nodes.pay:
        type: loop
        from: large
        batch_size: 2
        parallel: false
        body: { send: { type: rest_write, from: item, connection: api, path: "pay/${id}", concurrency: 1 } }
    api: { POST /pay/3: { status: 400 }, POST /pay/*: {} }
    expect: { error: { code: http_status }, calls: 3 }
    then: [{ change: { nodes.large.where: id > 1 }, expect: *refused }]

  a condition may change where each row has only one way:
    pipeline: *parted
    change: { nodes.none: { type: source, rows: [] }, nodes.pay.from: [large, none] }
    api: *second_refused
    expect: *stopped
    then: [{ change: { nodes.large.where: id <> 2 }, expect: { requests: [POST /pay/3 1] } }]
