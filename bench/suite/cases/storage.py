"""Caches, checkpoints, and work that spills."""

from functools import cache

import polars as pl
from polars import col

from ..case import Case, Command, Scans
from ..tables import LEDGER, SALES

KEPT = ["channel", "product", "quantity", "price"]
SELECT_KEPT = f"SELECT {', '.join(KEPT)} FROM sales"
TOTALS = "SELECT channel, sum(price * quantity), max(product) FROM {} GROUP BY 1"
BUDGET_MIB = 64  # a fifth of the ledger, at the usual size


def totals(rows: pl.LazyFrame) -> pl.LazyFrame:
    return rows.group_by("channel").agg((col("price") * col("quantity")).sum(), col("product").max())


@cache
def held(url: str) -> pl.DataFrame:
    return pl.read_parquet(url, columns=KEPT)


def through_checkpoint(t: Scans) -> pl.LazyFrame:
    t.sales.select(KEPT).sink_ipc(t.site.out / "checkpoint")
    return totals(pl.scan_ipc(t.site.out / "checkpoint"))


def spilling(name: str, steps: str, sql: str, sorted_by: str = "") -> Case:
    """Polars has no memory limit, and Spark cannot start under this one."""
    return Case(
        f"spill-{name}",
        [LEDGER],
        steps,
        sql,
        spark=False,
        output="parquet" if sorted_by else None,
        sorted_by=sorted_by,
        memory_mib=BUDGET_MIB,
    )


CASES = [
    Case(
        "cache-second-pass",
        [SALES],
        Command("bench/jobs", "second-pass $sales", times_itself=True),
        TOTALS.format("cached"),
        lambda t: totals(held(t.site.inputs["sales"].url).lazy()),
        cached=SELECT_KEPT,
    ),
    Case(
        "checkpoint",
        [SALES],
        f"""
        - select: {KEPT}
        - checkpoint: reliable
        - aggregate: {{by: [channel], compute: [sum(price * quantity) AS total, max(product) AS highest]}}
        """,
        f"COPY ({SELECT_KEPT}) TO '$out/kept.parquet' (COMPRESSION uncompressed);"
        + TOTALS.format("'$out/kept.parquet'"),
        through_checkpoint,
        spark=f"INSERT OVERWRITE DIRECTORY '$out/kept' USING parquet {SELECT_KEPT};"
        + TOTALS.format("parquet.`$out/kept`"),
    ),
    spilling("sort", "- sort: [entry]", "SELECT * FROM ledger ORDER BY entry", sorted_by="entry"),
    spilling(
        "join",
        """
        - select: [parent AS entry, amount AS paid, memo AS note]
        - join: {with: ledger, by: [entry]}
        - aggregate:
            compute: [count(*) AS n, sum(paid - amount) AS total, sum(CASE WHEN note < memo THEN 1 ELSE 0 END) AS less]
        """,
        """SELECT count(*), sum(a.amount - b.amount), sum(CASE WHEN a.memo < b.memo THEN 1 ELSE 0 END)
        FROM ledger a JOIN ledger b ON a.parent = b.entry""",
    ),
    spilling(
        "group",
        """
        - aggregate: {by: [entry, memo], compute: [sum(amount) AS total, max(parent) AS parent]}
        - aggregate: {compute: [count(*) AS n, max(total) AS most, min(parent) AS least, max(memo) AS memo]}
        """,
        """SELECT count(*), max(total), min(parent), max(memo)
        FROM (SELECT memo, sum(amount) AS total, max(parent) AS parent FROM ledger GROUP BY entry, memo)""",
    ),
]
