package host

import (
	"errors"
	"maps"
	"slices"

	"github.com/headwater/headwater/internal/suggest"
	"github.com/headwater/headwater/sdk"
	pb "github.com/headwater/headwater/sdk/proto/headwater/plugin/v1"
)

// An optionSplitter hands each part of an endpoint the options that it declares.
type optionSplitter struct {
	request  Request
	endpoint *Endpoint

	declared []string
	plugins  []*plugin
	mistakes []error
}

// take returns the options of one part, and notes their secrets in the endpoint.
func (s *optionSplitter) take(p *plugin, part *pb.Part) sdk.Options {
	if p.used.Store(true); !slices.Contains(s.plugins, p) {
		s.plugins = append(s.plugins, p)
	}
	options := sdk.Options{}
	for _, o := range part.Options {
		s.declared = append(s.declared, o.Name)
		value, given := s.request.Options[o.Name]
		if !given {
			value, given = s.request.Settings[p.name][o.Name]
		}
		if !given {
			if o.Required {
				s.refuse("plugin %s needs the option %s", p.name, o.Name)
			}
			continue
		}
		if options[o.Name] = value; o.Secret {
			s.endpoint.Secrets = append(s.endpoint.Secrets, value)
		}
		if err := optionFrom(o).Check(value); err != nil {
			s.refuse("%v", err)
		}
	}
	return options
}

// finish reports every mistake, including the options that nothing took.
func (s *optionSplitter) finish() error {
	s.refuseUnknown(s.request.Options, s.declared, "")
	for _, p := range s.plugins {
		// Settings serve all of a plugin's parts, not only those used here.
		d := p.description()
		parts := []*pb.Part{d.Source, d.Sink, d.Driver}
		for _, f := range d.Formats {
			parts = append(parts, f.Source, f.Sink)
		}
		var declared []string
		for _, part := range parts {
			for _, o := range part.GetOptions() {
				declared = append(declared, o.Name)
			}
		}
		s.refuseUnknown(s.request.Settings[p.name], declared, " in the settings of plugin "+p.name)
	}
	return errors.Join(s.mistakes...)
}

func (s *optionSplitter) refuseUnknown(options sdk.Options, declared []string, where string) {
	slices.Sort(declared)
	declared = slices.Compact(declared)
	for _, name := range slices.Sorted(maps.Keys(options)) {
		if !slices.Contains(declared, name) {
			s.refuse("unknown option %s%s; %s", name, where, suggest.Hint(name, declared))
		}
	}
}

func (s *optionSplitter) refuse(format string, args ...any) {
	s.mistakes = append(s.mistakes, mistake("%s: "+format, append([]any{*s.endpoint}, args...)...))
}
