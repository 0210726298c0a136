"""Has Spark write a table, runs a command, and prints the rows that others then read.

usage: table.py TABLE COMMAND...
"""

import subprocess
import sys
from pathlib import Path

import duckdb
import pyarrow.parquet as pq
from pyspark.sql import SparkSession

table, command = Path(sys.argv[1]), sys.argv[2:]
settings = {
    "ui.enabled": "false",
    "driver.bindAddress": "127.0.0.1",
    "driver.host": "127.0.0.1",
    "sql.session.timeZone": "UTC",
}
spark = (
    SparkSession.builder.master("local[1]")
    .config(map={f"spark.{k}": v for k, v in settings.items()})
    .getOrCreate()
)
before = spark.sql("""
    SELECT 'u900' AS user, timestamp(day) AS seen, '/old' AS path, 200 AS status, 1L AS bytes, 'Old' AS company, 1 AS seats, day
    FROM VALUES DATE '2026-03-01', DATE '2026-03-02', DATE '2026-03-03' AS days(day)""")
before.write.partitionBy("day").parquet(str(table))


def other_days():
    return {
        path: (path.stat().st_mtime_ns, path.read_bytes())
        for path in table.glob("day=2026-03-0[13]/*")
    }


untouched = other_days()
subprocess.run(command, check=True, stdout=sys.stderr)
assert untouched and other_days() == untouched

after = spark.read.parquet(str(table))
assert (
    after.dtypes
    == spark.read.parquet(str(table / "day=2026-03-02")).dtypes + [("day", "date")]
    == before.dtypes
), after.dtypes
rows = (
    after.orderBy("day", "user")
    .selectExpr(
        "user",
        "unix_micros(seen)",
        "path",
        "status",
        "bytes",
        "company",
        "seats",
        "day",
    )
    .collect()
)
query = f"SELECT * REPLACE (epoch_us(seen) AS seen) FROM '{table}/*/*.parquet' ORDER BY day, user"
assert duckdb.sql(query).fetchall() == [tuple(row) for row in rows]
assert sorted(pq.read_table(table)["path"].to_pylist()) == sorted(r.path for r in rows)

print(",".join(after.columns))
for (line,) in (
    after.orderBy("day", "user")
    .selectExpr("to_csv(struct(*), map('timestampFormat', 'yyyy-MM-dd HH:mm:ss'))")
    .collect()
):
    print(line)
