package host

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/apache/arrow/go/v15/arrow"
	"pgregory.net/rapid"

	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/column/columntest"
)

// echoes reports whether batches come back from a plugin as they were written.
func echoes(h *Host, schema *arrow.Schema, batches ...*column.Batch) bool {
	want, got := column.NewBatch(schema), column.NewBatch(schema)
	must(sinkAt(h, "echo://", nil).Write(context.Background(), sdk.Attempt{Output: sdk.Output{Schema: schema}}, func(emit func(*column.Batch) error) error {
		for _, b := range batches {
			want.Append(b)
			if err := emit(b); err != nil {
				return err
			}
		}
		return nil
	}))
	task := sdk.Task{Scan: sdk.Scan{Schema: schema}}
	for _, f := range schema.Fields() {
		task.Columns = append(task.Columns, f.Name)
	}
	must(sourceAt(h, "echo://", nil).Compute(context.Background(), task, func(b *column.Batch) error {
		got.Append(b)
		return nil
	}))
	return columntest.EqualBatches(want, got)
}

func TestBatchesMakeTheRoundTrip(t *testing.T) {
	eachTransport(t, func(t *testing.T, config Config) {
		h := newHost(t, config)
		rapid.Check(t, func(t *rapid.T) {
			var fields []arrow.Field
			for i := range rapid.IntRange(0, 3).Draw(t, "columns") {
				fields = append(fields, column.Field(fmt.Sprint("c", i), columntest.DrawType(t, 2)))
			}
			schema := arrow.NewSchema(fields, nil)
			var batches []*column.Batch
			for range rapid.IntRange(0, 3).Draw(t, "batches") {
				b := columntest.DrawBatch(t, schema, rapid.IntRange(0, 20).Draw(t, "rows"))
				if b.Len > 0 && rapid.IntRange(0, 29).Draw(t, "large") == 29 {
					b = column.NewBatch(schema).Take(b, slices.Repeat([]int32{0, int32(b.Len - 1), int32(b.Len / 2)}, 30_000))
				}
				batches = append(batches, b)
			}
			if !echoes(h, schema, batches...) {
				t.Fatal("the rows came back changed")
			}
		})
	})
}

func TestHugeValuesAndDictionaries(t *testing.T) {
	size := 100 << 20
	if testing.Short() {
		size = 9 << 20
	}
	schema := arrow.NewSchema([]arrow.Field{column.Field("s", arrow.BinaryTypes.String)}, nil)
	texts := func(sizes ...int) *column.Batch {
		b := column.NewBatch(schema)
		for _, size := range sizes {
			b.Columns[0].AppendString(strings.Repeat("abcdefg", size/7))
			b.Len++
		}
		return b
	}
	indexed := texts(7, 7)
	indexed.Columns[0] = &column.Vector{Type: arrow.BinaryTypes.String, Len: 2, Data: column.Cast[byte]([]int32{1, 0}), Dict: texts(5<<20, 14).Columns[0]}
	eachTransport(t, func(t *testing.T, config Config) {
		if h := newHost(t, config); !echoes(h, schema, texts(7, size, 21, 3<<19)) || !echoes(h, schema, indexed, indexed) {
			t.Fatal("the rows came back changed")
		}
	})
}

func TestCallsCarryEveryField(t *testing.T) {
	h, ctx := newHost(t, Config{}), t.Context()
	source := sourceAt(h, "count://", nil)
	in := sdk.Filter{Op: sdk.In, Column: "n", Values: numbersFrom(4, 3).Columns[0].Slice(1, 3)}
	plan := must(source.GetPartitions(ctx, sdk.Scan{
		Schema: numbers, Columns: []string{"n"}, Limit: 1, MinPartitions: 2, Parallelism: 3,
		Filters: []sdk.Filter{{Op: sdk.Or, Operands: []sdk.Filter{in}}, {Op: sdk.IsNull, Column: "n"}},
	}))
	want := sdk.Plan{
		Partitions: []sdk.Partition{{Spec: []byte("a"), Rows: 1, Bytes: 2, Path: "\xff", Start: 3, Length: 4}},
		Filters:    []sdk.Pushdown{sdk.Exact, sdk.Unapplied}, Repeats: sdk.Unrepeatable, MaxConcurrency: 3, State: []byte("[n] 1 2 3 n IN [5 6]"),
	}
	if !reflect.DeepEqual(plan, want) {
		t.Errorf("got the plan %+v (%s)", plan, plan.State)
	}
	if got := must(source.GetPreferredLocations(ctx, plan.Partitions)); !reflect.DeepEqual(got, [][]sdk.Location{{{Host: "a", Rack: "\xff"}}}) {
		t.Errorf("got the locations %v", got)
	}
	wantError(t, source.Release(ctx, []byte("s")), "released s")

	sink := sinkAt(h, "count://", nil)
	output := sdk.Output{Schema: numbers, Mode: sdk.ModeAppend, PartitionBy: []string{"n"}, Partitions: 2, Run: sdk.Run{ID: "r", Host: "h", PID: 7}}
	output.State = must(sink.Begin(ctx, output))
	wantError(t, sink.Commit(ctx, output, [][]byte{[]byte("x"), nil}), "append [n] 2 {r h 7} [x ]")
	if err := errors.Join(sink.Check(ctx, output), sink.Abort(ctx, output)); err != nil {
		t.Error(err)
	}
}

func TestConcurrentComputes(t *testing.T) {
	eachTransport(t, func(t *testing.T, config Config) {
		source := sourceAt(newHost(t, config), "count://", sdk.Options{"batches": "30"})
		var group sync.WaitGroup
		for range 6 {
			group.Go(func() {
				for range 3 {
					if rows, err := countRows(t.Context(), source); rows != 30*batchRows || err != nil {
						t.Errorf("got %d rows and %v", rows, err)
					}
				}
			})
		}
		group.Wait()
	})
}

func writeNumbers(ctx context.Context, sink *Sink, batches int, last error) (string, error) {
	receipt, err := sink.Write(ctx, sdk.Attempt{Output: sdk.Output{Schema: numbers}}, func(emit func(*column.Batch) error) error {
		for i := range batches {
			if err := emit(numbersFrom(i*batchRows, batchRows)); err != nil {
				return err
			}
		}
		return last
	})
	return string(receipt), err
}

func TestADeadPluginIsNeverTheEnd(t *testing.T) {
	for fault, want := range map[string][]string{"kill": {"signal: killed", "last words"}, "exit": {"exit status 0"}, "freeze": {"answered nothing"}} {
		t.Run(fault, func(t *testing.T) {
			t.Parallel()
			eachTransport(t, func(t *testing.T, config Config) {
				config.Patience = 700 * time.Millisecond
				h := newHost(t, config)
				wantCrash := func(err error) {
					t.Helper()
					wantError(t, err, append(want, "plugin count")...)
					if crash, ok := errors.AsType[*CrashError](err); !ok || crash.Shared {
						t.Fatalf("got %#v", err)
					}
				}
				source := sourceAt(h, "count://", sdk.Options{"fault": fault, "once": filepath.Join(t.TempDir(), "used")})
				_, err := countRows(t.Context(), source)
				wantCrash(err)
				if rows := must(countRows(t.Context(), source)); rows != 8*batchRows {
					t.Errorf("got %d rows after the restart", rows)
				}
				_, err = writeNumbers(t.Context(), sinkAt(h, "count://", sdk.Options{"fault": fault}), 40, nil)
				wantCrash(err)
			})
		})
	}
}

func TestASlowPluginIsNotAHungOne(t *testing.T) {
	t.Parallel()
	h := newHost(t, Config{Patience: 500 * time.Millisecond})
	must(countRows(t.Context(), sourceAt(h, "count://", sdk.Options{"fault": "slow"})))
}

func TestACrashAmongOthersIsShared(t *testing.T) {
	h := newHost(t, Config{})
	var inner error
	_, outer := sourceAt(h, "count://", sdk.Options{"fault": "block"}).Compute(t.Context(), numbersTask, func(*column.Batch) error {
		if inner == nil {
			_, inner = countRows(t.Context(), sourceAt(h, "count://", sdk.Options{"fault": "kill"}))
		}
		return nil
	})
	for _, err := range []error{inner, outer} {
		if crash, ok := errors.AsType[*CrashError](err); !ok || !crash.Shared {
			t.Errorf("got %#v", err)
		}
	}
}

func TestStoppingEarly(t *testing.T) {
	eachTransport(t, func(t *testing.T, config Config) {
		h, enough := newHost(t, config), errors.New("enough")
		counters, err := sourceAt(h, "count://", sdk.Options{"batches": "1000000"}).Compute(t.Context(), numbersTask, func(*column.Batch) error { return enough })
		if err != enough || counters[sdk.BytesRead] != 10 { //nolint:errorlint // it must come back unwrapped
			t.Errorf("got %v and %v", counters, err)
		}
		// The rows before the block arrive without waiting for more.
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		rows := 0
		_, err = sourceAt(h, "count://", sdk.Options{"fault": "block"}).Compute(ctx, numbersTask, func(b *column.Batch) error {
			if rows += b.Len; rows == 2*batchRows {
				cancel()
			}
			return nil
		})
		if !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
		limited := numbersTask
		limited.Limit, rows = 7, 0
		counters = must(sourceAt(h, "count://", nil).Compute(t.Context(), limited, func(b *column.Batch) error {
			rows += b.Len
			return nil
		}))
		if rows != 7 || counters[sdk.BytesRead] != 10 {
			t.Errorf("got %d rows and %v", rows, counters)
		}
	})
}

func TestAWriteIsWholeOrFails(t *testing.T) {
	eachTransport(t, func(t *testing.T, config Config) {
		log := new(logBuffer)
		config.Log = log
		h, broken := newHost(t, config), errors.New("the input broke")
		if receipt := must(writeNumbers(t.Context(), sinkAt(h, "count://", nil), 30, nil)); receipt != fmt.Sprint(30*batchRows) {
			t.Errorf("the sink counted %s rows", receipt)
		}
		if _, err := writeNumbers(t.Context(), sinkAt(h, "count://", nil), 3, broken); err != broken { //nolint:errorlint // it must come back unwrapped
			t.Errorf("got %v", err)
		}
		eventually(t, "the sink to see the failure", func() bool { return log.String() == "count: the stream failed\n" })
		for _, batches := range []int{1, 100} {
			_, err := writeNumbers(t.Context(), sinkAt(h, "count://", sdk.Options{"fault": "quit"}), batches, nil)
			wantError(t, err, "before it had read every batch")
			_, err = writeNumbers(t.Context(), sinkAt(h, "count://", sdk.Options{"fault": "denied"}), batches, nil)
			wantError(t, err, "table t: permission denied")
		}
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		defer cancel()
		if _, err := writeNumbers(ctx, sinkAt(h, "count://", sdk.Options{"fault": "block"}), 100, nil); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
	})
}

func TestErrorsKeepTheirKind(t *testing.T) {
	h := newHost(t, Config{})
	for fault, sentinel := range sentinels {
		_, err := countRows(t.Context(), sourceAt(h, "count://", sdk.Options{"fault": fault}))
		if !errors.Is(err, sentinel) || !sdk.IsPermanent(err) || err.Error() != "table t: "+sentinel.Error() {
			t.Errorf("%s: got %v", fault, err)
		}
	}
	_, err := countRows(t.Context(), sourceAt(h, "count://", sdk.Options{"fault": "busy"}))
	if delay, _ := sdk.RetryDelay(err); delay != 30*time.Millisecond || sdk.IsPermanent(err) {
		t.Errorf("got %v after %s", err, delay)
	}
	_, err = countRows(t.Context(), sourceAt(h, "count://", sdk.Options{"fault": "panic"}))
	if wantError(t, err, "panicked at", "plugins_test.go:", "index out of range"); !sdk.IsPermanent(err) {
		t.Error("a panic is not permanent")
	}
}

func TestSafeCallsAreRepeated(t *testing.T) {
	h := newHost(t, Config{})
	for _, fault := range []string{"kill", "flaky", "busy"} {
		if _, err := sourceAt(h, "count://", sdk.Options{"fault": fault, "once": filepath.Join(t.TempDir(), "used")}).Schema(t.Context()); err != nil {
			t.Errorf("%s: %v", fault, err)
		}
	}
	_, err := sourceAt(h, "count://", sdk.Options{"fault": "flaky"}).Schema(t.Context())
	wantError(t, err, "connection reset")
}

func TestSecretsStayHidden(t *testing.T) {
	log := new(logBuffer)
	h := newHost(t, Config{Log: log})
	source := sourceAt(h, "count://me:hunter2@db/t", sdk.Options{"fault": "leak", "token": `to"ken`})
	_, err := source.Schema(t.Context())
	if wantError(t, err, `count://me:***@db/t refused "***"`); !sdk.IsPermanent(err) {
		t.Error("the error lost its kind")
	}
	eventually(t, "the log line", func() bool { return log.String() == "count: logging in to count://me:***@db/t with ***\n" })
	for url, want := range map[string]string{
		"pg://me:a@b@db:5432/t":       "pg://me:***@db:5432/t",
		"s3://key:se/cr+et@bucket/x":  "s3://key:***@bucket/x",
		"pg://db/t?a=1&Password=x&b=": "pg://db/t?a=1&Password=***&b=",
		"hdfs://nn:8020/mail/a@b":     "hdfs://nn:8020/mail/a@b",
		"hdfs://me@nn:8020/a:b@c":     "hdfs://me@nn:8020/a:b@c",
		"data/a:b@c":                  "data/a:b@c",
	} {
		if got := fmt.Sprintf("%v %#[1]v", Endpoint{URL: url}); got != want+" "+want {
			t.Errorf("%s is shown as %s", url, got)
		}
	}
}
