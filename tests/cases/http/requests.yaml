# What is sent.
version: 1
anchors:
  - &calling
    nodes:
      rows: { type: source, rows: [{ id: 7, text: "a/b &\"${id}\"<é", gap: null, sum: 1.50, geo: { city: Rome } }] }
      call: { type: api_lookup, from: rows, connection: api, path: x }
  - &writing
    nodes:
      rows: { type: source, rows: [{ id: 1, sum: 0.10 }, { id: 2, sum: null }, { id: 3, sum: 3.00 }] }
      send: { type: rest_write, from: rows, connection: api, path: x }
  - &any { "*": { body: { ok: true } } }
cases:
  a value is escaped once for the path and the query:
    pipeline: *calling
    change: { nodes.call.path: "a/${text}/${geo.city}", nodes.call.query: { gap: "${gap}", sum: "${sum}" } }
    api: *any
    expect: { requests: ["GET /a/a%2Fb%20%26%22%24%7Bid%7D%22%3C%C3%A9/Rome?sum=1.50"] }

  a null in the path fails its row:
    pipeline: *calling
    change: { nodes.call.path: "a/${gap}" }
    api: *any
    expect: { error: { code: unsafe_path_value, node: call, says: row 1 }, calls: 0 }

  a lone reference is a URL, and must stay on the origin:
    pipeline: &following
      nodes:
        rows: { type: source, rows: [{ url: "$API/a/b?c=d" }, { url: e/f }, { url: $CLOSED/g }] }
        call: { type: api_lookup, from: rows, connection: api, path: "${url}" }
        brief: { type: transform, from: call.error, select: "url, error_code" }
        out: { type: load, from: brief, path: out.jsonl }
    api: *any
    expect: { requests: ["GET /a/b?c=d", GET /e/f], rows: { out.jsonl: [{ url: $CLOSED/g, error_code: host_refused }] } }

  allow_hosts admits another origin:
    pipeline: *following
    change: { connections.api.allow_hosts: [127.0.0.1], connections.api.retries: 0 }
    api: *any
    expect: { rows: { out.jsonl: [{ url: $CLOSED/g, error_code: connect_failed }] } }

  a read follows a redirect on its origin:
    pipeline: *calling
    api: { GET /x: &moved { status: 307, headers: { Location: /y } }, GET /y: { body: { ok: true } } }
    expect: { requests: [GET /x, GET /y] }

  a write follows no redirect:
    pipeline: *calling
    change: { nodes.call.method: POST }
    api: { POST /x: *moved }
    expect: { error: { code: http_status, says: "307" }, calls: 1 }

  a JSON template escapes text and keeps values:
    pipeline: *calling
    change: { nodes.call.method: PUT, nodes.call.body: '{"t":"${text}","s":${sum},"g":${geo},"n":${gap},"e":"$${id} {x}"}' }
    api: *any
    expect:
      requests: ['PUT /x {"t":"a/b &\"${id}\"<é","s":1.50,"g":{"city":"Rome"},"n":null,"e":"${id} {x}"}']
      headers: { Content-Type: application/json }

  a mapping keeps the type of a lone reference:
    pipeline: *calling
    change:
      nodes.call.method: POST
      nodes.call.body: { id: "${id}", label: "no ${id}", by: "{sys.node.name}", fixed: 2.50 }
      nodes.call.headers: { content-type: application/vnd.shop+json }
    api: *any
    expect:
      requests: ['POST /x {"id":7,"label":"no 7","by":"call","fixed":2.50}']
      headers: { Content-Type: application/vnd.shop+json }

  an XML body escapes its values:
    pipeline: *calling
    change: { nodes.rows.rows: [{ text: "a<b&c" }], nodes.call.method: POST, nodes.call.body_format: xml, nodes.call.body: "<t>${text}</t>" }
    api: *any
    expect: { requests: ["POST /x <t>a&lt;b&amp;c</t>"] }

  a form leaves null out:
    pipeline: *calling
    change: { nodes.call.method: POST, nodes.call.body_format: form, nodes.call.body: { gap: "${gap}", q: "${id}&x=1" } }
    api: *any
    expect: { requests: ["POST /x q=7%26x%3D1"], headers: { Content-Type: application/x-www-form-urlencoded } }

  a line break in a header fails its row:
    pipeline: *calling
    change: { nodes.rows.rows: [{ text: "a\nb" }], nodes.call.headers.X-Note: "${text}" }
    api: *any
    expect: { error: { code: unsafe_header_value }, calls: 0 }

  basic auth and the connection's headers are sent:
    pipeline: *calling
    change: { connections.api: { auth: { type: basic, username: ann, password: { secret: pw } }, headers: { X-App: shop } } }
    secrets: { pw: hush }
    api: *any
    expect: { headers: { Authorization: Basic YW5uOmh1c2g=, X-App: shop } }

  a key can go in the query:
    pipeline: *calling
    change: { connections.api.auth: { type: api_key, in: query, name: key, value: { secret: k } } }
    secrets: { k: a&b }
    api: *any
    expect: { requests: ["GET /x?key=a%26b"], headers: { Authorization: null } }

  a write posts each row as an object:
    pipeline: *writing
    api: *any
    expect: { requests: ['POST /x {"id":1,"sum":0.10}', 'POST /x {"id":2,"sum":null}', 'POST /x {"id":3,"sum":3.00}'] }

  a batch is shaped by item and rows:
    pipeline: *writing
    change: { nodes.send.batch_size: 2, nodes.send.item: { n: "${id}" }, nodes.send.body: { list: "{{rows}}" } }
    api: *any
    expect: { requests: ['POST /x {"list":[{"n":1},{"n":2}]}', 'POST /x {"list":[{"n":3}]}'] }

  a refused batch fails each of its rows:
    pipeline: *writing
    change:
      nodes.send.batch_size: 2
      nodes.brief: { type: transform, from: send.error, select: "id, error_status" }
      nodes.out: { type: load, from: brief, path: out.csv }
    api: { POST /x: { status: 400 } }
    expect: { files: { out.csv: "id,error_status\n1,400\n2,400\n3,400\n" }, calls: 2, counts: { send: { rows_out: 0, rows_failed: 3 } } }

  dedupe never merges writes:
    pipeline: *writing
    change: { nodes.send: { type: api_lookup, from: rows, connection: api, method: POST, path: x, dedupe: true } }
    api: *any
    expect: { exit: 2, error: { code: invalid_setting, node: send }, calls: 0 }
