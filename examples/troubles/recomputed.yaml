# Two outputs each read and price the orders.
datasets:
  orders:
    - read: examples/data/orders.parquet
    - filter: status <> 'void'
    - derive: [price * (1 - discount) AS net]
#+  - select: [customer_id, status, net]
#+  - persist: memory_and_disk
  by_status:
    - from: orders
    - aggregate: {by: [status], compute: [sum(net) AS revenue]}
    - sort: [status]
    - print: table
  best_customers:
    - from: orders
    - aggregate: {by: [customer_id], compute: [sum(net) AS revenue]}
    - sort: [revenue DESC]
    - limit: 3
    - print: table
