package sqltext_test

import (
	"fmt"
	"log"

	"github.com/headwater/headwater/sdk/sqltext"
)

func Example() {
	t, err := sqltext.ParseType("ARRAY<DECIMAL(9, 2)>")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(sqltext.TypeName(t))

	days, ok := sqltext.ParseDate([]byte("2024-02-28"))
	fmt.Println(string(sqltext.AppendDate(nil, days+1)), ok)
	// Output:
	// array<decimal(9,2)>
	// 2024-02-29 true
}
