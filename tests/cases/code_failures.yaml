# Code that does not parse, throws, returns what is no row, or runs away.
version: 1
anchors:
  - &parts
    type: source
    rows: [{ id: 1, price: 1.50 }, { id: 2, price: 2.50 }, { id: 3, price: 3.00 }]
  - &out { type: load, from: it, path: out.csv }
  - &all
    nodes: { parts: *parts, it: { type: code, from: parts, code: return items }, out: *out }
  - &each
    nodes: { parts: *parts, it: { type: code, from: parts, mode: each_item, code: return $json }, out: *out }
  - &throws |
    $json.price = Math.round($json.price * 100);
    if ($json.id == 2) throw new RangeError("too dear");
    return { ...$json, sold: true };
  - &mended { nodes.it.code: "return { id: 0 };" }
cases:
  a throw names its line and its row:
    pipeline: *each
    change: { nodes.it.code: *throws }
    expect:
      error: { code: code_failed, node: it, says: ["row 2", "RangeError: too dear", "line 2 of the code"] }
      absent: [out.csv]

  a row that throws goes on with null for what the code sets:
    pipeline: *each
    change: { nodes.it.code: *throws, nodes.it.on_error: continue }
    expect:
      files: { out.csv: "id,price,sold\n1,150,true\n2,,\n3,300,true\n" }
      warnings: [{ code: rows_failed, node: it }]

  a row that leaves by the error port teaches no column:
    pipeline: *each
    change:
      nodes.it.code: "if ($json.id == 2) throw 'no';\nreturn { n: $json.id };"
      nodes.failed: { type: load, from: it.error, path: failed.csv }
    expect:
      files:
        out.csv: "n\n1\n3\n"
        failed.csv: "id,price,error_code,error_message\n2,2.50,code_failed,the code threw no (line 1 of the code)\n"

  a throw for all items fails the run whatever on_error says:
    pipeline: *all
    change: { nodes.it.code: "await null;\n\nreturn items[9].json;", nodes.it.on_error: continue }
    expect: { error: { code: code_failed, node: it, says: [TypeError, "line 3"] } }

  a throw that nothing awaits is not lost:
    pipeline: *all
    change: { nodes.it.code: "items.forEach(async (item) => item.json.missing.field);\nreturn items;" }
    expect: { error: { code: code_failed, says: TypeError } }

  a rejection that is caught is no failure:
    pipeline: *all
    change: { nodes.it.code: "try { await Promise.reject(1); } catch { return { id: 0 }; }" }
    expect: { files: { out.csv: "id\n0\n" } }

  a promise that nothing settles does not hang:
    pipeline: *all
    change: { nodes.it.code: "await new Promise(() => {});" }
    expect: { error: { code: code_failed, says: nothing will settle } }

  a syntax error is found by preflight:
    pipeline: *all
    change: { nodes.it.code: "const a = 1;\nconst = 2;" }
    expect: { exit: 2, error: { code: code_syntax, node: it, says: line 2 } }

  there is nothing to import:
    pipeline: *all
    change: { nodes.it.code: "return await import('os');" }
    expect: { error: { code: code_failed, says: could not load } }

  a forgotten return:
    pipeline: *each
    change: { nodes.it.code: "$json.id += 1;" }
    expect: { error: { code: code_result, says: ["row 1", "returned nothing"] } }

  a list of numbers is no rows:
    pipeline: *all
    change: { nodes.it.code: "return [{ id: 1 }, 2];" }
    expect: { error: { code: code_result, says: ["a number", "index 1"] } }

  a field set beside json is not dropped:
    pipeline: *all
    change: { nodes.it.code: "items[0].total = 1;\nreturn items;" }
    expect: { error: { code: code_result, says: item.json.total } }

  a Set is not written as an empty object:
    pipeline: *all
    change: { nodes.it.code: "return { ids: new Set([1]) };" }
    expect: { error: { code: code_result, says: [Set, "`ids`"] } }

  an object that holds itself:
    pipeline: *each
    change: { nodes.it.code: "$json.self = $json;\nreturn $json;" }
    expect: { error: { code: code_result, says: holds itself } }

  a pairedItem out of range:
    pipeline: *all
    change: { nodes.it.code: "return [{ json: {}, pairedItem: 3 }];" }
    expect: { error: { code: code_result, says: [pairedItem, out of range] } }

  an endless loop cannot catch its end, and the worker lives on:
    pipeline: *each
    settings: { max_code_time: 1s }
    change: { nodes.it.code: "while ($json.id == 2) try { for (;;); } catch {}\nreturn $json;", nodes.it.on_error: continue }
    expect: { error: { code: code_timeout, node: it, says: ["row 2", MAX_CODE_TIME] } }
    then: [{ change: *mended, expect: { files: { out.csv: "id\n0\n0\n0\n" } } }]

  runaway memory names its cap, and the worker lives on:
    pipeline: *all
    settings: { max_code_memory: 8MiB }
    change: { nodes.it.code: "await null;\nfor (const all = []; ; ) all.push({ all });" }
    expect: { error: { code: code_memory, node: it, says: ["8 MiB", MAX_CODE_MEMORY] } }
    then:
      - change: { nodes.it.code: "return Array(99).fill({ text: 'x'.repeat(1e6) });" }
        expect: { error: { code: code_memory, says: what the code returned } }
      - { change: *mended, expect: { files: { out.csv: "id\n0\n" } } }

  runaway recursion fails its row alone:
    pipeline: *each
    change:
      nodes.it.code: "const down = (left) => (left ? down(left - 1) + 1 : 0);\nreturn { depth: down($json.id == 2 ? -1 : 1000) };"
      nodes.it.on_error: continue
    expect:
      files: { out.csv: "depth,id,price\n1000,,\n,2,2.50\n1000,,\n" }
      warnings: [{ code: rows_failed, node: it, says: recursion }]

  a throw in a Loop fails its iteration:
    pipeline:
      nodes:
        parts: *parts
        it:
          type: loop
          from: parts
          body: { script: { type: code, from: item, code: "if ($item.id == 2) throw new Error('no');\nreturn items;" } }
        out: *out
        failed: { type: load, from: it.error, path: failed.csv }
    expect:
      files: { out.csv: "id,price\n1,1.50\n3,3.00\n" }
      counts: { it: { rows_failed: 1 } }

  a column that the code never returned is found before anything is written:
    pipeline: *each
    change: { nodes.it.code: "return { total: 1 };", nodes.read: { type: transform, from: it, columns: { twice: totl * 2 } } }
    expect: { error: { code: unknown_column, node: read, says: total }, absent: [out.csv] }
