package plan

import (
	"github.com/headwater/headwater/engine/internal/keys"
	"github.com/headwater/headwater/engine/internal/operator"
	"github.com/headwater/headwater/internal/frame"
	"github.com/headwater/headwater/sdk/column"
)

// sample returns the rows that the maps drew, and how many rows each stands for.
func (s *Shuffle) sample() (rows *column.Batch, weights []float64, err error) {
	rows = column.NewBatch(operator.SampleSchema(s.Input.Schema, s.sampled))
	for _, output := range s.maps {
		if output.sample == nil {
			continue
		}
		drawn, err := frame.NewDecoder(rows.Schema).Decode(output.sample)
		if err != nil {
			return nil, nil, err
		}
		rows.Append(drawn)
		for range drawn.Len {
			weights = append(weights, float64(output.rows)/float64(drawn.Len))
		}
	}
	return rows, weights, nil
}

// fixBounds cuts the sampled keys into ranges of equal weight, once and for all.
func (s *Shuffle) fixBounds() error {
	rows, weights, err := s.boundsFrom.sample()
	if err != nil {
		return err
	}
	router := s.Router.(*operator.Range)
	encoded := new(keys.Encoder).Encode(rows.Columns, router.Orders)
	var total, seen float64
	for _, weight := range weights {
		total += weight
	}
	for _, row := range new(keys.Sorter).Sort(encoded) {
		seen += weights[row]
		for len(router.Bounds) < s.buckets-1 && seen >= total*float64(len(router.Bounds)+1)/float64(s.buckets) {
			router.Bounds = append(router.Bounds, encoded.Bytes(int(row)))
		}
	}
	s.boundsFrom.sampleRows, s.boundsFrom = 0, nil
	return nil
}
