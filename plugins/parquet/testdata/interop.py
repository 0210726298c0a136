"""Writes Parquet files with other programs, and checks that they read ours.

write DIR   makes NAME.parquet, and NAME.arrow with what pyarrow reads from it
check DIR   compares each NAME.N.ours with NAME.parquet, in each program
spark DIR   has Spark write spark.parquet and, after a line of input, check spark.0.ours
"""

import datetime as dt
import random
import sys
from decimal import Decimal
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

ROWS = 3000
rnd = random.Random(1)


def integer(bits, signed=True):
    low, high = (
        (-(1 << bits - 1), (1 << bits - 1) - 1) if signed else (0, (1 << bits) - 1)
    )
    return lambda: rnd.choice(
        [low, high, 0, rnd.randint(low, high), rnd.randint(low, high)]
    )


def decimal(precision, scale):
    return lambda: Decimal(
        f"{rnd.randint(1 - 10**precision, 10**precision - 1)}e-{scale}"
    )


def maybe(draw):
    return lambda: None if rnd.random() < 0.15 else draw()


def several(draw):
    return lambda: [maybe(draw)() for _ in range(rnd.randint(0, 3))]


def text():
    return rnd.choice(["", "a", "é" * 50, "common prefix " + str(rnd.random())])


def real():
    return rnd.choice(
        [0.0, -0.0, float("nan"), float("inf"), rnd.randint(-999, 999) / 8]
    )


def table():
    columns = {
        "bool": (pa.bool_(), lambda: rnd.random() < 0.5),
        "float": (pa.float32(), real),
        "double": (pa.float64(), real),
        "finite": (pa.float64(), rnd.random),
        "string": (pa.string(), text),
        "binary": (pa.binary(), lambda: rnd.randbytes(rnd.randint(0, 90))),
        "fixed": (pa.binary(5), lambda: rnd.randbytes(5)),
        "date": (pa.date32(), lambda: dt.date(rnd.randint(1600, 9999), 1, 2)),
        "time": (pa.time64("us"), lambda: rnd.randrange(86_400_000_000)),
        "micros": (
            pa.timestamp("us", "UTC"),
            lambda: rnd.randrange(-(10**15), 253402300799999999),
        ),
        "millis": (pa.timestamp("ms", "UTC"), integer(40)),
        "naive": (pa.timestamp("us"), integer(50)),
        "list": (pa.list_(pa.list_(pa.int64())), several(several(integer(64)))),
        "map": (
            pa.map_(pa.string(), pa.list_(pa.string())),
            lambda: [(k, maybe(several(text))()) for k in "ab"[: rnd.randint(0, 2)]],
        ),
        "structs": (
            pa.list_(
                pa.struct([("a", pa.int32()), ("b", pa.struct([("c", pa.bool_())]))])
            ),
            several(
                lambda: {
                    "a": maybe(integer(32))(),
                    "b": maybe(lambda: {"c": maybe(lambda: True)()})(),
                }
            ),
        ),
    }
    for bits in 8, 16, 32, 64:
        columns[f"int{bits}"] = getattr(pa, f"int{bits}")(), integer(bits)
        columns[f"uint{bits}"] = getattr(pa, f"uint{bits}")(), integer(bits, False)
    for precision in 2, 9, 15, 18, 19, 38:
        columns[f"decimal{precision}"] = (
            pa.decimal128(precision, 2),
            decimal(precision, 2),
        )
    arrays = {
        name: pa.array([maybe(draw)() for _ in range(ROWS)], t)
        for name, (t, draw) in columns.items()
    }
    return pa.table({"id": pa.array(range(ROWS)), **arrays})


def write(folder):
    t = table()
    rare = pa.table({
        "half": t["float"].cast(pa.float16()),
        "wide": pa.array([decimal(70, 5)() for _ in range(ROWS)], pa.decimal256(70, 5)),
        "nanos": t["int64"].cast(pa.timestamp("ns", "UTC")),
        "clock": t["uint16"].cast(pa.int32()).cast(pa.time32("ms")),
        "nothing": pa.nulls(ROWS),
    })  # fmt: skip
    pq.write_table(rare, folder / "rare.parquet")
    small = {
        "data_page_size": 2000,
        "write_batch_size": 100,
        "write_page_index": True,
        "write_page_checksum": True,
    }
    pq.write_table(
        t,
        folder / "fallback.parquet",
        dictionary_pagesize_limit=600,
        data_page_version="1.0",
        **small,
    )
    pq.write_table(
        t,
        folder / "brotli.parquet",
        compression="brotli",
        row_group_size=1000,
        store_decimal_as_integer=True,
    )
    deltas = {
        "string": "DELTA_BYTE_ARRAY",
        "fixed": "DELTA_BYTE_ARRAY",
        "binary": "DELTA_LENGTH_BYTE_ARRAY",
        "bool": "RLE",
    }
    deltas |= dict.fromkeys(["id", "int32", "int64", "uint8"], "DELTA_BINARY_PACKED")
    deltas |= dict.fromkeys(["float", "double"], "BYTE_STREAM_SPLIT")
    pq.write_table(
        t,
        folder / "deltas.parquet",
        use_dictionary=False,
        column_encoding=deltas,
        data_page_version="2.0",
        **small,
    )
    split = t.select(["int16", "uint64", "fixed", "decimal15"])
    pq.write_table(
        split,
        folder / "split.parquet",
        use_dictionary=False,
        column_encoding="BYTE_STREAM_SPLIT",
        compression="lz4",
    )
    for version in "v1", "v2":
        duckdb.sql(
            f"copy t to '{folder}/duckdb_{version}.parquet' (parquet_version {version}, compression zstd)"
        )
    for path in folder.glob("*.parquet"):
        expect(path)


def load(path):
    if path.stem == "duckdb_v2":  # pyarrow refuses some of its delta-encoded pages
        path = path.with_stem("duckdb_v1")
    return pq.read_table(path, coerce_int96_timestamp_unit="us")


def expect(path):
    t = load(path)
    int96 = [c.name for c in pq.ParquetFile(path).schema if c.physical_type == "INT96"]
    record(
        path,
        t.cast(
            pa.schema(
                [
                    f.with_type(pa.timestamp("us", "UTC")) if f.name in int96 else f
                    for f in t.schema
                ]
            )
        ),
    )


def record(path, t):
    with pa.ipc.new_stream(path.with_suffix(".arrow"), t.schema) as stream:
        stream.write_table(t.combine_chunks())


def check(folder):
    for ours in folder.glob("*.ours"):
        name = ours.name.split(".")[0]
        want, got = (
            load(folder / f"{name}.parquet"),
            pq.read_table(ours, page_checksum_verification=True),
        )
        for column in want.column_names:
            a, b = want[column], got[column]
            assert a.type == b.type or column in ("millis", "map"), (
                ours,
                column,
                b.type,
            )
            if pa.types.is_floating(a.type):
                a, b = (x.cast(pa.float64()).cast(pa.string()) for x in (a, b))
            assert a.equals(b.cast(a.type)), (ours, column)
        if name not in ("rare", "split"):
            for where in (
                "true",
                "double > 1e9",
                "string >= 'é'",
                "uint64 > 1e19::ubigint",
                "decimal38 < 0",
                "binary is null",
            ):
                queries = [
                    f"from read_parquet('{path}') t where t.{where}".replace(
                        "t.true", "true"
                    )
                    for path in (ours, folder / f"{name}.parquet")
                ]
                for a, b in queries, queries[::-1]:
                    assert duckdb.sql(
                        f"select count(*) from ({a} except all {b})"
                    ).fetchall() == [(0,)], (ours, where)


def julian(session, folder):
    """Has Spark write old dates in the calendar of Spark 2."""
    days = [dt.date(year, month, 1) for year in range(1, 2000, 33) for month in (2, 3)]
    times = [dt.datetime.combine(day, dt.time(23, 59, 1), dt.UTC) for day in days]
    t = pa.table({"date": days, "time": times})
    pq.write_table(t, folder / "old")
    session.conf.set("spark.sql.session.timeZone", "UTC")
    for kind in "datetime", "int96":
        session.conf.set(f"spark.sql.parquet.{kind}RebaseModeInWrite", "LEGACY")
    for name in "INT96", "TIMESTAMP_MICROS":
        session.conf.set("spark.sql.parquet.outputTimestampType", name)
        session.read.parquet(str(folder / "old")).write.parquet(str(folder / name))
        record(
            next((folder / name).glob("*.parquet")).rename(folder / f"{name}.parquet"),
            t,
        )


def spark(folder):
    from pyspark.sql import SparkSession

    session = SparkSession.builder.master("local[1]")
    for key, value in {
        "ui.enabled": "false",
        "driver.bindAddress": "127.0.0.1",
        "driver.host": "127.0.0.1",
    }.items():
        session = session.config("spark." + key, value)
    session = session.getOrCreate()
    pq.write_table(table().drop_columns("time"), folder / "seed")
    rows = session.read.parquet(str(folder / "seed"))
    for name, legacy in ("spark", "false"), ("legacy", "true"):
        session.conf.set("spark.sql.parquet.writeLegacyFormat", legacy)
        rows.write.parquet(str(folder / name))
        expect(
            next((folder / name).glob("*.parquet")).rename(folder / f"{name}.parquet")
        )
    julian(session, folder)
    print("written", flush=True)
    sys.stdin.readline()

    def contents(path):
        frame = session.read.parquet(str(path))
        return frame.dtypes, frame.selectExpr("to_json(struct(*))").collect()

    for ours in folder.glob("spark.*.ours"):
        assert contents(ours) == contents(folder / "spark.parquet"), ours


if __name__ == "__main__":
    {"write": write, "check": check, "spark": spark}[sys.argv[1]](Path(sys.argv[2]))
