# Copies a table between any two storages, as Parquet.
vars:
  from: examples/data/orders.parquet
  to: null
datasets:
  table:
    - read: ${from}
    - write: ${to}
