package rows

// copySlack is how far past its end copyStrings may write.
const copySlack = 32

// copyStringsGo is the portable twin of copyStrings, which puts each string at its offset.
func copyStringsGo(dst []byte, offsets []int32, from span) {
	for i, start := range offsets[:from.n] {
		copy(dst[start:], *at[string](from, i))
	}
}
