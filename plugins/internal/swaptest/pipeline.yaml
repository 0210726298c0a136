# Reads one table in three formats, and writes it again in each.
vars:
  from: null
  to: null
datasets:
  lines:
    - read: {url: "${from}/text", format: text, min_partitions: 7}
    - checkpoint: reliable
  ids:
    - read: ${from}/csv
    - distinct: []
  table:
    - read: ${from}/parquet
    - derive: ["concat(CAST(id AS STRING), ' ', note) AS line"]
    - join: {with: lines, by: [line]}
    - join: {with: ids, by: [id]}
    - repartition: 3
    - checkpoint: reliable
  as_parquet:
    - from: table
    - select: [id, city, note]
    - write: {url: "${to}/parquet", partition_by: [city], mode: overwrite}
  as_text:
    - from: table
    - select: [line]
    - write: {url: "${to}/text", format: text, mode: overwrite}
  as_csv:
    - from: table
    - select: [id]
    - write: {url: "${to}/csv", format: csv, mode: append}
  printed:
    - from: table
    - select: [id, city, note]
    - sort: [id]
    - print: csv
