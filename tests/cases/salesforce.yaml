# Salesforce cannot be run for a test. These answers have the form that its REST API documents.
version: 1
anchors:
  - &org { org: { type: salesforce, base_url: $API, auth: { type: bearer, token: session } } }
  - &source
    params: { name: { default: "O'Neil\\" } }
    connections: *org
    nodes:
      read: { type: source, connection: org, query: "SELECT Id, Owner.Name, Since FROM Account WHERE Name = {{param.name}}" }
      out: { type: load, from: read, path: out.jsonl }
  - &load
    connections: *org
    nodes:
      people: { type: source, rows: [{ Email: a@x.test, Due: 1.50 }, { Email: "b\"", Due: null }] }
      save: { type: load, from: people, connection: org, object: Contact }
  - &lookup
    connections: *org
    nodes:
      ids: { type: source, rows: [{ key: 001A0000006Vm9r }, { key: "x') OR (Id != '" }, { key: null }, { key: 001A0000006Vm9rIAC }] }
      find: { type: lookup, from: ids, connection: org, object: Account, on: { key: Id }, columns: [Owner.Name] }
      out: { type: load, from: find, path: out.jsonl }
  - &a { type: Account }
  - &refused { success: false, errors: [{ statusCode: INVALID_EMAIL_ADDRESS, message: not an address, fields: [Email] }] }
  - &saved { id: "003A", success: true, errors: [] }
cases:
  a query's values are escaped, its relations flattened, and a short page is not its end:
    pipeline: *source
    change: { nodes.read.columns: { since: timestamp } }
    api:
      GET /services/data/v62.0/query?q=SELECT%20Id%2C%20Owner.Name%2C%20Since%20FROM%20Account%20WHERE%20Name%20%3D%20%27O%5C%27Neil%5C%5C%27:
        body: { done: false, nextRecordsUrl: /services/data/v62.0/query/01g-1, records: [{ attributes: *a, Id: "1", Owner: null, Since: null }] }
      GET /services/data/v62.0/query/01g-1:
        body:
          done: true
          records: [{ attributes: *a, Id: "2", Owner: { attributes: { type: User }, Name: Ada }, Since: "2026-01-31T10:00:00.000+0100" }]
    expect:
      headers: { Authorization: Bearer session }
      rows: { out.jsonl: [{ Id: "1", Owner.Name: null, Since: null }, { Id: "2", Owner.Name: Ada, Since: "2026-01-31T09:00:00Z" }] }

  a query with no records keeps its columns:
    pipeline: *source
    change: { nodes.out.path: out.csv }
    api: { GET /services/*: { body: { done: true, records: [] } } }
    expect: { files: { out.csv: "Id,Owner.Name,Since\n" }, warnings: [] }

  a subquery is a list, and one that is cut short fails its record:
    pipeline: *source
    change: { nodes.read.query: "SELECT Id, (SELECT Email FROM Contacts) FROM Account", nodes.bad: { type: load, from: read.error, path: bad.csv } }
    api:
      GET /services/*:
        body:
          done: true
          records:
            - { attributes: *a, Id: "1", Contacts: { done: true, records: [{ attributes: { type: Contact }, Email: e }] } }
            - { attributes: *a, Id: "2", Contacts: { done: false, records: [] } }
    expect: { rows: { out.jsonl: [{ Id: "1", Contacts: [{ Email: e }] }] }, counts: { read: { rows_failed: 1 } } }

  an incremental source does not pass over a page, as its mark would move past it:
    pipeline: *source
    change: { nodes.read.incremental: { column: Id }, nodes.read.on_error: continue }
    api:
      GET /more: [{ status: 400 }, { body: { done: true, records: [{ Id: "1" }] } }]
      GET /services/*: { body: { done: false, nextRecordsUrl: /more, records: [{ Id: "2" }] } }
    expect: { error: { code: http_status, node: read } }
    then:
      - change: { nodes.read.on_error: fail }
        expect: { calls: 1, counts: { read: { rows_out: 2 } } }
      - new_run: true
        expect: { counts: { out: { rows_in: 0 } } }

  a refused query is told in Salesforce's words:
    pipeline: *source
    api: { GET /services/*: { status: 400, body: [{ errorCode: INVALID_FIELD, message: "No such column 'Since'" }] } }
    expect: { error: { code: http_status, node: read, says: "INVALID_FIELD: No such column 'Since'" }, calls: 1 }

  each refused record is a failed row, and nothing is sent twice:
    pipeline: *load
    api: { POST /services/data/v62.0/composite/sobjects: { body: [*saved, *refused] } }
    expect:
      error: { code: record_refused, node: save, says: "INVALID_EMAIL_ADDRESS: not an address (Email)" }
      requests:
        - >-
          POST /services/data/v62.0/composite/sobjects
          {"allOrNone":false,"records":[{"attributes":{"type":"Contact"},"Email":"a@x.test","Due":1.50},{"attributes":{"type":"Contact"},"Email":"b\"","Due":null}]}
    then:
      - change: { nodes.save.on_error: continue, nodes.save.id_column: Id, nodes.out: { type: load, from: save, path: out.csv } }
        expect: { calls: 0, files: { out.csv: "Email,Due,Id\na@x.test,1.50,003A\n\"b\"\"\",,\n" } }

  an upsert goes by its external id, and may name a parent by one:
    pipeline: *load
    change: { nodes.people.rows: [{ No__c: "1", Account.No__c: "7" }, { No__c: "2" }], nodes.save.mode: upsert, nodes.save.keys: No__c }
    api: { PATCH /services/*: { body: [*saved, *saved] } }
    expect:
      requests:
        - >-
          PATCH /services/data/v62.0/composite/sobjects/Contact/No__c
          {"allOrNone":false,"records":[{"attributes":{"type":"Contact"},"No__c":"1","Account":{"No__c":"7"}},{"attributes":{"type":"Contact"},"No__c":"2"}]}

  a spent quota stops the run whatever on_error says, and a resume sends the rest:
    pipeline: *load
    change: { nodes.people.rows: [{ Id: a }], nodes.save.mode: update, nodes.save.on_error: continue }
    api:
      PATCH /services/data/v62.0/composite/sobjects:
        - { status: 403, body: [{ errorCode: REQUEST_LIMIT_EXCEEDED, message: ConcurrentPerOrgLongTxn Limit exceeded. }] }
        - { status: 403, body: [{ errorCode: REQUEST_LIMIT_EXCEEDED, message: TotalRequests Limit exceeded. }] }
        - { body: [*saved] }
    expect: { error: { code: rate_limited, node: save, says: TotalRequests }, calls: 2 }
    then: [{ expect: { calls: 1, counts: { save: { rows_out: 1, rows_failed: 0 } } } }]

  a load that may have been processed is not sent again:
    pipeline: *load
    api: { POST /services/*: { drop: true } }
    expect: { error: { code: outcome_unknown, node: save }, calls: 1 }
    then: [{ expect: { error: { code: outcome_unknown }, calls: 0 } }]

  a lookup asks for many keys at once, and knows a short id:
    pipeline: *lookup
    api:
      GET /services/data/v62.0/query?q=SELECT%20Owner.Name%2CId%20FROM%20Account%20WHERE%20Id%20IN%20%28%27001A0000006Vm9r%27%2C%27001A0000006Vm9rIAC%27%29%20ORDER%20BY%20Id:
        body: { done: true, records: [{ attributes: *a, Owner: { attributes: { type: User }, Name: Ada }, Id: 001A0000006Vm9rIAC }] }
    expect:
      calls: 1
      rows:
        out.jsonl:
          - { key: 001A0000006Vm9r, Owner.Name: Ada }
          - { key: "x') OR (Id != '", Owner.Name: null }
          - { key: null, Owner.Name: null }
          - { key: 001A0000006Vm9rIAC, Owner.Name: Ada }

  a lookup joins every match of every page:
    pipeline: *lookup
    change:
      nodes.ids.rows: [{ key: "a'" }, { key: b }]
      nodes.find: { type: lookup, from: ids, connection: org, table: Contact, on: { key: Name }, columns: [N], matches: all, join: inner }
    api:
      GET /more: { body: { done: true, records: [{ N: 2.5, Name: "a'" }, { N: 3, Name: B }] } }
      GET /services/data/v62.0/query?q=*%28%27a%5C%27%27%2C%27b%27%29%20ORDER%20BY%20Id:
        body: { done: false, nextRecordsUrl: /more, records: [{ N: 1, Name: "a'" }] }
    expect:
      rows: { out.jsonl: [{ key: "a'", N: 1 }, { key: "a'", N: 2.5 }] }
      warnings: [{ code: extra_records, node: find, says: capitals }]

  preflight refuses what Salesforce would:
    pipeline: *load
    change:
      nodes.save.mode: update
      nodes.a: { type: load, from: people, connection: org, object: "Contact/x", batch_size: 201 }
      nodes.b: { type: lookup, from: people, connection: org, table: Contact, on: Email }
      nodes.c: { type: source, connection: org, table: Contact }
      nodes.d: { type: load, from: people, path: out.csv, object: Contact }
    api: { GET /*: {} }
    expect: { exit: 2, calls: 0, says: ["by its `Id`", not an API name, 1 to 200, "needs `columns`", "needs `query`", "to Salesforce"] }
