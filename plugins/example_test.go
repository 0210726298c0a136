package plugins_test

import (
	"context"
	"fmt"
	"log"
	"testing"

	"github.com/headwater/headwater/engine"
	"github.com/headwater/headwater/plugins"
)

// A program makes the same call first in main.
func TestMain(m *testing.M) {
	engine.Init(plugins.Bundled()...)
	m.Run()
}

func ExampleBundled() {
	e, err := engine.New(engine.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer e.Close()
	ctx := context.Background()
	fmt.Println(engine.Read[engine.Row](ctx, e, engine.Source{URL: "../examples/data/customers.csv"}).Count(ctx))
	// Output: 40 <nil>
}
