"""Other programs' side of the tests of Parquet and xlsx: `formats.py STEP` runs one function in a test's folder."""

import sys
import uuid
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
from openpyxl.utils.datetime import CALENDAR_MAC_1904


def check_our_parquet():
    table = pq.read_table("out.parquet")
    types = [str(field.type) for field in table.schema]
    assert types == [
        "int64",
        "string",
        "decimal128(38, 2)",
        "decimal128(38, 18)",
        "double",
        "bool",
        "date32[day]",
        "timestamp[us, tz=UTC]",
        "extension<arrow.json>",
        "null",
    ], types
    first, second = ([*row.values()] for row in table.to_pylist())
    at = datetime(2024, 1, 31, 10, 0, 0, 500_000, UTC)
    assert first == [
        1,
        "=1+1",
        Decimal("19.90"),
        Decimal("0.5"),
        0.1,
        True,
        date(2024, 1, 31),
        at,
        '{"a":[1.10]}',
        None,
    ]
    assert second[:4] == [2**53 + 1, " 00123\r\n_x0041_\x07", None, Decimal("0.123456789012345678")], second
    assert second[6:8] == [date(1850, 3, 1), datetime(2024, 1, 31, 10, 0, 0, 1, UTC)], second


def check_our_xlsx():
    book = openpyxl.load_workbook("out.xlsx")
    assert book.sheetnames == ["Q1 & Q2"]
    header, first, second = book.active.iter_rows()
    assert [cell.value for cell in header][:3] == ["id", "note", "price"]
    at = datetime(2024, 1, 31, 10, 0, 0, 500_000)
    values = [cell.value for cell in first]
    assert values == [1, "=1+1", 19.9, 0.5, 0.1, True, datetime(2024, 1, 31), at, '{"a":[1.10]}', None], values
    assert (first[1].data_type, first[2].number_format) == ("s", "0.00")
    unfit = [second[column].value for column in (0, 3, 6, 7)]
    assert unfit == ["9007199254740993", "0.123456789012345678", "1850-03-01", "2024-01-31T10:00:00.000001Z"], unfit


def write_every_parquet_type():
    columns = {
        "small": pa.array([-1], pa.int8()),
        "unsigned": pa.array([2**64 - 1], pa.uint64()),
        "single": pa.array([0.1], pa.float32()),
        "money": pa.array([Decimal("19.90")], pa.decimal128(9, 2)),
        "huge": pa.array([Decimal(10**45)], pa.decimal256(50, 0)),
        "kind": pa.array(["007"]).dictionary_encode(),
        "blank": pa.array([""], pa.large_string()),
        "bytes": pa.array([b"\xff\x00"]),
        "id": pa.array([uuid.UUID(int=1).bytes], pa.uuid()),
        "millis": pa.array([1500], pa.timestamp("ms", "Europe/Berlin")),
        "whole_nanos": pa.array([2000], pa.timestamp("ns", "UTC")),
        "nanos": pa.array([-1], pa.timestamp("ns", "UTC")),
        "clock": pa.array([time(10, 30)]),
        "list": pa.array([[Decimal("1.50"), None]]),
        "object": pa.array([{"day": date(2024, 1, 31), "tags": ["a"], "none": None}]),
        "map": pa.array([[(1, "x")]], pa.map_(pa.int32(), pa.string())),
        "document": pa.array(['{ "a": 1.10 }'], pa.json_()),
    }
    table = pa.table(columns)
    nulls = pa.table({name: pa.nulls(1, array.type) for name, array in columns.items()})
    pq.write_table(pa.concat_tables([table, nulls]), "in.parquet", compression="zstd")


def write_parquet_files():
    numbers = range(1, 3001)
    pq.write_table(pa.table({"n": numbers, "tags": [[n] for n in numbers]}), "groups.parquet", row_group_size=700)
    pq.write_table(pa.table({"n": [1], "sum": [Decimal("1.5")]}), "part-1.parquet", compression="gzip")
    pq.write_table(pa.table({"N": [2.5], "sum": [Decimal("2.25")], "more": ["x"]}), "part-2.parquet", compression="lz4")
    pq.write_table(pa.table({"n": pa.array([], pa.int64())}), "empty.parquet")
    pq.write_table(pa.table({"n": [1]}), "brotli.parquet", compression="brotli")
    times = pa.table({"at": [datetime(2024, 7, 1, 12), datetime(9999, 12, 31)], "day": ["31.01.2024", "soon"]})
    pq.write_table(times, "spark.parquet", use_deprecated_int96_timestamps=True, store_schema=False)


def write_workbooks():
    book = openpyxl.Workbook()
    book.active.title = "Read me"
    book.active.append(["note"])
    sheet = book.create_sheet("Orders")
    rows = [
        ["Orders of January"],
        [],
        [None, " id ", "zip", "total", "day", "at", "paid", "took", "mixed"],
        [None, 1, 1067, 19.9, date(2024, 1, 31), datetime(2024, 1, 31), True, time(10, 30), "A7"],
        [None, None, " "],
        [None, 2, "10115", 5, date(1900, 1, 1), datetime(2024, 7, 1, 12, 30, 15), False, timedelta(hours=36), 7],
        [None, 3, None, "#N/A", None, None, None, None, "=B4+1"],
    ]
    for row in rows:
        sheet.append(row)
    sheet["C4"].number_format = "00000"
    sheet["D4"].number_format = sheet["D6"].number_format = '#,##0.00 "€"'
    book.save("orders.xlsx")

    book = openpyxl.Workbook()
    book.epoch = CALENDAR_MAC_1904
    for row in [["day", "n"], [date(2024, 1, 31), 1], ["29.02.2024", "many"]]:
        book.active.append(row)
    book.save("mac.xlsx")

    book = openpyxl.Workbook()
    for row in [["Generated", date(2024, 1, 31)], ["name", "city"], ["Ann", "Oslo"]]:
        book.active.append(row)
    book.save("stamped.xlsx")

    book = openpyxl.Workbook()
    for row in [["n"], *([n] for n in range(600)), [600, "stray"]]:
        book.active.append(row)
    book.save("stray.xlsx")

    book = openpyxl.Workbook()
    for row in [["count", "year", "zip"], [9, "2023", "01067"], ["10", "2024", "501"]]:
        book.active.append(row)
    book.save("numerals.xlsx")


globals()[sys.argv[1]]()
