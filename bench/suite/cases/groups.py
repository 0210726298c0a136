"""Groupings, from 5 groups to 5 million. A large one is summed up again, so that its answer is small."""

from dataclasses import replace

import polars as pl
from polars import col

from ..case import Case, Table
from ..tables import LEDGER, SALES, VISITS


def grouping(name: str, table: Table, by: str, summed: str) -> Case:
    return Case(
        name,
        [table],
        f"""
        - aggregate: {{by: [{by}], compute: [count(*) AS n, sum({summed}) AS total]}}
        - aggregate: {{compute: [count(*), max(n), max(total)]}}
        """,
        f"""SELECT count(*), max(n), max(total)
        FROM (SELECT count(*) AS n, sum({summed}) AS total FROM {table.name} GROUP BY {by})""",
        lambda t: (
            getattr(t, table.name)
            .group_by(by.split(", "))
            .agg(n=pl.len(), total=col(summed).sum())
            .select(pl.len(), col("n").max(), col("total").max())
        ),
    )


CASES = [
    replace(grouping("group-5", SALES, "channel", "price"), scales=True),
    grouping("group-600k", SALES, "customer", "price"),
    replace(grouping("group-5m", VISITS, "visit", "millis"), scales=True),
    grouping("group-3-keys", SALES, "channel, city, product", "price"),
    grouping("group-strings", VISITS, "login", "millis"),
    grouping("group-long-strings", VISITS, "url", "millis"),
    grouping("group-zipf", VISITS, "page", "millis"),
    replace(grouping("group-spills", LEDGER, "memo", "amount"), memory_mib=64),
    Case(
        "distinct",
        [SALES],
        """
        - select: [customer, channel]
        - distinct: []
        - aggregate: {compute: [count(*), sum(customer)]}
        """,
        "SELECT count(*), sum(customer) FROM (SELECT DISTINCT customer, channel FROM sales)",
        lambda t: t.sales.select("customer", "channel").unique().select(pl.len(), col("customer").sum()),
    ),
    Case(
        "count-distinct",
        [SALES],
        "- aggregate: {by: [city], compute: [count(DISTINCT product)]}",
        "SELECT city, count(DISTINCT product) FROM sales GROUP BY city",
        lambda t: t.sales.group_by("city").agg(col("product").n_unique()),
    ),
]
