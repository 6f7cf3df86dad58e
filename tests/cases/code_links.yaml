# Links into a Code node, and through it.
version: 1
anchors:
  - &parts
    type: source
    rows: [{ id: 1, price: 1.50, box: a }, { id: 2, price: 2.50, box: b }, { id: 3, price: 3.00, box: a }]
  - &out { type: load, from: read, path: out.csv }
  - &through
    nodes:
      parts: *parts
      it: { type: code, from: parts, code: return items }
      read: { type: transform, from: it, columns: { origin: "$('parts').item.id" }, select: origin }
      out: *out
  - &into
    nodes:
      parts: *parts
      boxes: { type: transform, from: parts, select: box }
      read: { type: code, from: boxes, mode: each_item, code: return $json }
      out: *out
cases:
  pairedItem in each of its forms:
    pipeline: *through
    change:
      nodes.it.code: |
        return [
          { json: { n: 1 }, pairedItem: 2 },
          { json: { n: 2 }, pairedItem: { item: 0 } },
          { json: { n: 3 }, pairedItem: [1, { item: 1, input: 0 }] },
          { n: 4, pairedItem: 2 },
        ];
    expect: { files: { out.csv: "origin\n3\n1\n2\n3\n" } }

  an item counts within its input:
    pipeline: *through
    change:
      nodes.late: { type: filter, from: parts, where: id > 1 }
      nodes.it.from: [parts, late]
      nodes.it.code: "return [{ item: 0, input: 1 }, { item: 0, input: 0 }, { item: 4 }].map((pairedItem) => ({ json: { n: 1 }, pairedItem }));"
    expect: { files: { out.csv: "origin\n2\n1\n3\n" } }

  a row that is an input's own needs no pairedItem, even where the counts agree:
    pipeline: *through
    change: { nodes.it.code: "return [items[2].json, { json: items[0].json }, items[1]];" }
    expect: { files: { out.csv: "origin\n3\n1\n2\n" }, warnings: [] }

  as many rows as inputs are linked by position, with a warning:
    pipeline: *through
    change: { nodes.it.code: "return items.map(() => ({ n: 1 }));" }
    expect: { files: { out.csv: "origin\n1\n2\n3\n" }, warnings: [{ code: linked_by_position, says: "`it`" }] }

  several parents are ambiguous:
    pipeline: *through
    change: { nodes.it.code: "return [{ json: { n: 1 }, pairedItem: [0, 2] }];" }
    expect: { error: { code: link_ambiguous, node: read, says: "`it`" } }

  any other row has no link:
    pipeline: *through
    change: { nodes.it.code: "return [{ n: 1 }];" }
    expect: { error: { code: link_missing, node: read, says: ["`it`", pairedItem] } }

  the rows of each item are linked to it:
    pipeline: *through
    change: { nodes.it.mode: each_item, nodes.it.code: "return Array($json.id - 1).fill({ n: 1 });" }
    expect: { files: { out.csv: "origin\n2\n3\n3\n" }, warnings: [] }

  each item reads its own earlier row and any other, with their digits:
    pipeline: *into
    change:
      nodes.read.code: |
        // $('gone').item is only a comment.
        const parts = $("parts");
        parts.first().json.id += 10;
        return { price: $('parts').item.json.price, id: parts.item.id, ends: `${parts.first().id}-${$('parts').last().json.id}`, of: parts.all().length };
    expect: { files: { out.csv: "price,id,ends,of\n1.50,1,1-3,3\n2.50,2,1-3,3\n3.00,3,1-3,3\n" } }

  all items read by itemMatching:
    pipeline: *into
    change: { nodes.read.mode: all_items, nodes.read.code: "return [2, 0].map((at) => $('parts').itemMatching(at).json);" }
    expect: { files: { out.csv: "id,price,box\n3,3.00,a\n1,1.50,a\n" } }

  for all items there is no one item:
    pipeline: *into
    change: { nodes.read.mode: all_items, nodes.read.code: "return $('parts').item.json;" }
    expect: { error: { code: link_ambiguous, says: [itemMatching, line 1] } }

  a broken link fails the row that reads it:
    pipeline: *into
    change:
      nodes.boxes: { type: compute, from: parts, mode: group_by, keys: box }
      nodes.read.code: "return { id: $('parts').item.json.id };"
      nodes.read.on_error: continue
    expect: { files: { out.csv: "box,id\na,\n,2\n" }, warnings: [{ code: rows_failed, says: Multiple matching items }] }

  a node that does not exist is found by preflight:
    pipeline: *into
    change: { nodes.read.code: "return $('prats').first();" }
    expect: { exit: 2, error: { code: unknown_node, says: parts } }

  a computed name says how to write it:
    pipeline: *into
    change: { nodes.read.code: "return $('par' + 'ts').first();" }
    expect: { error: { code: unknown_node, says: "$('parts')" } }

  variables that are set for each row:
    pipeline: *into
    change:
      nodes.boxes: { type: variable, from: parts, mode: row, set: { twice: { expr: price * 2 } } }
      nodes.read.code: "return { twice: $vars.twice };"
    expect: { files: { out.csv: "twice\n3.00\n5.00\n6.00\n" } }

  code in a Loop reads and hands on links:
    pipeline: *through
    change:
      nodes.it:
        type: loop
        from: parts
        batch_size: 2
        body: { turn: { type: code, from: item, code: "return items.reverse().filter((_, at) => $('parts').itemMatching(at).id > 0);" } }
    expect: { files: { out.csv: "origin\n2\n1\n3\n" } }
