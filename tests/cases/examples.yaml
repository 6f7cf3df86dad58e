version: 1
cases:
  score-customers:
    pipeline: ../../examples/score-customers/pipeline.yaml
    params: { api: $API }
    api: { GET /score/0: { status: 404 }, GET /score/*: { body: { score: 700, band: B, limit: 2500.50 } } }
    expect:
      files:
        out/scored.csv: |
          id,name,zip,credit_score,credit_limit
          100001,Ada Byrne,02134,700,2500.50
          100002,"Ito, Ken",10115,700,2500.50
        out/refused.csv: "id,name,error_status\n0,Nobody,404\n"

  split-orders:
    pipeline: ../../examples/split-orders/pipeline.yaml
    expect:
      rows:
        out/DE.jsonl:
          - { order: "0041", country: DE, day: 2026-01-28, total: 59.70 }
          - { order: "0044", country: DE, day: 2026-02-03, total: 10.00 }
        out/FR.jsonl: [{ order: "0043", country: FR, day: 2026-02-02, total: 1250.00 }]

  send-contacts:
    pipeline: ../../examples/send-contacts/pipeline.yaml
    params: { api: $API }
    secrets: { crm_token: hush }
    api: { POST /contacts: { status: 201 } }
    expect:
      headers: { Authorization: Bearer hush }
      requests:
        - POST /contacts {"contacts":[{"email":"ada@example.com","city":"Cork"},{"email":"ken@example.com","city":"Kobe"}]}
        - POST /contacts {"contacts":[{"email":"zoe@example.com","city":null}]}

  sum-sales:
    pipeline: ../../examples/sum-sales/pipeline.yaml
    expect:
      files:
        out/regions.csv: |
          region,orders,total,median,per_customer,customers
          west,3,120.00,19.9,60.00,Ada & Zoe
          east,2,12.25,6.125,12.25,Ken
          ,1,42.00,42,42.00,Omar

  pivot-sales:
    pipeline: ../../examples/pivot-sales/pipeline.yaml
    expect:
      files:
        out/wide.csv: "region,Feb,Oct\nwest,0.10,119.90\neast,5.00,7.25\n,42.00,\n"
        out/long.csv: "region,month,value\nwest,Feb,0.10\nwest,Oct,119.90\neast,Feb,5.00\neast,Oct,7.25\n,Feb,42.00\n"

  rank-players:
    pipeline: ../../examples/rank-players/pipeline.yaml
    expect:
      files:
        out/best.csv: |
          name,team,points,games,average,place
          Ken,Herons,88,8,11.0,1
          Raj,Herons,70,10,7.0,2
          Zoe,Otters,63,7,9.0,1
          Mia,Otters,54,6,9.0,1

  join-customers:
    pipeline: ../../examples/join-customers/pipeline.yaml
    expect:
      files:
        out/orders.csv: |
          order,customer_id,total,customer_name,customer_city
          0041,12,59.70,Ken Ito,Kobe
          0043,99,1250.00,,
          0044,11,10.00,Ada Byrne,Cork
        out/unclear.csv: "order,customer_id\n0042,13\n"

  buffer-all:
    pipeline: ../../examples/buffer-all/pipeline.yaml
    params: { api: $API }
    api: { POST /prices: { status: 201 } }
    expect:
      files: { out/prices.csv: "sku,each\nA-1,1.65\nB-2,1.33\n" }
      requests: ['POST /prices {"sku":"A-1","each":1.65}', 'POST /prices {"sku":"B-2","each":1.33}']

  buffer-all with a bad last row:
    pipeline: ../../examples/buffer-all/pipeline.yaml
    params: { api: $API }
    files: { packs.csv: "sku,price,pieces\nA-1,9.90,6\nB-2,4.00,0\n" }
    api: { POST /prices: { status: 201 } }
    expect: { error: { code: division_by_zero }, calls: 0 }

  score-orders:
    pipeline: ../../examples/score-orders/pipeline.yaml
    params: { api: $API }
    api: { GET /score/*: { body: { score: 700 } } }
    expect:
      calls: 2
      warnings: []
      files: { out/scored.csv: "order,customer,total,score\n1,100001,19.90,700\n2,100002,5.00,700\n3,100001,42.10,700\n" }
    then: [{ new_run: true, params: { api: $API }, expect: { calls: 0 } }]

  order-lines:
    pipeline: ../../examples/order-lines/pipeline.yaml
    expect: { warnings: [], files: { out/totals.csv: "id,lines,total\nA-1,2,45.05\nA-2,0,\nA-3,1,0.30\n" } }

  daily-report:
    pipeline: ../../examples/daily-report/pipeline.yaml
    expect: { files: { out/large-2026-03-02.csv: "day,shop,amount\n2026-03-02,Oslo,310.50\n2026-03-02,Cork,120.00\n" } }

  soap-orders:
    pipeline: ../../examples/soap-orders/pipeline.yaml
    params: { api: $API }
    api:
      POST /orders:
        body: <Order xmlns="urn:shop"><Customer>A &amp; B</Customer><Line sku="x"><Quantity>2</Quantity><Price>5</Price></Line></Order>
    expect:
      headers: { SOAPAction: '"urn:shop/GetOrder"' }
      files: { out/lines.csv: "order,customer,sku,quantity,price\n0041,A & B,x,2,5.00\n0042,A & B,x,2,5.00\n" }

  split-invoices:
    pipeline: ../../examples/split-invoices/pipeline.yaml
    expect:
      files:
        out/instalments.csv: |
          invoice,due,cents,balance,customer
          00417,2024-01-31,3334,3334,Ada Mbeki
          00418,2024-02-15,1990,1990,Ken Ito
          00417,2024-03-01,3333,6667,Ada Mbeki
          00419,2024-03-01,2275,8942,Ada Mbeki
          00417,2024-03-31,3333,12275,Ada Mbeki
          00419,2024-03-31,2275,14550,Ada Mbeki
