"""TPC-H at scale 2, from the pipeline files in examples/tpch."""

from collections.abc import Callable
from datetime import date
from decimal import Decimal

import polars as pl
from polars import col

from ..case import Case, Command, Scans
from ..tables import tpch

NET = "l_extendedprice * (1 - l_discount)"
net = col("l_extendedprice") * (1 - col("l_discount"))
urgent = col("o_orderpriority").is_in(["1-URGENT", "2-HIGH"])
Q10_KEYS = ["c_custkey", "c_name", "c_acctbal", "c_phone", "n_name", "c_address", "c_comment"]
Q19_PARTS = [
    ("Brand#12", ("SM CASE", "SM BOX", "SM PACK", "SM PKG"), 1, 5),
    ("Brand#23", ("MED BAG", "MED BOX", "MED PKG", "MED PACK"), 10, 10),
    ("Brand#34", ("LG CASE", "LG BOX", "LG PACK", "LG PKG"), 20, 15),
]


def query(number: int, tables: str, sql: str, polars: Callable[[Scans], pl.LazyFrame]) -> Case:
    command = Command("cmd/runner", f"run examples/tpch/q{number}.yaml --var data=$folder")
    return Case(f"tpch-q{number}", tpch(tables), command, sql, polars)


def during(column: str, start: date, end: date) -> pl.Expr:
    return col(column).is_between(start, end, closed="left")


CASES = [
    query(
        1,
        "lineitem",
        f"""SELECT l_returnflag, l_linestatus, sum(l_quantity), sum(l_extendedprice), sum({NET}),
            sum({NET} * (1 + l_tax)), avg(l_quantity), avg(l_extendedprice), avg(l_discount), count(*)
        FROM lineitem WHERE l_shipdate <= DATE '1998-09-02' GROUP BY 1, 2 ORDER BY 1, 2""",
        lambda t: (
            t.lineitem.filter(col("l_shipdate") <= date(1998, 9, 2))
            .group_by("l_returnflag", "l_linestatus")
            .agg(
                col("l_quantity", "l_extendedprice").sum(),
                net.sum().alias("net"),
                (net * (1 + col("l_tax"))).sum().alias("charge"),
                col("l_quantity", "l_extendedprice", "l_discount").mean().name.prefix("avg_"),
                pl.len(),
            )
            .sort("l_returnflag", "l_linestatus")
        ),
    ),
    query(
        3,
        "lineitem orders customer",
        f"""SELECT l_orderkey, sum({NET}) AS revenue, o_orderdate, o_shippriority FROM customer, orders, lineitem
        WHERE c_mktsegment = 'BUILDING' AND c_custkey = o_custkey AND l_orderkey = o_orderkey
            AND o_orderdate < DATE '1995-03-15' AND l_shipdate > DATE '1995-03-15'
        GROUP BY 1, 3, 4 ORDER BY revenue DESC, o_orderdate LIMIT 10""",
        lambda t: (
            t.customer.filter(c_mktsegment="BUILDING")
            .join(t.orders, left_on="c_custkey", right_on="o_custkey")
            .join(t.lineitem, left_on="o_orderkey", right_on="l_orderkey")
            .filter(col("o_orderdate") < date(1995, 3, 15), col("l_shipdate") > date(1995, 3, 15))
            .group_by("o_orderkey", "o_orderdate", "o_shippriority")
            .agg(revenue=net.sum())
            .select("o_orderkey", "revenue", "o_orderdate", "o_shippriority")
            .sort("revenue", "o_orderdate", descending=[True, False])
            .head(10)
        ),
    ),
    query(
        5,
        "lineitem orders customer supplier nation region",
        f"""SELECT n_name, sum({NET}) AS revenue FROM region, nation, customer, orders, lineitem, supplier
        WHERE c_custkey = o_custkey AND l_orderkey = o_orderkey AND l_suppkey = s_suppkey AND c_nationkey = s_nationkey
            AND c_nationkey = n_nationkey AND n_regionkey = r_regionkey AND r_name = 'ASIA'
            AND o_orderdate >= DATE '1994-01-01' AND o_orderdate < DATE '1995-01-01'
        GROUP BY 1 ORDER BY revenue DESC""",
        lambda t: (
            t.region.filter(r_name="ASIA")
            .join(t.nation, left_on="r_regionkey", right_on="n_regionkey")
            .join(t.customer, left_on="n_nationkey", right_on="c_nationkey")
            .join(t.orders, left_on="c_custkey", right_on="o_custkey")
            .filter(during("o_orderdate", date(1994, 1, 1), date(1995, 1, 1)))
            .join(t.lineitem, left_on="o_orderkey", right_on="l_orderkey")
            .join(t.supplier, left_on=["l_suppkey", "n_nationkey"], right_on=["s_suppkey", "s_nationkey"])
            .group_by("n_name")
            .agg(revenue=net.sum())
            .sort("revenue", descending=True)
        ),
    ),
    query(
        6,
        "lineitem",
        """SELECT sum(l_extendedprice * l_discount) FROM lineitem
        WHERE l_shipdate >= DATE '1994-01-01' AND l_shipdate < DATE '1995-01-01'
            AND l_discount BETWEEN 0.05 AND 0.07 AND l_quantity < 24""",
        lambda t: t.lineitem.filter(
            during("l_shipdate", date(1994, 1, 1), date(1995, 1, 1)),
            col("l_discount").is_between(Decimal("0.05"), Decimal("0.07")),
            col("l_quantity") < 24,
        ).select((col("l_extendedprice") * col("l_discount")).sum()),
    ),
    query(
        10,
        "lineitem orders customer nation",
        f"""SELECT c_custkey, c_name, sum({NET}) AS revenue, c_acctbal, n_name, c_address, c_phone, c_comment
        FROM orders, lineitem, customer, nation
        WHERE c_custkey = o_custkey AND l_orderkey = o_orderkey AND c_nationkey = n_nationkey AND l_returnflag = 'R'
            AND o_orderdate >= DATE '1993-10-01' AND o_orderdate < DATE '1994-01-01'
        GROUP BY {", ".join(Q10_KEYS)} ORDER BY revenue DESC LIMIT 20""",
        lambda t: (
            t.orders.filter(during("o_orderdate", date(1993, 10, 1), date(1994, 1, 1)))
            .join(t.lineitem.filter(l_returnflag="R"), left_on="o_orderkey", right_on="l_orderkey")
            .join(t.customer, left_on="o_custkey", right_on="c_custkey", coalesce=False)
            .join(t.nation, left_on="c_nationkey", right_on="n_nationkey")
            .group_by(Q10_KEYS)
            .agg(revenue=net.sum())
            .select("c_custkey", "c_name", "revenue", "c_acctbal", "n_name", "c_address", "c_phone", "c_comment")
            .sort("revenue", descending=True)
            .head(20)
        ),
    ),
    query(
        12,
        "lineitem orders",
        """SELECT l_shipmode, sum(CASE WHEN o_orderpriority IN ('1-URGENT', '2-HIGH') THEN 1 ELSE 0 END),
            sum(CASE WHEN o_orderpriority NOT IN ('1-URGENT', '2-HIGH') THEN 1 ELSE 0 END)
        FROM orders, lineitem
        WHERE o_orderkey = l_orderkey AND l_shipmode IN ('MAIL', 'SHIP') AND l_commitdate < l_receiptdate
            AND l_shipdate < l_commitdate AND l_receiptdate >= DATE '1994-01-01' AND l_receiptdate < DATE '1995-01-01'
        GROUP BY 1 ORDER BY 1""",
        lambda t: (
            t.lineitem.filter(
                col("l_shipmode").is_in(["MAIL", "SHIP"]),
                col("l_commitdate") < col("l_receiptdate"),
                col("l_shipdate") < col("l_commitdate"),
                during("l_receiptdate", date(1994, 1, 1), date(1995, 1, 1)),
            )
            .join(t.orders, left_on="l_orderkey", right_on="o_orderkey")
            .group_by("l_shipmode")
            .agg(high=urgent.sum(), low=(~urgent).sum())
            .sort("l_shipmode")
        ),
    ),
    query(
        14,
        "lineitem part",
        f"""SELECT 100.00 * sum(CASE WHEN p_type LIKE 'PROMO%' THEN {NET} ELSE 0 END) / sum({NET}) FROM lineitem, part
        WHERE l_partkey = p_partkey AND l_shipdate >= DATE '1995-09-01' AND l_shipdate < DATE '1995-10-01'""",
        lambda t: (
            t.lineitem.filter(during("l_shipdate", date(1995, 9, 1), date(1995, 10, 1)))
            .join(t.part, left_on="l_partkey", right_on="p_partkey")
            .select(100 * pl.when(col("p_type").str.starts_with("PROMO")).then(net).sum().cast(float) / net.sum())
        ),
    ),
    query(
        18,
        "lineitem orders customer",
        """SELECT c_name, c_custkey, o_orderkey, o_orderdate, o_totalprice, sum(l_quantity)
        FROM customer, orders, lineitem
        WHERE o_orderkey IN (SELECT l_orderkey FROM lineitem GROUP BY 1 HAVING sum(l_quantity) > 300)
            AND c_custkey = o_custkey AND o_orderkey = l_orderkey
        GROUP BY 1, 2, 3, 4, 5 ORDER BY o_totalprice DESC, o_orderdate LIMIT 100""",
        lambda t: (
            t.orders.join(
                t.lineitem.group_by("l_orderkey").agg(col("l_quantity").sum()).filter(col("l_quantity") > 300),
                left_on="o_orderkey",
                right_on="l_orderkey",
                how="semi",
            )
            .join(t.customer, left_on="o_custkey", right_on="c_custkey")
            .join(t.lineitem, left_on="o_orderkey", right_on="l_orderkey")
            .group_by("c_name", "o_custkey", "o_orderkey", "o_orderdate", "o_totalprice")
            .agg(col("l_quantity").sum())
            .sort("o_totalprice", "o_orderdate", descending=[True, False])
            .head(100)
        ),
    ),
    query(
        19,
        "lineitem part",
        f"""SELECT sum({NET}) FROM lineitem, part
        WHERE p_partkey = l_partkey AND l_shipmode IN ('AIR', 'AIR REG')
            AND l_shipinstruct = 'DELIVER IN PERSON' AND ("""
        + " OR ".join(
            f"""p_brand = '{brand}' AND p_container IN {containers}
            AND l_quantity BETWEEN {least} AND {least + 10} AND p_size BETWEEN 1 AND {size}"""
            for brand, containers, least, size in Q19_PARTS
        )
        + ")",
        lambda t: (
            t.lineitem.filter(col("l_shipmode").is_in(["AIR", "AIR REG"]), l_shipinstruct="DELIVER IN PERSON")
            .join(t.part, left_on="l_partkey", right_on="p_partkey")
            .filter(
                pl.any_horizontal(
                    (col("p_brand") == brand)
                    & col("p_container").is_in(containers)
                    & col("l_quantity").is_between(least, least + 10)
                    & col("p_size").is_between(1, size)
                    for brand, containers, least, size in Q19_PARTS
                )
            )
            .select(pl.when(pl.len() > 0).then(net.sum()))
        ),
    ),
]
