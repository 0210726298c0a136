package spark

import (
	"cmp"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"strings"

	"github.com/headwater/headwater/engine/internal/cluster"
)

// HadoopIdentity returns the variables that let a worker be to Hadoop who this
// process is: its user, site configuration, delegation tokens and Kerberos
// tickets. A file that this process cannot read is of no use to it either, and is left out.
func HadoopIdentity() (variables []cluster.Variable) {
	name := os.Getenv("HADOOP_USER_NAME")
	if current, err := user.Current(); name == "" && err == nil {
		name = current.Username
	}
	variables = append(variables, cluster.Variable{Name: "HADOOP_USER_NAME", Value: name})
	add := func(name string, folder bool, paths ...string) {
		v := cluster.Variable{Name: name, Files: map[string][]byte{}, Folder: folder}
		for i, path := range paths {
			if data, err := os.ReadFile(strings.TrimSpace(path)); err == nil && folder {
				v.Files[filepath.Base(path)] = data
			} else if err == nil {
				v.Files[fmt.Sprint(i)] = data
			}
		}
		if len(v.Files) > 0 {
			variables = append(variables, v)
		}
	}
	conf := os.Getenv("HADOOP_CONF_DIR")
	if home := os.Getenv("HADOOP_HOME"); conf == "" && home != "" {
		conf = filepath.Join(home, "etc", "hadoop")
	}
	if conf != "" {
		add("HADOOP_CONF_DIR", true, filepath.Join(conf, "core-site.xml"), filepath.Join(conf, "hdfs-site.xml"))
	}
	add("HADOOP_TOKEN_FILE_LOCATION", false, strings.Split(os.Getenv("HADOOP_TOKEN_FILE_LOCATION"), ",")...)
	add("KRB5_CONFIG", false, os.Getenv("KRB5_CONFIG"))
	add("KRB5CCNAME", false, strings.TrimPrefix(cmp.Or(os.Getenv("KRB5CCNAME"), fmt.Sprintf("/tmp/krb5cc_%d", os.Getuid())), "FILE:"))
	return variables
}
