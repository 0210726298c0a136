# TPC-H query 6: the revenue that small discounts cost.
vars:
  data: null # a folder with lineitem.parquet and the other tables
datasets:
  q6:
    - read: ${data}/lineitem.parquet
    - filter: l_shipdate >= DATE '1994-01-01' AND l_shipdate < DATE '1995-01-01'
    - filter: l_discount BETWEEN 0.05 AND 0.07 AND l_quantity < 24
    - aggregate: {compute: [sum(l_extendedprice * l_discount) AS revenue]}
    - print: csv
