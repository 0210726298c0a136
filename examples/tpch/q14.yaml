# TPC-H query 14: the share of revenue from promotions.
vars:
  data: null # a folder with lineitem.parquet and the other tables
datasets:
  part:
    - read: ${data}/part.parquet
  q14:
    - read: ${data}/lineitem.parquet
    - filter: l_shipdate >= DATE '1995-09-01' AND l_shipdate < DATE '1995-10-01'
    - join: {with: part, by: [l_partkey = p_partkey]}
    - derive: [l_extendedprice * (1 - l_discount) AS net]
    - aggregate:
        compute:
          - 100.00 * sum(CASE WHEN p_type LIKE 'PROMO%' THEN net ELSE 0 END) / sum(net) AS promo_revenue
    - print: csv
