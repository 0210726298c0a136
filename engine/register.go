package engine

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"sync"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/engine/internal/aggregate"
	"github.com/headwater/headwater/engine/internal/lineage"
	"github.com/headwater/headwater/engine/internal/plan"
	"github.com/headwater/headwater/engine/internal/task"
	"github.com/headwater/headwater/internal/frame"
	"github.com/headwater/headwater/sdk"
)

// Register names a transformation, so that the Go functions in it can run in
// other processes, and returns it. Call it in the declaration of a package-level
// variable. In one process, plain closures need no registering.
//
//	var scale = engine.Register("scale", func(d engine.Dataset[float64], by float64) engine.Dataset[float64] {
//		return engine.Map(d, func(x float64) float64 { return x * by })
//	})
//
// What travels is the name and the arguments. A worker, which runs the same
// program, calls build with them to get its own copy of each closure. So build
// must make the same transformations each time, from nothing but its arguments,
// and run no action. The arguments go through encoding/gob; their exported
// fields may hold further datasets, and a [Counter] or a [Broadcast].
func Register[In, Args, Out any](name string, build func(Dataset[In], Args) Dataset[Out]) func(Dataset[In], Args) Dataset[Out] {
	type call struct {
		In   Dataset[In]
		Args Args
	}
	rebuild := func(arguments []byte) ([]*function, error) {
		var c call
		if err := gob.NewDecoder(bytes.NewReader(arguments)).Decode(&c); err != nil {
			return nil, err
		}
		since := lineage.Now()
		out := build(c.In, c.Args)
		return out.functionsSince(since), out.Err()
	}
	if _, taken := registry.LoadOrStore(name, rebuild); taken {
		panic("engine: two transformations are registered as " + name)
	}
	return func(in Dataset[In], args Args) Dataset[Out] {
		since := lineage.Now()
		out := build(in, args)
		if in.engine == nil || !in.engine.remote() {
			return out
		}
		arguments, err := encodeGob(call{in, args})
		for ordinal, f := range out.functionsSince(since) {
			if f.origin.Name == "" {
				f.origin, f.unencodable = origin{name, arguments, ordinal}, err
			}
		}
		return out
	}
}

var registry sync.Map // name -> func(arguments []byte) ([]*function, error)

func encodeGob(value any) ([]byte, error) {
	var data bytes.Buffer
	err := gob.NewEncoder(&data).Encode(value)
	return data.Bytes(), err
}

// functionsSince returns the Go code of the steps that led to d after a moment, oldest first.
func (d dataset) functionsSince(serial int64) (functions []*function) {
	if d.Err() != nil {
		return nil
	}
	var planner *lineage.Planner
	if d.engine != nil {
		planner = d.engine.planner
	}
	for _, n := range planner.Ancestors(d.node, serial) {
		if f, ok := n.Function.(*function); ok {
			functions = append(functions, f)
		}
	}
	return functions
}

// GobEncode lets a dataset be among the arguments of a registered function. Only its schema travels.
func (d Dataset[T]) GobEncode() ([]byte, error) {
	if err := d.Err(); err != nil {
		return nil, err
	}
	return frame.MarshalSchema(d.node.Schema), nil
}

// GobDecode is the inverse of GobEncode.
func (d *Dataset[T]) GobDecode(data []byte) error {
	schema, err := frame.UnmarshalSchema(data)
	d.node = lineage.Placeholder(schema)
	return err
}

// A function is the user's Go code in an operator, an aggregate or a partitioner.
type function struct {
	// code returns it, and on a worker first makes it from origin.
	code        func() (any, error)
	place       string
	origin      origin
	unencodable error
}

// An origin is a call of a registered transformation, and which of its functions is meant.
type origin struct {
	Name      string
	Arguments []byte
	Ordinal   int
}

func init() {
	gob.Register(new(function))
	gob.Register(new(customRouter))
}

func newFunction(code any) *function {
	return &function{code: func() (any, error) { return code, nil }, place: task.Caller()}
}

// apply is lineage.Apply for an operator that is Go code.
func apply(parent *lineage.Node, schema *arrow.Schema, a lineage.Application) *lineage.Node {
	f := newFunction(a.Op)
	a.Op = f
	node := lineage.Apply(parent, schema, a)
	node.Function = f
	return node
}

// Travels reports why the function cannot go to another process.
func (f *function) Travels() error {
	switch {
	case f.origin.Name == "":
		return &Error{f.place, errors.New("this Go function cannot run on a cluster: make the transformation inside a function given to engine.Register")}
	case f.unencodable != nil:
		return &Error{f.place, fmt.Errorf("the arguments of %s cannot go to a cluster: %w", f.origin.Name, f.unencodable)}
	}
	return nil
}

func (f *function) GobEncode() ([]byte, error) {
	if err := f.Travels(); err != nil {
		return nil, err
	}
	return encodeGob(f.origin)
}

func (f *function) GobDecode(data []byte) error {
	f.code = sync.OnceValues(func() (any, error) {
		rebuild, ok := registry.Load(f.origin.Name)
		if !ok {
			return nil, sdk.Permanent(fmt.Errorf("a worker knows no transformation %s: register it in a package-level variable", f.origin.Name))
		}
		functions, err := rebuild.(func([]byte) ([]*function, error))(f.origin.Arguments)
		if err == nil && f.origin.Ordinal >= len(functions) {
			err = errors.New("it made other transformations than in the driver")
		}
		if err != nil {
			return nil, sdk.Permanent(fmt.Errorf("calling %s on a worker: %w", f.origin.Name, err))
		}
		return functions[f.origin.Ordinal].code()
	})
	return gob.NewDecoder(bytes.NewReader(data)).Decode(&f.origin)
}

func (f *function) Compute(c *task.Context, n *task.Node, partition int, emit task.Emit) error {
	code, err := f.code()
	if err != nil {
		return err
	}
	return code.(task.Operator).Compute(c, n, partition, emit)
}

func (f *function) New(state arrow.DataType) (aggregate.Accumulator, error) {
	code, err := f.code()
	if err != nil {
		return nil, err
	}
	return code.(aggregate.Function).New(state)
}

func (e *Engine) remote() bool { return e.scheduler.Backend != e.scheduler.Driver }

// checkTravel refuses, before any row moves, a plan that the workers could not be sent.
func (e *Engine) checkTravel(root *plan.Node) (err error) {
	if !e.remote() {
		return nil
	}
	e.planner.Graph.Parts(root, func(part any) {
		if traveller, ok := part.(interface{ Travels() error }); ok && err == nil {
			err = traveller.Travels()
		}
	})
	return err
}
