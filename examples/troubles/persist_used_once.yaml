# The orders are stored whole, for one reader of two columns.
datasets:
  orders:
    - read: examples/data/orders.parquet
    - persist: memory #-
  by_status:
    - from: orders
    - aggregate: {by: [status], compute: [sum(price) AS total]}
    - sort: [status]
    - print: table
