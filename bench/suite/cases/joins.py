"""Joins, each summed up by a column of the right side."""

from dataclasses import replace

import polars as pl
from polars import col

from ..case import Case, Table, Target, Versus
from ..tables import ACCOUNTS, CUSTOMERS, LEDGER, PRODUCTS, RETURNS, SALES, VISITS


def join(name: str, left: Table, right: Table, on: tuple[str, str], by: str, summed: str) -> Case:
    return Case(
        name,
        [left, right],
        f"""
        - join: {{with: {right.name}, by: [{on[0]} = {on[1]}], suffix: _right}}
        - aggregate: {{by: [{by}], compute: [count(*), sum({summed})]}}
        """,
        f"""SELECT r.{by}, count(*), sum(l.{summed})
        FROM {left.name} l JOIN {right.name} r ON l.{on[0]} = r.{on[1]} GROUP BY r.{by}""",
        lambda t: (
            getattr(t, left.name)
            .join(getattr(t, right.name), left_on=on[0], right_on=on[1])
            .group_by(by)
            .agg(pl.len(), col(summed).sum())
        ),
    )


SKEW = Target("a join where one key holds half of the rows, against the uniform one", 1, 1.5, lower_is_better=True)

CASES = [
    replace(join("join-small", SALES, PRODUCTS, ("product", "product"), "kind", "price"), scales=True),
    join("join-600k", SALES, CUSTOMERS, ("customer", "customer"), "segment", "price"),
    join("join-random-keys", VISITS, ACCOUNTS, ("token", "token"), "tier", "millis"),
    join("join-strings", VISITS, ACCOUNTS, ("login", "login"), "tier", "millis"),
    join("join-large", RETURNS, SALES, ("uniform", "id"), "channel", "refund"),
    replace(
        join("join-skewed", RETURNS, SALES, ("skewed", "id"), "channel", "refund"), versus=Versus("join-large", SKEW)
    ),
    Case(
        "join-spills",
        [LEDGER],
        """
        - join: {with: ledger, by: [parent = entry], suffix: _parent}
        - aggregate: {compute: [count(*), sum(amount_parent), max(memo), min(memo_parent)]}
        """,
        "SELECT count(*), sum(p.amount), max(l.memo), min(p.memo) FROM ledger l JOIN ledger p ON l.parent = p.entry",
        memory_mib=64,
    ),
]
