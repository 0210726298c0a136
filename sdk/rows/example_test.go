package rows_test

import (
	"fmt"
	"log"

	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/rows"
)

func Example() {
	type Reading struct {
		SensorID int
		Celsius  *float64 `column:"temperature"`
	}
	codec, err := rows.For[Reading]()
	if err != nil {
		log.Fatal(err)
	}
	b := column.NewBatch(codec.Schema)
	codec.Append(b, []Reading{{7, new(21.5)}, {8, nil}})
	fmt.Println(column.Names(b.Schema), rows.Value(b.Columns[1], 0), rows.Value(b.Columns[1], 1))

	back, err := codec.Rows(nil, b)
	fmt.Println(back[1], err)
	// Output:
	// [sensor_id temperature] 21.5 <nil>
	// {8 <nil>} <nil>
}
