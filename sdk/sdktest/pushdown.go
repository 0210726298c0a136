package sdktest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/sqltext"
)

func (c *sourceCheck) columns() error {
	backwards := slices.Clone(c.whole.Columns)
	slices.Reverse(backwards)
	var violations []error
	for _, names := range slices.AppendSeq([][]string{nil, backwards}, slices.Chunk(c.whole.Columns, 1)) {
		scan := c.whole
		scan.Columns = names
		if err := c.gives(scan, project(c.rows, names)); err != nil {
			violations = append(violations, fmt.Errorf("with the columns %q: %w", names, err))
		}
	}
	return c.conclude(violations)
}

func (c *sourceCheck) limits() error {
	var violations []error
	all := lines(c.rows)
	for _, limit := range []int{1, c.rows.Len/2 + 1, c.rows.Len, c.rows.Len + 1} {
		scan := c.cut(several)
		scan.Limit = int64(limit)
		err := c.planned(scan, func(p planned) error {
			got, err := c.read(c.source, p, p.Partitions...)
			switch {
			case err != nil || c.changing:
				return err
			case got.Len < min(limit, c.rows.Len):
				return fmt.Errorf("only %d rows came, of %d", got.Len, c.rows.Len)
			}
			return surplus(lines(got), all, extraRows)
		})
		if err != nil {
			violations = append(violations, fmt.Errorf("with the limit %d: %w", limit, err))
		}
	}
	return c.conclude(violations)
}

func (c *sourceCheck) filters() error {
	return c.planned(c.whole, func(unfiltered planned) error {
		var violations []error
		for _, filters := range conditions(c.rows) {
			if err := c.filter(filters, unfiltered); err != nil {
				violations = append(violations, fmt.Errorf("where %s: %w", describe(sdk.Filter{Op: sdk.And, Operands: filters}), err))
			}
		}
		return c.conclude(violations)
	})
}

// filter runs a scan as the engine does: the source is handed the filters that it
// took on, and asked for a filter's column only if the engine has to apply it.
func (c *sourceCheck) filter(filters []sdk.Filter, unfiltered planned) error {
	scan := c.whole
	scan.Filters, scan.Columns = filters, withColumnsOf(filters, c.whole.Columns[0])
	want, err := passing(c.rows, filters)
	if err != nil {
		return err
	}
	return c.planned(scan, func(p planned) error {
		var rest []sdk.Filter
		p.scan.Filters = nil
		for i, pushdown := range p.Filters {
			if pushdown != sdk.Unapplied {
				p.scan.Filters = append(p.scan.Filters, filters[i])
			}
			if pushdown != sdk.Exact {
				rest = append(rest, filters[i])
			}
		}
		if len(p.scan.Filters) == 0 && p.samePartitions(unfiltered) {
			return nil // the filters change nothing that Compute is given
		}
		p.scan.Columns = withColumnsOf(rest, c.whole.Columns[0])
		got, err := c.read(c.source, p, p.Partitions...)
		if err == nil {
			got, err = passing(got, rest)
		}
		if err != nil || c.changing {
			return err
		}
		if err := compareRows(got, project(want, p.scan.Columns)); err != nil || len(rest) > 0 || want.Len == 0 {
			return err
		}
		// With no condition left for it, the engine passes a limit on.
		p.scan.Limit = int64(want.Len)
		if got, err = c.read(c.source, p, p.Partitions...); err == nil && got.Len != want.Len {
			err = fmt.Errorf("%d rows came under a limit of %d; apply a limit after the filters", got.Len, want.Len)
		}
		return err
	})
}

func withColumnsOf(filters []sdk.Filter, name string) []string {
	return sdk.Filter{Operands: append([]sdk.Filter{{Column: name}}, filters...)}.Columns()
}

// passing returns the rows of b that the engine would keep.
func passing(b *column.Batch, filters []sdk.Filter) (*column.Batch, error) {
	if len(filters) == 0 || b.Len == 0 {
		return b, nil
	}
	match, err := sdk.Filter{Op: sdk.And, Operands: filters}.Matcher()
	if err != nil {
		return nil, err
	}
	return column.NewBatch(b.Schema).Take(b, match(b).Rows(nil, b.Len)), nil
}

// conditions returns sets of filters that try every test on every flat column,
// with values that the column has, and some combinations.
func conditions(rows *column.Batch) (sets [][]sdk.Filter) {
	add := func(filters ...sdk.Filter) { sets = append(sets, filters) }
	join := func(op sdk.FilterOp, operands ...sdk.Filter) sdk.Filter {
		return sdk.Filter{Op: op, Operands: operands}
	}
	var previous *sdk.Filter // on another column
	for i, v := range rows.Columns {
		if kind := column.KindOf(v.Type); kind == column.Nested || kind == column.Opaque || kind == column.Float16 || kind == column.Decimal256 {
			continue
		}
		name := rows.Schema.Field(i).Name
		test := func(op sdk.FilterOp, rows ...int32) sdk.Filter {
			values := column.New(v.Type).Take(v, rows).Plain(column.New(v.Type))
			values.Valid = nil
			return sdk.Filter{Op: op, Column: name, Values: values}
		}
		isNull := sdk.Filter{Op: sdk.IsNull, Column: name}
		add(isNull)
		add(sdk.Filter{Op: sdk.IsNotNull, Column: name})
		sorted := sortedRows(v)
		if len(sorted) == 0 {
			continue
		}
		least, middle, greatest := sorted[0], sorted[len(sorted)/2], sorted[len(sorted)-1]
		for _, op := range []sdk.FilterOp{sdk.Equal, sdk.NotEqual, sdk.Less, sdk.LessOrEqual, sdk.Greater, sdk.GreaterOrEqual} {
			add(test(op, middle))
		}
		add(test(sdk.LessOrEqual, least))
		add(test(sdk.GreaterOrEqual, greatest))
		add(test(sdk.In, least, greatest))
		add(test(sdk.NotIn, least, middle))
		add(test(sdk.Greater, least), test(sdk.Less, greatest))
		add(test(sdk.Equal, least), test(sdk.Equal, greatest))
		add(join(sdk.Or, isNull, test(sdk.Equal, middle)))
		if previous != nil {
			add(*previous, test(sdk.GreaterOrEqual, middle))
			add(join(sdk.Or, join(sdk.And, *previous, test(sdk.Less, middle)), test(sdk.Equal, greatest)), test(sdk.NotEqual, least))
		}
		previous = new(test(sdk.LessOrEqual, middle))
		if v.Type.ID() == arrow.STRING {
			// The last two are wildcards and a quote to a source that pastes them into SQL.
			letters := []rune(string(v.Bytes(int(middle))))
			for _, prefix := range []string{string(letters[:(len(letters)+1)/2]), "_%", "'"} {
				values := column.New(v.Type)
				values.AppendString(prefix)
				add(sdk.Filter{Op: sdk.StartsWith, Column: name, Values: values})
				add(sdk.Filter{Op: sdk.Contains, Column: name, Values: values})
			}
		}
	}
	return sets
}

// sortedRows returns the rows of v that are not null, in the order of their values.
func sortedRows(v *column.Vector) (rows []int32) {
	for i := range v.Len {
		if !v.IsNull(i) {
			rows = append(rows, int32(i))
		}
	}
	slices.SortFunc(rows, func(a, b int32) int { return column.CompareRows(v, int(a), v, int(b)) })
	return rows
}

func describe(f sdk.Filter) string {
	var parts []string
	if f.Column == "" {
		for _, operand := range f.Operands {
			if parts = append(parts, describe(operand)); len(operand.Operands) > 0 && len(f.Operands) > 1 {
				parts[len(parts)-1] = "(" + parts[len(parts)-1] + ")"
			}
		}
		return strings.Join(parts, " "+string(f.Op)+" ")
	}
	for i := 0; f.Values != nil && i < f.Values.Len; i++ {
		parts = append(parts, fmt.Sprintf(" %.60s", sqltext.Formatter(f.Values)(nil, i)))
	}
	return fmt.Sprintf("%s %s%s", sqltext.QuoteName(f.Column), f.Op, strings.Join(parts, ","))
}
