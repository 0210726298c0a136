package sdk

import (
	"context"

	"github.com/headwater/headwater/internal/transport"
	pb "github.com/headwater/headwater/sdk/proto/headwater/plugin/v1"
)

type pluginServer struct {
	pb.UnimplementedPluginServiceServer
	*server
}

func (s pluginServer) Describe(context.Context, *pb.DescribeRequest) (*pb.DescribeResponse, error) {
	return s.plugin.Describe(), nil
}

func (s pluginServer) Status(context.Context, *pb.StatusRequest) (*pb.StatusResponse, error) {
	return &pb.StatusResponse{Computes: s.computes.Load()}, nil
}

// Describe returns what the plugin tells the engine about itself. The engine and
// [Serve] call it; an author has no need to.
func (p Plugin) Describe() *pb.DescribeResponse {
	description := &pb.DescribeResponse{
		Name: p.Name, Version: p.Version, Summary: p.Summary, Schemes: p.Schemes,
		Source: describePart(p.Source), Sink: describePart(p.Sink), Driver: describePart(p.Driver),
		LaneVersion: transport.LaneVersion,
	}
	for _, f := range p.Formats {
		description.Formats = append(description.Formats, &pb.Format{
			Name: f.Name, Suffixes: f.Suffixes, AnyStorage: f.AnyStorage, Source: describePart(f.Source), Sink: describePart(f.Sink),
		})
	}
	return description
}

func describePart(part any) *pb.Part {
	if part == nil {
		return nil
	}
	described := new(pb.Part)
	_, described.Locates = part.(Locator)
	_, described.Releases = part.(Releaser)
	configurable, ok := part.(Configurable)
	if !ok {
		return described
	}
	for _, o := range declared(configurable.Options()) {
		described.Options = append(described.Options, &pb.Option{
			Name: o.Name, Type: o.Type, DefaultValue: o.Default, Help: o.Help, OneOf: o.OneOf, Required: o.Required, Secret: o.Secret,
		})
	}
	return described
}
