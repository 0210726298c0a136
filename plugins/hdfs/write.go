package hdfs

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"time"

	"github.com/colinmarc/hdfs/v2"

	"github.com/headwater/headwater/sdk/files"
)

// packetSize is the most that one packet to a datanode holds.
const packetSize = 64 << 10

// Create writes under a hidden name and then renames, so that a file appears
// whole or not at all, even if this process is killed.
func (s *storage) Create(ctx context.Context, p string, content io.Reader, exclusive bool) error {
	p = path.Clean(p)
	draft := path.Join(path.Dir(p), files.DraftPrefix+rand.Text())
	if err := s.prepare(ctx, path.Dir(p)); err != nil {
		return named("create", p, err)
	}
	err := s.write(ctx, draft, content)
	if err == nil {
		err = s.rename(ctx, draft, p, !exclusive)
	}
	if err != nil {
		_ = s.Delete(context.WithoutCancel(ctx), draft, false)
	}
	return named("create", p, err)
}

// prepare makes a folder, and checks that files can be written there.
func (s *storage) prepare(ctx context.Context, folder string) error {
	status, err := s.status(ctx, folder)
	if errors.Is(err, fs.ErrNotExist) {
		if err = s.makeFolder(ctx, folder); err == nil {
			status, err = s.status(ctx, folder)
		}
	}
	if status.GetEcPolicy() != nil {
		// The library would write plain blocks where stripes are expected.
		return errErasureCoded
	}
	return err
}

func (s *storage) write(ctx context.Context, p string, content io.Reader) error {
	l, err := layoutOf(s.conf)
	if err != nil {
		return err
	}
	var (
		file   *hdfs.FileWriter
		holder *session
	)
	if err := s.do(ctx, func(c *session) (err error) {
		if holder != nil {
			_ = c.Remove(p) // an earlier try may have lost only its reply
		}
		holder, l.blockSize = c, cmp.Or(l.blockSize, c.defaults.BlockSize)
		if file, err = c.CreateFile(p, cmp.Or(l.replication, c.defaults.Replication), l.blockSize, 0o666&^l.umask); err == nil {
			c.users.Add(1)
		}
		return err
	}); err != nil {
		return err
	}
	defer holder.users.Done()

	if err := fill(ctx, file, content, l.blockSize); err != nil {
		_ = file.Abandon()
		return err
	}
	deadline := time.Now().Add(s.options.Timeout)
	for tries := 0; ; tries++ {
		// The namenode closes a file only once a datanode has reported its last block.
		if err := file.Close(); !hdfs.IsErrReplicating(err) || time.Now().After(deadline) {
			return interpret(err)
		}
		if err := pause(ctx, tries); err != nil {
			return err
		}
	}
}

// fill copies content to a file, and has each block synced to disk before it ends.
func fill(ctx context.Context, file *hdfs.FileWriter, content io.Reader, blockSize int64) error {
	buffer := make([]byte, packetSize)
	for size, ended := int64(0), false; !ended; {
		n, err := content.Read(buffer[:min(packetSize, blockSize-size%blockSize)])
		if ended = errors.Is(err, io.EOF); err != nil && !ended {
			return err
		}
		if err = ctx.Err(); err == nil && n > 0 {
			_, err = file.Write(buffer[:n])
		}
		if size += int64(n); err == nil && (ended || size%blockSize == 0) {
			err = file.Sync()
		}
		if err != nil {
			return fmt.Errorf("at byte %d: %w", size, interpret(err))
		}
	}
	return nil
}
