// Package hdfs is the plugin for the Hadoop Distributed File System. It offers
// the Storage, and text, CSV, JSON Lines and Parquet on it.
package hdfs

import (
	"context"
	"fmt"
	"time"

	"github.com/headwater/headwater/plugins/parquet"
	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/files/textformats"
)

// Plugin returns the plugin.
func Plugin() sdk.Plugin {
	// Sending Parquet's bytes to another plugin would cost more than decoding them.
	formats := append(textformats.All(), parquet.Plugin().Formats...)
	for i := range formats {
		formats[i].AnyStorage = false
	}
	return sdk.Plugin{
		Name:    "hdfs",
		Version: "0.1.0",
		Summary: "the Hadoop Distributed File System",
		// viewfs is claimed only so that its refusal can say what to write instead.
		Schemes: []string{"hdfs", "viewfs"},
		Driver:  driver{},
		Formats: formats,
	}
}

type driver struct{}

type options struct {
	ConfDir   string        `option:"conf_dir" help:"the folder of core-site.xml and hdfs-site.xml (default: $HADOOP_CONF_DIR, else under $HADOOP_HOME)"`
	User      string        `option:"user" help:"who to act as, without Kerberos (default: $HADOOP_USER_NAME, else the login name)"`
	Keytab    string        `option:"keytab" help:"a keytab file to log in with, instead of the ticket cache"`
	Principal string        `option:"principal" help:"whose key to take from the keytab (default: its first)"`
	Timeout   time.Duration `option:"timeout" default:"60s" help:"how long to wait for a silent server, or for a namenode to take over"`
}

func (driver) Options() any { return new(options) }

func (driver) Open(_ context.Context, root sdk.Root) (sdk.Storage, error) {
	var o options
	if err := root.Options.Decode(&o); err != nil {
		return nil, err
	}
	if o.Timeout <= 0 {
		return nil, sdk.Permanent(fmt.Errorf("option timeout is %s: want more than 0", o.Timeout))
	}
	c, err := newCluster(root, o)
	if err != nil {
		return nil, sdk.Permanent(err)
	}
	return &storage{cluster: c}, nil
}
