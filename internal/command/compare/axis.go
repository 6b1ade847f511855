package compare

import "math"

// axis has the ticks for a wide screen and for a narrow one, since the page has no script to choose them.
type axis struct{ Wide, Narrow []tick }

// tick is at a percentage of its axis. It has no label where one would not fit.
type tick struct {
	At    float64
	Label string
}

// labelRoom returns the percentage of a plot that a label takes, with a margin, in a wide font of 12 px.
func labelRoom(label string, plotPixels float64) float64 {
	const letterPixels, marginPixels = 7.5, 10
	return 100 * (letterPixels*float64(len(label)) + marginPixels) / plotPixels
}

func hundredths(x float64) float64 { return math.Round(x*100) / 100 }
