"""Reading and writing each format, from pipelines and from `runner cat`."""

from polars import col

from ..case import Case, Command, Format, Table
from ..tables import BASKETS, SALES, SALES_BY_SPARK, SALES_CSV, SALES_JSONL, SMALL_FILES

PRINTED = ["id", "city", "quantity", "price", "weight", "shipped"]


def read(name: str, sales: Table) -> Case:
    return Case(
        f"read-{name}",
        [sales],
        "- aggregate: {by: [channel], compute: [max(id) AS latest, sum(quantity) AS n, avg(price) AS mean]}",
        "SELECT channel, max(id), sum(quantity), avg(price) FROM sales GROUP BY 1",
        lambda t: t.sales.group_by("channel").agg(col("id").max(), col("quantity").sum(), col("price").mean()),
    )


def cat(output: Format, channels: list[str]) -> Case:
    where = f"channel IN ({str(channels)[1:-1]})"
    selects = " ".join(f"--select {column}" for column in PRINTED)
    return Case(
        f"cat-{output}",
        [SALES],
        Command("cmd/runner", f'cat $sales {selects} --where "{where}" --output {output}'),
        f"SELECT {', '.join(PRINTED)} FROM sales WHERE {where}",
        lambda t: t.sales.filter(col("channel").is_in(channels)).select(PRINTED),
        spark=False if output == "arrow" else "",
        output=output,
    )


CASES = [
    read("csv", SALES_CSV),
    read("jsonl", SALES_JSONL),
    read("small-files", SMALL_FILES),
    read("spark-files", SALES_BY_SPARK),
    Case(
        "read-nested",
        [BASKETS],
        """
        - explode: items AS item
        - aggregate: {by: [buyer.city AS city], compute: [sum(item.quantity) AS n, max(item.product) AS highest]}
        """,
        """SELECT city, sum(item.quantity), max(item.product)
        FROM (SELECT buyer.city, unnest(items) AS item FROM baskets) GROUP BY 1""",
        lambda t: (
            t.baskets.select(col("buyer").struct.field("city"), "items")
            .explode("items", empty_as_null=False)
            .unnest("items")
            .group_by("city")
            .agg(col("quantity").sum(), col("product").max())
        ),
        spark="""SELECT buyer.city, sum(item.quantity), max(item.product)
        FROM baskets LATERAL VIEW explode(items) AS item GROUP BY 1""",
    ),
    Case(
        "write-parquet",
        [SALES],
        "- filter: quantity > 20",
        "SELECT * FROM sales WHERE quantity > 20",
        lambda t: t.sales.filter(col("quantity") > 20),
        output="parquet",
    ),
    cat("csv", ["web", "app"]),
    cat("jsonl", ["web", "app"]),
    cat("arrow", ["web", "app", "shop", "phone"]),
    Case("cat-table", [SALES], Command("cmd/runner", "cat $sales --where 'product < 50' --output table")),
]
