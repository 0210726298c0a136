# TPC-H query 18: the largest orders.
vars:
  data: null # a folder with lineitem.parquet and the other tables
datasets:
  lineitem:
    - read: ${data}/lineitem.parquet
  customer:
    - read: ${data}/customer.parquet
  large:
    - from: lineitem
    - aggregate: {by: [l_orderkey], compute: [sum(l_quantity) AS quantity]}
    - filter: quantity > 300
  orders:
    - read: ${data}/orders.parquet
    - join: {with: large, by: [o_orderkey = l_orderkey], type: semi}
    - join: {with: customer, by: [o_custkey = c_custkey]}
  q18:
    - from: lineitem
    - join: {with: orders, by: [l_orderkey = o_orderkey]}
    - aggregate:
        by: [c_name, c_custkey, o_orderkey, o_orderdate, o_totalprice]
        compute: [sum(l_quantity) AS quantity]
    - sort: [o_totalprice DESC, o_orderdate]
    - limit: 100
    - print: csv
