// Command cluster runs a pipeline twice in one Spark application, and ends its
// stderr with the seconds that the second run took. The runs share no rows.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"time"

	"github.com/headwater/headwater/engine"
	"github.com/headwater/headwater/engine/pipeline"
	"github.com/headwater/headwater/plugins"
)

func main() {
	engine.Init(plugins.Bundled()...)
	options := engine.Options{SparkConf: map[string]string{"spark.ui.enabled": "false"}}
	flag.StringVar(&options.Master, "master", "", "the cluster's URL")
	flag.IntVar(&options.Parallelism, "cores", 0, "the cores to ask for")
	data := flag.String("data", "", "the pipeline's variable data")
	flag.Parse()
	if err := run(options, flag.Arg(0), *data); err != nil {
		log.Fatal(err)
	}
}

func run(options engine.Options, file, data string) error {
	e, err := engine.New(options)
	if err != nil {
		return err
	}
	defer e.Close()
	for _, out := range []io.Writer{io.Discard, os.Stdout} {
		start := time.Now()
		p, err := pipeline.Load(file, map[string]string{"data": data})
		if err != nil {
			return err
		}
		if err := p.Run(context.Background(), e, out); err != nil {
			return err
		}
		fmt.Fprintln(os.Stderr, time.Since(start).Seconds())
	}
	return nil
}
