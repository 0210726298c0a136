package spark

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

//go:embed Bridge.scala
var bridgeSource string

// findHome returns the folder of the user's Spark.
func findHome() (string, error) {
	const advice = "install Spark 3.5 or 4 and Java (pip install pyspark will do), and set SPARK_HOME or put spark-submit on the PATH"
	if home := os.Getenv("SPARK_HOME"); home != "" {
		if _, err := os.Stat(filepath.Join(home, "bin", "spark-submit")); err != nil {
			return "", fmt.Errorf("SPARK_HOME is %s, which has no bin/spark-submit: %s", home, advice)
		}
		return filepath.Abs(home)
	}
	submit, err := exec.LookPath("spark-submit")
	if err != nil {
		return "", errors.New("running on a cluster needs Apache Spark: " + advice)
	}
	if submit, err = filepath.EvalSymlinks(submit); err != nil {
		return "", err
	}
	// pip puts the scripts in one place and the jars in another.
	prefix := filepath.Dir(filepath.Dir(submit))
	for _, pattern := range []string{"jars", "lib*/python*/*-packages/pyspark/jars", "libexec/jars"} {
		if found, _ := filepath.Glob(filepath.Join(prefix, pattern)); len(found) > 0 {
			return filepath.Dir(found[0]), nil
		}
	}
	return "", fmt.Errorf("cannot tell which Spark %s belongs to: set SPARK_HOME to the folder that holds its jars folder", submit)
}

// script returns the command that runs one of Spark's scripts.
func script(ctx context.Context, home, name string, arguments ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, filepath.Join(home, "bin", name), arguments...)
	cmd.Env = append(os.Environ(), "SPARK_HOME="+home)
	return cmd
}

// bridge returns the bridge's jar for a Spark, and compiles it the first time.
// Without a cache folder that it can write to, it leaves the jar in scratch.
func bridge(ctx context.Context, home, scratch string) (jar string, err error) {
	libraries, _ := filepath.Glob(filepath.Join(home, "jars", "spark-core_*.jar")) // its name has the versions of Scala and Spark
	cache, err := os.UserCacheDir()
	if cache = filepath.Join(cache, "headwater", "spark"); err != nil || os.MkdirAll(cache, 0o700) != nil {
		cache = scratch
	}
	jar = filepath.Join(cache, fmt.Sprintf("headwater-bridge-%.8x.jar", sha256.Sum256([]byte(bridgeSource+home+strings.Join(libraries, "")))))
	if _, err := os.Stat(jar); err == nil {
		return jar, nil
	}
	// Another run may be compiling too, so the jar appears by a rename.
	work, err := os.MkdirTemp(cache, "compiling-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(work)
	source, compiled := filepath.Join(work, "Bridge.scala"), filepath.Join(work, "bridge.jar")
	if err := os.WriteFile(source, []byte(bridgeSource), 0o600); err != nil {
		return "", err
	}
	compiler := script(ctx, home, "spark-class", "scala.tools.nsc.Main", "-usejavacp", "-nowarn", "-d", compiled, source)
	// So short a run is over before the JVM's optimiser pays for itself.
	compiler.Env = append(compiler.Env, "JAVA_TOOL_OPTIONS="+os.Getenv("JAVA_TOOL_OPTIONS")+" -XX:TieredStopAtLevel=1")
	if output, err := compiler.CombinedOutput(); err != nil {
		return "", fmt.Errorf("compiling the bridge with the Spark in %s, which needs a Java that it supports: %w\n%s", home, err, output)
	}
	return jar, os.Rename(compiled, jar)
}
