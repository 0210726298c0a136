"""Go programs: expressions, typed functions against Spark's Scala RDD API, and the cost of the plugin boundary."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from polars import col

from ..case import Case, Command, Rows, Site, Table, Target, Versus
from ..tables import BOOKS, LINKS, SALES
from .text import WORD_COUNT

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

RDD = Target("typed Go API against Spark's Scala RDD API", 20, 8)
BOUNDARY = Target("a source as a plugin, against the same code called in-process", 1, 0.9)


def scala(function: str, table: str) -> Callable[["SparkSession", Site], Rows]:
    """Calls a function of Rdd.scala in Spark's own JVM."""

    def run(spark: "SparkSession", site: Site) -> Rows:
        assert spark._jvm is not None
        lines = getattr(spark._jvm.Rdd, function)(spark._jsparkSession, site.inputs[table].url)
        return [line.split(",") for line in lines.splitlines()]

    return run


def boundary(name: str, tables: list[Table], url: str, sql: str) -> list[Case]:
    """Sums some columns of a source through the plugin boundary, and then without it."""
    plugin = Case(f"{name}-plugin", tables, Command("bench/jobs", f"plugin {url}", times_itself=True), sql, raced=False)
    direct = Command("bench/jobs", f"in-process {url}", times_itself=True)
    return [plugin, replace(plugin, name=f"{name}-in-process", headwater=direct, versus=Versus(plugin.name, BOUNDARY))]


BY_PRODUCT = Case(
    "go-expressions",
    [SALES],
    Command("bench/jobs", "expressions $sales"),
    "SELECT product, sum(weight * quantity) FROM sales WHERE quantity > 10 AND weight IS NOT NULL GROUP BY 1",
    lambda t: (
        t.sales.filter(col("quantity") > 10, col("weight").is_not_null())
        .group_by("product")
        .agg((col("weight") * col("quantity")).sum())
    ),
)
NUMBERS = "SELECT sum(i), sum(i * 3), sum(xor(i, 255)), sum(i & 1023) FROM range(10 * $rows) t(i)"

CASES = [
    BY_PRODUCT,
    replace(BY_PRODUCT, name="go-functions", headwater=Command("bench/jobs", "functions $sales")),
    Case(
        "go-word-count",
        [BOOKS],
        Command("examples/wordcount", "-top 20 $books"),
        WORD_COUNT.sql,
        spark=scala("wordCount", "books"),
        against_spark=RDD,
    ),
    Case(
        "go-pagerank",
        [LINKS],
        Command("examples/pagerank", "-top 20 -rounds 10 $links"),
        "WITH degrees AS (SELECT source, count(*) AS n FROM links GROUP BY 1),"
        "r0 AS (SELECT source, 1::DOUBLE AS rank FROM degrees)"
        + "".join(
            f""", r{i + 1} AS MATERIALIZED (SELECT target AS source, 0.15 + 0.85 * sum(share) AS rank
            FROM links JOIN (SELECT source, rank / n AS share FROM r{i} JOIN degrees USING (source)) USING (source)
            GROUP BY target)"""
            for i in range(10)
        )
        + "SELECT * FROM r10 ORDER BY rank DESC, source LIMIT 20",
        spark=scala("pageRank", "links"),
        against_spark=RDD,
    ),
    *boundary("source", [], "numbers://$rows", NUMBERS),
    *boundary("parquet", [SALES], "$sales", "SELECT sum(id), sum(customer) FROM sales"),
]
