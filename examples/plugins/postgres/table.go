package main

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/decimal128"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
)

type table struct {
	name    string // quoted
	columns []tableColumn
	key     string // the column to cut by, or empty
	utf8    bool   // whether the server orders text as the engine does
}

type tableColumn struct {
	name string
	// selected is the column in a select list, and compared in a condition.
	selected, compared string
	arrow              arrow.DataType
	// parameter is the cast that a value needs to be compared with it.
	parameter string
	// decode appends a value in PostgreSQL's binary format.
	decode func(v *column.Vector, raw []byte) error
}

func quote(name string) string { return pgx.Identifier{name}.Sanitize() }

func describe(ctx context.Context, conn *pgx.Conn, o options) (table, error) {
	t := table{name: quote(o.Table), key: o.Key, utf8: conn.PgConn().ParameterStatus("server_encoding") == "UTF8"}
	if o.Schema != "" {
		t.name = quote(o.Schema) + "." + t.name
	}
	// This also locks the table against ALTER and TRUNCATE, which no snapshot hides.
	rows, err := conn.Query(ctx, "SELECT * FROM "+t.name+" LIMIT 0")
	if err != nil {
		return t, err
	}
	for _, f := range rows.FieldDescriptions() {
		t.columns = append(t.columns, columnOf(f))
	}
	if rows.Close(); rows.Err() != nil {
		return t, rows.Err()
	}
	if t.key == "" {
		const primary = `SELECT coalesce(min(attname::text), '') FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[0]
			WHERE indrelid = $1::text::regclass AND indisprimary AND atttypid IN ('int2'::regtype, 'int4'::regtype, 'int8'::regtype)`
		err = conn.QueryRow(ctx, primary, t.name).Scan(&t.key)
	} else if c, ok := t.column(t.key); !ok || !arrow.IsInteger(c.arrow.ID()) {
		err = sdk.Permanent(fmt.Errorf("the key %s is not an integer column of %s", t.key, t.name))
	}
	return t, err
}

func (t table) column(name string) (tableColumn, bool) {
	if at := slices.IndexFunc(t.columns, func(c tableColumn) bool { return c.name == name }); at >= 0 {
		return t.columns[at], true
	}
	return tableColumn{}, false
}

func schemaOf(columns []tableColumn) *arrow.Schema {
	fields := make([]arrow.Field, len(columns))
	for i, c := range columns {
		fields[i] = column.Field(c.name, c.arrow)
	}
	return arrow.NewSchema(fields, nil)
}

// columnOf maps a column's type. One that Arrow has no match for is read as text.
func columnOf(f pgconn.FieldDescription) tableColumn {
	name := quote(f.Name)
	native := func(t arrow.DataType, parameter string, decode func(*column.Vector, []byte) error) tableColumn {
		return tableColumn{f.Name, name, name, t, parameter, decode}
	}
	switch f.DataTypeOID {
	case pgtype.BoolOID:
		return native(arrow.FixedWidthTypes.Boolean, "boolean", decodeBool)
	case pgtype.Int2OID:
		return native(arrow.PrimitiveTypes.Int16, "smallint", decodeBits(binary.BigEndian.Uint16))
	case pgtype.Int4OID:
		return native(arrow.PrimitiveTypes.Int32, "integer", decodeBits(binary.BigEndian.Uint32))
	case pgtype.Int8OID:
		return native(arrow.PrimitiveTypes.Int64, "bigint", decodeBits(binary.BigEndian.Uint64))
	case pgtype.Float4OID:
		return native(arrow.PrimitiveTypes.Float32, "real", decodeBits(binary.BigEndian.Uint32))
	case pgtype.Float8OID:
		return native(arrow.PrimitiveTypes.Float64, "double precision", decodeBits(binary.BigEndian.Uint64))
	case pgtype.ByteaOID:
		return native(arrow.BinaryTypes.Binary, "bytea", decodeBytes)
	case pgtype.DateOID:
		return native(arrow.FixedWidthTypes.Date32, "date", decodeDate)
	case pgtype.TimestampOID:
		return native(arrow.FixedWidthTypes.Timestamp_us, "timestamp", decodeTimestamp)
	case pgtype.TimestamptzOID:
		return native(arrow.FixedWidthTypes.Timestamp_us, "timestamptz", decodeTimestamp)
	case pgtype.NumericOID:
		if precision, scale := (f.TypeModifier-4)>>16, (f.TypeModifier-4)&0xffff; 0 < precision && precision <= 38 && scale <= precision {
			return tableColumn{f.Name, name + "::text", name, &arrow.Decimal128Type{Precision: precision, Scale: scale}, "text::numeric", decodeDecimal}
		}
	}
	// The engine compares strings byte by byte, whatever the database's collation.
	return tableColumn{f.Name, name + "::text", name + `::text COLLATE "C"`, arrow.BinaryTypes.String, "text", decodeBytes}
}

func decodeBool(v *column.Vector, raw []byte) error {
	v.AppendBool(raw[0] != 0)
	return nil
}

func decodeBits[T any](read func([]byte) T) func(*column.Vector, []byte) error {
	return func(v *column.Vector, raw []byte) error {
		column.Extend[T](v, 1)[0] = read(raw)
		return nil
	}
}

func decodeBytes(v *column.Vector, raw []byte) error {
	v.AppendBytes(raw)
	return nil
}

// PostgreSQL counts from the year 2000, and Arrow from 1970.
const epochDays, epochMicros = 10_957, 10_957 * 86_400 * 1_000_000

var errInfinite = errors.New("a time is infinite, or too far off for Arrow; filter it out, or read a view that replaces it")

func decodeDate(v *column.Vector, raw []byte) error {
	days := int32(binary.BigEndian.Uint32(raw))
	if days == math.MinInt32 || days > math.MaxInt32-epochDays {
		return errInfinite
	}
	column.Extend[int32](v, 1)[0] = days + epochDays
	return nil
}

func decodeTimestamp(v *column.Vector, raw []byte) error {
	micros := int64(binary.BigEndian.Uint64(raw))
	if micros == math.MinInt64 || micros > math.MaxInt64-epochMicros {
		return errInfinite
	}
	column.Extend[int64](v, 1)[0] = micros + epochMicros
	return nil
}

// decodeDecimal takes text, which has every digit of the column's scale.
func decodeDecimal(v *column.Vector, raw []byte) error {
	unscaled, ok := new(big.Int).SetString(strings.Replace(string(raw), ".", "", 1), 10)
	if !ok {
		return fmt.Errorf("a decimal cannot be %s; read a view that replaces it", raw)
	}
	column.Extend[decimal128.Num](v, 1)[0] = decimal128.FromBigInt(unscaled)
	return nil
}
