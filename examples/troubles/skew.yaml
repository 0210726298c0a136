# Most orders are shipped, so one task gets most of the pairs.
datasets:
  others:
    - read: examples/data/orders.parquet
    - select: [order_id AS other_id, status]
  pairs:
    - read: examples/data/orders.parquet
    - join: {with: others, by: [status]}
    - repartition: {by: [status], partitions: 8} #-
#+  - repartition: {by: [status, order_id], partitions: 8}
    - aggregate: {by: [status, order_id], compute: [max(other_id) AS last]}
    - aggregate: {compute: [sum(last) AS total]}
    - print: table
