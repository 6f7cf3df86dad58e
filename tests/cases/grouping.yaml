version: 1
anchors:
  files: &files
    sales.csv: |
      shop,month,units,amount
      b,10,2,1.50
      a,2,0,4.00
      ,2,1,
      b,2,4,0.25
      a,10,5,10.00
      b,10,1,3.00
      c,1,0,7.00
      b,1,3,0.05
  group: &group
    nodes:
      sales: { type: source, path: sales.csv }
      it: { type: compute, from: sales, mode: group_by, keys: shop, aggregates: { total: SUM(amount) } }
      out: { type: load, from: it, path: out.csv }
  pivot: &pivot
    nodes:
      sales: { type: source, path: sales.csv }
      it: { type: reshape, from: sales, mode: pivot, keys: shop, pivot_column: month, value_column: amount }
      out: { type: load, from: it, path: out.csv }
cases:
  groups come as first met, and their values in input order:
    pipeline: *group
    files: *files
    change:
      nodes.it.aggregates:
        first: FIRST(amount)
        last: LAST(month)
        list: ARRAY_AGG(amount)
        months: STRING_AGG(DISTINCT month, '/')
        median: MEDIAN(amount)
        mean: AVG(units)
    expect:
      counts: { it: { rows_in: 8, rows_out: 4 } }
      files:
        out.csv: |
          shop,first,last,list,months,median,mean
          b,1.50,1,"[1.50,0.25,3.00,0.05]",10/2/1,0.875,2.5
          a,4.00,10,"[4.00,10.00]",2/10,7,2.5
          ,,2,[null],2,,1
          c,7.00,1,[7.00],1,7,0

  keys alone give the distinct rows:
    pipeline: *group
    files: *files
    change: { nodes.it.keys: month, nodes.it.aggregates: {} }
    expect: { files: { out.csv: "month\n10\n2\n1\n" } }

  an empty stream has no group:
    pipeline: *group
    files: { sales.csv: "shop,amount\n" }
    expect: { files: { out.csv: "shop,total\n" } }

  an empty stream has one row where there are no keys:
    pipeline: *group
    files: { sales.csv: "shop,amount\n" }
    change: { nodes.it.keys: [], nodes.it.aggregates.rows: COUNT(*) }
    expect: { files: { out.csv: "total,rows\n,0\n" } }

  order follows a union and a sort, and groups can be grouped again:
    pipeline:
      nodes:
        sales: { type: source, path: sales.csv }
        more: { type: source, rows: [{ shop: c, units: 9 }, { shop: d, units: 1 }] }
        shops: { type: compute, from: [more, sales], mode: group_by, keys: shop, aggregates: { units: SUM(units) } }
        ranked: { type: compute, from: shops, mode: derive, sort: units desc }
        all: { type: compute, from: ranked, mode: group_by, aggregates: { shops: ARRAY_AGG(shop) } }
        out: { type: load, from: all, path: out.jsonl }
    files: *files
    expect: { rows: { out.jsonl: [{ shops: [b, c, a, d, null] }] } }

  rows and groups that fail leave by the error port:
    pipeline: *group
    files: *files
    change:
      nodes.it.aggregates: { price: MAX(amount / units), others: 6 / (COUNT(*) - 1) }
      nodes.why: { type: transform, from: it.error, select: [shop, units, error_code] }
      nodes.failed: { type: load, from: why, path: failed.csv }
    expect:
      counts: { it: { rows_in: 8, rows_out: 1, rows_failed: 4 } }
      files:
        out.csv: "shop,price,others\nb,3,2\n"
        failed.csv: |
          shop,units,error_code
          a,0,division_by_zero
          c,0,division_by_zero
          ,,division_by_zero
          a,,division_by_zero

  a sum that is too large names its group:
    pipeline: *group
    files: { sales.csv: "shop,amount\na,1\nb,9223372036854775807\nb,1\n" }
    expect:
      error: { code: overflow, node: it, says: 'where `shop` is "b"' }
      absent: [out.csv]

  a column that is neither key nor aggregate is refused by preflight:
    pipeline: *group
    files: *files
    change: { nodes.it.aggregates.month: month }
    expect: { exit: 2, error: { code: invalid_expression, node: it, says: neither a key nor inside an aggregate } }

  a sum of amounts in another spelling shows how to declare them:
    pipeline: *group
    files: { sales.csv: "shop,amount\na,\"1.234,50\"\na,\"2,00\"\n" }
    expect: { error: { code: type_mismatch, node: it, says: decimal }, absent: [out.csv] }

  a pivot's columns can be read by the next node:
    pipeline: *pivot
    files: *files
    change:
      nodes.it.aggregate: sum
      nodes.it.prefix: m
      nodes.gain: { type: transform, from: it, columns: { gain: m10 - m2 } }
      nodes.out.from: gain
    expect:
      files:
        out.csv: |
          shop,m1,m2,m10,gain
          b,0.05,0.25,4.50,4.25
          a,,4.00,10.00,6.00
          ,,,,
          c,7.00,,,

  a pivot warns of the values that it leaves out:
    pipeline: *pivot
    files: *files
    change: { nodes.it.values: [2, 3] }
    expect:
      warnings: [{ code: values_left_out, node: it, says: '"10", "1"' }]
      files: { out.csv: "shop,2,3\nb,0.25,\na,4.00,\n,,\nc,,\n" }

  a pivot with two values for a cell goes on once it has an aggregate:
    pipeline: *pivot
    files: *files
    expect:
      error: { code: pivot_duplicate, node: it, says: 'where `shop` is "b", column `10`' }
      absent: [out.csv]
    then:
      - change: { nodes.it.aggregate: count }
        expect: { files: { out.csv: "shop,1,2,10\nb,1,1,2\na,,1,1\n,,0,\nc,1,,\n" } }

  too wide a pivot names its cap:
    pipeline: *pivot
    files: { sales.csv: { header: "shop,month,amount", line: "a,$n,1", count: 51 } }
    expect: { error: { code: pivot_too_wide, node: it, says: max_columns }, absent: [out.csv] }

  a pivot of nothing keeps its keys:
    pipeline: *pivot
    files: { sales.csv: "shop,month,amount\n" }
    expect: { files: { out.csv: "shop\n" } }

  an unpivot of mixed columns keeps each value's kind:
    pipeline:
      nodes:
        wide: { type: source, rows: [{ id: 1, zip: "007", price: 1.50, paid: true }, { id: 2, zip: "1" }] }
        long: { type: reshape, from: wide, mode: unpivot, keys: id, drop_nulls: true }
        out: { type: load, from: long, path: out.jsonl }
    expect:
      rows:
        out.jsonl:
          - { id: 1, name: zip, value: "007" }
          - { id: 1, name: price, value: 1.50 }
          - { id: 1, name: paid, value: true }
          - { id: 2, name: zip, value: "1" }

  a group by in a loop covers one iteration, an empty one too:
    pipeline:
      nodes:
        lists:
          type: source
          rows:
            - { id: 1, mark: "-", list: [3, 1, 3] }
            - { id: 2, mark: "+", list: [0] }
            - { id: 3, mark: "+", list: [2, 5] }
        each:
          type: loop
          from: lists
          body:
            parts: { type: loop, from: item, over: list, item_variable: part, body: { one: { type: fork, from: part } } }
            some: { type: filter, from: parts, where: value > 0 }
            sum:
              type: compute
              from: some
              mode: group_by
              aggregates: { id: item.id, kinds: COUNT(DISTINCT value), text: "STRING_AGG(value, item.mark)" }
        out: { type: load, from: each, path: out.csv }
    expect: { files: { out.csv: "id,kinds,text\n1,2,3-1-3\n2,0,\n3,2,2+5\n" } }

  a pivot in a loop learns each iteration's columns:
    pipeline:
      nodes:
        sales: { type: source, path: sales.csv }
        each:
          type: loop
          from: sales
          batch_size: 4
          body:
            it: { type: reshape, from: item, mode: pivot, keys: shop, pivot_column: month, value_column: units, aggregate: sum }
        out: { type: load, from: each, path: out.csv }
    files: *files
    expect: { files: { out.csv: "shop,2,10,1\nb,4,2,\na,0,,\n,1,,\na,,5,\nb,,1,3\nc,,,0\n" } }

  a node call can run a group by, with a binding:
    pipeline:
      nodes:
        sales: { type: source, path: sales.csv }
        sum: { type: compute, mode: group_by, aggregates: { first: shop_name, total: SUM(units) } }
        each:
          type: loop
          from: sales
          batch_size: 4
          body: { call: { type: node_call, from: item, target: sum, bindings: { shop_name: shop } } }
        out: { type: load, from: each, path: out.csv }
    files: *files
    expect: { files: { out.csv: "first,total\nb,7\na,9\n" } }

  a pivot takes its keys from a table's primary key:
    embedded_only: it writes to a SQLite file
    pipeline:
      connections: { db: { type: sqlite, url: "sqlite:shop.db" } }
      nodes:
        once: { type: source, rows: [{ n: 1 }] }
        make:
          type: db_script
          from: once
          connection: db
          script: |
            CREATE TABLE sales (note text, shop text, month integer, units integer, PRIMARY KEY (shop, month));
            INSERT INTO sales VALUES ('x', 'a', 1, 5), ('y', 'a', 2, 6), ('z', 'b', 2, 7);
        sales: { type: source, connection: db, table: sales, after: make }
        it: { type: reshape, from: sales, mode: pivot, primary_key: true, pivot_column: month, value_column: units }
        out: { type: load, from: it, path: out.csv }
    files: { shop.db: "" }
    expect: { files: { out.csv: "shop,1,2\na,5,6\nb,,7\n" } }
