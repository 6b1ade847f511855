package avro

import (
	"math"
	"math/bits"

	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/internal/read"
	"github.com/mullion/mullion/internal/varint"
)

// A job's time goes into the loop in this file. It takes the usual fields, and leaves all others,
// and every error, to decoder.value. A fuzz test holds both to the library.

// shortcut says how the loop reads a step's value.
type shortcut uint8

const (
	noShortcut shortcut = iota
	usualNull
	usualBoolean
	usualInteger
	usualTimestamp
	usualFloat
	usualDouble
	usualText
	usualSymbol
	usualTextMap
)

var shortcuts = map[kind]shortcut{
	nullKind: usualNull, booleanKind: usualBoolean, intKind: usualInteger, longKind: usualInteger,
	floatKind: usualFloat, doubleKind: usualDouble, stringKind: usualText, enumKind: usualSymbol,
}

func shortcutFor(s *step) shortcut {
	switch n := s.node; {
	case s.operation == skipScalar && n.kind == bytesKind:
		return usualText
	case s.operation == skipScalar, s.operation == readScalar && n.meaning == plain:
		return shortcuts[n.kind]
	case s.operation == readScalar && n.meaning == timestamp:
		return usualTimestamp
	case s.operation == walkMap && n.items.kind == stringKind && n.items.meaning == plain:
		return usualTextMap
	}
	return noShortcut
}

// usualFields reads a record's fields from the first on, and returns the number of the one that it stopped at.
// It looks at whole words, which may reach into the data's spare capacity.
func (d *decoder) usualFields(fields []*step, first, row int) int {
	const wordSize = 8
	w := d.writer
	padded := d.data[:cap(d.data)]
	for i := first; i < len(fields); i++ {
		s := fields[i]
		at := d.at
		if at+1+wordSize > len(padded) {
			return i
		}
		if s.operation == walkUnion {
			branch := smallNumber(padded[at])
			if branch >= len(s.parts) {
				return i
			}
			s = s.parts[branch]
			at++
		}
		word := column.Word(padded, at)
		isWanted := s.place != nil
		switch s.shortcut {
		case noShortcut:
			return i
		case usualNull:
			if isWanted {
				w.Null(s.place, row)
			}
		case usualBoolean:
			if byte(word) > 1 {
				return i
			}
			if isWanted {
				w.Bool(s.place, row, byte(word) == 1)
			}
			at++
		case usualInteger:
			length := numberLength(word)
			if length > wordSize || length > 4 && s.node.kind == intKind {
				return i
			}
			if isWanted {
				w.Int(s.place, row, numberIn(word))
			}
			at += length
		case usualTimestamp:
			length := numberLength(word)
			if length > wordSize {
				return i
			}
			millis, nanos := read.SplitTime(numberIn(word), s.node.unit)
			w.Time(s.place, row, millis, nanos)
			at += length
		case usualFloat:
			if isWanted {
				w.Float32(s.place, row, math.Float32frombits(uint32(word)))
			}
			at += 4
		case usualDouble:
			if isWanted {
				w.Float(s.place, row, math.Float64frombits(word))
			}
			at += 8
		case usualText:
			start := at + 1
			at = start + smallNumber(byte(word))
			if isWanted && at <= len(d.data) {
				w.Text(s.place, row, column.View(d.data[start:at]))
			}
		case usualSymbol:
			symbol := smallNumber(byte(word))
			if symbol >= len(s.node.symbols) {
				return i
			}
			if isWanted {
				w.Text(s.place, row, s.node.symbols[symbol])
			}
			at++
		case usualTextMap:
			at = d.usualEntries(s, at, row)
		}
		if at > len(d.data) {
			return i
		}
		d.at = at
	}
	return len(fields)
}

// usualEntries reads a map of a few short texts, and returns where it ends. For any other map, that is pastAnyData.
func (d *decoder) usualEntries(s *step, at, row int) int {
	data := d.data
	if at >= len(data) || d.depth >= read.MaxNesting {
		return pastAnyData
	}
	count := smallNumber(data[at])
	switch count {
	case 0:
		return at + 1
	case pastAnyData:
		return pastAnyData
	}
	at++
	for ; count > 0 && at < len(data); count-- {
		keyEnd := at + 1 + smallNumber(data[at])
		if keyEnd >= len(data) {
			return pastAnyData
		}
		end := keyEnd + 1 + smallNumber(data[keyEnd])
		if place := s.forKey(column.View(data[at+1 : keyEnd])).place; place != nil && end <= len(data) {
			d.writer.Text(place, row, column.View(data[keyEnd+1:end]))
		}
		at = end
	}
	if at >= len(data) || data[at] != 0 {
		return pastAnyData
	}
	return at + 1
}

const pastAnyData = 1 << 29

// smallNumber returns a number from 0 to 63, which takes one byte. For any other it returns pastAnyData.
func smallNumber(b byte) int {
	const continuesOrIsNegative = 0x81
	if b&continuesOrIsNegative != 0 {
		return pastAnyData
	}
	return int(b >> 1)
}

const continuationBits = 0x8080808080808080

// numberLength returns the number of bytes in the number that a word begins with, or 9 if it is longer than the word.
func numberLength(word uint64) int { return bits.TrailingZeros64(^word&continuationBits)>>3 + 1 }

// numberIn returns that number. It drops the bytes that follow, and then closes the gaps between groups of seven bits.
func numberIn(word uint64) int64 {
	ends := ^word & continuationBits
	word &= ends ^ (ends - 1)
	word = word&0x007f007f007f007f | word&0x7f007f007f007f00>>1
	word = word&0x00003fff00003fff | word&0x3fff00003fff0000>>2
	return varint.Signed(word&0x0fffffff | word>>32<<28)
}
