// Command transport measures how fast batches move from one process to another:
// through shared memory, as Arrow IPC over gRPC, and by Arrow Flight on a Unix
// socket. The consumer sums every value, and the sum is checked.
//
//	go run ./bench/transport
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"slices"
	"syscall"
	"text/tabwriter"
	"time"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/sdk/column"
)

// A batch is 1 MiB.
const (
	columns    = 4
	batchRows  = 32 << 10
	batchBytes = columns * batchRows * 8
	batches    = 256 // in one stream
)

// newBatch returns a batch whose values are all 1.
func newBatch() *column.Batch {
	var fields []arrow.Field
	for i := range columns {
		fields = append(fields, column.Field(fmt.Sprint("c", i), arrow.PrimitiveTypes.Int64))
	}
	b := column.NewBatch(arrow.NewSchema(fields, nil))
	for _, c := range b.Columns {
		copy(column.Extend[int64](c, batchRows), slices.Repeat([]int64{1}, batchRows))
	}
	b.Len = batchRows
	return b
}

func sum(values []int64) int64 {
	var a, b, c, d int64
	for ; len(values) >= 8; values = values[8:] {
		a, b, c, d = a+values[0]+values[4], b+values[1]+values[5], c+values[2]+values[6], d+values[3]+values[7]
	}
	for _, v := range values {
		a += v
	}
	return a + b + c + d
}

// A reader has the producer send one stream, and returns the sum of its values.
type reader func(ctx context.Context, p *producer) (int64, error)

type result struct{ rate, cpuPerGB float64 }

func cpuSeconds() (seconds float64) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		_ = syscall.Getrusage(who, &usage)
		seconds += time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
	}
	return seconds
}

// measure reads for about the given time. The CPU time is that of both
// processes, and includes the producer's start and a warm-up.
func measure(role string, read reader, duration time.Duration) (result, error) {
	cpu := cpuSeconds()
	p, err := startProducer(role)
	if err != nil {
		return result{}, err
	}
	var (
		streams int
		began   time.Time
	)
	for ; streams < 2 || time.Since(began) < duration; streams++ {
		total, err := read(context.Background(), p)
		if err != nil || total != batches*columns*batchRows {
			p.stop()
			return result{}, cmp.Or(err, fmt.Errorf("the values add up to %d", total))
		}
		if streams == 0 {
			began = time.Now()
		}
	}
	elapsed := time.Since(began)
	p.stop()
	const streamGB = batches * batchBytes / 1e9
	return result{float64(streams-1) * streamGB / elapsed.Seconds(), (cpuSeconds() - cpu) / (float64(streams) * streamGB)}, nil
}

func main() {
	serveIfProducer()
	rounds := flag.Int("rounds", 5, "turns that each path gets; the median is printed")
	duration := flag.Duration("time", 500*time.Millisecond, "the length of a turn")
	flag.Parse()

	paths := []struct {
		name, role string
		read       reader
	}{{"shared memory", "plugin", readLane}, {"Arrow IPC over gRPC", "plugin", readIPC}, {"Arrow Flight", "flight", readFlight}}
	results := make([][]result, len(paths))
	for range max(*rounds, 1) {
		for i, p := range paths {
			r, err := measure(p.role, p.read, *duration)
			if err != nil {
				log.Fatalf("%s: %v", p.name, err)
			}
			results[i] = append(results[i], r)
		}
	}
	medians := make([]result, len(paths))
	for i, turns := range results {
		medians[i] = slices.SortedFunc(slices.Values(turns), func(a, b result) int { return cmp.Compare(a.rate, b.rate) })[len(turns)/2]
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "path\tGB/s\tCPU s/GB\tagainst Flight")
	for i, r := range medians {
		fmt.Fprintf(table, "%s\t%.1f\t%.3f\t%.1fx\n", paths[i].name, r.rate, r.cpuPerGB, r.rate/medians[len(medians)-1].rate)
	}
	_ = table.Flush()
}
