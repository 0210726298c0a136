package sdk

import (
	"context"
	"slices"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/internal/frame"
	pb "github.com/headwater/headwater/sdk/proto/headwater/plugin/v1"
)

// An eager source takes on every filter unseen.
type eager struct {
	Source
	offered []Filter
}

func (e *eager) GetPartitions(_ context.Context, scan Scan) (Plan, error) {
	e.offered = scan.Filters
	return Plan{Filters: slices.Repeat([]Pushdown{Exact}, len(scan.Filters))}, nil
}

func TestFiltersOfALaterEngineAreLeftToIt(t *testing.T) {
	later, known := &pb.Filter{Op: "SOUNDS LIKE", Values: []byte("?")}, &pb.Filter{Op: "CONTAINS"}
	source := new(eager)
	plan, err := sourceServer{server: &server{plugin: Plugin{Source: source}}}.GetPartitions(t.Context(), &pb.GetPartitionsRequest{Scan: &pb.Scan{
		Schema:  frame.MarshalSchema(arrow.NewSchema(nil, nil)),
		Filters: []*pb.Filter{later, known, {Op: "OR", Operands: []*pb.Filter{known, later}}, {Op: "IS NULL"}},
	}})
	if err != nil {
		t.Fatal(err)
	}
	if len(source.offered) != 2 || source.offered[0].Op != Contains || source.offered[1].Op != IsNull {
		t.Errorf("the source was offered %v", source.offered)
	}
	no, yes := pb.Pushdown_PUSHDOWN_UNSPECIFIED, pb.Pushdown_PUSHDOWN_EXACT
	if !slices.Equal(plan.Filters, []pb.Pushdown{no, yes, no, yes}) {
		t.Errorf("the engine was told %v", plan.Filters)
	}
}
