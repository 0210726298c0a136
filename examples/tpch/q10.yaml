# TPC-H query 10: the customers who returned the most.
vars:
  data: null # a folder with lineitem.parquet and the other tables
datasets:
  orders:
    - read: ${data}/orders.parquet
  customer:
    - read: ${data}/customer.parquet
  nation:
    - read: ${data}/nation.parquet
  q10:
    - read: ${data}/lineitem.parquet
    - join: {with: orders, by: [l_orderkey = o_orderkey]}
    - join: {with: customer, by: [o_custkey = c_custkey]}
    - join: {with: nation, by: [c_nationkey = n_nationkey]}
    - filter: o_orderdate >= DATE '1993-10-01' AND o_orderdate < DATE '1994-01-01' AND l_returnflag = 'R'
    - aggregate:
        by: [c_custkey, c_name, c_acctbal, c_phone, n_name, c_address, c_comment]
        compute: [sum(l_extendedprice * (1 - l_discount)) AS revenue]
    - select: [c_custkey, c_name, revenue, c_acctbal, n_name, c_address, c_phone, c_comment]
    - sort: [revenue DESC]
    - limit: 20
    - print: csv
