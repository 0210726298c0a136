# A thousand orders in two thousand partitions.
datasets:
  orders:
    - read: examples/data/orders.parquet
    - repartition: 2000 #-
#+  - repartition: 2
    - aggregate: {compute: [sum(price) AS total]}
    - print: table
