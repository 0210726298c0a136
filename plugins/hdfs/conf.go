package hdfs

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/colinmarc/hdfs/v2/hadoopconf"
	"github.com/dustin/go-humanize"

	"github.com/headwater/headwater/sdk"
)

const defaultPort = "8020"

var errViewFS = errors.New("viewfs mount tables are not supported: write the hdfs:// URL that the path is mounted from")

// loadConf reads the site's configuration, which is empty if there is none.
func loadConf(dir string) (conf hadoopconf.HadoopConf, err error) {
	if dir = cmp.Or(dir, os.Getenv("HADOOP_CONF_DIR")); dir == "" {
		conf, err = hadoopconf.LoadFromEnvironment()
	} else if _, err = os.Stat(dir); err == nil {
		conf, err = hadoopconf.Load(dir)
	}
	if err != nil {
		// Not wrapped: a missing folder must not pass for a missing file on HDFS.
		return nil, errors.New("read the Hadoop configuration: " + err.Error())
	}
	expanded := hadoopconf.HadoopConf{}
	for key, value := range conf {
		expanded[strings.TrimSpace(key)] = expand(conf, value)
	}
	return expanded, nil
}

// expand replaces ${key}, ${env.NAME} and ${env.NAME:-default} as Hadoop does,
// as far as the first that is not set.
func expand(conf hadoopconf.HadoopConf, value string) string {
	const maxSubstitutions = 20
	for range maxSubstitutions {
		before, rest, _ := strings.Cut(value, "${")
		name, after, found := strings.Cut(rest, "}")
		replacement := conf[name]
		if variable, ok := strings.CutPrefix(name, "env."); ok {
			variable, fallback, _ := strings.Cut(variable, ":-")
			replacement = cmp.Or(os.Getenv(variable), fallback)
		}
		if !found || replacement == "" {
			break
		}
		value = before + strings.TrimSpace(replacement) + after
	}
	return strings.TrimSpace(value)
}

// resolve returns the authority that a root stands for, and its namenodes.
func resolve(conf hadoopconf.HadoopConf, root sdk.Root) (authority string, namenodes []string, err error) {
	scheme, authority := root.Scheme, root.Authority
	defaultFS := cmp.Or(conf["fs.defaultFS"], conf["fs.default.name"])
	if scheme == "hdfs" && authority == "" {
		scheme, authority, _ = sdk.SplitURL(defaultFS)
	}
	switch {
	case scheme == "viewfs", strings.Contains(conf["fs.hdfs.impl"], "ViewFileSystem"):
		return "", nil, errViewFS
	case scheme != "hdfs" || authority == "":
		return "", nil, fmt.Errorf("the URL names no namenode, and fs.defaultFS is %s: write hdfs://host:port/path, or set HADOOP_CONF_DIR",
			cmp.Or(defaultFS, "not set"))
	}
	if namenodes = conf.NamenodesForNameservice(authority); namenodes == nil {
		namenodes = []string{authority}
	}
	for i, address := range namenodes {
		namenodes[i] = strings.TrimPrefix(address, "hdfs://")
		if _, _, err := net.SplitHostPort(namenodes[i]); err != nil {
			namenodes[i] += ":" + defaultPort
		}
	}
	return authority, namenodes, nil
}

// A layout is how new files are made. Zeros leave it to the namenode.
type layout struct {
	blockSize   int64
	replication int
	umask       fs.FileMode
}

func layoutOf(conf hadoopconf.HadoopConf) (layout, error) {
	size := cmp.Or(conf["dfs.blocksize"], conf["dfs.block.size"], "0")
	if strings.ContainsAny(size, "kmgtKMGT") {
		size += "iB" // Hadoop's suffixes are binary
	}
	blockSize, sizeErr := humanize.ParseBytes(size)
	replication, replicationErr := strconv.ParseUint(cmp.Or(conf["dfs.replication"], "0"), 10, 15)
	umask, umaskErr := strconv.ParseUint(cmp.Or(conf["fs.permissions.umask-mode"], "022"), 8, 9)
	if err := errors.Join(sizeErr, replicationErr, umaskErr); err != nil {
		return layout{}, sdk.Permanent(fmt.Errorf("the Hadoop configuration must give dfs.blocksize as a size, "+
			"dfs.replication as a number and fs.permissions.umask-mode in octal: %w", err))
	}
	return layout{int64(blockSize), int(replication), fs.FileMode(umask)}, nil
}

func loginName() string {
	if u, err := user.Current(); err == nil {
		return u.Username
	}
	return os.Getenv("USER")
}

// within resolves a file that an option names.
func within(workDir, file string) string {
	if file == "" || filepath.IsAbs(file) {
		return file
	}
	return filepath.Join(workDir, file)
}
