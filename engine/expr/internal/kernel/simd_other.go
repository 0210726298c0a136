//go:build !amd64

package kernel

import "github.com/headwater/headwater/sdk/column"

func wrapping(op Operator, out, a, b []int64) (sizeA, sizeB uint64) { return wrappingGo(op, out, a, b) }

func floating(op Operator, out, a, b []float64) { floatingGo(op, out, a, b) }

func classify(out column.Bitmap, data []byte, class *asciiSet) { classifyGo(out, data, class) }

func compact(dst, src []byte, drop column.Bitmap) int { return compactGo(dst, src, drop) }

func rank(out []int32, cuts, drop []uint64) { rankGo(out, cuts, drop) }

func flipCase(dst, src []byte, first byte) bool { return flipCaseGo(dst, src, first) }
