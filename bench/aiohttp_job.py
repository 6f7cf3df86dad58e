"""The whole job as one would script it: reads orders.csv, scores each row, and writes scored.csv in order.

It keeps no journal, so a crash loses every answer.

usage: aiohttp_job.py URL METHOD CONCURRENCY
"""

import asyncio
import csv
import sys
from collections.abc import Iterator

import aiohttp


async def score(session: aiohttp.ClientSession, method: str, rows: Iterator[list[str]]) -> None:
    for row in rows:
        body = {"id": int(row[0])} if method == "POST" else None
        async with session.request(method, f"/score/{row[0]}", json=body) as response:
            answer = await response.json()
        row += [answer["score"], answer["band"]]


async def main(url: str, method: str, concurrency: int) -> None:
    with open("orders.csv", newline="") as source:
        header, *rows = csv.reader(source)
    unscored = iter(rows)
    async with aiohttp.ClientSession(url, raise_for_status=True) as session:
        await asyncio.gather(*(score(session, method, unscored) for _ in range(concurrency)))
    with open("scored.csv", "w", newline="") as out:
        csv.writer(out, lineterminator="\n").writerows([[*header, "score", "band"], *rows])


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1], sys.argv[2], int(sys.argv[3])))
