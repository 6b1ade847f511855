package numeral

import (
	"math"
	"math/bits"

	"github.com/mullion/mullion/internal/column"
)

// mostDigits is how many a uint64 always holds.
const mostDigits = 19

// ones repeats a byte across a word, if multiplied by it.
const ones = 0x0101010101010101

// repeated holds the words that nonDigits needs. As constants they would cost an instruction more each time.
var repeated = struct{ minusZeros, pastNines, highs uint64 }{1<<64 - ones*'0', ones * (0x7f - '9'), ones * 0x80}

// nonDigits marks the first byte of a word that is not a digit, and perhaps some after it.
func nonDigits(word uint64) uint64 {
	return ((word + repeated.minusZeros) | (word + repeated.pastNines)) & repeated.highs
}

// SkipDigits returns the position of the first byte from i on that is not a digit. data is padded.
func SkipDigits(data []byte, i int) int {
	for ; ; i += 8 {
		if marks := nonDigits(column.Word(data, i)); marks != 0 {
			return i + bits.TrailingZeros64(marks)>>3
		}
	}
}

// DigitsValue returns the number that a word spells, in which leading zeros may be zero bytes.
// It joins pairs of digits, then fours, then all.
func DigitsValue(word uint64) uint64 {
	word &= ones * 0x0f
	word = word * (1 + 10<<8) >> 8 & 0x00ff00ff00ff00ff
	word = word * (1 + 100<<16) >> 16 & 0x0000ffff0000ffff
	return word * (1 + 10_000<<32) >> 32
}

// Short is a number whose digits fit in an int64. The last few of them are decimal places.
type Short struct {
	Digits int64
	// Places is NoMark for a plain integer, and OtherSpelling for anything that Parse must read.
	Places int
}

// The Places of what is not a plain fraction.
const NoMark, OtherSpelling = -1, -2

// ParseShorts reads texts that are a sign, digits and a decimal mark. data is padded.
func ParseShorts(numbers []Short, texts []column.Span, data []byte, mark byte) {
	hasOthers := parseWordNumbers(numbers, texts, data, mark)
	for i := 0; hasOthers && i < len(numbers); i++ {
		if numbers[i].Places == OtherSpelling {
			numbers[i] = ParseShort(data, texts[i], mark)
		}
	}
}

// parseWordNumbers reads the usual numbers: those with no sign that fit in a word, and integers that fit in two.
func parseWordNumbers(numbers []Short, texts []column.Span, data []byte, mark byte) (hasOthers bool) {
	for i, text := range texts[:len(numbers)] {
		word := column.Word(data, int(text.Start))
		length := text.Len()
		whole := column.FirstMarked(nonDigits(word))
		switch {
		case length > 8 && length <= 16:
			last := column.Word(data, int(text.End)-8)
			if nonDigits(word)|nonDigits(last) == 0 {
				numbers[i] = Short{leadingValue(word, length-8)*1e8 + leadingValue(last, 8), NoMark}
				continue
			}
		case length == 0 || length > 16:
		case whole >= length:
			numbers[i] = Short{leadingValue(word, length), NoMark}
			continue
		case length > 1 && column.Byte(data, int(text.Start)+whole) == mark:
			digits := withoutByte(word, whole)
			if column.FirstMarked(nonDigits(digits)) >= length-1 {
				numbers[i] = Short{leadingValue(digits, length-1), length - 1 - whole}
				continue
			}
		}
		numbers[i].Places = OtherSpelling
		hasOthers = true
	}
	return hasOthers
}

// leadingValue returns the number that the first 1 to 8 bytes of a word spell.
// Here and below, masking a shift with 63 spares the compiler a check for larger ones.
func leadingValue(word uint64, count int) int64 {
	return int64(DigitsValue(word << ((64 - 8*count) & 63)))
}

// withoutByte closes up a word over one of its bytes.
func withoutByte(word uint64, number int) uint64 {
	before := uint64(1)<<(8*number&63) - 1
	return word&before | (word>>8)&^before
}

// ParseShort is ParseShorts for one text.
func ParseShort(data []byte, text column.Span, mark byte) Short {
	i, end := int(text.Start), int(text.End)
	sign := int64(1)
	if column.Byte(data, i) == '-' {
		sign = -1
		i++
	}
	var digits uint64
	total := 0
	places := NoMark
	for i < end {
		word := column.Word(data, i)
		count := min(column.FirstMarked(nonDigits(word)), end-i)
		digits = digits*column.PowersOfTen[count] + DigitsValue(word<<(64-8*uint(count)))
		total += count
		i += count
		if places != NoMark {
			places += count
		}
		if count == 8 || i == end {
			continue
		}
		if column.Byte(data, i) != mark || places != NoMark {
			return Short{Places: OtherSpelling}
		}
		places = 0
		i++
	}
	if total == 0 || total > mostDigits || digits > math.MaxInt64 {
		return Short{Places: OtherSpelling}
	}
	return Short{sign * int64(digits), places}
}

// FitsFloat reports whether Float is exact, since one division of exact numbers is correctly rounded.
func (n Short) FitsFloat() bool {
	return n.Places != OtherSpelling && uint64(n.Digits+1<<53) < 1<<54
}

// Float is for a number that FitsFloat.
func (n Short) Float() float64 { return float64(n.Digits) / floatPowersOfTen[max(n.Places, 0)] }

var floatPowersOfTen = func() (powers [mostDigits + 1]float64) {
	for i, power := range column.PowersOfTen {
		powers[i] = float64(power)
	}
	return powers
}()
