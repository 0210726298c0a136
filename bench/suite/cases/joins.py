"""Joins, small and large, on dense, sparse, string and skewed keys."""

from dataclasses import replace
from typing import Literal

import polars as pl
from polars import col

from ..case import Case, Table, Target, Versus
from ..tables import ACCOUNTS, CUSTOMERS, PRODUCTS, RETURNS, SALES, VISITS

SKEW = Target("a join where one key holds half of the rows, against the uniform one", 1, 1.5, lower_is_better=True)


def join(
    name: str, left: Table, right: Table, on: str, by: str, value: str, how: Literal["inner", "left"] = "inner"
) -> Case:
    """Sums a column of the left by one of the right. `on` is a shared name, or "left = right"."""
    keys = on.split(" = ")
    return Case(
        f"join-{name}",
        [left, right],
        f"""
        - join: {{with: {right.name}, by: [{on}], type: {how}, suffix: _right}}
        - aggregate: {{by: [{by}], compute: [count(*) AS n, sum({value}) AS total]}}
        """,
        f"""SELECT {by}, count(*), sum({value})
        FROM {left.name} l {how} JOIN {right.name} r ON l.{keys[0]} = r.{keys[-1]} GROUP BY 1""",
        lambda t: (
            getattr(t, left.name)
            .join(getattr(t, right.name), left_on=keys[0], right_on=keys[-1], how=how)
            .group_by(by)
            .agg(pl.len(), col(value).cast(pl.Int64).sum())
        ),
    )


DENSE = replace(join("dense", SALES, CUSTOMERS, "customer", "segment", "quantity"), scales=True)

CASES = [
    join("small", SALES, PRODUCTS, "product", "kind", "quantity"),
    DENSE,
    join("sparse", VISITS, ACCOUNTS, "token", "tier", "millis"),
    join("strings", VISITS, ACCOUNTS, "login", "tier", "millis"),
    join("left", VISITS, ACCOUNTS, "token", "tier", "millis", "left"),
    join("uniform", RETURNS, SALES, "uniform = id", "channel", "refund"),
    replace(join("skewed", RETURNS, SALES, "skewed = id", "channel", "refund"), versus=Versus("join-uniform", SKEW)),
    Case(
        "join-anti",
        [VISITS, ACCOUNTS],
        """
        - join: {with: accounts, by: [token], type: anti}
        - aggregate: {compute: [count(*) AS n, sum(score) AS total]}
        """,
        "SELECT count(*), sum(score) FROM visits ANTI JOIN accounts USING (token)",
        lambda t: t.visits.join(t.accounts, on="token", how="anti").select(pl.len(), col("score").sum()),
    ),
]
