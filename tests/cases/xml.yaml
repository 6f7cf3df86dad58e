version: 1
anchors:
  - &shred
    nodes:
      docs:
        type: source
        rows:
          - id: 1
            http_body: >-
              <?xml version="1.0" encoding="ISO-8859-1"?><o xmlns="urn:a" xmlns:b="urn:b" no="007" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance">
              <line b:sku="x"><name> Zoë &amp; <![CDATA[<co>]]></name><price> 1.50 </price><b:name>other</b:name></line>
              <line><name/><price xsi:nil="true"/></line></o>
          - { id: 2, http_body: "<o/>" }
          - { id: 3, http_body: null }
      lines: { type: xml, from: docs, records: //line, drop_column: true, fields: { sku: "@sku" } }
      out: { type: load, from: lines, path: out.jsonl }
cases:
  each record is a row, and a row with none keeps its place:
    pipeline: *shred
    change:
      nodes.lines.fields: { order: ../@no, sku: "@sku", name: "name[1]/text()", empty: "name[1]", price: price, other: "p:name" }
      nodes.lines.namespaces: { p: "urn:b" }
      nodes.lines.columns: { price: decimal(2) }
    expect:
      rows:
        out.jsonl:
          - { id: 1, order: "007", sku: x, name: " Zoë & <co>", empty: " Zoë & <co>", price: 1.50, other: other }
          - { id: 1, order: "007", sku: null, name: null, empty: "", price: null, other: null }
          - { id: 2, order: null, sku: null, name: null, empty: null, price: null, other: null }
          - { id: 3, order: null, sku: null, name: null, empty: null, price: null, other: null }
      warnings: []

  the document is the record by default, and several matches are told of:
    pipeline: *shred
    change:
      nodes.lines.records: ""
      nodes.lines.fields: { lines: count(o/line), first: //price, second: "o/line[2]/name = ''" }
      nodes.lines.columns: { lines: integer, second: boolean }
    expect:
      rows:
        out.jsonl:
          - { id: 1, lines: 2, first: " 1.50 ", second: true }
          - { id: 2, lines: 0, first: null, second: false }
          - { id: 3, lines: null, first: null, second: null }
      warnings: [{ code: extra_records, node: lines, says: "`first`" }]

  a document that is malformed, declares an entity, nests too deep or does not fit fails its row:
    pipeline: *shred
    settings: { max_nesting: 8 }
    files: { outside.txt: private }
    change:
      nodes.docs.rows:
        - { id: 1, http_body: "<a><b></a>" }
        - { id: 2, http_body: '<!DOCTYPE a [<!ENTITY e SYSTEM "outside.txt">]><a>&e;</a>' }
        - { id: 3, http_body: '<!DOCTYPE a [<!ENTITY e "x">]><a>&e;</a>' }
        - { id: 4, http_body: "<a><a><a><a><a><a><a><a><a>1</a></a></a></a></a></a></a></a></a>" }
        - { id: 5, http_body: "<a>x</a>" }
        - { id: 6, http_body: '<!DOCTYPE a SYSTEM "outside.txt"><a>6</a>' }
        - { id: 7, http_body: "<a>&unknown;</a>" }
        - { id: 8, http_body: '<!DOCTYPE a [<!ENTITY % p SYSTEM "outside.txt"> %p;]><a>8</a>' }
        - { id: 9, http_body: "\uFEFF\r\n<?xml version='1.0' encoding='utf-16'?>\r\n<a>\r\n 9 <!-- c --></a>\r\n" }
      nodes.lines: { type: xml, from: docs, drop_column: true, fields: { n: a }, columns: { n: integer } }
      nodes.why: { type: transform, from: lines.error, select: [id, error_code] }
      nodes.bad: { type: load, from: why, path: bad.csv }
    expect:
      rows: { out.jsonl: [{ id: 6, n: 6 }, { id: 9, n: 9 }] }
      files:
        bad.csv: "id,error_code\n1,malformed_xml\n2,malformed_xml\n3,malformed_xml\n4,limit_exceeded\n5,invalid_value\n7,malformed_xml\n8,malformed_xml\n"

  preflight checks every path:
    pipeline: *shred
    change:
      nodes.lines.records: count(a)
      nodes.lines.fields: { a: "a[", b: "p:b", c: "a[contain(., 'x')]" }
      nodes.lines.columns: { a: decimal, d: text }
    expect: { exit: 2, says: [not nodes, is not an XPath, "prefix `p`", "`contains`", needs its scale, "`d`"] }
