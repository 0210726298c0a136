package main

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/headwater/headwater/sdk"
)

// A query is SQL in the making. Names go into it quoted, and values only as parameters.
type query struct {
	table
	parameters []any
}

func (q *query) bind(value any, cast string) string {
	q.parameters = append(q.parameters, value)
	return fmt.Sprintf("$%d::%s", len(q.parameters), cast)
}

// selection returns the statement that reads one range, and the columns of its result.
func (q *query) selection(scan sdk.Scan, keys keyRange) (text string, columns []tableColumn, err error) {
	var selected []string
	for _, name := range scan.Columns {
		if c, ok := q.column(name); ok {
			selected, columns = append(selected, c.selected), append(columns, c)
		}
	}
	conditions := []string{"true"}
	switch key := quote(keys.Key); {
	case keys.From != nil && keys.To != nil:
		conditions[0] = fmt.Sprintf("%s >= %s AND %[1]s < %[3]s", key, q.bind(*keys.From, "bigint"), q.bind(*keys.To, "bigint"))
	case keys.From != nil:
		conditions[0] = fmt.Sprintf("%s >= %s", key, q.bind(*keys.From, "bigint"))
	case keys.To != nil:
		conditions[0] = fmt.Sprintf("(%s < %s OR %[1]s IS NULL)", key, q.bind(*keys.To, "bigint"))
	}
	for _, f := range scan.Filters {
		condition, ok := q.condition(f)
		if conditions = append(conditions, condition); !ok {
			return "", nil, sdk.Permanent(fmt.Errorf("the columns of %s changed after the scan was planned", q.name))
		}
	}
	text = fmt.Sprintf("SELECT %s FROM %s WHERE %s", strings.Join(selected, ", "), q.name, strings.Join(conditions, " AND "))
	if scan.Limit > 0 {
		text += " LIMIT " + q.bind(scan.Limit, "bigint")
	}
	return text, columns, nil
}

// takes reports whether f can go into a statement, which has 65,535 parameters at most.
func (q *query) takes(f sdk.Filter) bool {
	const mostValues = 1000
	_, ok := q.condition(f)
	return ok && len(q.parameters) <= mostValues
}

// condition returns SQL that passes exactly the rows that f does, if there is such.
func (q *query) condition(f sdk.Filter) (string, bool) {
	var parts []string
	if f.Op == sdk.And || f.Op == sdk.Or {
		for _, operand := range f.Operands {
			part, ok := q.condition(operand)
			if parts = append(parts, part); !ok {
				return "", false
			}
		}
		return "(" + strings.Join(parts, " "+string(f.Op)+" ") + ")", true
	}
	c, ok := q.column(f.Column)
	for i := 0; ok && f.Values != nil && i < f.Values.Len; i++ {
		value := f.Value(i)
		if text, isText := value.(string); isText {
			ok = q.utf8 && utf8.ValidString(text) && !strings.Contains(text, "\x00")
		}
		parts = append(parts, q.bind(value, c.parameter))
	}
	values := strings.Join(parts, ", ")
	switch _, compares := f.Op.Comparison(); {
	case compares, f.Op == sdk.In, f.Op == sdk.NotIn:
		return fmt.Sprintf("%s %s (%s)", c.compared, f.Op, values), ok
	case f.Op == sdk.IsNull, f.Op == sdk.IsNotNull:
		return fmt.Sprintf("%s %s", c.compared, f.Op), ok
	case f.Op == sdk.StartsWith:
		return fmt.Sprintf("starts_with(%s, %s)", c.compared, values), ok && c.parameter == "text"
	case f.Op == sdk.Contains:
		return fmt.Sprintf("strpos(%s, %s) > 0", c.compared, values), ok && c.parameter == "text"
	}
	return "", false
}
