version: 1
anchors:
  read: &read
    connections:
      api: { type: http, base_url: $API, auth: { type: bearer, token: { secret: key } } }
    nodes:
      read: { type: rest_read, connection: api, path: me }
      out: { type: load, from: read, path: out.csv }
  key: &key { key: long-private-key }
cases:
  a secret in a column is masked, with a warning:
    pipeline: *read
    secrets: *key
    change:
      nodes.again: { type: api_lookup, from: read, connection: api, path: me, prefix: own_ }
      nodes.out.from: again
    api: { GET /me: { body: { sent: Bearer long-private-key } } }
    expect:
      files: { out.csv: "sent,own_sent\nBearer [secret],Bearer [secret]\n" }
      warnings: [{ code: secret_masked, node: read }, { code: secret_masked, node: again }]

  a secret is masked however JSON spells it:
    pipeline: *read
    secrets: *key
    change:
      nodes.inner: { type: transform, from: read, columns: { nested: PARSE_JSON(nested) } }
      nodes.out: { type: load, from: inner, path: out.jsonl }
    api:
      GET /me:
        body: '{"sent": "a \u006cong\u002Dprivate-ke\u0079 b", "nested": "[\"\\u006cong-private-key\"]"}'
    expect:
      rows: { out.jsonl: [{ sent: "a [secret] b", nested: ["[secret]"] }] }
      warnings: [{ code: secret_masked, node: read }]

  a secret is masked however XML spells it, in a failed answer too:
    pipeline: *read
    secrets: *key
    change:
      nodes.again: { type: api_lookup, from: read, connection: api, path: bad }
      nodes.parsed: { type: xml, from: again.error, column: error_body, fields: { a: //a, b: //b } }
      nodes.few: { type: transform, from: parsed, select: "a, b" }
      nodes.out.from: few
    api:
      GET /me: { body: { n: 1 } }
      GET /bad: { status: 400, body: "<r><a>&#108;ong-private-ke&#x79;</a><b>long-<![CDATA[private-key]]></b></r>" }
    expect: { files: { out.csv: "a,b\n[secret],[secret][secret]\n" } }

  a secret that the next page needs stops the walk until it may be kept:
    pipeline: *read
    secrets: *key
    change:
      nodes.read.records_path: data
      nodes.read.pagination: { type: cursor, cursor_path: next }
    api:
      GET /me: { body: { data: [{ n: 1 }], next: long-private-key.2 } }
      GET /me?cursor=long-private-key.2: { body: { data: [{ n: 2 }] } }
    expect: { error: { code: secret_in_answer, says: keep_echoed_secrets } }
    then:
      - change: { connections.api.keep_echoed_secrets: true }
        expect: { files: { out.csv: "n\n1\n2\n" } }

  a secret may be a value in a JSON body:
    pipeline: *read
    secrets: *key
    change:
      nodes.read.method: POST
      nodes.read.body: { login: { secret: key }, hook: { secret: "{{sys.node.name}}" } }
    api: { POST /me: { body: { ok: true } } }
    expect: { requests: ['POST /me {"login":"long-private-key","hook":{"secret":"read"}}'] }
