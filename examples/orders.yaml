# Revenue by city: a Parquet file joined with a CSV file.
vars:
  data: examples/data
  since: 2026-01-01
datasets:
  customers:
    - read: ${data}/customers.csv
  by_city:
    - read: ${data}/orders.parquet
    - filter: placed >= DATE '${since}' AND status <> 'void'
    - join: {with: customers, by: [customer_id = id]}
    - aggregate:
        by: [city]
        compute: [sum(price * (1 - discount)) AS revenue, count(*) AS orders]
    - sort: [revenue DESC]
    - print: table
