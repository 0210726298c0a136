"""Lines of text."""

import polars as pl
from polars import col

from ..case import Case
from ..tables import BOOKS

COMMONEST = "SELECT word, count(*) AS n FROM (SELECT {} AS word FROM books) GROUP BY 1 ORDER BY n DESC, word LIMIT 20"

WORD_COUNT = Case(
    "word-count",
    [BOOKS],
    """
    - explode: split(line, ' ') AS word
    - aggregate: {by: [word], compute: [count(*) AS n]}
    - sort: [n DESC, word]
    - limit: 20
    """,
    COMMONEST.format("unnest(string_split(line, ' '))"),
    lambda t: (
        t.books.select(word=col("line").str.split(" "))
        .explode("word")
        .group_by("word")
        .agg(n=pl.len())
        .sort("n", "word", descending=[True, False])
        .head(20)
    ),
    spark=COMMONEST.format("explode(split(line, ' '))"),
    scales=True,
)

CASES = [WORD_COUNT]
