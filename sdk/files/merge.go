package files

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/sqltext"
)

// MergeSchemas returns the schema of a table made of files whose own schemas,
// in logical types, are given beside their names. Columns are matched by
// [MatchFields], come in the order first seen, and have the [CommonType] of
// all files. If there is none, the error names two files that disagree.
func MergeSchemas(names []string, schemas []*arrow.Schema) (*arrow.Schema, error) {
	var table []arrow.Field
	for i, schema := range schemas {
		if i > 0 && schema == schemas[i-1] {
			continue
		}
		merged, c := mergeFields(table, schema.Fields())
		if c == nil {
			table = merged
			continue
		}
		other := "the files before it"
		for j := range i {
			if _, pair := mergeFields(schemas[j].Fields(), schema.Fields()); pair != nil {
				c, other = pair, names[j]
				break
			}
		}
		return nil, sdk.Permanent(fmt.Errorf("column %s is %s in %s but %s in %s, and no type holds both: read them apart, and cast before a union",
			strings.Join(c.path, "."), sqltext.TypeName(c.second), names[i], sqltext.TypeName(c.first), other))
	}
	return arrow.NewSchema(table, nil), nil
}

// MatchFields returns, for each field of a table, its place among the fields of
// a file, or -1. Names match exactly or, failing that, in any letter case.
func MatchFields(table, file []arrow.Field) []int {
	places, taken := slices.Repeat([]int{-1}, len(table)), make([]bool, len(file))
	for _, spell := range []func(string) string{func(name string) string { return name }, strings.ToLower} {
		free := map[string]int{}
		for at, f := range slices.Backward(file) {
			if !taken[at] {
				free[spell(f.Name)] = at
			}
		}
		for i, f := range table {
			if at, ok := free[spell(f.Name)]; ok && places[i] < 0 && !taken[at] {
				places[i], taken[at] = at, true
			}
		}
	}
	return places
}

// CommonType returns the narrowest type that holds the values of two others
// unchanged, or nil. Timestamps take the finer unit, whose range is smaller.
func CommonType(a, b arrow.DataType) arrow.DataType {
	t, _ := mergeTypes(a, b)
	return t
}

// A conflict is a place where two types cannot be merged.
type conflict struct {
	path          []string
	first, second arrow.DataType
}

func mergeFields(table, file []arrow.Field) ([]arrow.Field, *conflict) {
	merged, taken := slices.Clone(table), make([]bool, len(file))
	for i, at := range MatchFields(table, file) {
		if at < 0 {
			continue
		}
		t, c := mergeTypes(table[i].Type, file[at].Type)
		if c != nil {
			c.path = slices.Insert(c.path, 0, table[i].Name)
			return nil, c
		}
		merged[i].Type, taken[at] = t, true
	}
	for at, f := range file {
		if !taken[at] {
			merged = append(merged, column.Field(f.Name, f.Type))
		}
	}
	return merged, nil
}

func mergeTypes(a, b arrow.DataType) (arrow.DataType, *conflict) {
	switch {
	case b.ID() == arrow.NULL || arrow.TypeEqual(a, b):
		return a, nil
	case a.ID() == arrow.NULL:
		return b, nil
	case a.ID() == b.ID() && column.KindOf(a) == column.Nested:
		return mergeNested(a.(arrow.NestedType), b.(arrow.NestedType))
	}
	if t := mergeFlat(a, b); t != nil {
		return t, nil
	}
	return nil, &conflict{first: a, second: b}
}

func mergeNested(a, b arrow.NestedType) (arrow.DataType, *conflict) {
	fields, c := mergeFields(a.Fields(), b.Fields())
	switch {
	case c != nil:
		return nil, c
	case a.ID() == arrow.LIST:
		return arrow.ListOf(fields[0].Type), nil
	case a.ID() == arrow.MAP:
		entry := fields[0].Type.(*arrow.StructType)
		return arrow.MapOf(entry.Field(0).Type, entry.Field(1).Type), nil
	}
	return arrow.StructOf(fields...), nil
}

func mergeFlat(a, b arrow.DataType) arrow.DataType {
	if x, ok := a.(*arrow.TimestampType); ok {
		if y, ok := b.(*arrow.TimestampType); ok {
			return &arrow.TimestampType{Unit: max(x.Unit, y.Unit), TimeZone: max(x.TimeZone, y.TimeZone)}
		}
	}
	if column.KindOf(a) == column.Bytes && column.KindOf(b) == column.Bytes {
		return arrow.BinaryTypes.Binary
	}
	for _, t := range numberTypes {
		if holds(t, a) && holds(t, b) {
			return t
		}
	}
	wholeA, scaleA := digits(a)
	wholeB, scaleB := digits(b)
	scale := max(scaleA, scaleB)
	if precision := max(wholeA, wholeB) + scale; min(wholeA, wholeB) >= 0 && precision <= 38 {
		return &arrow.Decimal128Type{Precision: precision, Scale: scale}
	}
	return nil
}

// numberTypes are the types that numbers widen to, narrowest first.
var numberTypes = []arrow.DataType{
	arrow.PrimitiveTypes.Uint16, arrow.PrimitiveTypes.Int16, arrow.PrimitiveTypes.Uint32, arrow.PrimitiveTypes.Int32,
	arrow.PrimitiveTypes.Uint64, arrow.PrimitiveTypes.Int64, arrow.PrimitiveTypes.Float32, arrow.PrimitiveTypes.Float64,
}

// holds reports whether every value of t is one of the number type wide.
func holds(wide, t arrow.DataType) bool {
	if !arrow.IsInteger(t.ID()) && !arrow.IsFloating(t.ID()) {
		return false
	}
	room := wide.(arrow.FixedWidthDataType).BitWidth() - t.(arrow.FixedWidthDataType).BitWidth()
	switch {
	case arrow.IsFloating(t.ID()):
		return arrow.IsFloating(wide.ID()) && room >= 0
	case arrow.IsUnsignedInteger(wide.ID()):
		return arrow.IsUnsignedInteger(t.ID()) && room >= 0
	}
	return room > 0 || wide.ID() == t.ID()
}

// digits returns how many digits an exact number has before and after the
// point, and -1 for other types.
func digits(t arrow.DataType) (whole, scale int32) {
	switch t.ID() {
	case arrow.INT8, arrow.UINT8:
		return 3, 0
	case arrow.INT16, arrow.UINT16:
		return 5, 0
	case arrow.INT32, arrow.UINT32:
		return 10, 0
	case arrow.INT64, arrow.UINT64:
		return 20, 0
	case arrow.DECIMAL128:
		d := t.(*arrow.Decimal128Type)
		return d.Precision - d.Scale, d.Scale
	}
	return -1, 0
}
