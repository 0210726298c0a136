"""Full scans with expressions, and selective filters."""

from datetime import UTC, datetime

import polars as pl
from polars import col

from ..case import Case, Table
from ..tables import SALES, VISITS


def scan(name: str, table: Table, where: str, compute: list[str], keep: pl.Expr | None, *totals: pl.Expr) -> Case:
    """Aggregates, with the same text for the pipeline and for SQL, the rows that pass a filter if there is one."""
    named = [f"{expression} AS a{i}" for i, expression in enumerate(compute)]
    steps = [f"- filter: {where}"] * bool(where) + [f"- aggregate: {{compute: {named}}}"]

    def polars(rows: pl.LazyFrame) -> pl.LazyFrame:
        return (rows if keep is None else rows.filter(keep)).select(e.alias(f"a{i}") for i, e in enumerate(totals))

    sql = f"SELECT {', '.join(named)} FROM {table.name} WHERE {where or 'true'}"
    return Case(name, [table], "\n".join(steps), sql, lambda t: polars(getattr(t, table.name)))


ARITHMETIC = scan(
    "scan-numbers",
    SALES,
    "",
    [
        "sum(price * coalesce(quantity, 1))",
        "sum(CASE WHEN quantity > 25 THEN weight * 0.9 ELSE weight + 1 END)",
        "max(abs(customer - id) % 1000)",
    ],
    None,
    (col("price") * col("quantity").fill_null(1)).sum(),
    pl.when(col("quantity") > 25).then(col("weight") * 0.9).otherwise(col("weight") + 1).sum(),
    ((col("customer") - col("id")).abs() % 1000).max(),
)

CASES = [
    ARITHMETIC,
    scan(
        "scan-times",
        SALES,
        "",
        ["sum(year(shipped) * 12 + month(shipped))", "sum(day(shipped))", "max(shipped + 30)"],
        None,
        (col("shipped").dt.year().cast(pl.Int64) * 12 + col("shipped").dt.month()).sum(),
        col("shipped").dt.day().sum(),
        (col("shipped") + pl.duration(days=30)).max(),
    ),
    scan(
        "scan-strings",
        VISITS,
        "",
        ["sum(length(replace(url, 'section-', '')))", "max(upper(substr(login, 3, 8)))"],
        None,
        col("url").str.replace_all("section-", "", literal=True).str.len_chars().cast(pl.Int64).sum(),
        col("login").str.slice(2, 8).str.to_uppercase().max(),
    ),
    scan(
        "scan-regexp",
        VISITS,
        "millis < 1500",
        ["sum(CAST(regexp_extract(url, 'section-([0-9]+)/', 1) AS INT))"],
        col("millis") < 1500,
        col("url").str.extract("section-([0-9]+)/").cast(pl.Int64).sum(),
    ),
    scan(
        "filter-numbers",
        SALES,
        "product < 20 AND quantity BETWEEN 10 AND 30 AND city IS NOT NULL",
        ["count(*)", "sum(price)", "sum(weight)", "max(customer)"],
        (col("product") < 20) & col("quantity").is_between(10, 30) & col("city").is_not_null(),
        *(pl.len(), col("price").sum(), col("weight").sum(), col("customer").max()),
    ),
    scan(
        "filter-sorted",
        SALES,
        "placed < TIMESTAMP '2022-01-01 00:00:00' AND channel <> 'web'",
        ["count(*)", "sum(price)", "sum(weight)", "max(customer)"],
        (col("placed") < datetime(2022, 1, 1, tzinfo=UTC)) & (col("channel") != "web"),
        *(pl.len(), col("price").sum(), col("weight").sum(), col("customer").max()),
    ),
    scan(
        "filter-like",
        VISITS,
        "url LIKE '%section-17%' AND agent LIKE '%Build/1%'",
        ["count(*)", "sum(score)"],
        col("url").str.contains("section-17", literal=True) & col("agent").str.contains("Build/1", literal=True),
        *(pl.len(), col("score").sum()),
    ),
]
