package cluster

import (
	"github.com/headwater/headwater/engine/internal/block"
	"github.com/headwater/headwater/engine/internal/task"
)

// What a worker asks of the driver.
const (
	// join lasts as long as the worker does. Its first notice has the Welcome.
	join action[Member, notice] = "join"
	// offer replies whether the task is settled, or else is to be placed again.
	offer action[slot, bool] = "offer"
	// turn replies when the worker may compute a partition of a scan, which it
	// may do until it ends the action.
	turn action[limit, bool] = "turn"
)

// What the driver asks of a worker.
const (
	load action[[]byte, bool]          = "load"
	run  action[attempt, *task.Result] = "run"
	// unload replies when no attempt at the stage is running.
	unload action[int64, bool] = "unload"
	// inspect replies whether the worker sees a file.
	inspect action[landmark, bool] = "inspect"
)

// A Member is one worker process.
type Member struct {
	// Name is given by the driver, and never to another.
	Name string
	// Executor and Host are the placer's names for where it runs, and Hostname the machine's own.
	Executor, Host, Hostname string
	Address                  string
	Cores                    int
}

// A notice is news for a worker. Each field may be empty.
type notice struct {
	Welcome *welcome
	Joined  []Member
	Left    string
	Drop    []int64 // owners
	Free    []block.ID
}

type welcome struct {
	Name string
	Setup
}

// Setup is what every worker is given.
type Setup struct {
	// Memory is a worker's budget.
	Memory int64
	// WorkDir becomes the worker's working directory, if its host has that.
	WorkDir string
	// Variables are set for the worker and its plugins.
	Variables []Variable
}

// A Variable is one of the environment.
type Variable struct {
	Name, Value string
	// Files, if any, are written to a private folder by name. The variable then
	// lists their paths with commas between or, if Folder, names the folder.
	Files  map[string][]byte
	Folder bool
}

// A slot is a worker's leave from the placer to run one task of a set.
type slot struct {
	Worker string
	Set    int64
	Index  int
}

type limit struct {
	Scan  int64
	Turns int
}

type attempt struct {
	Stage             int64
	Partition, Number int
	// Alone says that no other attempt may run beside this one.
	Alone bool
}
