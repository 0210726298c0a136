package pipeline

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/headwater/headwater/internal/prereq"
)

func TestTheCommittedSchemaIsCurrent(t *testing.T) {
	committed, _ := os.ReadFile(filepath.Join(prereq.Root(), "docs", "pipeline.schema.json"))
	if current, err := JSONSchema(); err != nil || !bytes.Equal(bytes.TrimSpace(committed), current) {
		t.Errorf("run: go run ./cmd/runner pipeline-schema > docs/pipeline.schema.json (error: %v)", err)
	}
}

func TestTheSchemaAgreesWithTheParser(t *testing.T) {
	schema, err := jsonschema.NewCompiler().Compile(filepath.Join(prereq.Root(), "docs", "pipeline.schema.json"))
	if err != nil {
		t.Fatal(err)
	}
	validate := func(source []byte) error {
		text, err := yaml.YAMLToJSON(source)
		if err != nil {
			t.Fatal(err)
		}
		document, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
		if err != nil {
			t.Fatal(err)
		}
		return schema.Validate(document)
	}
	for _, pattern := range []string{"*.yaml", "tpch/*.yaml", "troubles/*.yaml"} {
		paths, _ := filepath.Glob(filepath.Join(prereq.Root(), "examples", pattern))
		if len(paths) == 0 {
			t.Errorf("no example matches %s", pattern)
		}
		for _, path := range paths {
			source, _ := os.ReadFile(path)
			if err := validate(source); err != nil {
				t.Errorf("%s: %v", path, err)
			}
		}
	}
	for step, right := range map[string]bool{
		"select: a": true, "select: [a, b]": true, "rename: {a: b}": true, "distinct: []": true, "distinct: {by: [a], keep_first: [b DESC]}": true,
		"limit: 3": true, "limit: '${n}'": true, "sample: 0.5": true, "sample: {fraction: 0.5, seed: 1}": true, "repartition: {by: [a], partitions: 4}": true,
		"persist: {level: disk, compressed: true, replicas: 2}": true, "checkpoint: local": true, "union: [other]": true,
		"join: {with: other, by: [a], type: anti}": true, "write: {url: out, mode: append, options: {compression: zstd}}": true,

		"fliter: a": false, "filter:": false, "limit: many": false, "persist: ram": false, "persist: {replicas: 3}": false, "distinct: [a]": false,
		"join: {by: [a]}": false, "join: {with: other, by: [a], how: left}": false, "write: {mode: append}": false, "{limit: 1, filter: a}": false, "print: xml": false,
	} {
		source := "vars: {n: 3}\ndatasets:\n  other:\n    - read: a.csv\n  d:\n    - read: a.csv\n    - " + step + "\n"
		p, parsed := Parse("p.yaml", strings.NewReader(source), nil)
		if parsed == nil {
			parsed = p.err()
		}
		if validated := validate([]byte(source)); (validated == nil) != right || (parsed == nil) != right {
			t.Errorf("%s: the schema says %v, and the parser %v", step, validated, parsed)
		}
	}
}
