package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
)

type options struct {
	Table       string `option:"table,required" help:"the table or view, spelled as in the catalogue"`
	Schema      string `option:"schema" help:"its schema (default: by the search path)"`
	Key         string `option:"key" help:"the integer column to cut by (default: the first of the primary key)"`
	Password    string `option:"password,secret" help:"the password, unless it is in the URL or ~/.pgpass"`
	Connections int    `option:"connections" default:"8" help:"the most partitions to read at once"`
}

type source struct {
	// A snapshot lasts as long as the transaction that exported it.
	holders sync.Map // its ID -> *session
}

var _ sdk.Releaser = (*source)(nil)

func (*source) Options() any { return new(options) }

// A session is a read-only transaction, and the table that it sees.
type session struct {
	*pgx.Conn
	options
	table
}

// open starts a session in the given snapshot or, without one, in its own.
func open(ctx context.Context, target sdk.Target, snapshot string) (_ *session, err error) {
	s := new(session)
	if err := target.Options.Decode(&s.options); err != nil {
		return nil, err
	}
	config, err := pgx.ParseConfig(target.URL)
	if err != nil {
		return nil, sdk.Permanent(err)
	}
	if s.Password != "" {
		config.Password = s.Password
	}
	config.DefaultQueryExecMode, config.RuntimeParams["client_encoding"] = pgx.QueryExecModeDescribeExec, "UTF8"
	if s.Conn, err = pgx.ConnectConfig(ctx, config); err != nil {
		return nil, classify(err)
	}
	_, err = s.Exec(ctx, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL idle_in_transaction_session_timeout = 0")
	if err == nil && snapshot != "" {
		// This statement takes no parameters.
		if _, err = s.Exec(ctx, "SET TRANSACTION SNAPSHOT $1", pgx.QueryExecModeSimpleProtocol, snapshot); sdk.IsPermanent(classify(err)) {
			err = fmt.Errorf("the scan's snapshot is lost, so its partitions would not agree; run it again: %w", err)
		}
	}
	if err == nil {
		s.table, err = describe(ctx, s.Conn, s.options)
	}
	if err != nil {
		s.close()
		return nil, classify(err)
	}
	return s, nil
}

func (s *session) close() { _ = s.Close(context.Background()) }

// classify marks the server's errors that blame the data, the login, the database's name or the query.
func classify(err error) error {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && slices.Contains([]string{"22", "28", "3D", "3F", "42"}, refusal.Code[:2]) {
		return sdk.Permanent(err)
	}
	return err
}

func (*source) Schema(ctx context.Context, target sdk.Target) (*arrow.Schema, error) {
	s, err := open(ctx, target, "")
	if err != nil {
		return nil, err
	}
	defer s.close()
	return schemaOf(s.columns), nil
}

// A keyRange is a partition. A nil end is open, and the range without a start has the null keys.
type keyRange struct {
	Key      string
	From, To *int64
}

func (src *source) GetPartitions(ctx context.Context, scan sdk.Scan) (sdk.Plan, error) {
	s, err := open(ctx, scan.Target, "")
	if err != nil {
		return sdk.Plan{}, err
	}
	var snapshot string
	ranges, err := s.cut(ctx, scan)
	if err == nil {
		err = s.QueryRow(ctx, "SELECT pg_export_snapshot()").Scan(&snapshot)
	}
	if err != nil {
		s.close()
		return sdk.Plan{}, classify(err)
	}
	src.holders.Store(snapshot, s)
	plan := sdk.Plan{State: []byte(snapshot), MaxConcurrency: s.Connections}
	for _, r := range ranges {
		spec, _ := json.Marshal(r) // of a string and numbers
		plan.Partitions = append(plan.Partitions, sdk.Partition{Spec: spec})
	}
	for _, f := range scan.Filters {
		pushdown := sdk.Unapplied
		if q := (query{table: s.table}); q.takes(f) {
			pushdown = sdk.Exact
		}
		plan.Filters = append(plan.Filters, pushdown)
	}
	return plan, nil
}

func (s *session) cut(ctx context.Context, scan sdk.Scan) ([]keyRange, error) {
	ranges := []keyRange{{Key: s.key}}
	if s.key == "" {
		return ranges, nil
	}
	var least, greatest int64
	err := s.QueryRow(ctx, fmt.Sprintf("SELECT coalesce(min(%s), 0)::bigint, coalesce(max(%[1]s), 0)::bigint FROM %s", quote(s.key), s.name)).Scan(&least, &greatest)
	for i, r := range scan.Split(least, greatest) {
		if i > 0 {
			ranges[i-1].To = &r.From
			ranges = append(ranges, keyRange{Key: s.key, From: &r.From})
		}
	}
	return ranges, err
}

func (src *source) Release(_ context.Context, _ sdk.Target, snapshot []byte) error {
	if s, held := src.holders.LoadAndDelete(string(snapshot)); held {
		s.(*session).close()
	}
	return nil
}

func (*source) Compute(ctx context.Context, task sdk.Task, out *sdk.Emitter) error {
	var keys keyRange
	if err := json.Unmarshal(task.Partition.Spec, &keys); err != nil {
		return sdk.Permanent(err)
	}
	s, err := open(ctx, task.Target, string(task.State))
	if err != nil {
		return err
	}
	defer s.close()
	q := query{table: s.table}
	text, columns, err := q.selection(task.Scan, keys)
	if err != nil {
		return err
	}
	rows, err := s.Query(ctx, text, append([]any{pgx.QueryResultFormats{pgx.BinaryFormatCode}}, q.parameters...)...)
	if err != nil {
		return classify(err)
	}
	return classify(copyRows(rows, columns, out))
}

// copyRows leaves rows open if it fails: closing the connection is quicker than draining it.
func copyRows(rows pgx.Rows, columns []tableColumn, out *sdk.Emitter) error {
	const batchRows, batchBytes = 8192, 1 << 20
	b, size := column.NewBatch(schemaOf(columns)), 0
	flush := func() error {
		defer b.Reset()
		out.Count(sdk.BytesRead, int64(size))
		size = 0
		return out.Emit(b)
	}
	for rows.Next() {
		for i, raw := range rows.RawValues() {
			if size += len(raw); raw == nil {
				b.Columns[i].AppendNulls(1)
			} else if err := columns[i].decode(b.Columns[i], raw); err != nil {
				return sdk.Permanent(fmt.Errorf("column %s: %w", columns[i].name, err))
			}
		}
		if b.Len++; b.Len == batchRows || size >= batchBytes {
			if err := flush(); err != nil {
				return err
			}
		}
	}
	if err := rows.Err(); err != nil {
		return err
	}
	return flush()
}
