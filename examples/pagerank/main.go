// Command pagerank ranks pages by the links between them: those of a table with
// the columns source and target, or else of a small web of its own. It shows
// what an iterative job needs: a partitioner, a cache and checkpoints.
//
//	go run ./examples/pagerank
//	go run ./examples/pagerank -rounds 20 hdfs:///crawl/links
package main

import (
	"context"
	"flag"
	"io"
	"iter"
	"log"
	"os"
	"runtime"

	"github.com/headwater/headwater/engine"
	"github.com/headwater/headwater/plugins"
)

type (
	page = int64
	link struct{ Source, Target page }
	// outlinks is a page, and the pages that it links to.
	outlinks = engine.Pair[page, []page]
	rank     = engine.Pair[page, float64]
)

// damping is the chance that a reader follows a link, and does not start afresh.
const damping = 0.85

// The steps that hold Go functions are registered, so that the workers of a cluster can run them.
var (
	gather = engine.Register("gather", func(links engine.Dataset[link], partitions int) engine.Dataset[outlinks] {
		pairs := engine.Map(links, func(l link) engine.Pair[page, page] { return engine.KV(l.Source, l.Target) })
		return engine.GroupByKey(pairs, engine.Partitions(partitions))
	})

	start = engine.Register("start", func(web engine.Dataset[outlinks], initial float64) engine.Dataset[rank] {
		return engine.MapValues(web, func([]page) float64 { return initial })
	})

	// spread is one round: each page shares its rank among those that it links to.
	// The web and the ranks are partitioned alike, so only the shares move.
	spread = engine.Register("spread", func(ranks engine.Dataset[rank], g graph) engine.Dataset[rank] {
		shares := engine.FlatMap(engine.Join(g.Web, ranks), share)
		received := engine.ReduceByKey(shares, func(a, b float64) float64 { return a + b }, engine.Partitions(g.Partitions))
		return engine.MapValues(received, func(sum float64) float64 { return 1 - damping + damping*sum })
	})
)

type graph struct {
	Web        engine.Dataset[outlinks]
	Partitions int
}

func share(p engine.Pair[page, engine.Both[[]page, float64]]) iter.Seq[rank] {
	targets, each := p.Value.Left, p.Value.Right/float64(len(p.Value.Left))
	return func(yield func(rank) bool) {
		for _, target := range targets {
			if !yield(engine.KV(target, each)) {
				return
			}
		}
	}
}

// pageRank returns the rank of each page that a ranked page links to.
func pageRank(ctx context.Context, links engine.Dataset[link], rounds int, reliable bool) (engine.Dataset[rank], error) {
	partitions := runtime.GOMAXPROCS(0)
	// Every round reads the web, so it is kept and not gathered again.
	g := graph{gather(links, partitions).Persist(engine.MemoryAndDisk), partitions}
	ranks := start(g.Web, 1)
	for round := 1; round <= rounds; round++ {
		ranks = spread(ranks, g)
		if round%5 == 0 {
			// The lineage grows with each round. A checkpoint cuts it, once an action has run.
			// A local one is faster; a reliable one outlives the loss of a worker.
			checkpoint := ranks.LocalCheckpoint
			if reliable {
				checkpoint = ranks.Checkpoint
			}
			if _, err := checkpoint().Count(ctx); err != nil {
				return ranks, err
			}
		}
	}
	return ranks, nil
}

var smallWeb = []link{{1, 2}, {1, 3}, {2, 3}, {3, 1}, {3, 4}, {4, 3}, {4, 5}, {5, 1}, {5, 3}}

func main() {
	engine.Init(plugins.Bundled()...)
	rounds := flag.Int("rounds", 10, "how often ranks are passed along the links")
	top := flag.Int64("top", 20, "how many pages to print")
	var options engine.Options
	flag.StringVar(&options.Master, "master", "", "the URL of a Spark cluster to run on")
	flag.StringVar(&options.CheckpointDir, "checkpoint-dir", "", "the URL of a folder for reliable checkpoints (default: local ones)")
	flag.Parse()
	if err := run(context.Background(), options, flag.Arg(0), *rounds, *top, os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, options engine.Options, url string, rounds int, top int64, w io.Writer) error {
	e, err := engine.New(options)
	if err != nil {
		return err
	}
	defer e.Close()

	links := engine.Parallelize(e, smallWeb, 2)
	if url != "" {
		links = engine.Read[link](ctx, e, engine.Source{URL: url})
	}
	ranks, err := pageRank(ctx, links, rounds, options.CheckpointDir != "")
	if err != nil {
		return err
	}
	return ranks.Select("key AS page", "value AS rank").Sort("rank DESC", "page").Limit(top).Print(ctx, w, "csv")
}
