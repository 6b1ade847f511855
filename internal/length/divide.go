package length

// FloorDiv divides by a length, and rounds down even before the epoch.
func FloorDiv(t, length int64) int64 {
	quotient := t / length
	if t%length < 0 {
		quotient--
	}
	return quotient
}

// CommonUnit returns the longest length that divides two others.
func CommonUnit(a, b int64) int64 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
