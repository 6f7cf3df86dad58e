# Scores each customer in customers.csv through an API, and writes scored.csv:
# the same rows in the same order, with the API's answers as new columns.
#
# `rowcrew demo --serve` keeps the sample API up, so that you can edit and try again:
#   rowcrew check pipeline.yaml      finds mistakes, without making a call
#   rowcrew preview pipeline.yaml    shows the first rows, without writing a file
#   rowcrew run pipeline.yaml        runs it; if it is cut short, `rowcrew resume` finishes it
name: score-customers

params:
  # Point it elsewhere with --param api=URL.
  api: { default: "API_URL" }

connections:
  vendor:
    type: http
    base_url: "{{param.api}}"
    # A real API is likely to need these too:
    # auth: { type: bearer, token: { secret: vendor_token } }
    # rate_limit: 50/s

nodes:
  # Values stay as they are: a postcode keeps its leading zero, and a balance its cents.
  customers:
    type: source
    path: customers.csv

  # One call a row. ${id} is that row's id, escaped for its place in the URL.
  score:
    type: api_lookup
    from: customers
    connection: vendor
    path: score/${id}
    concurrency: 16 # calls in flight at once
    prefix: credit_ # the answer's fields become credit_score, credit_band and credit_limit

  # The file appears whole, or not at all.
  scored:
    type: load
    from: score
    path: scored.csv
