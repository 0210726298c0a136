package sdk

import (
	"context"
	"reflect"
	"time"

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

// Describe returns what the plugin tells the engine about itself.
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
	for _, o := range DescribeOptions(part) {
		described.Options = append(described.Options, &pb.Option{
			Name: o.Name, Type: o.Type, DefaultValue: o.Default, Help: o.Help, OneOf: o.OneOf, Required: o.Required, Secret: o.Secret,
		})
	}
	return described
}

// Check reports whether text suits the option's Type and OneOf. Its error never
// holds a secret.
func (o Option) Check(text string) error {
	o.field = reflect.ValueOf(new(string)).Elem()
	for _, field := range []any{new(bool), new(int64), new(float64), new(time.Duration), new(Size)} {
		if value := reflect.ValueOf(field).Elem(); typeName(value.Type()) == o.Type {
			o.field = value
		}
	}
	return o.set(text)
}
