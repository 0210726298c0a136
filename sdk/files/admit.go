package files

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/files/internal/codec"
)

// admitted returns what the target holds, if the mode can be applied to that.
func (j *job) admitted(ctx context.Context) (*survey, error) {
	old, err := j.survey(ctx)
	if err != nil {
		return nil, err
	}
	return old, j.admit(ctx, old)
}

var errExists = refusal("it already exists: choose another, or set mode to append or overwrite")

// A refusal is [fs.ErrExist] in other words: the target holds something in the way.
type refusal string

func (r refusal) Error() string { return string(r) }
func (refusal) Unwrap() error   { return fs.ErrExist }

// admit reports why the mode cannot be applied to what the target holds.
func (j *job) admit(ctx context.Context, old *survey) error {
	if j.Mode == sdk.ModeError && old.entries > 0 {
		return errExists
	}
	if j.Mode != sdk.ModeAppend && old.foreign != "" {
		return refusal(fmt.Sprintf("it holds %s, which is no part of a table: move that away, or write elsewhere", urlOf(j.URL, old.foreign)))
	}
	if j.replacesAll() {
		return nil
	}
	l := &listing{target: j.Target}
	if err := l.gather(ctx); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	existing := slices.DeleteFunc(l.files, func(f *File) bool { return isPlaceholder(f.Path) })
	if len(existing) == 0 {
		return nil
	}
	table, err := newKeyTable(existing)
	if err != nil {
		return err
	}
	if !slices.EqualFunc(table.names, j.PartitionBy, strings.EqualFold) {
		return refusal(fmt.Sprintf("it is partitioned by %v, but partition_by is %v: make them agree, or use the mode overwrite_all", table.names, j.PartitionBy))
	}
	if j.Mode == sdk.ModeOverwritePartitions && len(j.PartitionBy) == 0 {
		return nil
	}
	if err := j.checkJoin(ctx, existing); err != nil {
		return fmt.Errorf("the new rows cannot join those that it holds: %w", err)
	}
	return nil
}

// checkJoin compares the new files with the first and the last of the old.
func (j *job) checkJoin(ctx context.Context, existing []*File) error {
	existing = slices.Compact([]*File{existing[0], existing[len(existing)-1]})
	have, want := codec.FormatSuffix(existing[0].Path), codec.FormatSuffix(j.suffix)
	if !strings.HasPrefix(have, want) && !strings.HasPrefix(want, have) { // as .json is to .jsonl
		return refusal(fmt.Sprintf("%s is not a %s file", existing[0].URL, want))
	}
	old, err := schemaOf(ctx, j.decoder, existing, j.Target.Options)
	if err != nil {
		return err
	}
	old = arrow.NewSchema(slices.DeleteFunc(old.Fields(), func(f arrow.Field) bool { return slices.Contains(j.PartitionBy, f.Name) }), nil)
	if a, ok := j.encoder.(Appender); ok {
		return sdk.Permanent(a.CheckAppend(old, j.schema))
	}
	if err := SameColumns(old, j.schema); err != nil {
		return err
	}
	_, err = MergeSchemas([]string{existing[0].URL, "the new rows"}, []*arrow.Schema{old, j.schema})
	return err
}

// SameColumns reports a column name that only one of two schemas has.
func SameColumns(existing, added *arrow.Schema) error {
	if at := slices.Index(MatchFields(existing.Fields(), added.Fields()), -1); at >= 0 {
		return refusal("they lack the column " + existing.Field(at).Name)
	}
	if at := slices.Index(MatchFields(added.Fields(), existing.Fields()), -1); at >= 0 {
		return refusal("they have the new column " + added.Field(at).Name)
	}
	return nil
}
