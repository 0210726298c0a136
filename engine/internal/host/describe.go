package host

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/headwater/headwater/sdk"
	pb "github.com/headwater/headwater/sdk/proto/headwater/plugin/v1"
)

// knowledge is what is known of a plugin. Unless it is fresh it comes from an
// earlier run or a failed start, and serves only to rule the plugin out without
// starting it: a script can change while the file that starts it does not.
type knowledge struct {
	description *pb.DescribeResponse // nil or empty for a broken plugin
	err         error
	fresh       bool
}

func (p *plugin) description() *pb.DescribeResponse {
	if known := p.known.Load(); known != nil {
		return known.description
	}
	return nil
}

func (p *plugin) isFresh() bool {
	known := p.known.Load()
	return known != nil && known.fresh
}

// describe asks the plugin what it offers, unless it has already said.
func (p *plugin) describe(ctx context.Context) (*pb.DescribeResponse, error) {
	if !p.isFresh() {
		var description *pb.DescribeResponse
		ask := func(r route) (err error) {
			description, err = pb.NewPluginServiceClient(r.conn).Describe(ctx, new(pb.DescribeRequest))
			return err
		}
		// The answer stands until a request fails for want of a plugin, so one mishap is forgiven.
		err := p.host.call(ctx, p, nil, ask)
		if err != nil && !sdk.IsPermanent(err) {
			err = p.host.call(ctx, p, nil, ask)
		}
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if err == nil && description.Name != p.name {
			description, err = nil, sdk.Permanent(fmt.Errorf("plugin %s calls itself %q; give the file and the plugin the same name", p.origin(), description.Name))
		}
		if earlier := p.known.Swap(&knowledge{description, err, true}); earlier == nil || !proto.Equal(earlier.description, description) {
			p.saveDescription(description)
		}
	}
	known := p.known.Load()
	return known.description, known.err
}

// cacheFile returns where an outside plugin's description is kept, if anywhere.
func (p *plugin) cacheFile() string {
	dir := p.host.config.CacheDir
	if user, err := os.UserCacheDir(); dir == "" && err == nil {
		dir = filepath.Join(user, "headwater", "plugins")
	}
	if dir == "" || p.path == "" || p.host.config.Lock != nil {
		return ""
	}
	return filepath.Join(dir, fmt.Sprintf("%x", sha256.Sum256([]byte(p.path+"\x00"+p.version))))
}

func (p *plugin) loadDescription() {
	description := new(pb.DescribeResponse)
	if saved, err := os.ReadFile(p.cacheFile()); err == nil && proto.Unmarshal(saved, description) == nil {
		p.known.Store(&knowledge{description: description})
	}
}

// saveDescription may fail unnoticed: a lost or torn file costs one start.
func (p *plugin) saveDescription(description *pb.DescribeResponse) {
	file := p.cacheFile()
	if saved, err := proto.Marshal(description); file != "" && err == nil && os.MkdirAll(filepath.Dir(file), 0o700) == nil {
		_ = os.WriteFile(file, saved, 0o600)
	}
}

// describeAll describes, side by side, the plugins that wanted picks.
func (h *Host) describeAll(ctx context.Context, wanted func(*plugin) bool) error {
	var group sync.WaitGroup
	for _, p := range h.plugins() {
		if !p.isFresh() && wanted(p) {
			group.Go(func() { _, _ = p.describe(ctx) }) // the plugin keeps its error
		}
	}
	group.Wait()
	return ctx.Err()
}

// choose returns the plugin that pick takes from the descriptions. Neither its
// answer nor its error rests on what a plugin said in an earlier run.
func (h *Host) choose(ctx context.Context, pick func() (*plugin, error)) (*plugin, error) {
	// What kept a plugin from starting, such as a lack of descriptors, may have passed.
	for _, p := range h.plugins() {
		if known := p.known.Load(); known != nil && known.err != nil {
			p.known.CompareAndSwap(known, &knowledge{err: known.err})
		}
	}
	if err := h.meetNewcomers(ctx); err != nil {
		return nil, err
	}
	for {
		settled := !slices.ContainsFunc(h.plugins(), func(p *plugin) bool { return !p.isFresh() })
		chosen, err := pick()
		if settled || err == nil && chosen.isFresh() {
			return chosen, err
		}
		if err := h.describeAll(ctx, func(p *plugin) bool { return err != nil || p == chosen }); err != nil {
			return nil, err
		}
	}
}

// meetNewcomers describes the plugins that nothing is known of. One that is slow
// to answer is left until no other will do, so that a hung one holds up no one.
func (h *Host) meetNewcomers(ctx context.Context) error {
	brief, cancel := context.WithTimeout(ctx, h.config.Patience/5)
	defer cancel()
	if h.describeAll(brief, func(p *plugin) bool { return p.known.Load() == nil }) != nil && ctx.Err() == nil {
		for _, p := range h.plugins() {
			if p.known.CompareAndSwap(nil, new(knowledge)) {
				p.saveDescription(nil)
			}
		}
	}
	return ctx.Err()
}

// Info describes a plugin to users.
type Info struct {
	Name, Version, Summary string
	// Origin is "bundled", or Path, or the socket of an attached plugin.
	Origin string
	// Path is the executable of an outside plugin.
	Path    string
	Schemes []string
	// Each part is nil if the plugin lacks it.
	Source, Sink, Driver *Part
	Formats              []FormatInfo
	// Err says why the plugin does not run.
	Err error
}

// FormatInfo describes one of a plugin's formats.
type FormatInfo struct {
	Name         string
	Suffixes     []string
	AnyStorage   bool
	Source, Sink *Part
}

// A Part is one source, sink or driver.
type Part struct {
	Options []sdk.Option
}

// SHA256 returns the hash of an outside plugin, as [Config.Lock] holds it.
func (i Info) SHA256() (string, error) {
	if i.Path == "" {
		return "", errors.New("plugin " + i.Name + " has no executable of its own")
	}
	return hashFile(i.Path)
}

// Plugins describes every plugin, in name order.
func (h *Host) Plugins(ctx context.Context) ([]Info, error) {
	if err := h.describeAll(ctx, func(*plugin) bool { return true }); err != nil {
		return nil, err
	}
	var infos []Info
	for _, p := range h.plugins() {
		d, err := p.describe(ctx)
		info := Info{
			Name: p.name, Version: d.GetVersion(), Summary: d.GetSummary(), Origin: p.place(), Path: p.path, Schemes: d.GetSchemes(),
			Source: partFrom(d.GetSource()), Sink: partFrom(d.GetSink()), Driver: partFrom(d.GetDriver()), Err: err,
		}
		for _, f := range d.GetFormats() {
			info.Formats = append(info.Formats, FormatInfo{f.Name, f.Suffixes, f.AnyStorage, partFrom(f.Source), partFrom(f.Sink)})
		}
		infos = append(infos, info)
	}
	return infos, nil
}

func partFrom(m *pb.Part) *Part {
	if m == nil {
		return nil
	}
	part := new(Part)
	for _, o := range m.Options {
		part.Options = append(part.Options, optionFrom(o))
	}
	return part
}

func optionFrom(o *pb.Option) sdk.Option {
	return sdk.Option{Name: o.Name, Type: o.Type, Default: o.DefaultValue, Help: o.Help, OneOf: o.OneOf, Required: o.Required, Secret: o.Secret}
}
