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

  two branches that set one name cannot be read behind their union:
    pipeline: &forking
      nodes:
        ids: *ids
        odd: { type: filter, from: ids, where: id % 2 = 1 }
        one: { type: variable, from: odd, set: { way: { value: odd }, own: { value: 1 } } }
        two: { type: variable, from: odd.rejected, set: { way: { value: even } } }
        calc: { type: transform, from: [one, two], columns: { v: "VAR('exec.way')" } }
        out: { type: load, from: calc, path: out.csv }
    files: *three
    expect: { exit: 2, error: { code: ambiguous_variable, node: calc, says: "from `one`, and from `two`" } }
    then:
      - new_run: true
        change: { nodes.calc: { type: code, from: [one, two], code: "return [{ v: $vars.way }]" } }
        expect: { exit: 2, error: { code: ambiguous_variable, node: calc } }
      - new_run: true
        change: { nodes.calc: { type: code, from: [one, two], code: "return [{ v: $vars.own }]" } }
        expect: { files: { out.csv: "v\n1\n" } }

  with mode row each row has its own branch's value:
    pipeline: *forking
    change: { nodes.one.mode: row, nodes.two.mode: row }
    files: *three
    expect: { files: { out.csv: "id,v\n1,odd\n3,odd\n2,even\n" } }

  a value for the run beside one for each row is ambiguous too:
    pipeline: *forking
    change: { nodes.one.mode: row }
    files: *three
    expect: { exit: 2, error: { code: ambiguous_variable, node: calc } }

  a later variable does not hide an earlier one from the rows that go round it:
    pipeline: *forking
    change: { nodes.one.from: ids, nodes.odd.from: one, nodes.calc.from: [odd, two] }
    files: *three
    expect: { exit: 2, error: { code: ambiguous_variable, node: calc } }
    then:
      - { new_run: true, change: { nodes.two.mode: row }, expect: { files: { out.csv: "id,v\n1,odd\n3,odd\n2,even\n" } } }

  a variable behind the union settles the name:
    pipeline: *forking
    change: { nodes.last: { type: variable, from: [one, two], set: { way: { value: all } } }, nodes.calc.from: last }
    files: *three
    expect: { files: { out.csv: "id,v\n1,all\n3,all\n2,all\n" } }

  of two variables that are waited for, one must follow the other:
    pipeline: *forking
    change: { nodes.calc.from: ids, nodes.calc.after: [one, two] }
    files: *three
    expect: { exit: 2, error: { code: ambiguous_variable, node: calc } }
    then:
      - { new_run: true, change: { nodes.one.after: two }, expect: { files: { out.csv: "id,v\n1,odd\n2,odd\n3,odd\n" } } }

  two Decisions tell only in the run whether both branches set the name:
    pipeline: *forking
    change:
      nodes.odd: { type: decision, from: ids, when: ROW_COUNT() > 2 }
      nodes.other: { type: decision, from: ids, when: ROW_COUNT() > 3 }
      nodes.one.from: odd.then
      nodes.two.from: other.then
    files: *three
    expect: { files: { out.csv: "id,v\n1,odd\n2,odd\n3,odd\n" } }
    then:
      - { new_run: true, change: { nodes.other.when: "true" }, expect: { error: { code: ambiguous_variable, node: calc } } }

  a notice reads the variable of the branch that is taken:
    pipeline: *deciding
    change:
      nodes.yes: { type: variable, from: many.then, set: { way: { value: then } } }
      nodes.no: { type: variable, from: many.else, set: { way: { value: else } } }
      nodes.say: { type: transform, from: out.notify, columns: { way: "VAR('exec.way')" }, select: way }
      nodes.log: { type: load, from: say, path: told.csv }
    files: *three
    expect: { files: { told.csv: "way\nthen\n" } }
    then:
      - { new_run: true, change: { nodes.many.when: "false" }, expect: { files: { told.csv: "way\nelse\n" } } }

  in a body a Decision's branch may hide a variable from outside, and a Filter's may not:
    pipeline:
      nodes:
        ids: *ids
        vars: { type: variable, from: ids, set: { way: { value: plain } } }
        each:
          type: loop
          from: vars
          body:
            odd: { type: decision, from: item, when: id % 2 = 1 }
            own: { type: variable, from: odd.then, set: { way: { value: odd } } }
            calc: { type: transform, from: [own, odd.else], columns: { v: "VAR('exec.way')" } }
        out: { type: load, from: each, path: out.csv }
    files: *three
    expect: { files: { out.csv: "id,v\n1,odd\n2,plain\n3,odd\n" } }
    then:
      - new_run: true
        change:
          nodes.each.body.odd: { type: filter, from: item, where: id % 2 = 1 }
          nodes.each.body.own.from: odd
          nodes.each.body.calc.from: [own, odd.rejected]
        expect: { exit: 2, error: { code: ambiguous_variable, node: calc, says: "before `each`" } }

  a variable that another node waits for is not a body's last node:
    pipeline:
      nodes:
        ids: *ids
        each:
          type: loop
          from: ids
          body:
            vars: { type: variable, set: { twice: { expr: item.id * 2 } } }
            calc: { type: transform, from: item, after: vars, columns: { v: "VAR('exec.twice')" } }
        out: { type: load, from: each, path: out.csv }
    files: *three
    expect: { files: { out.csv: "id,v\n1,2\n2,4\n3,6\n" } }
