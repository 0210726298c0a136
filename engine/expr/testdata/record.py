"""Rewrites the answers in spark.txt with those of the installed PySpark.

Add expressions to that file, one a line, and run: python record.py
"""

from pathlib import Path

from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

CASES = Path(__file__).with_name("spark.txt")
SETTINGS = {
    "spark.master": "local[1]",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.sql.ansi.enabled": "true",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.parser.escapedStringLiterals": "true",
    "spark.sql.legacy.timeParserPolicy": "CORRECTED",
}


def create_views(spark: SparkSession, lines: list[str]) -> int:
    """Makes a view of the table and one of each row, and counts the rows."""
    columns: dict[str, list[str]] = {}
    for line in lines:
        if line.startswith("column "):
            head, _, values = line.partition(" = ")
            _, name, kind = head.split(" ", 2)
            columns[name] = [f"CAST({v} AS {kind})" for v in values.split(" | ")]
    rows = [f"({', '.join(row)})" for row in zip(*columns.values(), strict=True)]
    views = {"every_row": ", ".join(rows)} | {f"row{i}": r for i, r in enumerate(rows)}
    for view, values in views.items():
        table = spark.sql(f"VALUES {values}").toDF(*columns)
        table.createOrReplaceTempView(view)
    return len(rows)


def texts(spark: SparkSession, expression: str, view: str) -> list[str] | None:
    """Returns each row's value as text, or None if any fails."""
    try:
        rows = spark.table(view).selectExpr(f"CAST(({expression}) AS string)").collect()
    except PySparkException:
        return None
    return ["NULL" if row[0] is None else f'"{row[0]}"' for row in rows]


def answer(spark: SparkSession, expression: str, rows: int) -> str:
    """Returns the type and the values, with one value standing for all if they agree."""
    try:
        kind = spark.table("every_row").selectExpr(expression).dtypes[0][1]
    except PySparkException:
        return "error"
    values = texts(spark, expression, "every_row") or [
        (texts(spark, expression, f"row{i}") or ["error"])[0] for i in range(rows)
    ]
    if len(set(values)) > 1:
        return f"{kind}: {' | '.join(values)}"
    return "error" if values[0] == "error" else f"{kind}: {values[0]}"


def main() -> None:
    builder = SparkSession.Builder()
    for key, value in SETTINGS.items():
        builder.config(key, value)
    spark = builder.getOrCreate()
    spark.sparkContext.setLogLevel("OFF")
    lines = [s for s in CASES.read_text().splitlines() if not s.startswith("\t")]
    rows = create_views(spark, lines)
    recorded = []
    for line in lines:
        recorded.append(line)
        if line and not line.startswith(("#", "column ")):
            recorded.append("\t" + answer(spark, line, rows))
    CASES.write_text("\n".join(recorded) + "\n")


if __name__ == "__main__":
    main()
