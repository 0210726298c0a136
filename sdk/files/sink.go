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
	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/files/internal/cells"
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
		_ = j.discard(context.WithoutCancel(ctx), j.removeAll) // the next run sweeps what is left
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
	}
	if swept, err := j.sweep(ctx); err != nil {
		return err
	} else if swept && exists {
		// A folder that held nothing but a dead run's files was that run's own.
		exists = j.Storage.Delete(ctx, j.target, false) != nil
	}
	if !exists {
		return j.stageNew(ctx)
	}
	if j.Mode == sdk.ModeError {
		return errExists
	}
	if _, err := j.admitted(ctx); err != nil {
		return err
	}
	return j.stageWithin(ctx)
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
		err = j.discard(ctx, j.removeStaging)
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
	} else if err == nil {
		j.Owner, err = ownerOf(output.Run)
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
