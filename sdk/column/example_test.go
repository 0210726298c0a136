package column_test

import (
	"fmt"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/sdk/column"
)

// Build a batch, and keep the rows that pass a test.
func Example() {
	b := column.NewBatch(arrow.NewSchema([]arrow.Field{
		column.Field("city", arrow.BinaryTypes.String),
		column.Field("orders", arrow.PrimitiveTypes.Int64),
	}, nil))
	for _, city := range []string{"Lima", "Osaka", "Lisbon"} {
		b.Columns[0].AppendString(city)
	}
	copy(column.Extend[int64](b.Columns[1], 3), []int64{52, 91, 117})
	b.Len = 3

	passes := column.HasPrefix([]byte("Li"), nil)(nil, b.Columns[0])
	kept := column.NewBatch(b.Schema).Take(b, passes.Rows(nil, b.Len))
	fmt.Println(column.Values[int64](kept.Columns[1]))
	// Output: [52 117]
}
