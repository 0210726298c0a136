"""Scans, filters and formats."""

from dataclasses import replace

import polars as pl
from polars import col

from ..case import Case, Command, Format, Table
from ..tables import BASKETS, SALES, SALES_BY_SPARK, SALES_CSV, SALES_JSONL, SMALL_FILES, VISITS

EXPRESSIONS = (
    "sum(price * quantity)",
    "avg(weight * 2.5 + 1)",
    "sum(CASE WHEN channel = 'web' THEN quantity ELSE 0 END)",
    "max(year(shipped) * 100 + month(shipped))",
    "sum(hour(placed))",
)

SCAN = Case(
    "scan-expressions",
    [SALES],
    f"- aggregate: {{compute: {list(EXPRESSIONS)}}}",
    f"SELECT {', '.join(EXPRESSIONS)} FROM sales",
    lambda t: t.sales.select(
        a=(col("price") * col("quantity")).sum(),
        b=(col("weight") * 2.5 + 1).mean(),
        c=pl.when(channel="web").then("quantity").otherwise(0).sum(),
        d=(col("shipped").dt.year() * 100 + col("shipped").dt.month()).max(),
        e=col("placed").dt.hour().cast(pl.Int64).sum(),
    ),
    scales=True,
)


def by_channel(name: str, table: Table) -> Case:
    return Case(
        name,
        [table],
        "- aggregate: {by: [channel], compute: [count(*), sum(quantity), max(id), avg(price)]}",
        "SELECT channel, count(*), sum(quantity), max(id), avg(price) FROM sales GROUP BY channel",
        lambda t: t.sales.group_by("channel").agg(
            pl.len(), col("quantity").sum(), col("id").max(), col("price").cast(pl.Float64).mean()
        ),
    )


def cat(output: Format) -> Case:
    return Case(
        f"cat-{output}",
        [SALES],
        Command(
            "cmd/runner", f"cat $sales --where 'product < 400' --select {' --select '.join(PRINTED)} --output {output}"
        ),
        f"SELECT {', '.join(PRINTED)} FROM sales WHERE product < 400",
        lambda t: t.sales.filter(col("product") < 400).select(PRINTED),
        spark=False if output == "arrow" else "",
        output=output,
    )


PRINTED = ("id", "channel", "city", "quantity", "weight", "shipped")

CASES = [
    SCAN,
    replace(SCAN, name="scan-file-of-spark", tables=[SALES_BY_SPARK], scales=False),
    Case(
        "scan-strings",
        [VISITS],
        """
        - filter: url LIKE '%section-1%id=7%'
        - aggregate: {compute: [count(*), sum(length(agent)), max(upper(login))]}
        """,
        "SELECT count(*), sum(length(agent)), max(upper(login)) FROM visits WHERE url LIKE '%section-1%id=7%'",
        lambda t: t.visits.filter(col("url").str.contains("section-1.*id=7")).select(
            pl.len(), col("agent").str.len_chars().sum(), col("login").str.to_uppercase().max()
        ),
    ),
    Case(
        "filter-selective",
        [SALES],
        """
        - filter: product = 77 AND city = 'City 5' AND weight < 50
        - select: [id, customer, price]
        """,
        "SELECT id, customer, price FROM sales WHERE product = 77 AND city = 'City 5' AND weight < 50",
        lambda t: t.sales.filter(col("weight") < 50, product=77, city="City 5").select("id", "customer", "price"),
    ),
    Case(
        "parquet-nested",
        [BASKETS],
        """
        - filter: buyer.age > 20
        - explode: items AS item
        - aggregate: {by: [buyer.city], compute: [sum(item.quantity), max(item.product)]}
        """,
        """SELECT city, sum(item.quantity), max(item.product)
        FROM (SELECT buyer.city, unnest(items) AS item FROM baskets WHERE buyer.age > 20) GROUP BY city""",
        lambda t: (
            t.baskets.filter(col("buyer").struct["age"] > 20, col("items").list.len() > 0)
            .select(col("buyer").struct["city"], "items")
            .explode("items")
            .unnest("items")
            .group_by("city")
            .agg(col("quantity").sum(), col("product").max())
        ),
        spark="""SELECT buyer.city, sum(item.quantity), max(item.product)
        FROM baskets LATERAL VIEW explode(items) AS item WHERE buyer.age > 20 GROUP BY buyer.city""",
    ),
    Case("parquet-write", [SALES], "", "SELECT * FROM sales", lambda t: t.sales, output="parquet"),
    by_channel("csv", SALES_CSV),
    by_channel("jsonl", SALES_JSONL),
    by_channel("small-files", SMALL_FILES),
    replace(by_channel("tiny-pipeline", SALES), size="tiny", raced=False),
    *map(cat, ("csv", "jsonl", "arrow")),
    Case(
        "cat-table",
        [SALES],
        Command("cmd/runner", "cat $sales --where 'product < 100'"),
        output="table",
        raced=False,
    ),
]
