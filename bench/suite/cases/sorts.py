"""Top-k, and full sorts written to Parquet."""

from ..case import Case
from ..tables import SALES, VISITS

CASES = [
    Case(
        "top-100",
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
    Case(
        "sort-numbers",
        [SALES],
        """
        - select: [customer, shipped, channel, price]
        - sort: [customer, shipped]
        """,
        "SELECT customer, shipped, channel, price FROM sales ORDER BY customer, shipped",
        lambda t: t.sales.select("customer", "shipped", "channel", "price").sort("customer", "shipped"),
        output="parquet",
        sorted_by="customer, shipped",
    ),
    Case(
        "sort-strings",
        [VISITS],
        """
        - select: [login, millis]
        - sort: [login]
        """,
        "SELECT login, millis FROM visits ORDER BY login",
        lambda t: t.visits.select("login", "millis").sort("login"),
        output="parquet",
        sorted_by="login",
    ),
]
