// Command headwater-plugin-postgres reads a PostgreSQL table in parallel ranges
// of a key, all from one snapshot:
//
//	runner cat postgres://etl@db/shop --opt table=orders --opt password='${env:PGPASSWORD}'
//
// Its columns are known only at run time, so it is an [sdk.Source] that fills
// batches, not an [sdk.Table] of structs.
package main

import "github.com/headwater/headwater/sdk"

func plugin() sdk.Plugin {
	return sdk.Plugin{
		Name: "postgres", Version: "0.1.0", Summary: "a PostgreSQL table, read in parallel from one snapshot",
		Schemes: []string{"postgres", "postgresql"}, Source: new(source),
	}
}

func main() { sdk.Serve(plugin()) }
