package main

import (
	"os"
	"strings"
	"testing"

	"github.com/headwater/headwater/engine"
	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
)

func TestMain(m *testing.M) {
	engine.Init(plugin())
	os.Exit(m.Run())
}

const tables = `
CREATE SCHEMA "my shop";
CREATE TABLE "my shop"."Or""ders" AS SELECT
	nullif(n % 50, 7) * 1000 - 9000 AS "the key", (n % 3)::smallint AS small, nullif(n % 3, 0) = 1 AS paid,
	(ARRAY['a', 'B', 'é', '', 'it''s', '_%x', NULL])[n % 7 + 1] AS "na""me",
	(ARRAY['NaN', '-0', '0', '1.5', '-Infinity', NULL])[n % 6 + 1]::float8 AS ratio, (n / 10.0)::real AS single,
	(n * 1.25 - 100)::numeric(12, 2) AS price, DATE '1969-12-25' + n AS day,
	TIMESTAMP '1999-12-31 23:00:00.000001' + n * INTERVAL '1 min' AS local,
	TIMESTAMPTZ '2024-03-01 00:00:00+02' + n * INTERVAL '1 hour' AS placed,
	int4send(n) AS bytes, md5(n::text)::uuid AS token, 'x'::char(3) AS padded
FROM generate_series(1, 300) n;
CREATE TABLE counts (id bigint PRIMARY KEY, n int);
INSERT INTO counts SELECT n, 1 FROM generate_series(1, 998) n;
INSERT INTO counts VALUES (-9223372036854775808, 1), (9223372036854775807, 1);
CREATE TABLE forever AS SELECT 'infinity'::date AS day;`

func TestPostgres(t *testing.T) {
	url, conn := startServer(t)
	_, err := conn.Exec(t.Context(), tables)
	check(t, err)
	orders := engine.Source{URL: url, Options: sdk.Options{"schema": "my shop", "table": `Or"ders`, "key": "the key", "password": password}}
	counts := sdk.Target{URL: url, Options: sdk.Options{"table": "counts", "password": password}}
	options := engine.Options{PluginPath: []string{}}
	e, err := engine.New(options)
	check(t, err)
	defer e.Close()

	t.Run("conformance", func(t *testing.T) { check(t, engine.TestPlugin(t.Context(), options, "postgres", orders)) })

	t.Run("values and pushdown", func(t *testing.T) {
		rows := engine.Read[engine.Row](t.Context(), e, orders).Where("price = -95 AND `na\"me` = 'it''s'")
		var out strings.Builder
		check(t, rows.Print(t.Context(), &out, "jsonl"))
		const want = `{"the key":-5000,"small":1,"paid":true,"na\"me":"it's","ratio":"-Infinity","single":0.4,"price":-95.00,"day":"1969-12-29",` +
			`"local":"1999-12-31 23:04:00.000001","placed":"2024-03-01 02:00:00","bytes":"AAAABA==","token":"a87ff679-a2f3-e71d-9181-a67b7542122c","padded":"x"}` + "\n"
		if out.String() != want {
			t.Errorf("got  %swant %s", &out, want)
		}
		if plan, err := rows.Explain(t.Context()); err != nil || !strings.Contains(plan, "filters: ") || strings.Contains(plan, "Filter") {
			t.Errorf("the filters are not the server's alone: %v\n%s", err, plan)
		}
	})

	t.Run("a search is the server's, and has no wildcards", func(t *testing.T) {
		rows := engine.Read[engine.Row](t.Context(), e, orders).Where("contains(`na\"me`, '%')")
		plan, _ := rows.Explain(t.Context())
		if n, err := rows.Count(t.Context()); n != 43 || err != nil || !strings.Contains(plan, "filters: ") || strings.Contains(plan, "Filter") {
			t.Errorf("%d rows, %v\n%s", n, err, plan)
		}
	})

	t.Run("null keys", func(t *testing.T) {
		orders.MinPartitions = 5
		if n, err := engine.Read[engine.Row](t.Context(), e, orders).Where("`the key` IS NULL").Count(t.Context()); n != 6 || err != nil {
			t.Errorf("%d rows, %v", n, err)
		}
	})

	t.Run("one snapshot", func(t *testing.T) {
		src := new(source)
		schema, err := src.Schema(t.Context(), counts)
		check(t, err)
		scan := sdk.Scan{Target: counts, Schema: schema, Columns: []string{"n"}, MinPartitions: 4}
		plan, err := src.GetPartitions(t.Context(), scan)
		check(t, err)
		_, err = conn.Exec(t.Context(), "UPDATE counts SET n = 2; DELETE FROM counts WHERE id % 2 = 0")
		check(t, err)
		var sum int32
		compute := func(p sdk.Partition) error {
			return new(source).Compute(t.Context(), sdk.Task{Scan: scan, State: plan.State, Partition: p}, sdk.NewEmitter(scan, func(b *column.Batch) error {
				for _, n := range column.Values[int32](b.Columns[0]) {
					sum += n * n
				}
				return nil
			}))
		}
		for _, p := range plan.Partitions {
			check(t, compute(p))
		}
		if sum != 1000 || len(plan.Partitions) != 4 {
			t.Errorf("the squares in %d partitions add up to %d", len(plan.Partitions), sum)
		}
		holder, _ := src.holders.Load(string(plan.State))
		_, err = conn.Exec(t.Context(), "SELECT pg_terminate_backend($1, 30000)", holder.(*session).PgConn().PID())
		check(t, err)
		if err := compute(plan.Partitions[0]); !sdk.IsPermanent(err) || !strings.Contains(err.Error(), "snapshot is lost") {
			t.Errorf("without the snapshot: %v", err)
		}
		check(t, src.Release(t.Context(), counts, plan.State))
	})

	t.Run("refusals", func(t *testing.T) {
		for want, options := range map[string]sdk.Options{
			"password authentication failed": {"table": "counts", "password": "mistyped"},
			"does not exist":                 {"table": "counts; DROP TABLE counts", "password": password},
			"is not an integer column":       {"table": "forever", "key": "day", "password": password},
			"a time is infinite":             {"table": "forever", "password": password},
		} {
			_, err := engine.Read[engine.Row](t.Context(), e, engine.Source{URL: url, Options: options}).Collect(t.Context())
			if !sdk.IsPermanent(err) || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
	})
}
