# TPC-H query 3: the most valuable orders not yet shipped.
vars:
  data: null # a folder with lineitem.parquet and the other tables
datasets:
  customer:
    - read: ${data}/customer.parquet
  orders:
    - read: ${data}/orders.parquet
    - join: {with: customer, by: [o_custkey = c_custkey]}
  q3:
    - read: ${data}/lineitem.parquet
    - join: {with: orders, by: [l_orderkey = o_orderkey]}
    - filter: c_mktsegment = 'BUILDING' AND o_orderdate < DATE '1995-03-15' AND l_shipdate > DATE '1995-03-15'
    - aggregate:
        by: [l_orderkey, o_orderdate, o_shippriority]
        compute: [sum(l_extendedprice * (1 - l_discount)) AS revenue]
    - select: [l_orderkey, revenue, o_orderdate, o_shippriority]
    - sort: [revenue DESC, o_orderdate]
    - limit: 10
    - print: csv
