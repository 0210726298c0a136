package sdk

// A Range is the whole numbers from From up to, but not including, To.
type Range struct{ From, To int64 }

// Split cuts [from, to) into as many ranges as suit the scan, none empty and
// their lengths at most 1 apart.
func (s Scan) Split(from, to int64) []Range {
	if from >= to {
		return nil
	}
	count := s.MinPartitions
	if count == 0 {
		count = max(s.Parallelism, 1)
	}
	length := uint64(to - from) // right even if the difference overflows
	ranges := make([]Range, min(uint64(count), length))
	each, longer := length/uint64(len(ranges)), length%uint64(len(ranges))
	for i := range ranges {
		ranges[i] = Range{from, from + int64(each)}
		if uint64(i) < longer {
			ranges[i].To++
		}
		from = ranges[i].To
	}
	return ranges
}
