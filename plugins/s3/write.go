package s3

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"golang.org/x/sync/errgroup"

	"github.com/headwater/headwater/sdk"
)

const (
	// An upload has at most 10,000 parts, so their size doubles after each partsPerSize.
	firstPartSize = 8 << 20
	partsPerSize  = 1000
	// writerKey is the metadata that tells an object's writer from its rivals.
	writerKey = "headwater-writer"
)

// copyPartSize is the most that one request copies. Tests lower it.
var copyPartSize int64 = 1 << 30

// A put is the making of one object.
type put struct {
	*bucket
	key       *string
	metadata  map[string]string
	condition *string // If-None-Match
}

func (b *bucket) newPut(p string, exclusive bool) put {
	w := put{bucket: b, key: aws.String(keyOf(p)), metadata: map[string]string{writerKey: rand.Text()}}
	if exclusive {
		w.condition = aws.String("*")
	}
	return w
}

// outcome interprets the last response of a put. If the reply to one that
// worked is lost, the client's retry finds the object there: its own.
func (w put) outcome(ctx context.Context, err error) error {
	if err = interpret(err, fs.ErrExist); errors.Is(err, fs.ErrExist) {
		if object, _ := w.head(ctx, *w.key); object != nil && object.Metadata[writerKey] == w.metadata[writerKey] {
			return nil
		}
	}
	return err
}

// inParts makes the object from the parts that send uploads, or leaves nothing behind.
func (w put) inParts(ctx context.Context, send func(upload *string) ([]types.CompletedPart, error)) error {
	upload, err := w.client.CreateMultipartUpload(ctx, &s3.CreateMultipartUploadInput{Bucket: w.name, Key: w.key, Metadata: w.metadata})
	if err != nil {
		return err
	}
	parts, err := send(upload.UploadId)
	if err == nil {
		_, err = w.client.CompleteMultipartUpload(ctx, &s3.CompleteMultipartUploadInput{
			Bucket: w.name, Key: w.key, UploadId: upload.UploadId, IfNoneMatch: w.condition,
			MultipartUpload: &types.CompletedMultipartUpload{Parts: parts},
		})
	}
	if err != nil {
		_, _ = w.client.AbortMultipartUpload(context.WithoutCancel(ctx), &s3.AbortMultipartUploadInput{Bucket: w.name, Key: w.key, UploadId: upload.UploadId})
	}
	return err
}

func (b *bucket) Create(ctx context.Context, p string, content io.Reader, exclusive bool) error {
	w := b.newPut(p, exclusive)
	// The buffer grows as it fills, since a partitioned write keeps many small files open.
	first := new(bytes.Buffer)
	_, err := first.ReadFrom(io.LimitReader(content, firstPartSize))
	switch {
	case err != nil:
	case first.Len() < firstPartSize:
		_, err = b.client.PutObject(ctx, &s3.PutObjectInput{
			Bucket: b.name, Key: w.key, Metadata: w.metadata, IfNoneMatch: w.condition, Body: bytes.NewReader(first.Bytes()),
		})
	default:
		err = w.inParts(ctx, func(upload *string) ([]types.CompletedPart, error) { return w.stream(ctx, upload, first, content) })
	}
	return b.named("create", p, w.outcome(ctx, err))
}

// stream uploads each part while it reads the next.
func (w put) stream(ctx context.Context, upload *string, part *bytes.Buffer, rest io.Reader) (parts []types.CompletedPart, err error) {
	for next := new(bytes.Buffer); part.Len() > 0; part, next = next, part {
		number := aws.Int32(int32(len(parts) + 1))
		var sending errgroup.Group
		sending.Go(func() error {
			sent, err := w.client.UploadPart(ctx, &s3.UploadPartInput{
				Bucket: w.name, Key: w.key, UploadId: upload, PartNumber: number, Body: bytes.NewReader(part.Bytes()),
			})
			if err == nil {
				parts = append(parts, types.CompletedPart{PartNumber: number, ETag: sent.ETag})
			}
			return err
		})
		next.Reset()
		_, err := next.ReadFrom(io.LimitReader(rest, firstPartSize<<(*number/partsPerSize)))
		if err := errors.Join(err, sending.Wait()); err != nil {
			return nil, err
		}
	}
	return parts, nil
}

// Rename copies a file within the store and then deletes it.
func (b *bucket) Rename(ctx context.Context, from, to string) error {
	file, err := b.Stat(ctx, from)
	if err != nil {
		return err
	}
	if file.IsDir {
		return b.named("rename", from, fmt.Errorf("S3 cannot move a folder in one step (%w)", errors.ErrUnsupported))
	}
	// Not every store heeds the condition on a copy.
	if _, err = b.head(ctx, to); err == nil {
		err = fs.ErrExist
	} else if errors.Is(err, fs.ErrNotExist) {
		w := b.newPut(to, true)
		err = w.outcome(ctx, w.copy(ctx, file))
	}
	if err != nil {
		return b.named("rename to", to, err)
	}
	return b.named("rename", from, b.deleteKey(ctx, keyOf(from)))
}

func (w put) copy(ctx context.Context, file sdk.FileInfo) error {
	// Stores differ on whether a bare + is a space, so neither is left bare.
	source := *w.name + "/" + strings.NewReplacer("+", "%20", "%2F", "/").Replace(url.QueryEscape(keyOf(file.Path)))
	if file.Size <= copyPartSize {
		_, err := w.client.CopyObject(ctx, &s3.CopyObjectInput{
			Bucket: w.name, Key: w.key, CopySource: &source, IfNoneMatch: w.condition,
			Metadata: w.metadata, MetadataDirective: types.MetadataDirectiveReplace,
		})
		return err
	}
	return w.inParts(ctx, func(upload *string) (parts []types.CompletedPart, err error) {
		for start := int64(0); start < file.Size; start += copyPartSize {
			number := aws.Int32(int32(len(parts) + 1))
			copied, err := w.client.UploadPartCopy(ctx, &s3.UploadPartCopyInput{
				Bucket: w.name, Key: w.key, UploadId: upload, PartNumber: number, CopySource: &source,
				CopySourceRange: aws.String(fmt.Sprintf("bytes=%d-%d", start, min(start+copyPartSize, file.Size)-1)),
			})
			if err != nil {
				return nil, err
			}
			parts = append(parts, types.CompletedPart{PartNumber: number, ETag: copied.CopyPartResult.ETag})
		}
		return parts, nil
	})
}
