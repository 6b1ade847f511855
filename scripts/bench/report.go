package main

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

var rowsPrinted int

// table prints a caption and headings. Its rows follow as they are measured.
func table(caption string, headings ...string) {
	fmt.Printf("\n%s\n\n", caption)
	fmt.Printf("| %s |\n", strings.Join(headings, " | "))
	fmt.Printf("|---|%s\n", strings.Repeat("--:|", len(headings)-1))
}

func row(cells ...string) {
	rowsPrinted++
	fmt.Printf("| %s |\n", strings.Join(cells, " | "))
}

// figure shows three digits or so, and a dash for what was not measured.
func figure(x float64, unit string) string {
	places := 0
	switch {
	case x == 0:
		return "–"
	case x < 0.1:
		places = 3
	case x < 10:
		places = 2
	case x < 100:
		places = 1
	case x >= 1000:
		return count(int(x)) + unit
	}
	return strconv.FormatFloat(x, 'f', places, 64) + unit
}

func count(n int) string { return humanize.Comma(int64(n)) }

func times(a, b float64) string { return figure(a/b, "×") }

func (s sample) time() string { return figure(s.seconds, " s") }

func (s sample) memory() string { return megabytes(s.peak) }

func megabytes(bytes float64) string { return figure(bytes/1e6, " MB") }
