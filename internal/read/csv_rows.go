package read

import (
	"bytes"

	"github.com/mullion/mullion/internal/column"
)

// unfinished is the end of a row that more data could change.
const unfinished = -1

// rowCutter finds the ends of the rows in some data, one after another.
type rowCutter struct {
	*dialect
	data []byte
	// atEOF says that no more data will come.
	atEOF bool
	// spoiltUntil is where the last quote that never closed well was found out. A line before it that
	// leaves a cell open would be followed to the same fault, which could take quadratic time.
	spoiltUntil int
}

// rowEnd returns the end of the row that begins at start, without its newline.
// A row whose quotes never close well ends with its first line.
func (r *rowCutter) rowEnd(start int) int {
	data := r.data
	lineLength := bytes.IndexByte(data[start:], '\n')
	lineEnd := start + lineLength
	switch {
	case lineLength < 0 && r.atEOF:
		return len(data)
	case lineLength < 0:
		return unfinished
	case lineEnd < r.spoiltUntil || r.endsOutsideQuotes(data[start:lineEnd]):
		return lineEnd
	}
	mayGrow := !r.atEOF && len(data)-start <= MaxEventBytes
	end := lineEnd
	for i := start; ; {
		open := findByte(data, i, end, '"')
		if open == end {
			return end
		}
		i = open + 1
		if !r.opensCell(data[start:open]) {
			continue
		}
		closing, _ := closingQuote(data, open, len(data))
		i = closing + 1
		if closing < end {
			continue
		}
		end = findByte(data, min(i, len(data)), len(data), '\n')
		if end == len(data) && mayGrow {
			return unfinished
		}
		if closing == len(data) || !r.endsCell(data[i:end]) {
			r.spoiltUntil = closing
			return lineEnd
		}
	}
}

// endsOutsideQuotes reports whether it is plain, from its last quotes alone, that a line leaves no cell open.
// An even run of quotes opens and closes nothing, and an odd one opens a cell only at the cell's start.
func (d *dialect) endsOutsideQuotes(line []byte) bool {
	for {
		last := lastQuote(line)
		if last < 0 {
			return true
		}
		first := last
		for first > 0 && line[first-1] == '"' {
			first--
		}
		line = line[:first]
		if isOdd := (last-first)%2 == 0; isOdd {
			return !d.opensCell(line)
		}
	}
}

// lastQuote is bytes.LastIndexByte, a word at a time.
func lastQuote(line []byte) int {
	for len(line) >= 8 && marksOf(column.Word(line, len(line)-8), ones*'"') == 0 {
		line = line[:len(line)-8]
	}
	return bytes.LastIndexByte(line, '"')
}

// marksOf marks the first byte of a word that is the one repeated in pattern, and perhaps some after it.
func marksOf(word, pattern uint64) uint64 { return (word ^ pattern - ones) &^ (word ^ pattern) & highs }

func (d *dialect) opensCell(before []byte) bool {
	i := len(before) - 1
	for i >= 0 && before[i] == ' ' {
		i--
	}
	return i < 0 || before[i] == d.separator
}

func (d *dialect) endsCell(after []byte) bool {
	after = bytes.TrimLeft(after, " ")
	return len(after) == 0 || after[0] == d.separator || after[0] == '\r'
}
