# Each user's last request of a day, from gzip web logs, into a table that Spark shares.
#
#   runner run examples/nightly/nightly.yaml --var day=2026-03-02
#   runner cat out/last_seen
#
# A run replaces the folder of its day and leaves the others alone, so it is safe to repeat.
vars:
  day: null
  data: examples/nightly
  table: out/last_seen
datasets:
  accounts:
    # The table has seats as an INT, and new files must have the table's types.
    - read: {url: "${data}/accounts.csv", options: {types: seats INT}}
  requests:
    - read: ${data}/logs/*.log.gz
    - derive:
        - regexp_extract(line, '^\S+ \S+ (\S+) ', 1) AS user
    - filter: user <> '-'
    # A line that does not parse stops the run at to_timestamp or CAST, before the table changes.
    - select:
        - user
        - to_timestamp(regexp_extract(line, '\[(.+?)\]', 1), 'dd/MMM/yyyy:HH:mm:ss Z') AS seen
        - regexp_extract(line, '"\S+ (\S+)', 1) AS path
        - CAST(regexp_extract(line, '" (\d{3}) ', 1) AS INT) AS status
        - CAST(nullif(regexp_extract(line, '" \d{3} (\S+)', 1), '-') AS BIGINT) AS bytes
  last_seen:
    - from: requests
    - derive: to_date(seen) AS day # in UTC, whatever the server's zone
    - filter: day = DATE '${day}'
    - distinct: {by: [user], keep_first: [seen DESC, path]}
    - join: {with: accounts, by: [user], type: left}
    - write: {url: "${table}", partition_by: [day], mode: overwrite_partitions}
