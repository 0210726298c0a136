package frame

// Both checks gather sign bits, so that neither branches on a value.

// Ascending reports whether no offset is negative or less than the one before.
// There must be at least one.
func Ascending(offsets []int32) bool {
	signs, done := ascendingBlocks(offsets)
	return signs|ascendingSigns(offsets[done:]) >= 0
}

// below reports whether every index is in [0, limit), for a positive limit.
func below(indices []int32, limit int32) bool {
	signs, done := belowBlocks(indices, limit)
	return signs|belowSigns(indices[done:], limit) >= 0
}

func ascendingSigns(offsets []int32) int32 {
	signs, before := offsets[0], offsets[0]
	for _, offset := range offsets[1:] {
		signs |= offset | (offset - before)
		before = offset
	}
	return signs
}

func belowSigns(indices []int32, limit int32) (signs int32) {
	for _, index := range indices {
		signs |= index | (limit - 1 - index)
	}
	return signs
}
