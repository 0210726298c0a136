package lineage

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/engine/expr"
	"github.com/headwater/headwater/engine/internal/checkpoint"
	"github.com/headwater/headwater/engine/internal/host"
	"github.com/headwater/headwater/engine/internal/operator"
	"github.com/headwater/headwater/engine/internal/plan"
	"github.com/headwater/headwater/engine/internal/task"
	"github.com/headwater/headwater/sdk"
	"github.com/headwater/headwater/sdk/column"
)

type read struct {
	endpoint                      host.Endpoint
	minPartitions, maxConcurrency int
}

// Read returns the rows of a source, and asks it only for its schema.
func (p *Planner) Read(ctx context.Context, request host.Request, minPartitions, maxConcurrency int) (*Node, error) {
	if request.Format == checkpoint.Format || request.Format == "" && strings.HasSuffix(strings.TrimRight(request.URL, "/"), checkpoint.Suffix) {
		return p.readCheckpoint(ctx, request)
	}
	endpoint, err := p.Plugins.ResolveSource(ctx, request)
	if err != nil {
		return nil, err
	}
	schema, err := p.Plugins.Source(endpoint).Schema(ctx)
	if err != nil {
		return nil, err
	}
	if err := distinctNames(schema); err != nil {
		return nil, fmt.Errorf("%s: %w", endpoint, err)
	}
	return rowWise(read{endpoint, minPartitions, maxConcurrency}, schema), nil
}

// unknownRows is the guess for a partition whose source gives none.
const unknownRows = 1 << 20

func (r read) plan(n *Node, d Demand) recipe {
	return recipe{build: func(b *builder, _ []*plan.Node) (*plan.Node, error) {
		offered, rest := d.split(func(e *expr.Expr) bool {
			_, simple := expr.ToFilter(e)
			return simple && only(n.Schema.HasField)(e)
		})
		scan := &operator.Scan{Endpoint: r.endpoint, Source: task.Schema{Schema: n.Schema}, Filters: offered.filters, MinPartitions: r.minPartitions, Parallelism: b.Parallelism}
		if len(d.filters) == 0 {
			scan.Limit = d.limit
		}
		source := b.planner.Plugins.Source(r.endpoint)
		answer, err := source.GetPartitions(b.ctx, scan.Request(offered.reading(offered.filters...).names(n.Schema)))
		if err != nil {
			return nil, err
		}
		b.planner.holdScan(scan, source, answer.State)
		scan.Filters, scan.State, scan.Partitions, scan.MaxConcurrency = nil, answer.State, answer.Partitions, answer.MaxConcurrency
		if r.maxConcurrency > 0 && (scan.MaxConcurrency <= 0 || r.maxConcurrency < scan.MaxConcurrency) {
			scan.MaxConcurrency = r.maxConcurrency
		}
		for i, condition := range offered.filters {
			if answer.Filters[i] != sdk.Unapplied {
				scan.Filters = append(scan.Filters, condition)
			}
			if answer.Filters[i] != sdk.Exact {
				rest = append(rest, condition)
			}
		}
		if len(rest) == 0 {
			scan.Limit = d.limit
		}
		schema := schemaOf(n.Schema, d.reading(rest...).names(n.Schema))
		node := b.Source(r.label(scan, schema, rest), scan, schema, len(scan.Partitions), 0)
		node.Repeats, node.Estimate = answer.Repeats, estimate(answer.Partitions, schemaOf(n.Schema, d.reading(d.filters...).names(n.Schema)))
		guessFiltered(node, len(d.filters)-len(rest))
		if node.Hosts, err = source.GetPreferredLocations(b.ctx, answer.Partitions); err != nil {
			return nil, err
		}
		if node = b.refine(node, rest, d.names(n.Schema)); answer.Repeats == sdk.Unrepeatable {
			node = b.Hold(node)
		}
		return node, nil
	}}
}

func (r read) label(scan *operator.Scan, schema *arrow.Schema, rest []*expr.Expr) string {
	label := fmt.Sprintf("Scan %s (%s) columns: %s", r.endpoint, strings.TrimSpace(r.endpoint.Plugin+" "+r.endpoint.Format), strings.Join(column.Names(schema), ", "))
	if r.endpoint.Plugin == r.endpoint.Format {
		label = strings.Replace(label, "("+r.endpoint.Plugin+" ", "(", 1)
	}
	if schema.NumFields() == 0 {
		label += "none"
	}
	if len(scan.Filters) > 0 {
		label += "; filters: " + list(scan.Filters, func(e *expr.Expr) string {
			if slices.Contains(rest, e) {
				return e.String() + " (inexact)"
			}
			return e.String()
		})
	}
	if scan.Limit > 0 {
		label += fmt.Sprintf("; limit: %d", scan.Limit)
	}
	if scan.MaxConcurrency > 0 {
		label += fmt.Sprintf("; %d at once", scan.MaxConcurrency)
	}
	return label
}

func estimate(partitions []sdk.Partition, schema *arrow.Schema) plan.Estimate {
	var rows, bytes float64
	width := plan.UsualWidth(schema)
	for _, p := range partitions {
		switch {
		case p.Rows > 0:
			rows += float64(p.Rows)
		case p.Bytes > 0:
			rows += float64(p.Bytes) / width
		default:
			rows += unknownRows
		}
		bytes += float64(p.Bytes)
	}
	return plan.Estimate{Rows: rows, Kept: 1, Stretch: max(bytes/max(rows*width, 1), 1)}
}

const releaseTimeout = 5 * time.Second

// holdScan has a scan released when no plan uses it any more, or else by ReleaseScans.
func (p *Planner) holdScan(scan *operator.Scan, source *host.Source, state []byte) {
	id := p.Graph.NewID()
	p.scans.Store(id, func() {
		ctx, cancel := context.WithTimeout(context.Background(), releaseTimeout)
		defer cancel()
		_ = source.Release(ctx, state) // the plugin's exit releases it too
	})
	runtime.AddCleanup(scan, func(id int64) { go p.releaseScan(id) }, id)
}

func (p *Planner) releaseScan(id any) {
	if release, held := p.scans.LoadAndDelete(id); held {
		release.(func())()
	}
}

// ReleaseScans ends every scan that is still held.
func (p *Planner) ReleaseScans() {
	for id := range p.scans.Range {
		p.releaseScan(id)
	}
}

// A fixed source has its partitions from the start, and takes no pushdown.
type fixed struct {
	label      string
	op         task.Operator
	partitions int
	rows       int64
}

func (f fixed) plan(n *Node, d Demand) recipe {
	return recipe{rest: d.filters, build: func(b *builder, _ []*plan.Node) (*plan.Node, error) {
		return b.Source(f.label, f.op, n.Schema, f.partitions, float64(f.rows)), nil
	}}
}

// Values returns rows that the driver holds, as the frames of each partition.
func Values(schema *arrow.Schema, frames [][][]byte, rows int64) *Node {
	return newNode(fixed{fmt.Sprintf("Values, %d rows", rows), &operator.Values{Frames: frames}, len(frames), rows}, schema)
}

func (p *Planner) readCheckpoint(ctx context.Context, request host.Request) (*Node, error) {
	op := &operator.ReadCheckpoint{Checkpoint: task.Checkpoint{URL: request.URL, Settings: request.Settings}}
	if len(request.Options) > 0 {
		return nil, &host.RequestError{Message: "a checkpoint takes no options; give those of its storage as the plugin's settings"}
	}
	folder, err := op.Checkpoint.Folder(ctx, p.Plugins)
	if err != nil {
		return nil, err
	}
	schema, files, err := folder.Open(ctx)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", host.Redact(request.URL), err)
	}
	source := fixed{label: "Read checkpoint " + host.Redact(request.URL), op: op, partitions: len(files)}
	for _, file := range files {
		source.rows += file.Rows
	}
	op.Files = files
	return newNode(source, schema), nil
}
