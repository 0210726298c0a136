package s3

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go"

	"github.com/headwater/headwater/sdk"
)

// A bucket is a Storage. A folder is the start of some keys, up to a slash.
type bucket struct {
	client *s3.Client
	name   *string
}

func keyOf(p string) string { return path.Clean("/" + p)[1:] }

func prefixOf(folder string) string { return strings.TrimPrefix(keyOf(folder)+"/", "/") }

// describe puts the time in the version, since every _SUCCESS has the same ETag.
func describe(p string, size *int64, etag *string, modified *time.Time) sdk.FileInfo {
	return sdk.FileInfo{
		Path: p, Size: aws.ToInt64(size),
		Version: fmt.Sprintf("%d %s", aws.ToTime(modified).Unix(), strings.Trim(aws.ToString(etag), `"`)),
	}
}

func etagOf(file sdk.FileInfo) *string {
	_, etag, _ := strings.Cut(file.Version, " ")
	return aws.String(`"` + etag + `"`)
}

func (b *bucket) named(op, p string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: "s3://" + *b.name + "/" + keyOf(p), Err: err}
}

// interpret turns a response into one of the conditions of a Storage, where it
// is one. unmet is what a failed precondition of the request means.
func interpret(err, unmet error) error {
	response, ok := errors.AsType[*awshttp.ResponseError](err)
	var answer smithy.APIError
	if !ok || !errors.As(err, &answer) {
		return err
	}
	switch status, region := response.HTTPStatusCode(), response.Response.Header.Get("X-Amz-Bucket-Region"); {
	case answer.ErrorCode() == "NoSuchBucket":
		return sdk.Permanent(errors.New("the bucket does not exist"))
	case status == http.StatusNotFound && answer.ErrorCode() != "NoSuchUpload":
		return fs.ErrNotExist
	case status == http.StatusForbidden:
		return fmt.Errorf("%w (%s: %s): check the credentials and the bucket's policy", fs.ErrPermission, answer.ErrorCode(), answer.ErrorMessage())
	case status == http.StatusPreconditionFailed && unmet != nil:
		return unmet
	case status == http.StatusMovedPermanently && region != "":
		return sdk.Permanent(fmt.Errorf("the bucket is in another region: give the option region=%s", region))
	}
	return err
}

func (b *bucket) head(ctx context.Context, p string) (*s3.HeadObjectOutput, error) {
	if keyOf(p) == "" {
		return nil, fs.ErrNotExist
	}
	object, err := b.client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: b.name, Key: aws.String(keyOf(p))})
	return object, interpret(err, nil)
}

func (b *bucket) Stat(ctx context.Context, p string) (sdk.FileInfo, error) {
	object, err := b.head(ctx, p)
	if err == nil && aws.ToInt64(object.ContentLength) > 0 {
		return describe(p, object.ContentLength, object.ETag, object.LastModified), nil
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return sdk.FileInfo{}, b.named("stat", p, err)
	}
	// Some tools mark a folder with an empty object of its name.
	switch below, listErr := b.firstKeys(ctx, p); {
	case listErr != nil && (err != nil || !errors.Is(listErr, fs.ErrPermission)):
		return sdk.FileInfo{}, b.named("stat", p, listErr)
	case len(below) > 0 || keyOf(p) == "":
		return sdk.FileInfo{Path: p, IsDir: true}, nil
	case err != nil:
		return sdk.FileInfo{}, b.named("stat", p, err)
	}
	return describe(p, object.ContentLength, object.ETag, object.LastModified), nil
}

// firstKeys returns enough of the keys below a folder to tell whether it has
// any besides the marker that ends in a slash.
func (b *bucket) firstKeys(ctx context.Context, folder string) ([]types.Object, error) {
	page, err := b.client.ListObjectsV2(ctx, &s3.ListObjectsV2Input{Bucket: b.name, Prefix: aws.String(prefixOf(folder)), MaxKeys: aws.Int32(2)})
	if err != nil {
		return nil, interpret(err, nil)
	}
	return page.Contents, nil
}

func (b *bucket) eachPage(ctx context.Context, prefix string, visit func(*s3.ListObjectsV2Output) error) error {
	pages := s3.NewListObjectsV2Paginator(b.client, &s3.ListObjectsV2Input{Bucket: b.name, Prefix: &prefix, Delimiter: aws.String("/")})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err == nil {
			err = visit(page)
		}
		if err != nil {
			return interpret(err, nil)
		}
	}
	return nil
}

func (b *bucket) List(ctx context.Context, folder string) (files []sdk.FileInfo, err error) {
	prefix, marked := prefixOf(folder), false
	add := func(key string, info sdk.FileInfo) error {
		name := strings.TrimSuffix(strings.TrimPrefix(key, prefix), "/")
		if name == "" || name == "." || name == ".." {
			return sdk.Permanent(fmt.Errorf("no path leads to keys that start with %q: rename them", key))
		}
		info.Path = path.Join(folder, name)
		files = append(files, info)
		return nil
	}
	err = b.eachPage(ctx, prefix, func(page *s3.ListObjectsV2Output) (err error) {
		for _, object := range page.Contents {
			if aws.ToString(object.Key) == prefix {
				marked = true
			} else {
				err = errors.Join(err, add(aws.ToString(object.Key), describe("", object.Size, object.ETag, object.LastModified)))
			}
		}
		for _, below := range page.CommonPrefixes {
			err = errors.Join(err, add(aws.ToString(below.Prefix), sdk.FileInfo{IsDir: true}))
		}
		return err
	})
	if err == nil && len(files) == 0 && !marked && prefix != "" {
		err = fs.ErrNotExist
	}
	return files, b.named("list", folder, err)
}

func (b *bucket) Delete(ctx context.Context, p string, recursive bool) error {
	return b.named("delete", p, b.delete(ctx, p, recursive))
}

func (b *bucket) delete(ctx context.Context, p string, recursive bool) error {
	if keyOf(p) == "" {
		return fmt.Errorf("the bucket itself is never deleted (%w)", errors.ErrUnsupported)
	}
	below, err := b.firstKeys(ctx, p)
	switch {
	case err != nil:
		return err
	case len(below) == 0 && recursive:
		err = b.deleteKey(ctx, keyOf(p))
	case len(below) == 0:
		return b.deleteKey(ctx, keyOf(p))
	case len(below) == 1 && aws.ToString(below[0].Key) == prefixOf(p) && !recursive:
		return b.deleteKey(ctx, prefixOf(p))
	case !recursive:
		return fmt.Errorf("the folder is not empty: %w", fs.ErrExist)
	}
	return errors.Join(err, b.deleteAll(ctx, prefixOf(p)))
}

// deleteAll goes folder by folder, since some stores keep those that are left empty.
func (b *bucket) deleteAll(ctx context.Context, prefix string) error {
	err := b.eachPage(ctx, prefix, func(page *s3.ListObjectsV2Output) error {
		for _, below := range page.CommonPrefixes {
			if err := b.deleteAll(ctx, aws.ToString(below.Prefix)); err != nil {
				return err
			}
		}
		doomed := types.Delete{Quiet: aws.Bool(true)}
		for _, object := range page.Contents {
			doomed.Objects = append(doomed.Objects, types.ObjectIdentifier{Key: object.Key})
		}
		if doomed.Objects == nil {
			return nil
		}
		result, err := b.client.DeleteObjects(ctx, &s3.DeleteObjectsInput{Bucket: b.name, Delete: &doomed})
		if err == nil && len(result.Errors) > 0 {
			err = fmt.Errorf("%s: %s", aws.ToString(result.Errors[0].Key), aws.ToString(result.Errors[0].Message))
		}
		return err
	})
	if err != nil {
		return err
	}
	return b.deleteKey(ctx, prefix)
}

func (b *bucket) deleteKey(ctx context.Context, key string) error {
	_, err := b.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: b.name, Key: &key})
	if err = interpret(err, nil); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
