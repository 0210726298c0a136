// Command wordcount prints the commonest words of some text files, or else of a
// few lines of its own.
//
//	go run ./examples/wordcount
//	go run ./examples/wordcount -top 20 'hdfs:///books/*.txt'
package main

import (
	"context"
	"flag"
	"io"
	"log"
	"os"
	"strings"

	"github.com/headwater/headwater/engine"
	"github.com/headwater/headwater/plugins"
)

// A count is a word, and how often it occurs.
type count = engine.Pair[string, int]

// commonest finds the top words of some lines. Because it is registered, the
// workers of a cluster can run the Go functions in it.
var commonest = engine.Register("commonest", func(lines engine.Dataset[string], top int64) engine.Dataset[count] {
	words := engine.FlatMap(lines, strings.FieldsSeq)
	ones := engine.Map(words, func(word string) count { return engine.KV(word, 1) })
	counts := engine.ReduceByKey(ones, func(a, b int) int { return a + b })
	return counts.Sort("value DESC", "key").Limit(top)
})

var verse = []string{
	"the rain fills the spring",
	"the spring feeds the brook",
	"the brook joins the river",
	"the river meets the sea",
	"and the sea gives back the rain",
}

func main() {
	engine.Init(plugins.Bundled()...)
	top := flag.Int64("top", 20, "how many words to print")
	var options engine.Options
	flag.StringVar(&options.Master, "master", "", "the URL of a Spark cluster to run on")
	flag.Parse()
	if err := run(context.Background(), options, flag.Arg(0), *top, os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, options engine.Options, url string, top int64, w io.Writer) error {
	e, err := engine.New(options)
	if err != nil {
		return err
	}
	defer e.Close()

	lines := engine.Parallelize(e, verse, 2)
	if url != "" {
		lines = engine.Read[string](ctx, e, engine.Source{URL: url, Format: "text"})
	}
	// Nothing has run so far. Print is the action that starts the job.
	return commonest(lines, top).Select("key AS word", "value AS count").Print(ctx, w, "csv")
}
