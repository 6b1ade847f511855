package compare

import (
	"slices"

	"github.com/mullion/mullion/internal/length"
	"github.com/mullion/mullion/transforms/windows"
)

// Curve is how a number moves with a length of time. It has no points if the sample says nothing about that.
type Curve struct {
	Points []Point
	// Verdict introduces Best, the length that is marked on the curve.
	Verdict string
	Best    windows.Duration
	// Advice gives the reason for Best, or for having no points.
	Advice string
}

// Point is a length in milliseconds, and the number that it gives.
type Point struct {
	Length int64
	Value  float64
}

// atLeast returns how many of the sorted numbers are limit or more.
func atLeast(sorted []int64, limit int64) int {
	i, _ := slices.BinarySearch(sorted, limit)
	return len(sorted) - i
}

// roundLengthsBetween returns the round lengths that cover low to high, and any others that must be among them.
func roundLengthsBetween(low, high int64, others ...int64) []int64 {
	lengths := slices.Concat(length.Ladder[length.Rung(low):length.Rung(max(low, high))+1], others)
	slices.Sort(lengths)
	return slices.Compact(lengths)
}
