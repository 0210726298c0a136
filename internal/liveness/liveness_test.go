package liveness

import "testing"

func TestARunEndsBeforeItsProcess(t *testing.T) {
	id, end, err := Start()
	if err != nil {
		t.Fatal(err)
	}
	here, _ := MachineOf(id)
	for range 1000 { // more than any queue of the socket's holds
		if state := Of(here, id); state != Running {
			t.Fatalf("a run in progress is %v", state)
		}
	}
	end()
	if unseen, _ := MachineOf(id); Of(here, id) != Ended || Of("elsewhere", id) != Unknown || Of(unseen, id) != Unknown {
		t.Errorf("after its end: %v here, %v elsewhere, and its machine is %q", Of(here, id), Of("elsewhere", id), unseen)
	}
}
