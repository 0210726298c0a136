package checkpoint

import (
	"encoding/binary"
	"encoding/json"
	"os"
	"path"
	"runtime/metrics"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/internal/frame"
	"github.com/headwater/headwater/internal/seal"
	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
)

func allocated() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// parse checks that a manifest is refused for good or is fit for use, and that
// neither takes memory out of step with its size.
func parse(t *testing.T, content []byte) {
	before := allocated()
	schema, files, err := parseManifest(content)
	if used := allocated() - before; used > 8<<20+1000*uint64(len(content)) {
		t.Fatalf("%d bytes took %d of memory", len(content), used)
	}
	if err != nil {
		if !sdk.IsPermanent(err) {
			t.Fatalf("the error %v is not permanent", err)
		}
		return
	}
	column.NewBatch(schema)
	if _, err := frame.UnmarshalSchema(frame.MarshalSchema(schema)); err != nil {
		t.Fatalf("the schema %v cannot be sent to a worker: %v", schema, err)
	}
	for _, f := range files {
		if path.Dir(path.Join("c", f.Name)) != "c" || f.Rows < 0 || int64(len(f.Checksums))*spanSize < f.Size {
			t.Fatalf("the file %+v was let through", f)
		}
	}
}

func sealed(t testing.TB, m manifest) []byte {
	line, err := json.Marshal(m)
	if err != nil {
		t.Fatal(err)
	}
	return seal.Line(line)
}

var oneColumn = frame.MarshalSchema(arrow.NewSchema([]arrow.Field{column.Field("a", arrow.ListOf(arrow.BinaryTypes.String))}, nil))

// FuzzManifest seals its inputs, or the checksum would turn nearly all away, and
// takes the schema apart from the JSON, where it would be in base64.
func FuzzManifest(f *testing.F) {
	content, err := os.ReadFile("../../testdata/v1.checkpoint/" + manifestName)
	line, _ := seal.Open(content)
	var first manifest
	if err != nil || json.Unmarshal(line, &first) != nil {
		f.Fatal(err, first)
	}
	f.Add(line, first.Schema)
	for _, file := range []string{`"name":".."`, `"name":"part-/../../x"`, `"rows":-1`, `"size":9223372036854775807`, `"crc32c":[]`} {
		f.Add([]byte(`{"version":1,"files":[{"name":"part-0","size":9,"crc32c":[1],`+file+`}]}`), oneColumn)
	}
	f.Fuzz(func(t *testing.T, line, schema []byte) {
		parse(t, line)
		parse(t, seal.Line(line))
		m := manifest{Version: version}
		_ = json.Unmarshal(line, &m) // as much of it as there is
		m.Schema = schema
		parse(t, sealed(t, m))
	})
}

func TestAHugeCountInTheSchemaTakesNoMemory(t *testing.T) {
	for at := 0; at < len(oneColumn); at += 4 {
		schema := append([]byte(nil), oneColumn...)
		binary.LittleEndian.PutUint32(schema[at:], 1<<24)
		parse(t, sealed(t, manifest{Version: version, Schema: schema}))
	}
}
