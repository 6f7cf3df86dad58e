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
