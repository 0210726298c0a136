package operator

import (
	"errors"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/engine/expr"
	"github.com/headwater/headwater/engine/internal/block"
	"github.com/headwater/headwater/engine/internal/join"
	"github.com/headwater/headwater/engine/internal/task"
	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
)

// Join indexes its second input, the build side, and looks up each row of its
// first, the probe side. No name is a column of both.
type Join struct {
	ProbeKeys, BuildKeys []string
	// Condition, if not nil, is a further test of each pair.
	Condition *expr.Expr
	Emits     Emits
	// Broadcast has every partition use the build side's only partition.
	Broadcast bool
	// Selective says that the build side was filtered, so that its keys are worth
	// telling to the probe side's sources.
	Selective bool
}

// Emits is the kinds of row that a join puts out.
type Emits byte

// The kinds. An inner join emits Pairs, and a semi join MatchedProbes.
const (
	Pairs Emits = 1 << iota
	MatchedProbes
	UnmatchedProbes
	UnmatchedBuilds
)

// Parents implements [task.Mapper].
func (j *Join) Parents(partition int) []task.Parent {
	parents := []task.Parent{{Partition: partition}, {Input: 1, Partition: partition}}
	if j.Broadcast {
		parents[1].Partition = 0
	}
	return parents
}

// Compute implements [task.Operator].
func (j *Join) Compute(c *task.Context, n *task.Node, partition int, emit task.Emit) error {
	run := newJoining(j, c, n, emit)
	if j.Broadcast {
		return run.broadcast(partition)
	}
	side, held := newBuildSide(j, n), c.Memory.Reserve()
	defer held.Release()
	probes, builds := c.Pieces(n.Inputs[0], partition), c.Pieces(n.Inputs[1], partition)
	for i, probe := range probes {
		if err := run.join(probe, builds[i], side, held.Resize); err != nil {
			return err
		}
	}
	return nil
}

// A buildSide is some rows and their index.
type buildSide struct {
	rows  *column.Batch
	keys  []int
	table join.Table
	// dictionaries has each short string column, or nil: joined rows refer to it.
	dictionaries []*column.Vector
	// hints pass every probe row that can match.
	hints []sdk.Filter
}

func newBuildSide(j *Join, n *task.Node) *buildSide {
	return &buildSide{rows: column.NewBatch(n.Inputs[1].Schema), keys: n.Inputs[1].Positions(j.BuildKeys)}
}

func (s *buildSide) needs() int { return s.rows.Size() + s.rows.Len*join.RowOverhead }
func (s *buildSide) index()     { s.table.Build(s.rows.Pick(nil, s.keys)) }

// A joining is one task's run of a join.
type joining struct {
	*Join
	c    *task.Context
	node *task.Node
	emit task.Emit

	keys           []int
	probes, builds *picker
	out            *column.Batch
	rows           []int32

	test                   *expr.Selector
	testProbes, testBuilds *picker
	tested                 *column.Batch
}

func newJoining(j *Join, c *task.Context, n *task.Node, emit task.Emit) *joining {
	probe, build := n.Inputs[0], n.Inputs[1]
	run := &joining{
		Join: j, c: c, node: n, emit: emit, keys: probe.Positions(j.ProbeKeys),
		probes: newPicker(probe, n, ""), builds: newPicker(build, n, ""), out: outputOf(n),
	}
	if j.Condition != nil {
		both := arrow.NewSchema(append(probe.Schema.Fields(), build.Schema.Fields()...), nil)
		var fields []arrow.Field
		for _, name := range j.Condition.Columns() {
			fields = append(fields, both.Field(both.FieldIndices(name)[0]))
		}
		pair := &task.Node{Schema: arrow.NewSchema(fields, nil)}
		run.test, run.tested = expr.CompileFilter(j.Condition, pair.Schema), outputOf(pair)
		run.testProbes, run.testBuilds = newPicker(probe, pair, ""), newPicker(build, pair, "")
	}
	return run
}

var errTooLarge = errors.New("too large to share")

// dictionaryRows is the most rows that a broadcast side has for its strings to travel as indices.
const dictionaryRows = 4096

// broadcast indexes the build side once for all of the worker's tasks, if it fits.
func (j *joining) broadcast(partition int) error {
	c, n := j.c, j.node
	build := func(emit task.Emit) error { return c.Read(n.Inputs[1], 0, emit) }
	side, err := task.Shared(c, n, func() (*buildSide, int, error) {
		side, limit := newBuildSide(j.Join, n), int(min(c.Worker.Budget.Limit()/4, maxRun))
		err := build(func(b *column.Batch) error {
			if side.rows.Append(b); side.needs() > limit {
				return errTooLarge
			}
			if gathered := n.Inputs[1].Shuffle; gathered != nil && side.rows.Len == b.Len {
				for _, v := range side.rows.Columns {
					v.Reserve(min(int(gathered.Rows), limit/side.needs()*b.Len))
				}
			}
			return nil
		})
		if errors.Is(err, errTooLarge) {
			return nil, 0, nil
		}
		side.table.Shared = true
		if side.index(); j.Selective && j.Emits&UnmatchedProbes == 0 {
			side.hints = side.keyFilters(j.ProbeKeys)
		}
		for _, v := range side.rows.Columns {
			if v.Layout() != column.Variable || v.HasNulls() || v.Len > dictionaryRows {
				v = nil
			}
			side.dictionaries = append(side.dictionaries, v)
		}
		return side, side.rows.Size() + side.table.Size(), err
	})
	switch {
	case err != nil:
		return err
	case side != nil:
		hinted := withHints(n.Inputs[0], side.hints)
		return j.pass(func(emit task.Emit) error { return c.Read(hinted, partition, emit) }, side, nil, true)
	}
	held := c.Memory.Reserve()
	defer held.Release()
	return j.join(func(emit task.Emit) error { return c.Read(n.Inputs[0], partition, emit) }, build, newBuildSide(j.Join, n), held.Resize)
}

// join makes one pass over the probe side if the build side fits. If not, it
// makes one for each part that fits, which no skew can defeat.
func (j *joining) join(probe, build task.Input, side *buildSide, reserve func(int) bool) error {
	fits := func() bool { return reserve(side.needs()) && side.needs() < maxRun }
	side.rows.Reset()
	var rest *task.Spool
	err := build(func(b *column.Batch) error {
		if rest != nil {
			return rest.Append(b)
		}
		if side.rows.Append(b); !fits() {
			rest = j.c.NewSpool(side.rows.Schema, 1)
		}
		return nil
	})
	if err != nil {
		return err
	}
	if side.index(); rest == nil {
		return j.pass(probe, side, nil, true)
	}
	probes := j.c.NewSpool(j.node.Inputs[0].Schema, 1)
	defer probes.Drop()
	defer rest.Drop()
	if err := errors.Join(rest.Close(), probe(probes.Append)); err != nil {
		return err
	}
	matched := make(column.Bitmap, (probes.Rows()+7)/8)
	if err := probes.Close(); err != nil {
		return err
	}
	err = rest.Bucket(0)(func(b *column.Batch) error {
		if !fits() {
			side.index()
			if err := j.pass(probes.Bucket(0), side, matched, false); err != nil {
				return err
			}
			side.rows.Reset()
		}
		side.rows.Append(b)
		return nil
	})
	if err != nil {
		return err
	}
	side.index()
	return j.pass(probes.Bucket(0), side, matched, true)
}

// pass joins the probe side with some build rows. If there are several passes,
// earlier remembers which probe rows have matched, until the last.
func (j *joining) pass(probe task.Input, side *buildSide, earlier column.Bitmap, last bool) error {
	var (
		prober     = side.table.Prober()
		keyColumns []*column.Vector
		hits       column.Bitmap // by row of the probe batch
		buildHits  column.Bitmap
		position   int
	)
	if j.Emits&UnmatchedBuilds != 0 {
		buildHits = make(column.Bitmap, (side.rows.Len+7)/8)
	}
	tracked := j.Emits&(MatchedProbes|UnmatchedProbes) != 0
	err := probe(func(b *column.Batch) error {
		keyColumns, hits = b.Pick(keyColumns, j.keys), hits.Resize(b.Len)
		clear(hits)
		if j.Emits&Pairs == 0 && j.test == nil {
			copy(hits, prober.Hits(keyColumns))
		} else if err := prober.Pairs(keyColumns, func(probes, builds []int32) (err error) {
			if err := j.c.Err(); err != nil { // one batch can make any number of pairs
				return err
			}
			if probes, builds, err = j.passing(b, side.rows, probes, builds); err != nil || len(probes) == 0 {
				return err
			}
			if tracked {
				mark(hits, probes)
			}
			if buildHits != nil {
				mark(buildHits, builds)
			}
			return j.emitPairs(b, side, probes, builds)
		}); err != nil || !tracked {
			return err
		}
		for row := 0; earlier != nil && row < b.Len; row, position = row+1, position+1 {
			hit := hits.Get(row) || earlier.Get(position)
			hits.Set(row, hit)
			earlier.Set(position, hit)
		}
		if !last {
			return nil
		}
		if j.Emits&UnmatchedProbes != 0 {
			hits.Not()
		}
		return j.emitAlone(b, hits, j.probes, j.builds)
	})
	if err != nil || buildHits == nil {
		return err
	}
	buildHits.Not()
	for from := 0; from < side.rows.Len && err == nil; from += block.BatchRows {
		err = j.emitAlone(side.rows.Slice(from, min(from+block.BatchRows, side.rows.Len)), buildHits[from/8:], j.builds, j.probes)
	}
	return err
}

func mark(bits column.Bitmap, rows []int32) {
	for _, row := range rows {
		bits[row>>3] |= 1 << (row & 7)
	}
}

// passing returns the pairs that meet the condition, in the memory of those given.
func (j *joining) passing(probe, build *column.Batch, probes, builds []int32) (_, _ []int32, _ error) {
	if j.test == nil {
		return probes, builds, nil
	}
	j.testProbes.take(j.tested, probe, probes)
	j.testBuilds.take(j.tested, build, builds)
	pairs, err := j.test.Select(j.tested)
	for i, pair := range pairs {
		probes[i], builds[i] = probes[pair], builds[pair]
	}
	return probes[:len(pairs)], builds[:len(pairs)], err
}

func (j *joining) emitPairs(probe *column.Batch, side *buildSide, probes, builds []int32) error {
	if j.Emits&Pairs == 0 {
		return nil
	}
	if side.table.Unique() {
		j.probes.keep(j.out, probe, probes)
	} else {
		j.probes.take(j.out, probe, probes)
	}
	for i, from := range j.builds.from {
		v := j.builds.scratch[i]
		if side.dictionaries != nil && side.dictionaries[from] != nil {
			v.Reset()
			v.Dict = side.dictionaries[from]
			copy(column.Extend[int32](v, len(builds)), builds)
		} else {
			v.Take(side.rows.Columns[from], builds)
		}
		j.out.Columns[j.builds.to[i]] = v
	}
	return j.emit(j.out)
}

// emitAlone emits the chosen rows of one side, with nulls for the other.
func (j *joining) emitAlone(b *column.Batch, chosen column.Bitmap, present, absent *picker) error {
	if j.rows = chosen.Rows(j.rows, b.Len); len(j.rows) == 0 {
		return nil
	}
	present.keep(j.out, b, j.rows)
	absent.nulls(j.out, len(j.rows))
	return j.emit(j.out)
}
