package sdk

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/rows"
	"github.com/headwater/headwater/sdk/sqltext"
)

// A Writer stores Go values of type R, and [NewSink] makes it a [Sink], whose
// promises its methods keep. Like a [Table], it is a struct of options, and one
// type may be both.
type Writer[R any] interface {
	// Stage stores one attempt's rows where no reader sees them, and returns a
	// receipt that lets Commit find them.
	Stage(ctx context.Context, attempt Attempt, rows iter.Seq2[R, error]) (receipt []byte, err error)
	// Commit publishes the attempts whose receipts are given, as output.Mode
	// says, and discards the others.
	Commit(ctx context.Context, output Output, receipts [][]byte) error
	// Abort discards every attempt.
	Abort(ctx context.Context, output Output) error
}

// NewSink returns the Sink of a writer. It refuses an output in any but the given
// modes, or whose columns are not those of R. It panics if R cannot be stored.
func NewSink[R any](writer Writer[R], mode Mode, more ...Mode) Sink {
	return writerSink[R]{newPrototype(writer), mustCodec[R](), append([]Mode{mode}, more...)}
}

type writerSink[R any] struct {
	prototype[Writer[R]]
	rows  *rows.Codec[R]
	modes []Mode
}

func (s writerSink[R]) Check(_ context.Context, output Output) error {
	switch {
	case !slices.Contains(s.modes, output.Mode):
		return Permanent(fmt.Errorf("%s cannot be written in the mode %s; choose from %s", output.URL, output.Mode, s.modes))
	case len(output.PartitionBy) > 0:
		return Permanent(fmt.Errorf("%s cannot be partitioned; leave out partition_by", output.URL))
	}
	if _, err := s.positions(output); err != nil {
		return err
	}
	_, err := s.with(output.Options)
	return err
}

// positions returns where each column of an R is in the output.
func (s writerSink[R]) positions(output Output) (positions []int, err error) {
	want, have := s.rows.Schema.Fields(), output.Schema.Fields()
	for _, w := range want {
		positions = append(positions, slices.IndexFunc(have, func(h arrow.Field) bool { return h.Name == w.Name && arrow.TypeEqual(h.Type, w.Type) }))
	}
	if len(have) != len(want) || slices.Contains(positions, -1) {
		err = fmt.Errorf("%s takes rows of %s, not %s; select and CAST the columns", output.URL, sqltext.TypeName(arrow.StructOf(want...)), sqltext.TypeName(arrow.StructOf(have...)))
	}
	return positions, Permanent(err)
}

func (s writerSink[R]) Begin(ctx context.Context, output Output) ([]byte, error) {
	return nil, s.Check(ctx, output)
}

func (s writerSink[R]) Write(ctx context.Context, attempt Attempt, batches iter.Seq2[*column.Batch, error]) ([]byte, error) {
	writer, err := s.with(attempt.Options)
	if err != nil {
		return nil, err
	}
	positions, err := s.positions(attempt.Output)
	if err != nil {
		return nil, err
	}
	var failure error // kept, so that a writer that ignores it cannot lose rows
	receipt, err := writer.Stage(ctx, attempt, func(yield func(R, error) bool) {
		var values []R
		for b, err := range batches {
			if failure = err; err == nil {
				values, err = s.rows.Rows(values, &column.Batch{Len: b.Len, Columns: b.Pick(nil, positions)})
				failure = Permanent(err)
			}
			if failure != nil {
				yield(*new(R), failure)
				return
			}
			for _, value := range values {
				if !yield(value, nil) {
					return
				}
			}
		}
	})
	if failure != nil {
		return nil, failure
	}
	return receipt, err
}

func (s writerSink[R]) Commit(ctx context.Context, output Output, receipts [][]byte) error {
	writer, err := s.with(output.Options)
	if err != nil {
		return err
	}
	return writer.Commit(ctx, output, receipts)
}

func (s writerSink[R]) Abort(ctx context.Context, output Output) error {
	writer, err := s.with(output.Options)
	if err != nil {
		return err
	}
	return writer.Abort(ctx, output)
}
