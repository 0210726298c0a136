package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/headwater/headwater/internal/suggest"
	"github.com/headwater/headwater/sdk"
	pb "github.com/headwater/headwater/sdk/proto/headwater/plugin/v1"
)

// A Request is what a user asked to read or write.
type Request struct {
	URL, Format string
	Options     sdk.Options
	// Settings are options by plugin name, which Options override. Those of
	// plugins that the request does not use are ignored.
	Settings map[string]sdk.Options
}

// A RequestError is a mistake in a [Request], such as an unknown scheme, format
// or option.
type RequestError struct {
	Message string
}

func (e *RequestError) Error() string { return e.Message }

func mistake(format string, args ...any) error {
	return sdk.Permanent(&RequestError{fmt.Sprintf(format, args...)})
}

// A direction is reading or writing.
type direction string

const (
	reading direction = "read"
	writing direction = "write"
)

// offering is a plugin's description, or a format's.
type offering interface {
	GetSource() *pb.Part
	GetSink() *pb.Part
}

func (d direction) part(of offering) *pb.Part {
	if d == reading {
		return of.GetSource()
	}
	return of.GetSink()
}

// ResolveSource picks the plugins that read a URL, and checks its options. If
// neither the request nor the URL's suffix gives the format of files, it looks at them.
func (h *Host) ResolveSource(ctx context.Context, request Request) (Endpoint, error) {
	return h.resolve(ctx, request, reading)
}

// ResolveSink picks the plugins that write a URL, and checks its options. The
// Format is ignored if the URL does not lead to files.
func (h *Host) ResolveSink(ctx context.Context, request Request) (Endpoint, error) {
	return h.resolve(ctx, request, writing)
}

func (h *Host) resolve(ctx context.Context, request Request, d direction) (Endpoint, error) {
	e, owner, err := h.resolveScheme(ctx, request.URL)
	if err != nil {
		return Endpoint{}, err
	}
	description := owner.description()
	options := optionSplitter{request: request, endpoint: &e}
	if description.Driver != nil {
		err = h.resolveFormat(ctx, &e, owner, &options, d)
	} else {
		switch part := d.part(description); {
		case part == nil:
			err = mistake("%s: plugin %s cannot %s", e, owner.name, d)
		case request.Format != "" && d == reading:
			err = mistake("%s: plugin %s does not read files, so leave out the format", e, owner.name)
		default:
			e.Plugin, e.Options = owner.name, options.take(owner, part)
			err = options.finish()
		}
	}
	h.secrets.add(e.Secrets...)
	if err != nil {
		return Endpoint{}, err
	}
	h.warm(e.Plugin, e.Storage)
	return e, nil
}

// warm starts plugins that are about to be used, side by side. Any failure
// comes back to the call that needs one.
func (h *Host) warm(names ...string) {
	for _, p := range h.plugins() {
		if slices.Contains(names, p.name) {
			_, _ = p.launch()
		}
	}
}

// resolveScheme returns the start of a URL's Endpoint, and the plugin of its scheme.
func (h *Host) resolveScheme(ctx context.Context, url string) (Endpoint, *plugin, error) {
	e := Endpoint{URL: url}
	if url == "" {
		return e, nil, mistake("the URL is empty")
	}
	_, e.Secrets = cutPasswords(url)
	scheme, authority, _ := sdk.SplitURL(url)
	owner, err := h.choose(ctx, func() (*plugin, error) {
		var (
			claimants []*plugin
			known     []string
		)
		for _, p := range h.plugins() {
			schemes := p.description().GetSchemes()
			if slices.ContainsFunc(schemes, func(s string) bool { return strings.EqualFold(s, scheme) }) {
				claimants = append(claimants, p)
			}
			known = append(known, schemes...)
		}
		what := "the scheme " + scheme
		if scheme == "" {
			what = "bare paths"
		}
		return h.only(e, claimants, what, scheme, slices.DeleteFunc(known, func(s string) bool { return s == "" }))
	})
	if err != nil || owner.description().Driver == nil {
		return e, owner, err
	}
	e.Storage, e.Root = owner.name, sdk.Root{Scheme: scheme, Authority: authority}
	if e.Root.WorkDir, err = os.Getwd(); scheme != "" {
		err = nil // only a bare path needs it
	}
	return e, owner, err
}

// only returns the one plugin that claims a scheme or a format.
func (h *Host) only(e Endpoint, claimants []*plugin, what, name string, known []string) (*plugin, error) {
	if len(claimants) == 1 {
		return claimants[0], nil
	}
	if len(claimants) > 1 {
		return nil, mistake("%s: the plugins %s and %s both claim %s; remove one", e, claimants[0].origin(), claimants[1].origin(), what)
	}
	var broken []string
	for _, p := range h.plugins() {
		switch known := p.known.Load(); {
		case known == nil || known.err == nil:
		case p.name == name:
			return nil, fmt.Errorf("%s: %w", e, known.err)
		default:
			broken = append(broken, "\nA plugin that might does not run: "+known.err.Error())
		}
	}
	slices.Sort(known)
	return nil, mistake("%s: no plugin offers %s; %s%s", e, what, suggest.Hint(name, slices.Compact(known)), strings.Join(broken, ""))
}

// An offer is a format, and the plugin that would run it.
type offer struct {
	plugin *plugin
	*pb.Format
}

// offers lists the formats that work on a plugin's storage, its own first.
func (h *Host) offers(storage *plugin, d direction) (offers []offer) {
	own := slices.DeleteFunc(slices.Clone(storage.description().GetFormats()), func(f *pb.Format) bool {
		// An outside plugin that is named after a format replaces a bundled storage's copy of it too.
		return d.part(f) == nil || storage.isBundled() && slices.ContainsFunc(h.plugins(), func(p *plugin) bool {
			return p.name == f.Name && !p.isBundled() && slices.ContainsFunc(p.description().GetFormats(), func(o *pb.Format) bool { return o.Name == f.Name && o.AnyStorage })
		})
	})
	for _, f := range own {
		offers = append(offers, offer{storage, f})
	}
	for _, p := range h.plugins() {
		for _, f := range p.description().GetFormats() {
			if f.AnyStorage && d.part(f) != nil && !slices.ContainsFunc(own, func(o *pb.Format) bool { return o.Name == f.Name }) {
				offers = append(offers, offer{p, f})
			}
		}
	}
	return offers
}

// formatOf returns the format with the longest suffix that ends name, if any has.
func formatOf(offers []offer, name string) (format string) {
	name, longest := strings.ToLower(name), 0
	for _, o := range offers {
		for _, suffix := range o.Suffixes {
			if len(suffix) > longest && strings.HasSuffix(name, suffix) {
				format, longest = o.Name, len(suffix)
			}
		}
	}
	return format
}

func formatNames(offers []offer) (names []string) {
	for _, o := range offers {
		names = append(names, o.Name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (h *Host) resolveFormat(ctx context.Context, e *Endpoint, storage *plugin, options *optionSplitter, d direction) (err error) {
	e.Root.Options = options.take(storage, storage.description().Driver)
	if err := errors.Join(options.mistakes...); err != nil {
		return err
	}
	name := cmp.Or(options.request.Format, formatOf(h.offers(storage, d), e.URL))
	if name == "" && d == writing {
		return mistake("%s: say which format to write: %s", *e, strings.Join(formatNames(h.offers(storage, d)), ", "))
	}
	if name == "" {
		if name, err = h.detectFormat(ctx, *e, storage); name == "" {
			e.Plugin, e.Empty = storage.name, true
			return err
		}
	}
	var format *pb.Format
	runs, err := h.choose(ctx, func() (*plugin, error) {
		offers := h.offers(storage, d)
		var claimants []*plugin
		for _, o := range offers {
			if strings.EqualFold(o.Name, name) {
				claimants, format = append(claimants, o.plugin), o.Format
			}
		}
		return h.only(*e, claimants, fmt.Sprintf("to %s the format %s", d, name), name, formatNames(offers))
	})
	if err != nil {
		return err
	}
	e.Plugin, e.Format, e.Options = runs.name, format.Name, options.take(runs, d.part(format))
	return options.finish()
}
