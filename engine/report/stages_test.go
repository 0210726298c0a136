package report_test

import (
	"testing"

	"github.com/headwater/headwater/engine"
)

func TestAStageThatDeliveredItsRowsHasNotFailed(t *testing.T) {
	e, r := newEngine(t, 0)
	numbers := engine.Parallelize(e, []int{1, 2, 3}, 3)
	for range 2000 { // the job's end races with the stage's
		_, err := numbers.Collect(t.Context())
		check(t, err)
	}
	for _, s := range r.Stages {
		if s.Failed || s.Tasks != 3 || s.RowsOut != 3 {
			t.Fatalf("stage %d: failed %v, with %d tasks and %d rows", s.Number, s.Failed, s.Tasks, s.RowsOut)
		}
	}
}
