package meta

import (
	"slices"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/parquet-go/parquet-go/format"
)

// A Calendar says how a writer counted the days to a date or a time.
type Calendar uint8

const (
	// Gregorian is the proleptic calendar that Parquet prescribes.
	Gregorian Calendar = iota
	// Hybrid is the calendar of old Java: Julian before 15 October 1582.
	Hybrid
	// HybridLocal is Hybrid in a zone other than UTC, whose offsets before
	// 1900 were also old Java's own.
	HybridLocal
)

// A provenance is what a footer's key-value pairs say about its writer's calendar.
type provenance struct {
	spark, sparkLegacy, sparkLegacyInt96 bool
	sparkVersion, sparkZone              string
	hive, hiveProleptic                  bool
}

func (p *provenance) parsePair(d *decoder) {
	var key, value []byte
	for id := range d.fields {
		switch id {
		case 1:
			key = d.bytes()
		case 2:
			value = d.bytes()
		}
	}
	switch string(key) {
	case "org.apache.spark.sql.parquet.row.metadata":
		p.spark = true
	case "org.apache.spark.version":
		p.spark, p.sparkVersion = true, string(value)
	case "org.apache.spark.legacyDateTime":
		p.sparkLegacy = true
	case "org.apache.spark.legacyINT96":
		p.sparkLegacyInt96 = true
	case "org.apache.spark.timeZone":
		p.sparkZone = string(value)
	case "writer.date.proleptic":
		p.hiveProleptic = string(value) == "true"
	}
}

// sparkBefore reports whether an older Spark wrote the file. The oldest give no version.
func (p *provenance) sparkBefore(version string) bool {
	return p.spark && p.sparkVersion < version
}

// calendarOf follows the rules by which Spark and Hive read their own files.
func (p *provenance) calendarOf(leaf *Node) Calendar {
	hybrid := p.sparkLegacy || p.sparkBefore("3.0")
	switch t, isTime := leaf.Type.(*arrow.TimestampType); {
	case leaf.Type.ID() == arrow.DATE32 && (hybrid || p.hive && !p.hiveProleptic):
		return Hybrid
	case !isTime || t.TimeZone == "":
		return Gregorian
	case leaf.Physical == format.Int96:
		hybrid = p.sparkLegacyInt96 || p.sparkBefore("3.1")
	}
	switch {
	case !hybrid:
		return Gregorian
	case slices.Contains([]string{"", "UTC", "Etc/UTC", "GMT", "Z", "+00:00"}, p.sparkZone):
		return Hybrid
	}
	return HybridLocal
}
