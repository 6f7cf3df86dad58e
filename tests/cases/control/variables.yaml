version: 1
anchors:
  ids: &ids { type: source, path: ids.csv }
  three: &three { ids.csv: "id\n1\n2\n3\n" }
  deciding: &deciding
    nodes:
      ids: *ids
      many: { type: decision, from: ids, when: ROW_COUNT() > 2 }
      yes: { type: transform, from: many.then, columns: { way: "'then'" } }
      no: { type: transform, from: many.else, columns: { other: "'else'" } }
      out: { type: load, from: [yes, no], path: out.csv }
cases:
  a variable is set once from the first row, also for the nodes that wait:
    pipeline:
      nodes:
        ids: *ids
        vars: { type: variable, from: ids, set: { first: { expr: id * 10 }, name: { value: acme } } }
        calc: { type: transform, from: vars, columns: { v: "VAR('exec.first') + id" } }
        out: { type: load, from: calc, path: "{var.exec.name}.csv" }
        other: { type: source, after: vars, path: "{{var.exec.name}}-in.csv" }
        copy: { type: load, from: other, path: copy.csv }
    files: { <<: *three, acme-in.csv: "n\n5\n" }
    expect: { files: { acme.csv: "id,v\n1,11\n2,12\n3,13\n", copy.csv: "n\n5\n" } }

  with no row, columns are null:
    pipeline:
      nodes:
        ids: *ids
        vars: { type: variable, from: ids, set: { first: { expr: "COALESCE(id, 0) + 1" } } }
        sum: { type: compute, mode: group_by, from: vars, aggregates: { n: COUNT(*) } }
        calc: { type: transform, from: sum, columns: { v: "VAR('exec.first')" } }
        out: { type: load, from: calc, path: out.csv }
    files: { ids.csv: "id\n" }
    expect: { files: { out.csv: "n,v\n0,1\n" } }

  a variable that is not upstream is unknown:
    pipeline:
      nodes:
        ids: *ids
        vars: { type: variable, set: { a: { value: 1 } } }
        calc: { type: transform, from: ids, columns: { v: "VAR('exec.a')" } }
    files: *three
    expect: { exit: 2, error: { code: unknown_variable, node: calc } }

  a notice's branch reads variables:
    pipeline:
      nodes:
        ids: *ids
        vars: { type: variable, from: ids, set: { name: { value: acme } } }
        copy: { type: fork, from: vars }
        say: { type: message, from: copy.notify, template: "{var.exec.name}: ${rows_out}" }
        only: { type: transform, from: say, select: message }
        out: { type: load, from: only, path: out.csv }
    files: *three
    expect: { files: { out.csv: "message\nacme: 3\n" } }

  in a body a variable lasts for its iteration, and hides one from outside:
    pipeline:
      nodes:
        ids: *ids
        vars: { type: variable, from: ids, set: { a: { value: 100 }, b: { value: 200 } } }
        each:
          type: loop
          from: vars
          body:
            own: { type: variable, from: item, set: { a: { expr: "VAR('exec.a') + id" } } }
            calc: { type: transform, from: own, columns: { v: "VAR('exec.a') + VAR('exec.b')" } }
        after: { type: transform, from: each, columns: { a: "VAR('exec.a')" } }
        out: { type: load, from: after, path: out.csv }
    files: *three
    expect: { files: { out.csv: "id,v,a\n1,301,100\n2,302,100\n3,303,100\n" } }

  a union reads the skipped branch as empty:
    pipeline: *deciding
    files: *three
    expect: { files: { out.csv: "id,way,other\n1,then,\n2,then,\n3,then,\n" }, counts: { no: { rows_in: 0 } } }

  nothing on a skipped branch is read, called, counted or written:
    pipeline: *deciding
    change:
      nodes.no: { type: api_lookup, from: many.else, connection: api, path: x }
      nodes.count: { type: compute, mode: group_by, from: no, aggregates: { n: COUNT(*) } }
      nodes.kept: { type: load, from: count, path: kept.csv, if_exists: fail }
      nodes.later: { type: source, after: kept, path: absent.csv }
      nodes.copy: { type: load, from: later, path: copy.csv }
      nodes.told: { type: transform, from: kept.notify, select: status }
      nodes.log: { type: load, from: told, path: told.csv }
    files: { <<: *three, kept.csv: "yesterday\n" }
    api: { GET /x: { status: 500 } }
    expect:
      warnings: []
      calls: 0
      absent: [copy.csv]
      files: { kept.csv: "yesterday\n", out.csv: "id,way\n1,then\n2,then\n3,then\n", told.csv: "status\nskipped\n" }

  the branch that is taken runs even with no rows:
    pipeline: *deciding
    change: { nodes.out.from: no }
    files: { ids.csv: "id\n" }
    expect: { files: { out.csv: "id,other\n" } }

  the variable of the branch that is taken holds:
    pipeline: *deciding
    change:
      nodes.yes: { type: variable, from: many.then, set: { way: { value: then } } }
      nodes.no: { type: variable, from: many.else, set: { way: { value: else } } }
      nodes.out.path: "{var.exec.way}.csv"
    files: *three
    expect: { files: { then.csv: "id\n1\n2\n3\n" } }

  in a body a decision is taken for each iteration:
    pipeline:
      nodes:
        ids: *ids
        each:
          type: loop
          from: ids
          body:
            odd: { type: decision, from: item, when: "item.id % 2 = 1" }
            count: { type: compute, mode: group_by, from: odd.then, aggregates: { n: COUNT(*) } }
            never: { type: decision, from: odd.else, when: "false" }
            untouched: { type: load, from: never.then, path: kept.csv }
            both: { type: fork, from: [count, never.else] }
          output: both
        out: { type: load, from: each, path: out.csv }
    files: { <<: *three, kept.csv: "yesterday\n" }
    expect: { files: { out.csv: "n,id\n1,\n,2\n1,\n", kept.csv: "yesterday\n" } }

  a value that looks like a template is warned of:
    pipeline:
      params: { region: { default: eu } }
      nodes: { vars: { type: variable, set: { region: { value: "{{param.region}}" } } } }
    expect: { warnings: [{ code: invalid_setting, node: vars, says: no template }] }
