// Package checkpoint stores a dataset in a folder on any Storage.
//
// Each partition is an Arrow IPC file. The manifest, written last, lists the
// files with a CRC-32C of every 4 MiB, so that no byte of a half-written or
// damaged checkpoint is ever decoded. The manifest is one line of JSON, and
// then a line with that line's own CRC-32C in hexadecimal.
package checkpoint

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/internal/frame"
	"github.com/headwater/headwater/internal/seal"
	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
)

const (
	// Format is the name under which a read opens a checkpoint.
	Format = "checkpoint"
	// Suffix ends the name of a checkpoint's folder.
	Suffix = "." + Format

	manifestName = "_manifest.json"
	partPrefix   = "part-"
	version      = 1
	// maxManifest is enough for a checkpoint of 80 TB.
	maxManifest = 256 << 20
)

var errTooLarge = sdk.Permanent(fmt.Errorf("%s is over the limit of %d MiB", manifestName, maxManifest>>20))

// A Folder is where one checkpoint is kept.
type Folder struct {
	Storage sdk.Storage
	Path    string
}

// A File is one partition.
type File struct {
	Name      string   `json:"name"`
	Rows      int64    `json:"rows"`
	Size      int64    `json:"size"`
	Checksums []uint32 `json:"crc32c"`
}

type manifest struct {
	Version int    `json:"version"`
	Schema  []byte `json:"schema"` // an Arrow IPC stream without batches
	Files   []File `json:"files"`
}

func checksum(crc uint32, data []byte) uint32 {
	return crc32.Update(crc, crc32.MakeTable(crc32.Castagnoli), data)
}

// Commit makes files, one a partition, the checkpoint.
func (f Folder) Commit(ctx context.Context, schema *arrow.Schema, files []File) error {
	line, err := json.Marshal(manifest{Version: version, Schema: frame.MarshalSchema(schema), Files: files})
	if err != nil {
		return err
	}
	content := seal.Line(line)
	if len(content) > maxManifest {
		return errTooLarge
	}
	return f.Storage.Create(ctx, path.Join(f.Path, manifestName), bytes.NewReader(content), false)
}

// Sweep deletes the files of other attempts than those committed. None may still be running.
func (f Folder) Sweep(ctx context.Context, files []File) error {
	keep := map[string]bool{manifestName: true}
	for _, file := range files {
		keep[file.Name] = true
	}
	entries, err := f.Storage.List(ctx, f.Path)
	for _, entry := range entries {
		if !keep[path.Base(entry.Path)] {
			err = errors.Join(err, f.Storage.Delete(ctx, entry.Path, false))
		}
	}
	return err
}

// Open returns the schema and the files of a complete checkpoint.
func (f Folder) Open(ctx context.Context) (*arrow.Schema, []File, error) {
	content, err := f.readManifest(ctx)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil, fmt.Errorf("there is no complete checkpoint here: %w", err)
	} else if err != nil {
		return nil, nil, err
	}
	return parseManifest(content)
}

func parseManifest(content []byte) (*arrow.Schema, []File, error) {
	line, intact := seal.Open(content)
	var m manifest
	err := json.Unmarshal(line, &m)
	switch {
	case err == nil && m.Version > version:
		return nil, nil, sdk.Permanent(fmt.Errorf("the checkpoint has format version %d, and this Headwater reads up to %d: upgrade it", m.Version, version))
	case err != nil, !intact, m.Version < 1, slices.ContainsFunc(m.Files, File.isImpossible):
		return nil, nil, damaged(manifestName)
	}
	schema, err := frame.UnmarshalSchema(m.Schema)
	if err == nil {
		schema, err = column.LogicalSchema(schema)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("%w: %w", damaged(manifestName), err)
	}
	return schema, m.Files, nil
}

func (f File) isImpossible() bool {
	return !strings.HasPrefix(f.Name, partPrefix) || strings.Contains(f.Name, "/") ||
		f.Rows < 0 || f.Size <= 0 || int64(len(f.Checksums)) != (f.Size-1)/spanSize+1
}

func (f Folder) readManifest(ctx context.Context) ([]byte, error) {
	info, err := f.Storage.Stat(ctx, path.Join(f.Path, manifestName))
	if err != nil {
		return nil, err
	}
	if info.Size > maxManifest {
		return nil, errTooLarge
	}
	r, err := f.Storage.Read(ctx, info, 0, info.Size)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return io.ReadAll(r)
}

func damaged(name string) error {
	return sdk.Permanent(fmt.Errorf("the checkpoint is damaged: %s is not as it was written", name))
}
