package transport

import (
	"bytes"
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/ipc"
	"github.com/apache/arrow/go/v15/arrow/memory"
	"pgregory.net/rapid"

	"github.com/headwater/headwater/internal/fault"
	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/column/columntest"
	pb "github.com/headwater/headwater/sdk/proto/headwater/plugin/v1"
)

var texts = arrow.NewSchema([]arrow.Field{column.Field("s", arrow.BinaryTypes.String)}, nil)

func textBatch(values ...string) *column.Batch {
	b := column.NewBatch(texts)
	for _, v := range values {
		b.Columns[0].AppendString(v)
	}
	b.Len = len(values)
	return b
}

// openLane returns both ends of a lane, each with a mapping of its own.
func openLane(t *testing.T) (host, plugin *Lane) {
	ours, theirs, err := SocketPair()
	if err != nil {
		t.Fatal(err)
	}
	lifeline, err := net.FileConn(theirs)
	if err != nil {
		t.Fatal(err)
	}
	registry, pool := new(Registry), NewPool(ours)
	go registry.Serve(lifeline.(*net.UnixConn))
	host = pool.Get(t.Context())
	plugin, done, err := registry.Use(host.ID)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		done()
		pool.Put(host, false)
		_ = errors.Join(ours.Close(), theirs.Close())
	})
	return host, plugin
}

// carry sends batches through a lane, and returns what arrives.
func carry(from, to *Lane, batches ...*column.Batch) (*column.Batch, error) {
	from.resume()
	to.resume()
	end, sent := make(chan Message, 1), make(chan error)
	go func() {
		sender := NewSender(texts, from, func(m Message) error {
			end <- m
			return nil
		})
		var err error
		for i, b := range batches {
			err = errors.Join(err, sender.Send(b, map[string]int64{"batches": int64(i)}))
		}
		sent <- errors.Join(err, sender.End(nil))
	}()
	got := column.NewBatch(texts)
	_, err := Receive(texts, to, func() (Message, error) { return <-end, nil }, func(b *column.Batch) error {
		got.Append(b)
		return nil
	})
	return got, errors.Join(err, <-sent)
}

func TestALaneCarriesAnySizesEitherWay(t *testing.T) {
	from, to := openLane(t)
	letters := strings.Repeat("abcdefghijklmnopqrstuvw", 200_000)
	rapid.Check(t, func(t *rapid.T) {
		if rapid.Bool().Draw(t, "turn") {
			from, to = to, from
		}
		var batches []*column.Batch
		want := column.NewBatch(texts)
		for i := range rapid.IntRange(0, 8).Draw(t, "runs") {
			size := rapid.SampledFrom([]int{0, 10, 5000, 300_000, maxBatch, laneSize/2 - 64, laneSize}).Draw(t, "size")
			for range 1 + rapid.IntRange(0, min(2*slots, 1_000_000/(size+1))).Draw(t, "repeats") {
				batches = append(batches, textBatch(letters[i:i+size], "x"))
				want.Append(batches[len(batches)-1])
			}
		}
		if got, err := carry(from, to, batches...); err != nil || !columntest.EqualBatches(got, want) {
			t.Fatalf("the rows changed: %v", err)
		}
	})
}

func TestALaneThatCannotGrowStaysSmall(t *testing.T) {
	from, to := openLane(t)
	_ = from.file.Close()
	from.file, _ = os.Open(os.DevNull) // nothing can be reserved in it
	want := textBatch(slices.Repeat([]string{strings.Repeat("abcdefg", 1000)}, 500)...)
	if got, err := carry(from, to, want); err != nil || !columntest.EqualBatches(got, want) {
		t.Fatalf("the rows changed: %v", err)
	}
	if slices.Max(from.memory[firstReserve:]) != 0 {
		t.Error("memory was used that had not been reserved")
	}
}

func TestDamagedSharedMemoryIsRefused(t *testing.T) {
	for name, damage := range map[string]func(*Lane){
		"offset": func(l *Lane) { l.ring.slots[0].offset = laneSize - 8 },
		"size":   func(l *Lane) { l.ring.slots[0].size = 1 << 31 },
		"kind":   func(l *Lane) { l.ring.slots[0].kind = 9 },
		"frame":  func(l *Lane) { l.memory[ringSize] = 200 },
		"lost":   func(l *Lane) { l.ring.published.Store(0) },
	} {
		from, to := openLane(t)
		if err := NewSender(texts, from, nil).Send(textBatch("a"), nil); err != nil {
			t.Fatal(err)
		}
		damage(from)
		_, err := Receive(texts, to, replay(nil, &pb.End{Count: 1}), func(*column.Batch) error { return errors.New("a batch got through") })
		if !fault.IsPermanent(err) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

// replay returns the messages of a call that sends data and then, unless nil, end.
func replay(data []byte, end *pb.End) func() (Message, error) {
	return func() (m Message, err error) {
		if n := min(len(data), 100); n > 0 {
			m.Data, data = data[:n], data[n:]
		} else if m.End = end; end == nil {
			err = io.EOF
		}
		return m, err
	}
}

// foreignStream returns three rows in types that the SDK never sends, and where
// the stream's last body starts.
func foreignStream(t *testing.T) (stream []byte, body int) {
	schema := arrow.NewSchema([]arrow.Field{
		column.Field("a", arrow.BinaryTypes.LargeString),
		column.Field("b", &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: arrow.BinaryTypes.String}),
		column.Field("c", arrow.ListOf(arrow.BinaryTypes.String)),
		column.Field("d", arrow.FixedSizeListOf(1, arrow.FixedWidthTypes.Boolean)),
	}, nil)
	record, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(
		`[{"a": "x", "b": "p", "c": ["k", "l"], "d": [true]}, {"a": "yy", "b": "q", "c": [], "d": [null]}, {"b": "p", "c": ["m"], "d": [false]}]`))
	var out bytes.Buffer
	w := ipc.NewWriter(&out, ipc.WithSchema(schema))
	if err := errors.Join(err, w.Write(record), w.Close()); err != nil {
		t.Fatal(err)
	}
	messages := ipc.NewMessageReader(bytes.NewReader(out.Bytes()))
	for m, err := messages.Message(); err == nil; m, err = messages.Message() {
		body = out.Len() - 8 - int(m.BodyLen())
	}
	return out.Bytes(), body
}

func receiveIPC(stream []byte, end *pb.End) (got *column.Batch, err error) {
	_, err = Receive(nil, nil, replay(stream, end), func(b *column.Batch) error {
		if got = b.Clone(); !columntest.EqualBatches(got, b) {
			panic("a batch differs from its copy")
		}
		return nil
	})
	return got, err
}

func TestIPCIsCheckedBeforeUse(t *testing.T) {
	stream, body := foreignStream(t)
	got, err := receiveIPC(stream, &pb.End{Count: 3})
	if err != nil || !columntest.Equal(got.Columns[1], textBatch("p", "q", "p").Columns[0]) {
		t.Fatalf("the whole stream gave %v", err)
	}
	if _, err := receiveIPC(stream, nil); err == nil {
		t.Error("a stream without an end was taken")
	}
	for cut := range len(stream) - 8 {
		if _, err := receiveIPC(stream[:cut], &pb.End{Count: 3}); err == nil {
			t.Errorf("a stream cut at %d was taken", cut)
		}
	}
	refused := 0
	for at := body; at < len(stream)-8; at++ {
		for bit := range 8 {
			damaged := slices.Clone(stream)
			damaged[at] ^= 1 << bit
			if _, err := receiveIPC(damaged, &pb.End{Count: 3}); err != nil {
				refused++
			}
		}
	}
	if refused == 0 {
		t.Error("no damage was noticed")
	}
}
