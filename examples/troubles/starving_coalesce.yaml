# One partition is wanted at the end, and so one core splits all the lines.
datasets:
  words:
    - read: {url: LICENSE, format: text, min_partitions: 8}
    - explode: split(lower(line), '[^a-z]+') AS word
    - filter: length(word) > 14
    - select: [word]
    - coalesce: 1 #-
#+  - repartition: 1
    - print: csv
