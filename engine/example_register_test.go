package engine_test

import (
	"context"
	"fmt"
	"log"

	"github.com/headwater/headwater/engine"
)

type lookUp struct {
	Names   engine.Broadcast[map[int]string]
	Unknown *engine.Counter
}

var toNames = engine.Register("to-names", func(ids engine.Dataset[int], args lookUp) engine.Dataset[string] {
	return engine.TryMap(ids, func(t *engine.Task, id int) (string, error) {
		name, ok := args.Names.Value()[id]
		if !ok {
			args.Unknown.Add(t, 1)
		}
		return name, nil
	})
})

func ExampleRegister() {
	e, err := engine.New(engine.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer e.Close()

	args := lookUp{engine.NewBroadcast(map[int]string{1: "Ada", 2: "Bo"}), e.NewCounter()}
	names, err := toNames(engine.Parallelize(e, []int{2, 7, 1}, 2), args).Collect(context.Background())
	fmt.Printf("%q %d %v\n", names, args.Unknown.Value(), err)
	// Output: ["Bo" "" "Ada"] 1 <nil>
}
