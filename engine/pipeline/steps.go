package pipeline

import (
	"math/rand/v2"
	"strconv"

	"github.com/headwater/headwater/engine"
	"github.com/headwater/headwater/sdk"
)

type table = engine.Dataset[engine.Row]

// A stepKind is one of the things that a dataset's list can say.
type stepKind struct {
	field
	// apply is nil for the steps that start or end a dataset.
	apply func(d table, v *value, others []table) table
	// uses returns the names of the other datasets that the step reads.
	uses func(v *value) []*value
	// keepsColumns lets the steps after it be checked even if it is wrong.
	keepsColumns bool
}

var (
	columnsShape     = listOf("columns", nameShape)
	expressionsShape = listOf("expressions", expressionShape)
	namedListShape   = listOf("expressions", namedShape)
	sortKeysShape    = listOf("expressions", sortKeyShape)
	levelShape       = oneOf("memory", "memory_and_disk", "disk")

	formatField     = field{name: "format", help: "parquet, csv, jsonl, text or a plugin's own", shape: nameShape}
	optionsField    = field{name: "options", help: "see runner plugin describe", shape: optionsShape}
	partitionsField = field{name: "partitions", help: "how many partitions to shuffle into", shape: countShape}
)

var stepKinds = []*stepKind{
	{field: field{name: "read", help: "start from a source", shape: nameShape.or(
		field{name: "url", help: "a file, a folder, a glob or a plugin's URL", shape: nameShape, required: true},
		formatField, optionsField,
		field{name: "min_partitions", help: "ask for at least about this many partitions", shape: countShape},
		field{name: "max_concurrency", help: "read at most this many partitions at once", shape: countShape},
	)}},
	{field: field{name: "from", help: "start from another dataset", shape: nameShape}, uses: func(v *value) []*value { return []*value{v} }},
	{
		field: field{name: "select", help: "keep only these columns", shape: namedListShape},
		apply: func(d table, v *value, _ []table) table { return d.Select(v.strings()...) },
	},
	{
		field: field{name: "derive", help: "add or replace columns", shape: namedListShape},
		apply: func(d table, v *value, _ []table) table { return d.Derive(v.strings()...) },
	},
	{
		field: field{name: "rename", help: "give columns new names", shape: &shape{want: "a mapping of old names to new", entry: nameShape}},
		apply: func(d table, v *value, _ []table) table { return d.Rename(v.options()) },
	},
	{
		field: field{name: "drop", help: "remove columns", shape: columnsShape},
		apply: func(d table, v *value, _ []table) table { return d.Drop(v.strings()...) },
	},
	{
		field: field{name: "filter", help: "keep the rows for which an expression is true", shape: expressionShape}, keepsColumns: true,
		apply: func(d table, v *value, _ []table) table { return d.Where(v.text) },
	},
	{
		field: field{name: "explode", help: "make a row of each element of an array", shape: namedShape},
		apply: func(d table, v *value, _ []table) table { return d.Explode(v.text) },
	},
	{
		field: field{name: "aggregate", help: "make one row of each group", shape: record(
			field{name: "by", help: "what to group by", shape: namedListShape},
			field{name: "compute", help: "expressions over aggregates", shape: namedListShape},
			partitionsField,
		)},
		apply: func(d table, v *value, _ []table) table {
			return d.Aggregate(v.get("by").strings(), v.get("compute").strings(), partitions(v)...)
		},
	},
	{
		field: field{name: "join", help: "match rows with those of another dataset", shape: record(
			field{name: "with", help: "the dataset on the right", shape: nameShape, required: true},
			field{name: "by", help: "left = right, or a name that both sides have", shape: expressionsShape, required: true},
			field{name: "type", help: "which rows come out; inner by default", shape: oneOf(engine.JoinTypes...)},
			field{name: "where", help: "a further condition of the match", shape: expressionShape},
			field{name: "suffix", help: "added to right-hand names that the left has too", shape: nameShape},
		)},
		uses: func(v *value) []*value { return []*value{v.get("with")} },
		apply: func(d table, v *value, others []table) table {
			return d.Join(others[0], engine.JoinOn{By: v.get("by").strings(), Type: v.get("type").String(), Where: v.get("where").String(), Suffix: v.get("suffix").String()})
		},
	},
	{
		field: field{name: "union", help: "add the rows of other datasets, matching columns by name", shape: listOf("datasets", nameShape)}, keepsColumns: true,
		uses:  func(v *value) []*value { return v.items },
		apply: func(d table, _ *value, others []table) table { return d.Union(others...) },
	},
	{
		field: field{name: "distinct", help: "keep each row once, or one row for each key", shape: (&shape{want: "[]", item: &shape{want: "left out: for one row a key, write {by: [...]}"}}).or(
			field{name: "by", help: "the key", shape: expressionsShape, required: true},
			field{name: "keep_first", help: "the order whose first row is kept", shape: sortKeysShape},
		)}, keepsColumns: true,
		apply: func(d table, v *value, _ []table) table {
			if v.kind == sequence {
				return d.Distinct()
			}
			return d.DistinctBy(v.get("by").strings(), v.get("keep_first").strings()...)
		},
	},
	{
		field: field{name: "sort", help: "order the rows", shape: sortKeysShape}, keepsColumns: true,
		apply: func(d table, v *value, _ []table) table { return d.Sort(v.strings()...) },
	},
	{
		field: field{name: "limit", help: "keep the first rows", shape: countShape}, keepsColumns: true,
		apply: func(d table, v *value, _ []table) table { return d.Limit(v.count()) },
	},
	{
		field: field{name: "sample", help: "keep rows at random", shape: numberShape.or(
			field{name: "fraction", help: "the chance that a row is kept", shape: numberShape, required: true},
			field{name: "seed", help: "makes the choice repeat", shape: countShape},
		)}, keepsColumns: true,
		apply: func(d table, v *value, _ []table) table {
			fraction, _ := strconv.ParseFloat(v.main("fraction").text, 64)
			seed := uint64(rand.Uint32())
			if v.get("seed") != nil {
				seed = uint64(v.get("seed").count())
			}
			return d.Sample(fraction, seed)
		},
	},
	{
		field: field{name: "repartition", help: "shuffle into partitions, evenly or by key", shape: countShape.or(
			field{name: "by", help: "the key", shape: expressionsShape}, partitionsField,
		)}, keepsColumns: true,
		apply: func(d table, v *value, _ []table) table {
			if by := v.get("by"); by != nil {
				return d.RepartitionBy(by.strings(), partitions(v)...)
			}
			return d.Repartition(int(v.main("partitions").count()))
		},
	},
	{
		field: field{name: "coalesce", help: "merge partitions without a shuffle", shape: countShape}, keepsColumns: true,
		apply: func(d table, v *value, _ []table) table { return d.Coalesce(int(v.count())) },
	},
	{
		field: field{name: "persist", help: "keep the rows for the next dataset that reads them", shape: levelShape.or(
			field{name: "level", help: "where to keep them; memory_and_disk by default", shape: levelShape},
			field{name: "compressed", help: "trade time for space", shape: flagShape},
			field{name: "replicas", help: "2 keeps a copy on another worker", shape: oneOf("1", "2").as("integer")},
		)}, keepsColumns: true,
		apply: func(d table, v *value, _ []table) table {
			level := v.main("level").String()
			return d.Persist(engine.Level{Memory: level != "disk", Disk: level != "memory", Compressed: v.get("compressed").String() == "true", Replicas: int(v.get("replicas").count())})
		},
	},
	{
		field: field{name: "checkpoint", help: "store the rows and forget their lineage", shape: oneOf("reliable", "local")}, keepsColumns: true,
		apply: func(d table, v *value, _ []table) table {
			if v.text == "local" {
				return d.LocalCheckpoint()
			}
			return d.Checkpoint()
		},
	},
	{field: field{name: "write", help: "write the rows to a folder or a plugin's sink", shape: nameShape.or(
		field{name: "url", help: "the folder", shape: nameShape, required: true},
		formatField, optionsField,
		field{name: "partition_by", help: "columns that become key=value folders", shape: columnsShape},
		field{name: "mode", help: "what happens to what is there; error by default", shape: oneOf(sdk.Modes...)},
	)}},
	{field: field{name: "print", help: "print the rows", shape: oneOf("table", "csv", "jsonl")}},
}

func partitions(v *value) []engine.ShuffleOption {
	if count := v.get("partitions"); count != nil {
		return []engine.ShuffleOption{engine.Partitions(int(count.count()))}
	}
	return nil
}

func sourceOf(v *value) engine.Source {
	return engine.Source{
		URL: v.main("url").text, Format: v.get("format").String(), Options: v.get("options").options(),
		MinPartitions: int(v.get("min_partitions").count()), MaxConcurrency: int(v.get("max_concurrency").count()),
	}
}

func sinkOf(v *value) engine.Sink {
	return engine.Sink{
		URL: v.main("url").text, Format: v.get("format").String(), Mode: sdk.Mode(v.get("mode").String()),
		PartitionBy: v.get("partition_by").strings(), Options: v.get("options").options(),
	}
}
