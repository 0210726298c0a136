# TPC-H query 5: revenue from local suppliers.
vars:
  data: null # a folder with lineitem.parquet and the other tables
datasets:
  region:
    - read: ${data}/region.parquet
  supplier:
    - read: ${data}/supplier.parquet
  nation:
    - read: ${data}/nation.parquet
    - join: {with: region, by: [n_regionkey = r_regionkey]}
  customer:
    - read: ${data}/customer.parquet
    - join: {with: nation, by: [c_nationkey = n_nationkey]}
  orders:
    - read: ${data}/orders.parquet
    - join: {with: customer, by: [o_custkey = c_custkey]}
  q5:
    - read: ${data}/lineitem.parquet
    - join: {with: orders, by: [l_orderkey = o_orderkey]}
    - join: {with: supplier, by: [l_suppkey = s_suppkey, c_nationkey = s_nationkey]}
    - filter: r_name = 'ASIA' AND o_orderdate >= DATE '1994-01-01' AND o_orderdate < DATE '1995-01-01'
    - aggregate: {by: [n_name], compute: [sum(l_extendedprice * (1 - l_discount)) AS revenue]}
    - sort: [revenue DESC]
    - print: csv
