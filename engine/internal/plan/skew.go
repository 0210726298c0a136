package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/engine/event"
	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/sqltext"
)

const (
	// heavyShare is the least share that a sample of keySample rows tells from chance.
	heavyShare   = 0.08
	maxHeavyKeys = 3
	maxKeyText   = 60
)

// heavyKeys returns the commonest keys of a shuffle, the heaviest first. It
// looks at the sample only if some bucket stands out.
func (s *Shuffle) heavyKeys() []event.HeavyKey {
	var bytes float64
	for _, size := range s.sizes {
		bytes += float64(size)
	}
	if len(s.sampled) == 0 || bytes < tinyBytes || float64(slices.Max(s.sizes)) < bytes*max(heavyShare, 1.4/float64(s.buckets)) {
		return nil
	}
	rows, weights, err := s.sample()
	if err != nil {
		return nil // the keys only explain: the job can do without them
	}
	var total float64
	byKey := map[string]float64{}
	for row, key := range keyTexts(rows) {
		byKey[key] += weights[row]
		total += weights[row]
	}
	var heavy []event.HeavyKey
	for key, weight := range byKey {
		if weight >= total*heavyShare {
			heavy = append(heavy, event.HeavyKey{Key: key, Share: weight / total})
		}
	}
	slices.SortFunc(heavy, func(a, b event.HeavyKey) int { return cmp.Or(cmp.Compare(b.Share, a.Share), cmp.Compare(a.Key, b.Key)) })
	return heavy[:min(len(heavy), maxHeavyKeys)]
}

// keyTexts spells each row as the condition that it meets.
func keyTexts(rows *column.Batch) []string {
	texts := make([]string, rows.Len)
	for i, v := range rows.Columns {
		name, format := shown(rows.Schema.Field(i).Name), sqltext.Formatter(v)
		for row := range texts {
			if i > 0 {
				texts[row] += " AND "
			}
			if v.IsNull(row) {
				texts[row] += name + " IS NULL"
				continue
			}
			value := string(format(nil, row))
			if len(value) > maxKeyText {
				value = strings.ToValidUTF8(value[:maxKeyText], "") + "…"
			}
			if v.Type.ID() == arrow.STRING {
				value = "'" + value + "'"
			}
			texts[row] += name + " = " + value
		}
	}
	return texts
}
