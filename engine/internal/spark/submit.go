package spark

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/headwater/headwater/engine/internal/cluster"
)

// jvmMemory is the heap of an executor, which holds no rows. Spark refuses much less.
const jvmMemory = 512 << 20

// required are the settings that the user may not change, and why.
var required = [][3]string{
	{"spark.dynamicAllocation.enabled", "false", "Spark cannot see Headwater's blocks, and would remove executors that hold them"},
	{"spark.submit.deployMode", "client", "the driver is this process"},
}

// settings returns the application's Spark settings.
func (c Config) settings() (map[string]string, error) {
	mebibytes := func(size int64) string { return fmt.Sprintf("%dm", (size+1<<20-1)>>20) }
	worker := c.Memory + cluster.RuntimeMemory
	settings := map[string]string{"spark.app.name": "headwater", "spark.ui.showConsoleProgress": "false"}
	if strings.HasPrefix(c.Master, "spark://") {
		// A standalone master counts only the heap, which the JVM then leaves unused.
		settings["spark.executor.memory"] = mebibytes(jvmMemory + worker)
		if c.Cores > 0 {
			settings["spark.cores.max"] = strconv.Itoa(c.Cores)
		}
	} else {
		settings["spark.executor.memory"], settings["spark.executor.memoryOverhead"] = mebibytes(jvmMemory), mebibytes(jvmMemory/2+worker)
		if c.Cores > 0 {
			each, err := strconv.Atoi(cmp.Or(c.Conf["spark.executor.cores"], "1"))
			if err != nil || each < 1 {
				return nil, errors.New("spark.executor.cores must be a whole number, 1 or more")
			}
			settings["spark.executor.cores"], settings["spark.executor.instances"] = strconv.Itoa(each), strconv.Itoa((c.Cores+each-1)/each)
		}
	}
	maps.Copy(settings, c.Conf)
	for _, r := range required {
		if value, set := settings[r[0]]; set && !strings.EqualFold(value, r[1]) {
			return nil, fmt.Errorf("%s must be %s: %s", r[0], r[1], r[2])
		}
		settings[r[0]] = r[1]
	}
	for key := range settings {
		if !strings.HasPrefix(key, "spark.") {
			return nil, fmt.Errorf("%s is not a Spark setting: those start with \"spark.\"", key)
		}
	}
	return settings, nil
}

// arguments returns those of spark-submit, after copying what is to be shipped into a folder.
func (a *Application) arguments(jar, folder string) ([]string, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	shipped := map[string]string{"headwater-worker": self}
	for _, plugin := range a.config.Plugins() {
		shipped[filepath.Base(plugin)] = plugin
	}
	settings := maps.Clone(a.settings)
	for name, from := range shipped {
		// Spark ships a file under the name that its links lead to.
		if err := copyExecutable(from, filepath.Join(folder, name)); err != nil {
			return nil, err
		}
		settings["spark.files"] = strings.TrimPrefix(settings["spark.files"]+","+filepath.Join(folder, name), ",")
	}
	arguments := []string{"--master", a.config.Master, "--class", "headwater.Bridge"}
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		arguments = append(arguments, "--conf", key+"="+settings[key])
	}
	return append(arguments, jar), nil
}

func copyExecutable(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o700)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}
