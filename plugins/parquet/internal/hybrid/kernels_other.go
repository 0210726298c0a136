package hybrid

func unpack(out []int32, packed []byte, width uint) uint32 { return unpackPortably(out, packed, width) }
func fill(out []int32, value int32)                        { fillPortably(out, value) }
func narrow(out []uint8, values []int32)                   { narrowPortably(out, values) }
