"""The benchmark's seeded input, and the output that it must become. Lines are made one at a time, never held."""

import random
from collections.abc import Iterator


def rating(key: int) -> tuple[int, str]:
    return key * 7 % 1000, "ABCDE"[key % 5]


def input_lines(rows: int) -> Iterator[str]:
    seeded = random.Random(1)
    yield "id,region,amount,customer,month\n"
    for key in range(1, rows + 1):
        units, cents = divmod(seeded.randrange(100, 100_000), 100)
        customer = seeded.randrange(max(rows // 10, 1))
        yield f"{key},region-{seeded.randrange(100)},{units}.{cents:02},c{customer},{key % 12 + 1}\n"


def scored_lines(rows: int) -> Iterator[str]:
    for key, line in enumerate(input_lines(rows)):
        score, band = rating(key) if key else ("score", "band")
        yield f"{line[:-1]},{score},{band}\n"
