"""Groupings and distinct rows. Many groups are summarised, so that the time is not that of handing them over."""

import polars as pl
from polars import col

from ..case import Case, Table
from ..tables import SALES, VISITS


def grouping(name: str, table: Table, keys: str, value: str, scales: bool = False) -> Case:
    return Case(
        f"group-{name}",
        [table],
        f"""
        - aggregate: {{by: [{keys}], compute: [count(*) AS n, sum({value}) AS total]}}
        - aggregate: {{compute: [count(*) AS groups, max(n) AS most, sum(n * total) AS weighted]}}
        """,
        f"""SELECT count(*), max(n), sum(n * total)
        FROM (SELECT count(*) AS n, sum({value}) AS total FROM {table.name} GROUP BY {keys})""",
        lambda t: (
            getattr(t, table.name)
            .group_by(keys.split(", "))
            .agg(n=pl.len(), total=col(value).cast(pl.Int64).sum())
            .select(pl.len(), col("n").max(), (col("total") * col("n")).sum())
        ),
        scales=scales,
    )


FIVE = Case(
    "group-5",
    [SALES],
    """
    - aggregate:
        by: [channel]
        compute: [count(quantity) AS n, sum(price) AS total, avg(weight) AS mean, min(shipped) AS earliest]
    """,
    "SELECT channel, count(quantity), sum(price), avg(weight), min(shipped) FROM sales GROUP BY 1",
    lambda t: t.sales.group_by("channel").agg(
        col("quantity").count(), col("price").sum(), col("weight").mean(), col("shipped").min()
    ),
    scales=True,
)
BY_CUSTOMER = grouping("600k", SALES, "customer", "quantity", scales=True)

CASES = [
    FIVE,
    grouping("1k", SALES, "product", "quantity"),
    BY_CUSTOMER,
    grouping("5m", VISITS, "visit", "millis"),
    grouping("sorted", SALES, "id", "quantity"),
    grouping("3-keys", SALES, "channel, city, shipped", "quantity"),
    grouping("short-strings", VISITS, "login", "millis"),
    grouping("long-strings", VISITS, "url", "millis"),
    grouping("dictionary", VISITS, "agent", "millis"),
    grouping("zipf", VISITS, "page", "millis"),
    Case(
        "distinct-rows",
        [SALES],
        """
        - select: [product, city, channel]
        - distinct: []
        - aggregate: {compute: [count(*) AS n, sum(product) AS total]}
        """,
        "SELECT count(*), sum(product) FROM (SELECT DISTINCT product, city, channel FROM sales)",
        lambda t: (
            t.sales.select("product", "city", "channel").unique().select(pl.len(), col("product").cast(pl.Int64).sum())
        ),
    ),
    Case(
        "distinct-count",
        [SALES],
        "- aggregate: {by: [channel], compute: [count(DISTINCT customer) AS n]}",
        "SELECT channel, count(DISTINCT customer) FROM sales GROUP BY 1",
        lambda t: t.sales.group_by("channel").agg(col("customer").n_unique()),
    ),
]
