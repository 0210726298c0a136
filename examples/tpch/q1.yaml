# TPC-H query 1: pricing summary.
vars:
  data: null # a folder with lineitem.parquet and the other tables
datasets:
  q1:
    - read: ${data}/lineitem.parquet
    - filter: l_shipdate <= DATE '1998-12-01' - INTERVAL 90 DAYS
    - aggregate:
        by: [l_returnflag, l_linestatus]
        compute:
          - sum(l_quantity) AS sum_qty
          - sum(l_extendedprice) AS sum_base_price
          - sum(l_extendedprice * (1 - l_discount)) AS sum_disc_price
          - sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)) AS sum_charge
          - avg(l_quantity) AS avg_qty
          - avg(l_extendedprice) AS avg_price
          - avg(l_discount) AS avg_disc
          - count(*) AS count_order
    - sort: [l_returnflag, l_linestatus]
    - print: csv
