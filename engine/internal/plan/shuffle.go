package plan

import (
	"runtime"
	"slices"

	"github.com/headwater/headwater/engine/internal/operator"
	"github.com/headwater/headwater/engine/internal/task"
	"github.com/headwater/headwater/sdk"
)

// A Shuffle is the stored output of a stage: one block for each partition of
// Input, its maps. The blocks serve every job, until nothing can reach the shuffle.
type Shuffle struct {
	ID    int64
	Input *Node
	// Moves says that rows go to other partitions by key or in turn. Otherwise
	// they are only kept, or brought together.
	Moves  bool
	Router operator.Router
	// Turn is held by the job that is running maps.
	Turn chan struct{}

	buckets    int
	sampled    []string
	sampleRows int
	enough     int64    // if positive, only the first maps that hold this many rows are needed
	once       bool     // each block is dropped when it has been read
	boundsFrom *Shuffle // has the sample that Router's bounds are yet to be taken from

	maps     []mapOutput
	sizes    []int64            // by bucket
	byWorker map[string][]int64 // sizes again

	unrepeatable bool  // a map that runs again may give other blocks
	generation   int64 // the clock when one last did
	stamp        int64 // the version of Input that the maps were made from
}

type mapOutput struct {
	task.Holder
	ran    bool
	rows   int64
	sample []byte
}

func (n *Node) shuffle() *Shuffle { return n.exchange.shuffles[n.side] }

func (g *Graph) newShuffle(input *Node, buckets int, router operator.Router) *Shuffle {
	s := &Shuffle{
		ID: g.NewID(), Input: input, Moves: router != nil, Router: router, Turn: make(chan struct{}, 1),
		buckets: buckets, unrepeatable: input.Repeats == sdk.Unrepeatable,
		maps: make([]mapOutput, input.Partitions), sizes: make([]int64, buckets), byWorker: map[string][]int64{},
	}
	runtime.AddCleanup(s, g.Drop, s.ID)
	return s
}

// missing returns those of the wanted maps, or of all if nil, that should run next.
func (g *Graph) missing(s *Shuffle, wanted []int) (maps []int) {
	if version := g.currentVersion(s.Input); version != s.stamp {
		for m := range s.maps {
			s.maps[m].Holder = task.Holder{}
		}
		s.stamp = version
	}
	if wanted == nil {
		wanted = Every(len(s.maps))
	}
	if s.enough > 0 && len(wanted) > 0 {
		// Few maps are likely to do, so each round runs three times as many as all before it.
		done, enough := g.prefix(s)
		if enough {
			return nil
		}
		wanted = wanted[:min(max(4*done, 1), len(wanted))]
	}
	for _, m := range wanted {
		if !g.holds(s.maps[m].Worker) {
			maps = append(maps, m)
		}
	}
	return maps
}

func (g *Graph) holds(worker string) bool { return worker != "" && !g.dead[worker] }

// prefix returns how many maps from the first are done and needed, and whether no more are.
func (g *Graph) prefix(s *Shuffle) (maps int, enough bool) {
	var rows int64
	for m, output := range s.maps {
		if !g.holds(output.Worker) {
			return m, false
		}
		if rows += output.rows; rows >= s.enough {
			return m + 1, true
		}
	}
	return len(s.maps), true
}

// Missing returns those of the wanted maps, or of all if nil, that should run next.
func (g *Graph) Missing(s *Shuffle, wanted []int) []int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.missing(s, wanted)
}

// Begin returns the output for some maps whose inputs are ready.
func (g *Graph) Begin(s *Shuffle, maps []int) (task.Output, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if s.unrepeatable && slices.ContainsFunc(maps, func(m int) bool { return s.maps[m].ran }) {
		g.clock++
		s.generation = g.clock
	}
	if s.boundsFrom != nil {
		if err := s.fixBounds(); err != nil {
			return nil, err
		}
	}
	return &operator.Blocks{Owner: s.ID, Buckets: s.buckets, Router: s.Router, Sampled: s.sampled, SampleRows: s.sampleRows}, nil
}

// RecordMap notes the block that a map made from a version of its input, and
// reports whether that map had never succeeded before.
func (g *Graph) RecordMap(s *Shuffle, version int64, r *task.Result) (first bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	output := &s.maps[r.Partition]
	if version != s.stamp || g.holds(output.Worker) {
		return false
	}
	if s.Input.exchange != nil && s.Input.shuffle().once {
		s.Input.shuffle().maps[r.Partition].Holder = task.Holder{}
	}
	first = !output.ran
	*output = mapOutput{Holder: task.Holder{Worker: r.Worker, Version: r.Version}, ran: true, rows: r.RowsOut, sample: r.Sample}
	if s.byWorker[r.Worker] == nil {
		s.byWorker[r.Worker] = make([]int64, s.buckets)
	}
	for bucket, size := range r.Sizes {
		if s.byWorker[r.Worker][bucket] += size; first {
			s.sizes[bucket] += size
		}
	}
	return first
}

// Every returns the partitions from 0 to n-1.
func Every(n int) []int {
	partitions := make([]int, n)
	for i := range partitions {
		partitions[i] = i
	}
	return partitions
}
