package columntest_test

import (
	"fmt"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/sdk/column/columntest"
)

func ExampleVector() {
	v := columntest.Vector(arrow.PrimitiveTypes.Int32, `[1, null, 3]`)
	fmt.Println(v.IsNull(1), columntest.Equal(v.Slice(2, 3), columntest.Vector(v.Type, `[3]`)))
	// Output: true true
}
