# Reading and writing files.
version: 1
anchors:
  - &copying
    nodes:
      rows: { type: source, path: in.csv }
      out: { type: load, from: rows, path: out.csv }
cases:
  a file as a spreadsheet saves it reads like a clean one:
    pipeline: *copying
    files: { in.csv: "\uFEFFStock list\r\n\r\n item ; note ;count\r\nnail;5\" long;3\r\n;;\r\nglue;\"a\nb, c\";4\r\n" }
    expect:
      files: { out.csv: "item,note,count\nnail,\"5\"\" long\",3\nglue,\"a\nb, c\",4\n" }
      warnings: [{ code: skipped_lines, node: rows }]

  a title as wide as a table of text is passed over:
    pipeline: *copying
    files: { in.csv: "Report,Q3\nname,city\nAnn,Oslo\n" }
    expect: { files: { out.csv: "name,city\nAnn,Oslo\n" }, warnings: [{ code: skipped_lines, node: rows }] }

  a workbook's title is told by the same signs:
    pipeline:
      nodes:
        sure: { type: source, rows: [{ Report: name, Q3: city }, { Report: Ann, Q3: Oslo }] }
        vague: { type: source, rows: [{ Report: Vorname, Q3: Ort }, { Report: Ann, Q3: Oslo }] }
        one: { type: load, from: sure, path: sure.xlsx }
        two: { type: load, from: vague, path: vague.xlsx }
        passed: { type: source, after: one, path: sure.xlsx }
        doubted: { type: source, after: [two, passed], path: vague.xlsx }
        out: { type: load, from: [passed, doubted], path: out.csv }
    expect:
      files: { out.csv: "name,city,Report,Q3\nAnn,Oslo,,\n,,Vorname,Ort\n,,Ann,Oslo\n" }
      warnings: [{ code: skipped_lines, node: passed }, { code: ambiguous_file, node: doubted, says: "skip_rows: 1" }]

  a header that may be a title is read with a warning:
    pipeline: *copying
    files: { in.csv: "Firma,Acme\n\nVorname,Ort\nAnn,Oslo\n" }
    expect:
      files: { out.csv: "Firma,Acme\nVorname,Ort\nAnn,Oslo\n" }
      warnings: [{ code: ambiguous_file, node: rows, says: "skip_rows: 2" }]

  a TSV file with no tab is read by the delimiter that it has:
    pipeline: *copying
    change: { nodes.rows.path: in.tsv }
    files: { in.tsv: "a;b\n1;2\n" }
    expect: { files: { out.csv: "a,b\n1,2\n" } }

  a TSV file of one column keeps its commas:
    pipeline: *copying
    change: { nodes.rows.path: in.tsv }
    files: { in.tsv: "name\nLee, Ann\nRoe, Bo\n" }
    expect: { files: { out.csv: "name\n\"Lee, Ann\"\n\"Roe, Bo\"\n" } }

  two loads may not write one file:
    pipeline:
      nodes:
        rows: { type: source, rows: [{ n: 1 }, { n: 2 }] }
        odd: { type: filter, from: rows, where: n = 1 }
        kept: { type: load, from: odd, path: out.csv }
        rest: { type: load, from: odd.rejected, path: ./out.csv }
    expect: { exit: 2, error: { code: invalid_setting, node: rest, says: ["`kept`", out.csv] }, absent: [out.csv] }

  the branches of a decision may write one file:
    pipeline:
      nodes:
        rows: { type: source, rows: [{ n: 1 }] }
        many: { type: decision, from: rows, when: ROW_COUNT() > 1 }
        doubled: { type: transform, from: many.else, columns: { n: n * 2 } }
        plain: { type: load, from: many.then, path: out.csv }
        other: { type: load, from: doubled, path: out.csv }
    expect: { files: { out.csv: "n\n2\n" }, warnings: [] }

  delimiter and skip_rows override what is found:
    pipeline: *copying
    change: { nodes.rows.delimiter: ";", nodes.rows.skip_rows: 1 }
    files: { in.csv: "x;y\na,b;c\n1,x;2\n" }
    expect: { files: { out.csv: "\"a,b\",c\n\"1,x\",2\n" } }

  decimal commas pass through until they are declared:
    pipeline: *copying
    files: &commas { in.csv: "id;sum\n1;1.234,50\n2;0,75\n" }
    expect: { files: { out.csv: "id,sum\n1,\"1.234,50\"\n2,\"0,75\"\n" } }

  declared decimal commas are numbers:
    pipeline: *copying
    change: { nodes.rows.decimal: "," }
    files: *commas
    expect: { files: { out.csv: "id,sum\n1,1234.50\n2,0.75\n" } }

  a glob is read in order of name:
    pipeline: *copying
    change: { nodes.rows.path: "in/*.csv" }
    files: { in/b.csv: "x,id\nq,3\n", in/a.csv: "id\n1\n2\n", in/c.txt: "id\n9\n" }
    expect: { files: { out.csv: "id,x\n1,\n2,\n3,q\n" } }

  gzip is read and written:
    pipeline: *copying
    change: { nodes.rows.path: in.json.gz, nodes.out.path: out.tsv.gz }
    files: { in.json.gz: '[{"a": 1.10, "b": "x,y"}, {"a": 2.20}]' }
    expect: { files: { out.tsv.gz: "a\tb\n1.10\tx,y\n2.20\t\n" } }

  format wins over the name:
    pipeline: *copying
    change: { nodes.out.format: jsonl }
    files: { in.csv: "a,b\n1,\n" }
    expect: { rows: { out.csv: [{ a: 1, b: null }] } }

  a record with too many fields is a failed row:
    pipeline: *copying
    files: { in.csv: "a,b\n1,2\n3,4\n5,6,7\n8,9\n" }
    expect: { error: { code: malformed_row, node: rows, says: line 4 }, absent: out.csv }

  a quote that never closes fails the run:
    pipeline: *copying
    change: { nodes.rows.on_error: continue }
    files: { in.csv: "a,b\n1,2\n3,\"open\n5,6\n" }
    expect: { error: { code: malformed_file, node: rows, says: line 3 }, absent: out.csv }

  if_exists fail keeps the file:
    pipeline: *copying
    change: { nodes.out.if_exists: fail }
    files: { in.csv: "a\n1\n", out.csv: "old\n" }
    expect: { error: { code: file_exists, node: out }, files: { out.csv: "old\n" } }
    then:
      - change: { nodes.out.if_exists: replace }
        expect: { files: { out.csv: "a\n1\n" } }

  escape_formulas guards text and no number:
    pipeline: *copying
    change: { nodes.out.escape_formulas: true }
    files: { in.csv: "t,n\n=A1,-1\n-x,2\n@y,3\n+z,4\n" }
    expect: { files: { out.csv: "t,n\n'=A1,-1\n'-x,2\n'@y,3\n'+z,4\n" } }

  a path that reads a column gives a file for each value:
    pipeline: *copying
    change: { nodes.out.path: "by/${k}.csv" }
    files: { in.csv: "k,n\na,1\nb,2\na,3\n" }
    expect: { files: { by/a.csv: "k,n\na,1\na,3\n", by/b.csv: "k,n\nb,2\n" } }

  a value cannot leave its folder:
    pipeline: *copying
    change: { nodes.out.path: "by/${k}.csv" }
    files: { in.csv: "k,n\na,1\n../up,2\n" }
    expect: { error: { code: unsafe_path_value, node: out, says: row 2 }, absent: [up.csv, by/a.csv] }

  a file can be replaced by what was read from it:
    pipeline: *copying
    change: { nodes.out.path: in.csv }
    files: { in.csv: { header: "a;b", line: "$n;x", count: 30 } }
    expect: { files: { in.csv: { header: "a,b", line: "$n,x", count: 30 } } }

  Parquet and xlsx give a file for each value, the same however the rows are cut:
    pipeline:
      nodes:
        rows: { type: source, path: in.csv }
        columns: { type: load, from: rows, path: "by/${k}.parquet" }
        again: { type: source, after: columns, path: "by/*.parquet" }
        sheets: { type: load, from: again, path: "by/${k}.xlsx" }
        last: { type: source, after: sheets, path: "by/*.xlsx" }
        out: { type: load, from: last, path: out.csv }
    files: { in.csv: "k,n,day\nb,1.50,\na,,2024-01-31\nb,3.00,\n" }
    expect: { files: { out.csv: "k,n,day\na,,2024-01-31\nb,1.50,\nb,3.00,\n" } }

  Parquet and xlsx keep their columns with no rows:
    pipeline:
      nodes:
        rows: { type: source, path: in.csv }
        columns: { type: load, from: rows, path: none.parquet }
        again: { type: source, after: columns, path: none.parquet }
        sheet: { type: load, from: again, path: none.xlsx }
        last: { type: source, after: sheet, path: none.xlsx }
        out: { type: load, from: last, path: out.csv }
    files: { in.csv: "a,b\n" }
    expect: { files: { out.csv: "a,b\n" } }

  text that no cell can hold fails its row:
    pipeline:
      nodes:
        rows: { type: source, rows: [{ n: 32767 }, { n: 32768 }] }
        long: { type: transform, from: rows, columns: { note: "REPEAT('x', n)" } }
        out: { type: load, from: long, path: out.xlsx }
    expect: { error: { code: invalid_value, node: out, says: row 2 }, absent: out.xlsx }

  a sheet's name is checked before the run:
    pipeline: *copying
    change: { nodes.out.path: out.xlsx, nodes.out.sheet: "a/b" }
    files: { in.csv: "a\n1\n" }
    expect: { exit: 2, error: { code: invalid_setting, node: out } }

  a text file is no Parquet:
    pipeline: *copying
    change: { nodes.rows.format: parquet }
    files: { in.csv: "a,b,c,d\n1,2,3,4\n" }
    expect: { error: { code: malformed_file, node: rows, says: is not Parquet } }
