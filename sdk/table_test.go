package sdk_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"os/exec"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/apache/arrow/go/v15/arrow/decimal128"
	"pgregory.net/rapid"

	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/rows"
)

// A script is a table of one partition.
type script[R any] struct {
	read func(ctx context.Context, out *sdk.Rows[R]) error
}

func (script[R]) Partitions(context.Context, sdk.Scan) ([]struct{}, error) {
	return make([]struct{}, 1), nil
}

func (s script[R]) Read(ctx context.Context, _ sdk.Scan, _ struct{}, out *sdk.Rows[R]) error {
	return s.read(ctx, out)
}

func compute(ctx context.Context, source sdk.Source, scan sdk.Scan, deliver func(*column.Batch) error) (err error) {
	if scan.Schema, err = source.Schema(ctx, scan.Target); err != nil {
		return err
	}
	scan.Columns = column.Names(scan.Schema)
	plan, err := source.GetPartitions(ctx, scan)
	for i := 0; err == nil && i < len(plan.Partitions); i++ {
		err = source.Compute(ctx, sdk.Task{Scan: scan, Partition: plan.Partitions[i]}, sdk.NewEmitter(scan, deliver))
	}
	return err
}

// play returns a script's batches.
func play[R any](ctx context.Context, limit int64, read func(context.Context, *sdk.Rows[R]) error) (batches [][]R, err error) {
	codec, _ := rows.For[R]()
	err = compute(ctx, sdk.NewSource(script[R]{read}), sdk.Scan{Limit: limit}, func(b *column.Batch) error {
		values, err := codec.Rows(nil, b)
		batches = append(batches, values)
		return err
	})
	return batches, err
}

func TestRowsArriveOnceAndInOrderAtAnyPace(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		bursts := rapid.SliceOfN(rapid.SampledFrom([]int{0, 1, 2, 7, 1023, 1024, 9000}), 0, 5).Draw(rt, "bursts")
		pause := time.Duration(rapid.SampledFrom([]int{0, 25, 50, 120}).Draw(rt, "pause")) * time.Millisecond
		var (
			want    []int
			batches [][]int
			err     error
		)
		synctest.Test(t, func(t *testing.T) {
			batches, err = play(t.Context(), 0, func(_ context.Context, out *sdk.Rows[int]) (err error) {
				for _, burst := range bursts {
					time.Sleep(pause)
					for range burst {
						want, err = append(want, len(want)), errors.Join(err, out.Add(len(want)))
					}
				}
				return err
			})
		})
		if got := slices.Concat(batches...); err != nil || !slices.Equal(got, want) {
			rt.Fatalf("%d rows for %d, %v", len(got), len(want), err)
		}
	})
}

func TestRowsDoNotWaitForAStalledSource(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began, enough := time.Now(), errors.New("seen")
		source := sdk.NewSource(script[int]{func(ctx context.Context, out *sdk.Rows[int]) error {
			err := errors.Join(out.Add(1), out.Add(2))
			<-ctx.Done()
			return errors.Join(err, ctx.Err())
		}})
		seen := 0
		err := compute(t.Context(), source, sdk.Scan{}, func(b *column.Batch) error {
			if seen += b.Len; seen == 2 {
				return enough
			}
			return nil
		})
		if waited := time.Since(began); !errors.Is(err, enough) || waited > 50*time.Millisecond {
			t.Fatalf("after %s: %v", waited, err)
		}
	})
}

func TestALimitStopsASourceAtOnce(t *testing.T) {
	for _, limit := range []int64{1, 5, 3000} {
		var added int64
		batches, err := play(t.Context(), limit, func(_ context.Context, out *sdk.Rows[int]) error {
			for added = 1; out.Add(0) == nil; {
				added++
			}
			return nil
		})
		if got := len(slices.Concat(batches...)); !errors.Is(err, sdk.ErrEnough) || int64(got) != limit || added != limit {
			t.Errorf("limit %d: %d rows added and %d sent, %v", limit, added, got, err)
		}
	}
}

func TestASourceMayReuseWhatARowRefersTo(t *testing.T) {
	type row struct {
		Bytes []byte
		Inner struct{ N *int }
	}
	batches, err := play(t.Context(), 0, func(_ context.Context, out *sdk.Rows[row]) (err error) {
		r := row{Bytes: []byte{0}}
		for r.Inner.N = new(0); *r.Inner.N < 200 && err == nil; *r.Inner.N++ {
			r.Bytes[0] = byte(*r.Inner.N)
			err = out.Add(r)
		}
		return err
	})
	got := slices.Concat(batches...)
	for i, r := range got {
		if *r.Inner.N != i || int(r.Bytes[0]) != i {
			t.Fatalf("row %d has %d and %d", i, *r.Inner.N, r.Bytes)
		}
	}
	if err != nil || len(got) != 200 {
		t.Fatal(len(got), err)
	}
}

func TestLargeRowsMakeShortBatches(t *testing.T) {
	text := strings.Repeat("x", 400<<10)
	batches, err := play(t.Context(), 0, func(_ context.Context, out *sdk.Rows[string]) (err error) {
		for range 20 {
			err = errors.Join(err, out.Add(text))
		}
		return err
	})
	if err != nil || len(batches) < 7 {
		t.Fatal(len(batches), err)
	}
}

func TestARowThatCannotBeStoredFailsOnlyItsPartition(t *testing.T) {
	type row struct {
		Price decimal128.Num `type:"decimal(2,0)"`
	}
	_, err := play(t.Context(), 0, func(ctx context.Context, out *sdk.Rows[row]) error {
		_, _ = out.Add(row{}), out.Add(row{decimal128.FromI64(100)})
		<-ctx.Done() // the timer meets the second
		return nil
	})
	if !sdk.IsPermanent(err) || !strings.Contains(err.Error(), "100 does not fit") {
		t.Fatal(err)
	}
}

type shard struct {
	host string
	keys []int64
}

// A sharded table has options, and every optional method.
type sharded struct {
	Host   string `option:"host" default:"a\xff"`
	prefix string
}

func (s *sharded) Partitions(_ context.Context, scan sdk.Scan) ([]shard, error) {
	return []shard{{s.prefix + s.Host, []int64{math.MaxInt64, int64(len(scan.Filters))}}}, nil
}

func (*sharded) Read(_ context.Context, _ sdk.Scan, p shard, out *sdk.Rows[shard]) error {
	return out.Add(p)
}

func (*sharded) Locations(_ context.Context, _ sdk.Target, p shard) ([]sdk.Location, error) {
	return []sdk.Location{{Host: fmt.Sprint(p)}}, nil
}

func (*sharded) Traits() sdk.Traits { return sdk.Traits{Repeats: sdk.SameOrder, MaxConcurrency: 3} }

func (*sharded) Pushdown(f sdk.Filter) sdk.Pushdown {
	return map[sdk.FilterOp]sdk.Pushdown{sdk.IsNull: sdk.Exact}[f.Op]
}

func TestOptionalMethodsAndPartitionsOfAnyType(t *testing.T) {
	table := &sharded{prefix: "db-"}
	source := sdk.NewSource(table)
	plan, err := source.GetPartitions(t.Context(), sdk.Scan{Filters: []sdk.Filter{{Op: sdk.IsNotNull}, {Op: sdk.IsNull}}})
	if err != nil || plan.Repeats != sdk.SameOrder || plan.MaxConcurrency != 3 || !slices.Equal(plan.Filters, []sdk.Pushdown{sdk.Unapplied, sdk.Exact}) {
		t.Fatal(plan, err)
	}
	hints, err := source.(sdk.Locator).GetPreferredLocations(t.Context(), sdk.Target{}, plan.Partitions[0])
	if err != nil || hints[0].Host != "{db-a\xff [9223372036854775807 1]}" || table.Host != "" {
		t.Fatal(hints, err, table)
	}
	if _, locates := sdk.NewSource(script[int]{}).(sdk.Locator); locates {
		t.Error("a table without Locations claims to have some")
	}
	if err := source.Compute(t.Context(), sdk.Task{}, nil); !sdk.IsPermanent(err) {
		t.Errorf("a foreign partition gave %v", err)
	}
}

type slip struct{ script[int] }

func (slip) Pushdown(sdk.Filter) bool { return true }

func TestAMistypedOptionalMethodIsRefused(t *testing.T) {
	defer func() {
		if message := fmt.Sprint(recover()); !strings.Contains(message, "sdk.Filterer") {
			t.Error(message)
		}
	}()
	sdk.NewSource(slip{})
}

func TestSplit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		from, to, count := rapid.Int64().Draw(t, "from"), rapid.Int64().Draw(t, "to"), rapid.IntRange(1, 20).Draw(t, "count")
		ranges, at := sdk.Scan{MinPartitions: count}.Split(from, to), from
		for _, r := range ranges {
			if shorter := uint64(ranges[0].To-ranges[0].From) - uint64(r.To-r.From); r.From != at || r.To <= r.From || shorter > 1 {
				t.Fatal(ranges)
			}
			at = r.To
		}
		if at != max(from, to) || from < to && uint64(len(ranges)) != min(uint64(count), uint64(to-from)) {
			t.Fatal(ranges)
		}
	})
}

type pair struct {
	Key   string
	Value int64
}

// A ledger stages rows in its receipts, and ignores errors.
type ledger struct {
	Prefix    string `option:"prefix"`
	committed *[][]byte
}

func (l ledger) Stage(_ context.Context, _ sdk.Attempt, pairs iter.Seq2[pair, error]) ([]byte, error) {
	receipt := []byte(l.Prefix)
	for p := range pairs { // ignoring the error, which the SDK must make up for
		receipt = fmt.Append(receipt, p)
	}
	return receipt, nil
}

func (l ledger) Commit(_ context.Context, _ sdk.Output, receipts [][]byte) error {
	*l.committed = receipts
	return nil
}

func (ledger) Abort(context.Context, sdk.Output) error { return nil }

func TestWriter(t *testing.T) {
	type swapped struct {
		Value *int64
		Key   string
	}
	codec, _ := rows.For[swapped]()
	var committed [][]byte
	sink := sdk.NewSink(ledger{committed: &committed}, sdk.ModeAppend)
	output := sdk.Output{Target: sdk.Target{Options: sdk.Options{"prefix": ">"}}, Schema: codec.Schema, Mode: sdk.ModeAppend}
	write := func(values ...swapped) ([]byte, error) {
		b := column.NewBatch(codec.Schema)
		codec.Append(b, values)
		return sink.Write(t.Context(), sdk.Attempt{Output: output}, func(yield func(*column.Batch, error) bool) { yield(b, nil) })
	}
	receipt, err := write(swapped{new(int64(1)), "a"}, swapped{new(int64(2)), "b"})
	err = errors.Join(err, sink.Check(t.Context(), output), sink.Commit(t.Context(), output, [][]byte{receipt}))
	if err != nil || !reflect.DeepEqual(committed, [][]byte{[]byte(">{a 1}{b 2}")}) {
		t.Fatalf("%q, %v", committed, err)
	}
	if _, err := write(swapped{}); !sdk.IsPermanent(err) {
		t.Errorf("a null gave %v", err)
	}
	wider, _ := rows.For[struct {
		pair
		Extra bool
	}]()
	for want, wrong := range map[string]sdk.Output{
		"choose from [append]": {Schema: codec.Schema, Mode: sdk.ModeOverwrite},
		"partition_by":         {Schema: codec.Schema, Mode: sdk.ModeAppend, PartitionBy: []string{"key"}},
		"takes rows of":        {Schema: wider.Schema, Mode: sdk.ModeAppend},
	} {
		if _, err := sink.Begin(t.Context(), wrong); !sdk.IsPermanent(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestTheSDKStandsAlone(t *testing.T) {
	out, err := exec.Command("go", "list", "-deps", ".", "./sdktest").Output()
	if heavy := regexp.MustCompile(`.*(headwater/engine|parquet|hdfs).*`).Find(out); err != nil || heavy != nil {
		t.Fatalf("%s, %v", heavy, err)
	}
}

func BenchmarkAdd(b *testing.B) {
	type row struct {
		ID, Group    int64
		Price, Share float64
	}
	source := sdk.NewSource(script[row]{func(_ context.Context, out *sdk.Rows[row]) (err error) {
		for n := int64(0); n < int64(b.N) && err == nil; n++ {
			err = out.Add(row{n, n & 7, 1, 2})
		}
		return err
	}})
	if err := compute(b.Context(), source, sdk.Scan{}, func(*column.Batch) error { return nil }); err != nil {
		b.Fatal(err)
	}
}
