package main

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/headwater/headwater/engine"
)

// clusterFlags adds the flags that move a run to a Spark cluster.
func clusterFlags(cmd *cobra.Command, options *engine.Options) {
	cmd.Flags().StringVar(&options.Master, "master", "",
		"run on the Spark cluster at `URL`, such as spark://host:7077 or yarn; --memory is then each executor's (default 1GiB)")
	cmd.Flags().Var(flag{kind: "key=value", set: func(text string) error {
		key, value, ok := strings.Cut(text, "=")
		if !ok || !strings.HasPrefix(key, "spark.") {
			return errors.New("want a Spark setting, such as spark.speculation=true")
		}
		if options.SparkConf == nil {
			options.SparkConf = map[string]string{}
		}
		options.SparkConf[key] = value
		return nil
	}}, "conf", "a Spark setting, for --master; repeat it for more")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if options.Master == "" && options.SparkConf != nil {
			return usageError{errors.New("--conf is a setting of Spark, so it needs --master")}
		}
		return nil
	}
}
