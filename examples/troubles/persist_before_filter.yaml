# The cache holds every order, and its readers want only the shipped ones.
datasets:
  orders:
    - read: examples/data/orders.parquet
#+  - filter: status = 'shipped'
    - persist: memory
    - filter: status = 'shipped' #-
  total:
    - from: orders
    - aggregate: {compute: [sum(price) AS total]}
    - print: table
  dearest:
    - from: orders
    - sort: [price DESC, order_id]
    - limit: 3
    - print: table
