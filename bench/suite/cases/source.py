"""A source that its author writes row by row: a Go plugin, and Spark's Python Data Source API."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..case import Case, Command, Rows, Site, Target

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


def python_source(spark: SparkSession, site: Site) -> Rows:
    from pyspark.sql.datasource import DataSource, DataSourceReader, InputPartition

    rows, cores = int(site.variables["rows"]), int(site.variables["cores"])

    class Reader(DataSourceReader):
        def partitions(self) -> list[InputPartition]:
            return [InputPartition(range(rows * i // cores, rows * (i + 1) // cores)) for i in range(cores)]

        def read(self, partition: InputPartition) -> Iterator[tuple[int, int, float, float]]:
            for n in partition.value:
                yield n, n % 1000, n * 0.5, n % 7 * 0.25

    class Numbers(DataSource):
        def schema(self) -> str:
            return "id bigint, bucket bigint, price double, weight double"

        def reader(self, schema: object) -> Reader:
            return Reader()

    spark.dataSource.register(Numbers)
    return spark.read.format("Numbers").load().groupBy().sum().collect()


CASES = [
    Case(
        "struct-source",
        [],
        Command("bench/source", "$rows"),
        spark=python_source,
        against_spark=Target("a Go source of structs against Spark's Python Data Source API", 10, 10),
        rate=Target("rows a second from a Go source of structs", 20, 20, " million"),
    )
]
