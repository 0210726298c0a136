# With --memory 4MiB, the pairs of orders do not fit, and each reader joins them anew.
datasets:
  others:
    - read: examples/data/orders.parquet
    - select: [order_id AS other_id, status]
  pairs:
    - read: examples/data/orders.parquet
    - join: {with: others, by: [status]}
    - persist: memory #-
#+  - persist: memory_and_disk
  total:
    - from: pairs
    - aggregate: {compute: [sum(price) AS total]}
    - print: table
  latest:
    - from: pairs
    - aggregate: {compute: [max(placed) AS latest]}
    - print: table
