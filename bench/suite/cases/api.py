"""The Go API, stored datasets, and Headwater against itself."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

import polars as pl
from polars import col

from ..case import Case, Command, Rows, Site, Target, Versus
from ..tables import BOOKS, LINKS, SALES
from .scans import SCAN
from .text import WORD_COUNT

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

RDD = Target("typed Go API against Spark's Scala RDD API", 20, 8)
BOUNDARY = Target("a source as a plugin, against the same code called in-process", 1, 0.9)
CORES = Target("2 cores against 1", 1.9, 1.7)
SCALE = Target("time at 10x the data, sort aside", 10, 12, lower_is_better=True)


def scala(function: str, table: str) -> Callable[[SparkSession, Site], Rows]:
    """Calls a function of Rdd.scala."""

    def run(spark: SparkSession, site: Site) -> Rows:
        assert spark._jvm is not None
        answer = getattr(spark._jvm.Rdd, function)(spark._jsparkSession, site.inputs[table].url)
        return [line.split(",") for line in answer.splitlines()]

    return run


BY_CITY = "SELECT city, sum(price * quantity), count(*) FROM {} WHERE quantity > 10 GROUP BY city"
SUMS = "SELECT sum(id), sum(customer), sum(price) FROM sales"
STORED = "id, customer, city, quantity, price"


def alone(case: Case, suffix: str, target: Target) -> Case:
    """Returns a case that is timed only against the one that it is made from."""
    return replace(case, name=f"{case.name}-{suffix}", raced=False, scales=False, versus=Versus(case.name, target))


CASES = [
    Case(
        "go-word-count",
        [BOOKS],
        Command("examples/wordcount", "$books"),
        spark=scala("wordCount", "books"),
        against_spark=RDD,
    ),
    Case(
        "go-pagerank",
        [LINKS],
        Command("examples/pagerank", "$links"),
        spark=scala("pageRank", "links"),
        against_spark=RDD,
    ),
    Case(
        "go-expressions",
        [SALES],
        Command("bench/api", "expressions $sales"),
        BY_CITY.format("sales"),
        lambda t: (
            t.sales.filter(col("quantity") > 10).group_by("city").agg((col("price") * col("quantity")).sum(), pl.len())
        ),
    ),
    Case(
        "second-pass",
        [SALES],
        Command("bench/api", "cached $sales", times_itself=True),
        BY_CITY.format("cached"),
        cached="SELECT city, quantity, price FROM sales",
    ),
    Case(
        "checkpoint",
        [SALES],
        f"""
        - select: [{STORED}]
        - checkpoint: reliable
        - aggregate: {{compute: [sum(id), sum(customer), sum(price)]}}
        """,
        f"""COPY (SELECT {STORED} FROM sales) TO '$out/saved.parquet' (COMPRESSION uncompressed);
        {SUMS.replace("sales", "'$out/saved.parquet'")}""",
        spark=False,
    ),
    Case("as-plugin", [SALES], Command("bench/boundary", "plugin $sales", times_itself=True), SUMS, raced=False),
    Case(
        "in-process",
        [SALES],
        Command("bench/boundary", "in-process $sales", times_itself=True),
        SUMS,
        raced=False,
        versus=Versus("as-plugin", BOUNDARY),
    ),
    *(replace(alone(case, "one-core", CORES), one_core=True) for case in (SCAN, WORD_COUNT)),
    *(replace(alone(case, "10x", SCALE), size="large") for case in (SCAN, WORD_COUNT)),
]
