package numeral

import (
	"bytes"
	"math/big"
	"slices"
	"strconv"
)

// AppendDecimal spells, as JSON does, a whole number of units of the last of some decimal places.
func AppendDecimal(dst []byte, units int64, places int) []byte {
	return placePoint(strconv.AppendInt(dst, units, 10), len(dst), places)
}

// AppendWideDecimal is AppendDecimal for units in big-endian two's complement, as Avro and Parquet have them.
func AppendWideDecimal(dst, units []byte, places int) []byte {
	return placePoint(appendWideInt(dst, units), len(dst), places)
}

func appendWideInt(dst, data []byte) []byte {
	if len(data) == 0 {
		return append(dst, '0')
	}
	n := int64(int8(data[0]))
	for _, next := range data[1:] {
		if n<<8>>8 != n {
			return appendBigInt(dst, data)
		}
		n = n<<8 | int64(next)
	}
	return strconv.AppendInt(dst, n, 10)
}

func appendBigInt(dst, data []byte) []byte {
	n := new(big.Int).SetBytes(data)
	if int8(data[0]) < 0 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(data))))
	}
	return n.Append(dst, 10)
}

// placePoint divides the integer that text ends with, from start, by ten to the power of places.
// It leaves no zero at the end of a fraction.
func placePoint(text []byte, start, places int) []byte {
	if places == 0 {
		return text
	}
	if text[start] == '-' {
		start++
	}
	for len(text)-start <= places {
		text = slices.Insert(text, start, '0')
	}
	text = slices.Insert(text, len(text)-places, '.')
	return bytes.TrimSuffix(bytes.TrimRight(text, "0"), []byte("."))
}
