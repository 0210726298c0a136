package s3

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/headwater/headwater/sdk"
)

// maxResumes is how often in a row a response may break off without a byte.
const maxResumes = 3

func (b *bucket) Read(ctx context.Context, file sdk.FileInfo, offset, length int64) (io.ReadCloser, error) {
	if length == 0 {
		return http.NoBody, nil
	}
	r := &reader{bucket: b, ctx: ctx, file: file, offset: offset, end: offset + length}
	if err := r.request(); err != nil {
		return nil, err
	}
	return r, nil
}

// A reader streams a range, and asks for the rest when a response breaks off,
// as one does while a slow consumer leaves it idle.
type reader struct {
	bucket      *bucket
	ctx         context.Context
	file        sdk.FileInfo
	offset, end int64
	body        io.ReadCloser
}

func (r *reader) request() error {
	object, err := r.bucket.client.GetObject(r.ctx, &s3.GetObjectInput{
		Bucket: r.bucket.name, Key: aws.String(keyOf(r.file.Path)),
		IfMatch: etagOf(r.file), Range: aws.String(fmt.Sprintf("bytes=%d-%d", r.offset, r.end-1)),
	})
	switch err = interpret(err, sdk.ErrChanged); {
	case errors.Is(err, fs.ErrNotExist):
		err = fmt.Errorf("%w: it is gone", sdk.ErrChanged)
	case err != nil:
	case aws.ToInt64(object.ContentLength) != r.end-r.offset:
		_ = object.Body.Close()
		err = fmt.Errorf("the store answered with %d bytes, where %d were asked for", aws.ToInt64(object.ContentLength), r.end-r.offset)
	default:
		r.body = object.Body
	}
	return r.bucket.named("read", r.file.Path, err)
}

func (r *reader) Read(p []byte) (int, error) {
	for resumes := 0; r.offset < r.end; resumes++ {
		n, err := r.body.Read(p)
		if r.offset += int64(n); n > 0 || err == nil {
			return n, nil
		}
		if resumes == maxResumes {
			return 0, r.bucket.named("read", r.file.Path, fmt.Errorf("the response keeps breaking off at byte %d: %w", r.offset, err))
		}
		_ = r.body.Close()
		if err := r.request(); err != nil {
			return 0, err
		}
	}
	return 0, io.EOF
}

func (r *reader) Close() error { return r.body.Close() }
