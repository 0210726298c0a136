package task

import (
	"context"
	"errors"
	"fmt"

	"github.com/headwater/headwater/engine/internal/checkpoint"
	"github.com/headwater/headwater/engine/internal/host"
	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
)

// Folder opens the storage that holds the checkpoint.
func (k *Checkpoint) Folder(ctx context.Context, plugins *host.Host) (checkpoint.Folder, error) {
	storage, path, err := plugins.Storage(ctx, k.URL, k.Settings)
	return checkpoint.Folder{Storage: storage, Path: path}, err
}

// checkpointFile returns a partition's file, if this attempt or an earlier task wrote one.
func (c *Context) checkpointFile(n *Node, partition int) (checkpoint.File, bool) {
	if n.Checkpoint == nil {
		return checkpoint.File{}, false
	}
	for _, written := range c.Result.Checkpointed {
		if written.Node == n.ID && written.Partition == partition {
			return written.File, true
		}
	}
	file, ok := n.Checkpoint.Files[partition]
	return file, ok
}

// ReadCheckpoint emits one file of a checkpoint.
func (c *Context) ReadCheckpoint(k *Checkpoint, file checkpoint.File, emit Emit) error {
	folder, err := k.Folder(c, c.Worker.Plugins)
	if err != nil {
		return err
	}
	c.Result.Counters[sdk.BytesRead] += file.Size
	var downstream error
	emit = c.Receiving(emit)
	err = folder.Read(c, file, func(b *column.Batch) error {
		downstream = emit(b)
		return downstream
	})
	if err != nil && downstream == nil {
		return fmt.Errorf("%s: %w", host.Redact(k.URL), err)
	}
	return err
}

// writeCheckpoint writes a partition as it passes. All of it is written even if
// the operators downstream stop early.
func (c *Context) writeCheckpoint(n *Node, partition int, emit Emit) error {
	folder, err := n.Checkpoint.Folder(c, c.Worker.Plugins)
	if err != nil {
		return err
	}
	var (
		stop          *Stop
		rows, writing error // of the operators on either side, and of the file
	)
	file, err := folder.Write(c, partition, n.Schema, func(write Emit) error {
		rows = c.readCached(n, partition, func(b *column.Batch) error {
			if writing = write(b); writing != nil || stop != nil {
				return writing
			}
			if err := emit(b); !errors.As(err, &stop) {
				return err
			}
			return nil
		})
		return rows
	})
	if err != nil && (rows == nil || writing != nil) {
		return fmt.Errorf("checkpoint %s: %w", host.Redact(n.Checkpoint.URL), err)
	} else if err != nil {
		return err
	}
	c.Result.Checkpointed = append(c.Result.Checkpointed, Checkpointed{n.ID, partition, file})
	if stop != nil {
		return stop
	}
	return nil
}
