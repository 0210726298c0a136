"""Sorts."""

from ..case import Case
from ..tables import LEDGER, SALES, VISITS

CASES = [
    Case(
        "sort",
        [SALES],
        "- sort: [price DESC, id]",
        "SELECT * FROM sales ORDER BY price DESC, id",
        lambda t: t.sales.sort("price", "id", descending=[True, False]),
        output="parquet",
        sorted_by="id",
    ),
    Case(
        "sort-strings",
        [VISITS],
        """
        - select: [login, score]
        - sort: [login, score]
        """,
        "SELECT login, score FROM visits ORDER BY login, score",
        lambda t: t.visits.select("login", "score").sort("login", "score"),
        output="parquet",
        sorted_by="login, score",
    ),
    Case(
        "sort-spills",
        [LEDGER],
        "- sort: [entry]",
        "SELECT * FROM ledger ORDER BY entry",
        output="parquet",
        sorted_by="entry",
        memory_mib=64,
    ),
    Case(
        "top-k",
        [SALES],
        """
        - select: [id, customer, city, price]
        - sort: [price DESC, id]
        - limit: 100
        """,
        "SELECT id, customer, city, price FROM sales ORDER BY price DESC, id LIMIT 100",
        lambda t: (
            t.sales.select("id", "customer", "city", "price").sort("price", "id", descending=[True, False]).head(100)
        ),
    ),
]
