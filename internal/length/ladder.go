package length

import "slices"

// Ladder holds the lengths that people write, in milliseconds.
var Ladder = [...]int64{
	1, 2, 5, 10, 20, 50, 100, 250, 500, Second, 2 * Second, 5 * Second, 10 * Second, 15 * Second, 30 * Second,
	Minute, 2 * Minute, 5 * Minute, 10 * Minute, 15 * Minute, 30 * Minute, Hour, 2 * Hour, 3 * Hour, 6 * Hour,
	12 * Hour, Day, 2 * Day, Week, 2 * Week, 4 * Week, 12 * Week, 52 * Week,
}

// Rung returns the position of the first length on the Ladder that is at least millis, or of the last.
func Rung(millis int64) int {
	i, _ := slices.BinarySearch(Ladder[:], millis)
	return min(i, len(Ladder)-1)
}
