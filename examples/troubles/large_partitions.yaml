# With --memory 4MiB, one task has more groups than it can hold, and the other cores have none.
datasets:
  others:
    - read: examples/data/orders.parquet
    - select: [order_id AS other_id, status]
  pairs:
    - read: examples/data/orders.parquet
    - join: {with: others, by: [status]}
    - aggregate:
        by: [order_id, other_id]
        compute: [sum(price) AS price]
        partitions: 1 #-
#+      partitions: 8
    - aggregate: {compute: [sum(price) AS total]}
    - print: table
