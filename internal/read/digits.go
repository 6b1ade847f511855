package read

import (
	"math"
	"math/bits"

	"github.com/mullion/mullion/internal/column"
)

// mostDigits is how many a uint64 always holds.
const mostDigits = 19

// nonDigits marks the first byte of a word that is not a digit, and perhaps some after it.
func nonDigits(word uint64) uint64 {
	return ((word + repeated.minusZeros) | (word + repeated.pastNines)) & repeated.highs
}

// skipDigits returns the position of the first byte from i on that is not a digit. data is padded.
func skipDigits(data []byte, i int) int {
	for ; ; i += 8 {
		if marks := nonDigits(column.Word(data, i)); marks != 0 {
			return i + bits.TrailingZeros64(marks)>>3
		}
	}
}

// digitsValue returns the number that a word spells, in which leading zeros may be zero bytes.
// It joins pairs of digits, then fours, then all.
func digitsValue(word uint64) uint64 {
	word &= ones * 0x0f
	word = word * (1 + 10<<8) >> 8 & 0x00ff00ff00ff00ff
	word = word * (1 + 100<<16) >> 16 & 0x0000ffff0000ffff
	return word * (1 + 10_000<<32) >> 32
}

// shortNumber is a number whose digits fit in an int64. The last few of them are decimal places.
type shortNumber struct {
	digits int64
	// places is noMark for a plain integer, and otherSpelling for anything that parseNumber must read.
	places int
}

const noMark, otherSpelling = -1, -2

// parseShortNumbers reads texts that are a sign, digits and a decimal mark. data is padded.
func parseShortNumbers(numbers []shortNumber, texts []column.Span, data []byte, mark byte) {
	hasOthers := parseWordNumbers(numbers, texts, data, mark)
	for i := 0; hasOthers && i < len(numbers); i++ {
		if numbers[i].places == otherSpelling {
			numbers[i] = parseShortNumber(data, texts[i], mark)
		}
	}
}

// parseWordNumbers reads the usual numbers: those with no sign that fit in a word, and integers that fit in two.
func parseWordNumbers(numbers []shortNumber, texts []column.Span, data []byte, mark byte) (hasOthers bool) {
	for i, text := range texts[:len(numbers)] {
		word := column.Word(data, int(text.Start))
		length := text.Len()
		whole := firstMarked(nonDigits(word))
		switch {
		case length > 8 && length <= 16:
			last := column.Word(data, int(text.End)-8)
			if nonDigits(word)|nonDigits(last) == 0 {
				numbers[i] = shortNumber{leadingValue(word, length-8)*1e8 + leadingValue(last, 8), noMark}
				continue
			}
		case length == 0 || length > 16:
		case whole >= length:
			numbers[i] = shortNumber{leadingValue(word, length), noMark}
			continue
		case length > 1 && column.Byte(data, int(text.Start)+whole) == mark:
			digits := withoutByte(word, whole)
			if firstMarked(nonDigits(digits)) >= length-1 {
				numbers[i] = shortNumber{leadingValue(digits, length-1), length - 1 - whole}
				continue
			}
		}
		numbers[i].places = otherSpelling
		hasOthers = true
	}
	return hasOthers
}

// leadingValue returns the number that the first 1 to 8 bytes of a word spell.
// Here and below, masking a shift with 63 spares the compiler a check for larger ones.
func leadingValue(word uint64, count int) int64 {
	return int64(digitsValue(word << ((64 - 8*count) & 63)))
}

// withoutByte closes up a word over one of its bytes.
func withoutByte(word uint64, number int) uint64 {
	before := uint64(1)<<(8*number&63) - 1
	return word&before | (word>>8)&^before
}

func parseShortNumber(data []byte, text column.Span, mark byte) shortNumber {
	i, end := int(text.Start), int(text.End)
	sign := int64(1)
	if column.Byte(data, i) == '-' {
		sign = -1
		i++
	}
	var digits uint64
	total := 0
	places := noMark
	for i < end {
		word := column.Word(data, i)
		count := min(firstMarked(nonDigits(word)), end-i)
		digits = digits*column.PowersOfTen[count] + digitsValue(word<<(64-8*uint(count)))
		total += count
		i += count
		if places != noMark {
			places += count
		}
		if count == 8 || i == end {
			continue
		}
		if column.Byte(data, i) != mark || places != noMark {
			return shortNumber{places: otherSpelling}
		}
		places = 0
		i++
	}
	if total == 0 || total > mostDigits || digits > math.MaxInt64 {
		return shortNumber{places: otherSpelling}
	}
	return shortNumber{sign * int64(digits), places}
}

// fitsFloat reports whether float is exact, since one division of exact numbers is correctly rounded.
func (n shortNumber) fitsFloat() bool {
	return n.places != otherSpelling && uint64(n.digits+1<<53) < 1<<54
}

func (n shortNumber) float() float64 { return float64(n.digits) / floatPowersOfTen[max(n.places, 0)] }

var floatPowersOfTen = func() (powers [mostDigits + 1]float64) {
	for i, power := range column.PowersOfTen {
		powers[i] = float64(power)
	}
	return powers
}()
