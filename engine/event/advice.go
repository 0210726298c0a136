package event

// Advice says why a job is slower than it need be, and what to change. As an
// event it comes from a plan, before any job; package report adds what only a
// run can show. Its texts may hold names and keys from the user's data.
type Advice struct {
	Trouble Trouble `json:"trouble"`
	// Dataset is where to make the change, or empty if that has no name.
	Dataset string `json:"dataset"`
	// Finding says what is wrong, and Remedy names the step to add or move.
	Finding string `json:"finding"`
	Remedy  string `json:"remedy"`
}

// A Trouble is a kind of [Advice].
type Trouble string

// The troubles.
const (
	Recomputed          Trouble = "recomputed"
	PersistUsedOnce     Trouble = "persist_used_once"
	PersistBeforeFilter Trouble = "persist_before_filter"
	CacheTooSmall       Trouble = "cache_too_small"
	StarvingCoalesce    Trouble = "starving_coalesce"
	Skew                Trouble = "skew"
	SmallPartitions     Trouble = "small_partitions"
	LargePartitions     Trouble = "large_partitions"
)

func (Advice) event() {}
