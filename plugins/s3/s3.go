// Package s3 is the plugin for Amazon S3 and the stores that speak its protocol.
// It offers a Storage alone: formats, sinks and checkpoints come from the
// plugins that the runner already has.
package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/headwater/headwater/sdk"
)

// Plugin returns the plugin.
func Plugin() sdk.Plugin {
	return sdk.Plugin{
		Name:    "s3",
		Version: "0.1.0",
		Summary: "Amazon S3, and stores that speak its protocol",
		Schemes: []string{"s3", "s3a"},
		Driver:  driver{},
	}
}

type driver struct{}

type options struct {
	Endpoint     string        `option:"endpoint" help:"the URL of a store other than Amazon's (default: $AWS_ENDPOINT_URL)"`
	Region       string        `option:"region" help:"the bucket's region (default: $AWS_REGION, the profile's, else us-east-1)"`
	Addressing   string        `option:"addressing" default:"auto" oneof:"auto,path,host" help:"where a request names the bucket; auto is the path if an endpoint is set"`
	Profile      string        `option:"profile" help:"a profile in the AWS configuration (default: $AWS_PROFILE)"`
	KeyID        string        `option:"access_key_id" help:"an access key, instead of the usual AWS credentials"`
	Secret       string        `option:"secret_access_key,secret" help:"the secret of access_key_id"`
	SessionToken string        `option:"session_token,secret" help:"the token of a temporary access_key_id"`
	Anonymous    bool          `option:"anonymous" help:"send no credentials, for a public bucket"`
	Timeout      time.Duration `option:"timeout" default:"60s" help:"how long to wait for a silent server"`
}

func (driver) Options() any { return new(options) }

func (o options) check(bucket string) error {
	switch {
	case bucket == "" || strings.ContainsAny(bucket, ":@"):
		return errors.New("write an S3 URL as s3://bucket/key: the endpoint and the credentials are options")
	case o.Endpoint != "" && !strings.HasPrefix(o.Endpoint, "https://") && !strings.HasPrefix(o.Endpoint, "http://"):
		return fmt.Errorf("option endpoint is %q: want a URL that starts with https:// or http://", o.Endpoint)
	case (o.KeyID == "") != (o.Secret == ""):
		return errors.New("the options access_key_id and secret_access_key go together")
	case o.Timeout <= 0:
		return fmt.Errorf("option timeout is %s: want more than 0", o.Timeout)
	}
	return nil
}

func (driver) Open(ctx context.Context, root sdk.Root) (sdk.Storage, error) {
	var o options
	if err := root.Options.Decode(&o); err != nil {
		return nil, err
	}
	if err := o.check(root.Authority); err != nil {
		return nil, sdk.Permanent(err)
	}
	var keys aws.CredentialsProvider
	if o.Anonymous {
		keys = aws.AnonymousCredentials{}
	} else if o.KeyID != "" {
		keys = credentials.NewStaticCredentialsProvider(o.KeyID, o.Secret, o.SessionToken)
	}
	conf, err := config.LoadDefaultConfig(ctx, config.WithRegion(o.Region), config.WithSharedConfigProfile(o.Profile),
		config.WithCredentialsProvider(keys), config.WithHTTPClient(awshttp.NewBuildableClient().WithReadTimeout(o.Timeout)))
	if err == nil && !o.Anonymous {
		_, err = conf.Credentials.Retrieve(ctx)
	}
	if err != nil {
		// Not wrapped: a missing file of settings must not pass for a missing object.
		return nil, errors.New("no AWS credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY or AWS_PROFILE, " +
			"or give the option anonymous for a public bucket (" + err.Error() + ")")
	}
	client := s3.NewFromConfig(conf, func(c *s3.Options) {
		c.Region = cmp.Or(c.Region, "us-east-1")
		if o.Endpoint != "" {
			c.BaseEndpoint = &o.Endpoint
		}
		c.UsePathStyle = o.Addressing == "path" || o.Addressing == "auto" && c.BaseEndpoint != nil
		// Many stores lack the newer checksums. TLS, or else the signature, covers what is sent.
		c.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		c.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
		c.Retryer = retry.AddWithErrorCodes(c.Retryer, "ConditionalRequestConflict")
	})
	return &bucket{client: client, name: &root.Authority}, nil
}
