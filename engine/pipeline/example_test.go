package pipeline_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"
	"testing"

	"github.com/headwater/headwater/engine"
	"github.com/headwater/headwater/engine/pipeline"
	"github.com/headwater/headwater/plugins"
)

// A program makes the same call first in main.
func TestMain(m *testing.M) {
	engine.Init(plugins.Bundled()...)
	m.Run()
}

func Example() {
	const file = `
vars: {last: null}
datasets:
  first_customers:
    - read: ../../examples/data/customers.csv
    - filter: id <= ${last}
    - aggregate: {compute: [count(*) AS customers]}
    - print: jsonl
`
	p, err := pipeline.Parse("customers.yaml", strings.NewReader(file), map[string]string{"last": "3"})
	if err != nil {
		log.Fatal(err)
	}
	e, err := engine.New(engine.Options{Settings: p.Settings})
	if err != nil {
		log.Fatal(err)
	}
	defer e.Close()
	if err := p.Run(context.Background(), e, os.Stdout); err != nil {
		fmt.Println(err)
	}
	// Output: {"customers":3}
}
