# TPC-H query 12: late deliveries by mode of shipping.
vars:
  data: null # a folder with lineitem.parquet and the other tables
datasets:
  orders:
    - read: ${data}/orders.parquet
  q12:
    - read: ${data}/lineitem.parquet
    - filter: l_shipmode IN ('MAIL', 'SHIP') AND l_commitdate < l_receiptdate AND l_shipdate < l_commitdate
    - filter: l_receiptdate >= DATE '1994-01-01' AND l_receiptdate < DATE '1995-01-01'
    - join: {with: orders, by: [l_orderkey = o_orderkey]}
    - aggregate:
        by: [l_shipmode]
        compute:
          - sum(CASE WHEN o_orderpriority = '1-URGENT' OR o_orderpriority = '2-HIGH' THEN 1 ELSE 0 END) AS high_line_count
          - sum(CASE WHEN o_orderpriority <> '1-URGENT' AND o_orderpriority <> '2-HIGH' THEN 1 ELSE 0 END) AS low_line_count
    - sort: [l_shipmode]
    - print: csv
