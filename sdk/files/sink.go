package files

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/files/internal/cells"
	"github.com/headwater/headwater/sdk/files/internal/codec"
	"github.com/headwater/headwater/sdk/sqltext"
)

// NewSink returns a Sink that writes a folder of files with e, on each target's
// Storage. It reads with d the schema of files that new ones are to join. It is
// also [sdk.Configurable].
func NewSink(e Encoder, d Decoder) sdk.Sink { return &sink{encoder: e, decoder: d} }

type sink struct {
	encoder Encoder
	decoder Decoder
}

func (s *sink) Options() any { return optionsOf(s.encoder) }

// A layout says which columns name folders, and which go into the files.
type layout struct {
	keys, data []int
	schema     *arrow.Schema // of the files
	suffix     string
}

func (s *sink) layoutOf(output sdk.Output) (l layout, err error) {
	defer func() { err = sdk.Permanent(err) }()
	if !slices.Contains(sdk.Modes, output.Mode) {
		return l, fmt.Errorf("the mode %q is not one of %v", output.Mode, sdk.Modes)
	}
	fields := output.Schema.Fields()
	for _, name := range output.PartitionBy {
		at := slices.IndexFunc(fields, func(f arrow.Field) bool { return f.Name == name })
		switch {
		case at < 0:
			return l, fmt.Errorf("partition_by names %s, which is not a column", name)
		case slices.Contains(l.keys, at):
			return l, fmt.Errorf("partition_by names %s twice", name)
		case name == "" || !cells.IsText(fields[at].Type):
			return l, fmt.Errorf("partition_by: the %s column %q cannot name a folder", sqltext.TypeName(fields[at].Type), name)
		}
		l.keys = append(l.keys, at)
	}
	var data []arrow.Field
	for i, f := range fields {
		if !slices.Contains(l.keys, i) {
			l.data, data = append(l.data, i), append(data, f)
		}
	}
	if len(data) == 0 {
		return l, errors.New("no column is left for the files, apart from those of partition_by")
	}
	l.schema = arrow.NewSchema(data, nil)
	l.suffix, err = s.encoder.Suffix(l.schema, output.Options)
	return l, err
}

func (s *sink) Check(_ context.Context, output sdk.Output) error {
	if _, _, p := sdk.SplitURL(output.URL); p == "" {
		return sdk.Permanent(errors.New("the URL to write is empty"))
	}
	_, err := s.layoutOf(output)
	return err
}

func (s *sink) Begin(ctx context.Context, output sdk.Output) ([]byte, error) {
	if err := s.Check(ctx, output); err != nil {
		return nil, err
	}
	j, err := s.newJob(output)
	if err != nil {
		return nil, err
	}
	if err := j.begin(ctx); err != nil {
		_ = j.discard(context.WithoutCancel(ctx)) // the next run sweeps what is left
		return nil, j.failure(err)
	}
	return encode(j.staging), nil
}

func (j *job) begin(ctx context.Context) error {
	info, err := j.Storage.Stat(ctx, j.target)
	exists := err == nil
	switch {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return err
	case exists && !info.IsDir:
		return refusal("it is a file, and an output is a folder")
	case exists:
		if err := j.await(ctx, j.journalPath(), j.finishJournal); err != nil {
			return err
		}
	}
	if swept := j.sweep(ctx); swept && exists {
		// A folder that held nothing but a dead run's files was that run's own.
		exists = j.Storage.Delete(ctx, j.target, false) != nil
	}
	if exists {
		if j.Mode == sdk.ModeError {
			return errExists
		}
		old, err := j.survey(ctx)
		if err == nil {
			err = j.admit(ctx, old)
		}
		if err != nil {
			return err
		}
	}
	return j.stage(ctx, exists)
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

func (s *sink) Commit(ctx context.Context, output sdk.Output, receipts [][]byte) error {
	j, err := s.newJob(output)
	if err != nil {
		return err
	}
	var parts []part
	for _, receipt := range receipts {
		some, err := decode[[]part](receipt)
		if err != nil {
			return j.failure(err)
		}
		parts = append(parts, some...)
	}
	return j.failure(j.commit(ctx, parts))
}

// Abort cannot undo a commit that has written its journal, and finishes it instead.
func (s *sink) Abort(ctx context.Context, output sdk.Output) error {
	j, err := s.newJob(output)
	if err != nil {
		return err
	}
	resumed, err := j.resume(ctx)
	if err == nil {
		err = j.discard(ctx)
	}
	if err == nil && resumed {
		err = sdk.Permanent(errors.New("the commit had already begun, and has been finished: the new output is in place"))
	}
	return j.failure(err)
}

// A job is one write of a target, as one call of the sink sees it.
type job struct {
	sdk.Output
	*sink
	layout
	staging
	target string
}

func (s *sink) newJob(output sdk.Output) (j *job, err error) {
	if output.Storage == nil {
		return nil, sdk.Permanent(fmt.Errorf("%s is not on a file system", output.URL))
	}
	j = &job{Output: output, sink: s, target: pathOf(output.URL)}
	if j.layout, err = s.layoutOf(output); err == nil && len(output.State) > 0 {
		j.staging, err = decode[staging](output.State)
	} else {
		j.Owner = ownerOf(output.Run)
	}
	return j, err
}

func (j *job) failure(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("write %s: %w", j.URL, err)
}

func (j *job) replacesAll() bool {
	return j.Mode == sdk.ModeOverwrite || j.Mode == sdk.ModeOverwriteAll
}

// isPlaceholder reports whether a file only kept the schema of an empty result.
func isPlaceholder(p string) bool {
	name := path.Base(p)
	return strings.HasPrefix(name, partPrefix) && strings.Contains(name, placeholderMark)
}

// keyOf returns the same text for all spellings of one partition's folders.
func (j *job) keyOf(folders string) string {
	var text []byte
	for i, k := range parseKeys(folders) {
		value := []byte(k.value)
		if i < len(j.keys) && !k.null {
			if v := column.New(j.Schema.Field(j.keys[i]).Type); k.appendTo(v) == nil {
				value = sqltext.Formatter(v)(nil, 0)
			}
		}
		text = fmt.Appendf(text, "%q %q %t", strings.ToLower(k.name), value, k.null)
	}
	return string(text)
}
