# Items, variables and bindings in the paths of files.
version: 1
anchors:
  - &copying
    nodes:
      names: { type: source, path: names.csv }
      each:
        type: loop
        from: names
        body:
          own: { type: source, path: "in/{{item.name}}.csv" }
          kept: { type: load, from: own, path: "out/{{item.name}}.jsonl" }
      all: { type: load, from: each, path: all.csv }
  - &by_variable
    nodes:
      names: { type: source, path: names.csv }
      chosen: { type: variable, from: names, set: { name: { expr: name } } }
      own: { type: source, after: chosen, path: "in/{var.exec.name}.csv" }
      kept: { type: load, from: own, path: "out/{var.exec.name}.csv" }
cases:
  each iteration reads and writes its own file:
    pipeline: *copying
    files: { names.csv: "name\nb\na\n", in/a.csv: "n\n1\n2\n", in/b.csv: "n;x\n3;y\n" }
    expect:
      rows: { out/a.jsonl: [{ n: 1 }, { n: 2 }], out/b.jsonl: [{ n: 3, x: y }] }
      files: { all.csv: "n,x\n3,y\n1,\n2,\n" }

  iterations with one path share its file, in any format:
    pipeline:
      nodes:
        rows: { type: source, rows: [{ k: a, n: 1 }, { k: b, n: 2 }, { k: a, n: 3.5 }] }
        each:
          type: loop
          from: rows
          body:
            columns: { type: load, from: item, path: "{{item.k}}.parquet" }
            sheet: { type: load, from: columns, path: "{{item.k}}.xlsx" }
        again: { type: source, after: each, path: a.parquet }
        too: { type: source, after: each, path: a.xlsx }
        out: { type: load, from: [again, too], path: out.csv }
    expect: { files: { out.csv: "k,n\na,1\na,3.5\na,1\na,3.5\n" } }

  an item cannot lead a source to another folder:
    pipeline: *copying
    files: { names.csv: "name\n../secret\n", secret.csv: "n\n1\n", in/a.csv: "n\n2\n" }
    expect: { error: { code: unsafe_path_value, says: "{{item.name}}" }, absent: all.csv }

  an item cannot name a hidden file to read:
    pipeline: *copying
    files: { names.csv: "name\n.secret\n", in/.secret.csv: "n\n1\n" }
    expect: { error: { code: unsafe_path_value, says: hidden } }

  an item cannot lead a load to another folder:
    pipeline: *copying
    change: { nodes.each.body.own.path: in/a.csv }
    files: { names.csv: "name\n../up\n", in/a.csv: "n\n1\n" }
    expect: { error: { code: unsafe_path_value }, absent: up.jsonl }

  an item is no glob:
    pipeline: *copying
    files: { names.csv: "name\n*\n", in/a.csv: "n\n1\n" }
    expect: { error: { code: file_not_found } }

  within a glob an item matches only itself:
    pipeline: *copying
    change: { nodes.each.body.own.path: "in/{{item.name}}*.csv" }
    files: { names.csv: "name\n[ab]\n", in/a.csv: "n\n1\n", "in/[ab]-1.csv": "n\n2\n", "in/[ab]-2.csv": "n\n3\n" }
    expect: { files: { all.csv: "n\n2\n3\n" } }

  with format set an item can be the whole name:
    pipeline: *copying
    change:
      nodes.each.body.own: { type: source, path: "in/{{item.name}}", format: csv }
      nodes.each.body.kept: { type: load, from: own, path: "out/{{item.name}}", format: tsv }
    files: { names.csv: "name\na.json\n", in/a.json: "n,m\n1,2\n" }
    expect: { files: { out/a.json: "n\tm\n1\t2\n" } }

  a variable names files:
    pipeline: *by_variable
    files: { names.csv: "name\na\n", in/a.csv: "n\n1\n", in/b.csv: "n\n2\n" }
    expect: { files: { out/a.csv: "n\n1\n" } }

  a variable cannot leave its folder:
    pipeline: *by_variable
    files: { names.csv: "name\n../names\n" }
    expect: { error: { code: unsafe_path_value, node: own } }

  a binding names a load's file, and cannot leave its folder:
    pipeline:
      nodes:
        names: { type: source, rows: [{ name: a }, { name: ../b }, { name: a }] }
        kept: { type: load, path: "out/${file}.csv" }
        each:
          type: loop
          from: names
          on_error: continue
          body:
            call: { type: node_call, from: item, target: kept, bindings: { file: "{{item.name}}" } }
    expect:
      files: { out/a.csv: "name\na\na\n" }
      absent: b.csv
      warnings: [{ code: rows_failed, node: each }]

  an item that is a whole name tells the format:
    pipeline:
      nodes:
        names: { type: source, rows: [{ read: a.CSV, write: a.jsonl }, { read: b.jsonl.gz, write: b.csv }] }
        each:
          type: loop
          from: names
          body:
            read: { type: source, path: "{{item.read}}" }
            write: { type: load, from: read, path: "{{item.write}}" }
    files: { a.CSV: "n\n007\n", b.jsonl.gz: "{\"m\":1.50}\n" }
    expect: { files: { a.jsonl: "{\"n\":\"007\"}\n", b.csv: "m\n1.50\n" } }

  an item cannot name a file of no format:
    pipeline:
      nodes:
        names: { type: source, rows: [{ name: notes.toml }] }
        each: { type: loop, from: names, body: { write: { type: load, from: item, path: "{{item.name}}" } } }
    expect: { error: { code: invalid_setting, node: write, says: notes.toml }, absent: [notes.toml] }
