"""The shaping jobs in DuckDB and in Polars, and the digest by which outputs are compared. Each reads and writes in the
current folder, learns its types, and runs on the threads that it is given.

usage: shaping_peers.py duckdb|polars|digest JOB THREADS
"""

import os
import sys

SOURCE, OUTPUT = "orders.csv", "out.csv"
# The peers give groups in no particular order.
ORDERED_JOBS = ("filter", "sort")

QUERIES = {
    "filter": f"SELECT *, amount * 2 AS twice FROM '{SOURCE}' WHERE amount > 500",
    "regions": f"SELECT region, SUM(amount) AS total, COUNT(*) AS orders FROM '{SOURCE}' GROUP BY region",
    "customers": f"SELECT customer, SUM(amount) AS total, COUNT(*) AS orders FROM '{SOURCE}' GROUP BY customer",
    "pivot": f"PIVOT '{SOURCE}' ON month USING SUM(amount) GROUP BY customer",
    "sort": f"SELECT * FROM '{SOURCE}' ORDER BY amount, id",
}


# Each imports its own library, so that no run pays for the other's.
def with_duckdb(job: str, threads: int) -> None:
    import duckdb

    duckdb.connect(config={"threads": threads}).execute(f"COPY ({QUERIES[job]}) TO '{OUTPUT}'")


def with_polars(job: str, threads: int) -> None:
    os.environ["POLARS_MAX_THREADS"] = str(threads)
    import polars as pl

    orders, amount = pl.scan_csv(SOURCE), pl.col("amount")
    totals = [amount.sum().alias("total"), pl.len().alias("orders")]
    if job == "pivot":
        cells = orders.group_by("customer", "month").agg(amount.sum()).collect()
        cells.pivot("month", index="customer", values="amount").write_csv(OUTPUT)
        return
    frames = {
        "filter": orders.filter(amount > 500).with_columns(twice=amount * 2),
        "regions": orders.group_by("region").agg(totals),
        "customers": orders.group_by("customer").agg(totals),
        "sort": orders.sort("amount", maintain_order=True),
    }
    frames[job].sink_csv(OUTPUT)


def digest(job: str, threads: int) -> None:
    """The peers sum floats, so numbers are compared to the cent. Columns are compared by name."""
    import duckdb

    database = duckdb.connect(config={"threads": threads})
    rows = f"read_csv('{OUTPUT}', header = true, all_varchar = true)"
    names = sorted(database.sql(f"FROM {rows}").columns)
    values = [f"""COALESCE(TRY_CAST("{name}" AS DECIMAL(18, 2))::VARCHAR, "{name}", '')""" for name in names]
    if job in ORDERED_JOBS:
        values.append("row_number() OVER ()")
    query = f"SELECT COUNT(*), SUM(hash(line)) FROM (SELECT concat_ws(',', {', '.join(values)}) AS line FROM {rows})"
    print(names, database.sql(query).fetchall())


if __name__ == "__main__":
    {"duckdb": with_duckdb, "polars": with_polars, "digest": digest}[sys.argv[1]](sys.argv[2], int(sys.argv[3]))
