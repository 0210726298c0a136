# Two outputs from one upstream, which persist keeps from being computed twice.
vars:
  data: examples/data
  out: out
datasets:
  orders:
    - read: ${data}/orders.parquet
    - filter: status <> 'void'
    - derive: [price * (1 - discount) AS net]
    - persist: memory_and_disk
  by_month:
    - from: orders
    - aggregate:
        by: ["date_format(placed, 'yyyy-MM') AS month"]
        compute: [sum(net) AS revenue, count(DISTINCT customer_id) AS customers]
    - sort: [month]
    - write: {url: "${out}/by_month", mode: overwrite}
  largest:
    - from: orders
    - sort: [net DESC]
    - limit: 3
    - select: [order_id, placed, net]
    - print: table
