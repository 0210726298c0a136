// Command careless is a plugin that prints its secrets, and has the flaw that its URL ends with.
package main

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"path"
	"time"

	"github.com/headwater/headwater/sdk"
)

type table struct {
	Token string `option:"token,secret" help:"a secret"`
	Rows  int64  `option:"rows" default:"100"`
}

type row struct {
	N         int64
	Arguments []string
}

func (t table) Partitions(_ context.Context, scan sdk.Scan) ([]sdk.Range, error) {
	ranges := scan.Split(0, t.Rows)
	if path.Base(scan.URL) == "gap" {
		ranges[0].To -= int64(len(ranges) - 1)
	}
	return ranges, nil
}

func (t table) Locations(context.Context, sdk.Target, sdk.Range) ([]sdk.Location, error) {
	return []sdk.Location{{Host: "nearby"}}, nil
}

func (t table) Read(ctx context.Context, scan sdk.Scan, part sdk.Range, out *sdk.Rows[row]) error {
	flaw, secrets := path.Base(scan.URL), fmt.Sprintf("%s with %q, or ?token=%s", scan.URL, t.Token, url.QueryEscape(t.Token))
	if t.Token != "" {
		fmt.Println("reading", secrets)
	}
	switch flaw {
	case "error":
		return sdk.Permanent(fmt.Errorf("cannot read %s", secrets))
	case "panic":
		panic(secrets)
	case "exit":
		os.Exit(3)
	}
	for n := part.From; n < part.To; n++ {
		r := row{n, os.Args[1:]}
		if flaw == "pid" {
			r.N += int64(os.Getpid())
		}
		if err := out.Add(r); err != nil {
			return err
		}
	}
	// A read of the whole table lingers, so that cancelling finds it at work.
	if flaw == "deaf" && part.To-part.From == t.Rows && scan.Limit == 0 {
		select {
		case <-time.After(time.Second):
		case <-ctx.Done():
			time.Sleep(time.Hour)
		}
	}
	return nil
}

func main() {
	sdk.Serve(sdk.Plugin{Name: "careless", Version: "1.2.3", Schemes: []string{"careless"}, Source: sdk.NewSource(table{})})
}
