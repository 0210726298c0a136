package cluster

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"os"
	"reflect"
	"slices"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/headwater/headwater/engine/event"
	"github.com/headwater/headwater/engine/internal/block"
	"github.com/headwater/headwater/engine/internal/plan"
	"github.com/headwater/headwater/engine/internal/scheduler"
	"github.com/headwater/headwater/engine/internal/task"
	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestBlocksNeedTheSecret(t *testing.T) {
	ours, err := newNetwork("ours")
	check(t, err)
	theirs, err := newNetwork("theirs")
	check(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	w := &worker{Worker: task.NewWorker("holder", 1, 1<<20, t.TempDir(), nil)}
	defer ours.serve(listener, w).Stop()

	schema, id := arrow.NewSchema([]arrow.Field{column.Field("n", arrow.PrimitiveTypes.Int64)}, nil), block.ID{Owner: 1}
	rows, writer := column.NewBatch(schema), w.Blocks.NewWriter(id.Owner, schema, 1, block.Spillable)
	rows.Len = copy(column.Extend[int64](rows.Columns[0], 3), []int64{1, 2, 3})
	check(t, writer.Append(rows))
	b, err := writer.Finish()
	check(t, err)
	w.Blocks.Put(id, b, block.Spillable)

	fetch := func(from network, ids ...block.ID) (got []int64, err error) {
		l, err := from.dial(listener.Addr().String())
		check(t, err)
		defer l.Close()
		err = (&peer{link: l}).fetch(context.Background(), schema, ticket{ids, 0, 1}, func(_, _ int, b *column.Batch) error {
			got = append(got, column.Values[int64](b.Columns[0])...)
			return nil
		})
		return got, err
	}
	for name, stranger := range map[string]network{
		"another run": theirs, "no TLS": {insecure.NewCredentials()}, "no certificate": {credentials.NewTLS(&tls.Config{InsecureSkipVerify: true})},
	} {
		if got, err := fetch(stranger, id); err == nil || got != nil {
			t.Errorf("%s: got %v and the error %v", name, got, err)
		}
	}
	if got, err := fetch(ours, id); err != nil || !slices.Equal(got, []int64{1, 2, 3}) {
		t.Errorf("with the secret: got %v and the error %v", got, err)
	}
	gone := []block.ID{{Owner: 2}, {Owner: 3}}
	_, err = fetch(ours, gone[0], id, gone[1])
	if lost, ok := errors.AsType[*task.LostError](err); !ok || lost.Worker != "" || !slices.Equal(lost.Blocks, gone) {
		t.Errorf("got the error %#v, want the loss of %v", err, gone)
	}
}

func TestPlacementAndLocality(t *testing.T) {
	d := NewDriver(nil, Setup{}, nil)
	a, b := Member{Name: "a", Host: "10.0.0.1", Hostname: "alpha"}, Member{Name: "b", Host: "10.0.0.2", Hostname: "beta"}
	d.members["a"], d.members["b"] = &member{peer: peer{Member: a}}, &member{peer: peer{Member: b}}
	on := func(host, rack string) plan.Preference {
		return plan.Preference{Hosts: []sdk.Location{{Host: host, Rack: rack}}}
	}
	for _, c := range []struct {
		wish plan.Preference
		want Placement
		onA  event.Locality
	}{
		{plan.Preference{}, Placement{}, event.NoPreference},
		{plan.Preference{Workers: []string{"a", "gone"}}, Placement{Workers: []Member{a}}, event.ProcessLocal},
		{plan.Preference{Near: []string{"b"}}, Placement{Hosts: []string{b.Host}}, event.Anywhere},
		{on("Alpha", "/r1"), Placement{Hosts: []string{a.Host}}, event.NodeLocal},
		{on("gamma", "/r1"), Placement{Hosts: []string{a.Host}}, event.RackLocal},
		{on("delta", "/r2"), Placement{}, event.Anywhere},
	} {
		wished := scheduler.Task{Preference: c.wish}
		got := d.placements([]scheduler.Task{wished})[0]
		if level := d.locality(wished, d.members["a"]); !reflect.DeepEqual(got, c.want) || level != c.onA {
			t.Errorf("%+v: got %+v and %s, want %+v and %s", c.wish, got, level, c.want, c.onA)
		}
	}
}

func TestWorkerGetsFilesOfVariables(t *testing.T) {
	t.Setenv("HEADWATER_TEST_TOKENS", "")
	w := new(worker)
	check(t, w.export(t.TempDir(), []Variable{{Name: "HEADWATER_TEST_TOKENS", Files: map[string][]byte{"0": []byte("token")}}}))
	path := os.Getenv("HEADWATER_TEST_TOKENS")
	if data, err := os.ReadFile(path); string(data) != "token" {
		t.Errorf("got %q and the error %v", data, err)
	}
	check(t, w.stop())
	if _, err := os.Stat(path); err == nil {
		t.Error("the file outlived the worker")
	}
}
