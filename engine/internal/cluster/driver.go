package cluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"sync"

	"github.com/apache/arrow/go/v15/arrow"
	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc"

	"github.com/headwater/headwater/engine/internal/block"
	"github.com/headwater/headwater/engine/internal/memory"
	"github.com/headwater/headwater/engine/internal/plan"
	"github.com/headwater/headwater/engine/internal/scheduler"
	"github.com/headwater/headwater/engine/internal/task"
	"github.com/headwater/headwater/sdk/column"
)

// A Placer is a cluster manager. Its methods are called concurrently.
type Placer interface {
	// Start has d listen, and returns once enough workers have joined it. It is
	// called again only after it has failed and left nothing running.
	Start(ctx context.Context, d *Driver) error
	// Place has a worker offer a slot for each task of a set, again and again
	// until one is settled, and then sends nil. If it gives up it sends why.
	Place(set int64, label string, tasks []Placement) (ended <-chan error, cancel func())
	// Close stops the workers.
	Close() error
}

// ErrAttemptsSpent is why a placer gives up on a task that failed too often.
var ErrAttemptsSpent = errors.New("a task failed too often")

// A Placement is where a task would best run: in one of Workers, or else on one of Hosts.
type Placement struct {
	Workers []Member
	Hosts   []string
}

// A Driver is the [scheduler.Backend] whose workers are other processes.
type Driver struct {
	placer Placer
	setup  Setup
	lost   func(worker string)

	network network
	server  *grpc.Server
	shared  sync.Map // the URLs that CheckShared has passed

	mu      sync.Mutex
	members map[string]*member
	left    []string
	changed chan struct{} // closed and replaced when members changes
	racks   map[string]string
	sets    map[int64]*set
	queues  map[int64]*queue // by scan
}

// A queue is the tasks that have or want a turn at one scan.
type queue struct {
	turns *semaphore.Weighted
	tasks int
}

// A member is a worker, as the driver knows it.
type member struct {
	peer
	expel   context.CancelFunc
	notices []notice // not yet sent; guarded by the driver's lock
	wake    chan struct{}
}

// NewDriver returns a driver that is yet to be started. It calls lost with each worker that leaves.
func NewDriver(placer Placer, setup Setup, lost func(worker string)) *Driver {
	return &Driver{
		placer: placer, setup: setup, lost: lost,
		members: map[string]*member{}, changed: make(chan struct{}), racks: map[string]string{}, sets: map[int64]*set{}, queues: map[int64]*queue{},
	}
}

// Start returns when there are workers. It must not be called again once it has succeeded.
func (d *Driver) Start(ctx context.Context) error {
	err := d.placer.Start(ctx, d)
	if err != nil {
		d.hangUp()
	}
	return err
}

// Listen serves on an interface that workers know as host, and returns what
// they need to join. That holds the run's secret.
func (d *Driver) Listen(bind, host string) (invitation string, err error) {
	secret, s := rand.Text(), new(actions)
	join.stream(s, d.join)
	offer.answer(s, d.offer)
	turn.stream(s, d.turn)
	if d.network, err = newNetwork(secret); err != nil {
		return "", err
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(bind, "0"))
	if err != nil {
		return "", err
	}
	d.server = d.network.serve(listener, s)
	return net.JoinHostPort(host, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)) + "/" + secret, nil
}

func (d *Driver) hangUp() {
	if d.server != nil {
		d.server.Stop()
	}
}

// Close implements [scheduler.Backend].
func (d *Driver) Close() error {
	d.hangUp()
	return d.placer.Close()
}

// Members returns the workers, and a channel that is closed when one joins or leaves.
func (d *Driver) Members() (members []Member, changed <-chan struct{}) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, m := range d.members {
		members = append(members, m.Member)
	}
	return members, d.changed
}

func (d *Driver) member(name string) *member {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.members[name]
}

func (d *Driver) everyone() []*member {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Collect(maps.Values(d.members))
}

// tell needs the driver's lock.
func (m *member) tell(n notice) {
	m.notices = append(m.notices, n)
	select {
	case m.wake <- struct{}{}:
	default:
	}
}

func (d *Driver) join(ctx context.Context, applicant Member, send func(notice) error) error {
	l, err := d.network.dial(applicant.Address)
	if err != nil {
		return err
	}
	m := &member{peer: peer{applicant, l}, wake: make(chan struct{}, 1)}
	ctx, m.expel = context.WithCancel(ctx)
	d.admit(m)
	defer d.remove(m.Name)
	for {
		select {
		case <-m.wake:
		case <-ctx.Done():
			return nil
		}
		d.mu.Lock()
		notices := m.notices
		m.notices = nil
		d.mu.Unlock()
		for _, n := range notices {
			if err := send(n); err != nil {
				return err
			}
		}
	}
}

func (d *Driver) admit(m *member) {
	d.mu.Lock()
	defer d.mu.Unlock()
	m.Name = fmt.Sprintf("%d@%s", len(d.members)+len(d.left), m.Host)
	first := notice{Welcome: &welcome{m.Name, d.setup}}
	for _, other := range d.members {
		other.tell(notice{Joined: []Member{m.Member}})
		first.Joined = append(first.Joined, other.Member)
	}
	m.tell(first)
	for _, name := range d.left {
		m.tell(notice{Left: name})
	}
	d.members[m.Name] = m
	close(d.changed)
	d.changed = make(chan struct{})
}

// remove gives a worker up. If it still lives it exits, since the blocks that
// it makes from now on would count for nothing.
func (d *Driver) remove(name string) {
	if name == "" {
		return
	}
	d.lost(name)
	d.mu.Lock()
	defer d.mu.Unlock()
	m := d.members[name]
	if m == nil {
		return
	}
	m.expel()
	_ = m.Close() // fails the attempts that it was running
	delete(d.members, name)
	d.left = append(d.left, name)
	for _, other := range d.members {
		other.tell(notice{Left: name})
	}
	close(d.changed)
	d.changed = make(chan struct{})
}

func (d *Driver) turn(ctx context.Context, l limit, send func(bool) error) error {
	d.mu.Lock()
	q := cmp.Or(d.queues[l.Scan], &queue{turns: semaphore.NewWeighted(int64(l.Turns))})
	d.queues[l.Scan], q.tasks = q, q.tasks+1
	d.mu.Unlock()
	defer func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		if q.tasks--; q.tasks == 0 {
			delete(d.queues, l.Scan)
		}
	}()
	if err := q.turns.Acquire(ctx, 1); err != nil {
		return err
	}
	defer q.turns.Release(1)
	if err := send(true); err != nil {
		return err
	}
	<-ctx.Done()
	return nil
}

// Capacity implements [scheduler.Backend], for the workers of the moment.
func (d *Driver) Capacity() plan.Capacity {
	var total, most int
	for _, m := range d.everyone() {
		total, most = total+m.Cores, max(most, m.Cores)
	}
	capacity := scheduler.CapacityOf(memory.NewBudget(d.setup.Memory), cmp.Or(most, 1))
	capacity.Parallelism = cmp.Or(total, 1)
	return capacity
}

// Read implements [scheduler.Backend].
func (d *Driver) Read(ctx context.Context, worker string, id block.ID, schema *arrow.Schema, emit task.Emit) error {
	m := d.member(worker)
	if m == nil {
		return &task.LostError{Worker: worker}
	}
	err := m.fetch(ctx, schema, ticket{[]block.ID{id}, 0, 1}, func(_, _ int, b *column.Batch) error { return emit(b) })
	if lost, ok := errors.AsType[*task.LostError](err); ok {
		d.remove(lost.Worker)
	}
	return err
}

// Free implements [scheduler.Backend].
func (d *Driver) Free(worker string, id block.ID) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if m := d.members[worker]; m != nil {
		m.tell(notice{Free: []block.ID{id}})
	}
}

// Drop implements [scheduler.Backend].
func (d *Driver) Drop(owner int64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, m := range d.members {
		m.tell(notice{Drop: []int64{owner}})
	}
}
