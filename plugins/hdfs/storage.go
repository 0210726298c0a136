package hdfs

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"path"
	"strconv"
	"strings"
	"sync"

	"github.com/colinmarc/hdfs/v2"
	"google.golang.org/protobuf/proto"

	"github.com/headwater/headwater/sdk"
)

type storage struct {
	*cluster
	locations recent[sdk.FileInfo, []sdk.Block]
	stretches recent[stretchKey, *stretch]
	failures  sync.Map // when a read from a datanode last failed, by its address
}

// The version of a closed file is its inode, time and length. That of an open
// file, which may grow, is its inode and one of these.
const (
	versionOpen       = "-open"
	versionUnmeasured = "-unmeasured"
)

func inodeOf(status *hdfs.FileStatus) string { return strconv.FormatUint(status.GetFileId(), 10) }

func closedVersion(status *hdfs.FileStatus) string {
	return fmt.Sprintf("%d-%d-%d", status.GetFileId(), status.GetModificationTime(), status.GetLength())
}

func isDir(status *hdfs.FileStatus) bool { return status.GetFileType().String() == "IS_DIR" }

func named(op, p string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: p, Err: err}
}

func (s *storage) status(ctx context.Context, p string) (status *hdfs.FileStatus, err error) {
	err = s.do(ctx, func(c *session) error {
		response, err := call(c.Client, "getFileInfo", fields{"src": path.Clean(p)})
		if err != nil {
			return err
		}
		if status = response.get("fs").Message().Interface().(*hdfs.FileStatus); status == nil {
			return fs.ErrNotExist
		}
		return nil
	})
	return status, err
}

func (s *storage) Stat(ctx context.Context, p string) (sdk.FileInfo, error) {
	status, err := s.status(ctx, p)
	if err == nil && !isDir(status) {
		var listed []*hdfs.FileStatus
		if listed, err = s.listing(ctx, p); len(listed) == 1 && len(listed[0].GetPath()) == 0 {
			status = listed[0]
		}
	}
	if err != nil {
		return sdk.FileInfo{}, named("stat", p, err)
	}
	return s.describe(ctx, p, status), nil
}

func (s *storage) List(ctx context.Context, folder string) ([]sdk.FileInfo, error) {
	listed, err := s.listing(ctx, folder)
	files := make([]sdk.FileInfo, len(listed))
	for i, status := range listed {
		if len(status.GetPath()) == 0 {
			return nil, named("list", folder, sdk.Permanent(errors.New("it is a file, not a folder")))
		}
		files[i] = s.describe(ctx, path.Join(folder, string(status.GetPath())), status)
	}
	return files, named("list", folder, err)
}

// listing returns the entries of a folder, or a file itself. It asks for block
// locations because only they tell whether a file is open.
func (s *storage) listing(ctx context.Context, p string) (listed []*hdfs.FileStatus, err error) {
	for after, more := []byte{}, true; more; {
		err := s.do(ctx, func(c *session) error {
			response, err := call(c.Client, "getListing", fields{"src": path.Clean(p), "startAfter": after, "needLocation": true})
			if err != nil {
				return err
			}
			page := reply{response.get("dirList").Message()}
			if !page.IsValid() {
				return fs.ErrNotExist
			}
			entries := page.get("partialListing").List()
			for i := range entries.Len() {
				status := entries.Get(i).Message().Interface().(*hdfs.FileStatus)
				if status.Locations != nil {
					status.Locations.Blocks = nil // a large folder's would fill memory
				}
				listed, after = append(listed, status), status.GetPath()
			}
			more = entries.Len() > 0 && page.get("remainingEntries").Uint() > 0
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return listed, nil
}

func (s *storage) describe(ctx context.Context, p string, status *hdfs.FileStatus) sdk.FileInfo {
	info := sdk.FileInfo{
		Path: p, IsDir: isDir(status), Size: int64(status.GetLength()),
		BlockSize: int64(status.GetBlocksize()), Version: closedVersion(status),
	}
	if !status.GetLocations().GetUnderConstruction() {
		return info
	}
	if size, err := s.measure(ctx, p); err == nil {
		info.Size, info.Version = max(info.Size, size), inodeOf(status)+versionOpen
	} else {
		// The listing may be for other files' sake, so the error waits for a
		// read, which an empty file would never get.
		info.Size, info.Version = max(info.Size, 1), inodeOf(status)+versionUnmeasured
	}
	return info
}

// measure returns the length of an open file, of whose last block only the
// datanodes know how much has been flushed.
func (s *storage) measure(ctx context.Context, p string) (size int64, err error) {
	var file *hdfs.FileReader
	if err := s.do(ctx, func(c *session) (err error) {
		file, err = c.Open(path.Clean(p))
		return err
	}); err != nil {
		return 0, err
	}
	defer file.Close()
	status := file.Stat().Sys().(*hdfs.FileStatus)
	known := int64(status.GetLength())
	// The library asks for the blocks up to this length, which may leave out the last.
	status.Length = proto.Uint64(math.MaxInt64)
	if _, err := file.Read(nil); err != nil && !strings.Contains(err.Error(), "ReplicaNotFoundException") {
		return 0, interpret(err)
	}
	if flushed := flushedLength(file); flushed > 0 {
		return flushed, nil
	}
	// The last block has no bytes yet, or the file has just been closed.
	status, err = s.status(ctx, p)
	return max(known, int64(status.GetLength())), err
}

func (s *storage) Rename(ctx context.Context, from, to string) error {
	from, to = path.Clean(from), path.Clean(to)
	err := s.rename(ctx, from, to, false)
	if errors.Is(err, fs.ErrNotExist) {
		// Either the source is missing, or the target's folder.
		if _, err = s.status(ctx, from); err == nil {
			if err = s.makeFolder(ctx, path.Dir(to)); err == nil {
				err = s.rename(ctx, from, to, false)
			}
		}
	}
	return named("rename", from+" to "+to, err)
}

func (s *storage) rename(ctx context.Context, from, to string, replace bool) error {
	defer s.stretches.forget()
	tries := 0
	err := s.do(ctx, func(c *session) error {
		tries++
		_, err := call(c.Client, "rename2", fields{"src": from, "dst": to, "overwriteDest": replace})
		return err
	})
	if tries > 1 && errors.Is(err, fs.ErrNotExist) {
		// An earlier try may have moved it, and lost only its reply.
		if _, targetErr := s.status(ctx, to); targetErr == nil {
			return nil
		}
	}
	return err
}

func (s *storage) makeFolder(ctx context.Context, p string) error {
	l, err := layoutOf(s.conf)
	if err != nil {
		return err
	}
	err = s.do(ctx, func(c *session) error { return c.MkdirAll(p, 0o777&^l.umask) })
	if errors.Is(err, fs.ErrExist) {
		return sdk.Permanent(fmt.Errorf("%s is a file, not a folder", p))
	}
	return err
}

func (s *storage) Delete(ctx context.Context, p string, recursive bool) error {
	defer s.stretches.forget()
	err := s.do(ctx, func(c *session) error {
		_, err := call(c.Client, "delete", fields{"src": path.Clean(p), "recursive": recursive})
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return named("delete", p, err)
}
