package avro

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/big"
	"strings"

	"github.com/mullion/mullion/internal/read/numeral"
)

// A decimal is a whole number, in big-endian two's complement, that counts units of ten to the power of -scale.

// mostDecimalBytes bounds the whole number, whose digits take quadratic time to find.
const mostDecimalBytes = 256

var errLongDecimal = fmt.Errorf("a decimal is longer than the limit of %d bytes", mostDecimalBytes)

// appendDecimal spells a decimal as a JSON number.
func appendDecimal(dst []byte, n *node, data []byte) ([]byte, error) {
	scale := int64(n.scale)
	if n.meaning == bigDecimal {
		parts := cursor{data: data}
		data = parts.bytes()
		scale = parts.int()
		if parts.err != nil || parts.left() > 0 {
			return dst, errors.New("a big-decimal is not a whole number followed by its scale")
		}
	}
	if len(data) > mostDecimalBytes {
		return dst, errLongDecimal
	}
	if scale < 0 || scale > mostPlaces {
		return fmt.Appendf(numeral.AppendWideDecimal(dst, data, 0), "e%d", -scale), nil
	}
	return numeral.AppendWideDecimal(dst, data, int(scale)), nil
}

// mostPlaces is the scale past which a decimal is spelt with an exponent.
const mostPlaces = 40

// decimalBytes is the reverse of appendDecimal. It refuses to round.
func decimalBytes(n *node, text string) ([]byte, error) {
	number, ok := parseExactly(text)
	if !ok {
		return nil, fmt.Errorf("%.60q is not a decimal number", text)
	}
	scale, _ := number.FloatPrec()
	if n.meaning == decimal {
		if scale > n.scale {
			return nil, fmt.Errorf("%s has more decimal places than the schema's scale of %d", text, n.scale)
		}
		scale = n.scale
	}
	if scale > 2*mostDecimalBytes {
		return nil, errLongDecimal
	}
	whole, _ := new(big.Int).SetString(strings.Replace(number.FloatString(scale), ".", "", 1), 10)
	if n.meaning == decimal && len(strings.TrimPrefix(whole.String(), "-")) > n.precision {
		return nil, fmt.Errorf("%s has more digits than the schema's precision of %d allows", text, n.precision)
	}
	data := twosComplement(whole, n.size)
	switch {
	case len(data) > mostDecimalBytes:
		return nil, errLongDecimal
	case n.meaning == bigDecimal:
		return binary.AppendVarint(appendBytes(nil, data), int64(scale)), nil
	}
	return data, nil
}

// parseExactly reads a number in decimal digits, unless it is so long or large that this would be slow.
func parseExactly(text string) (*big.Rat, bool) {
	const longest, longestExponent = 1000, len("+999")
	_, exponent, _ := strings.Cut(strings.ToLower(text), "e")
	isDigits := strings.Trim(text, "0123456789+-.eE") == ""
	if !isDigits || len(text) > longest || len(exponent) > longestExponent {
		return nil, false
	}
	return new(big.Rat).SetString(text)
}

// twosComplement returns as few bytes as will do, but at least size.
func twosComplement(whole *big.Int, size int) []byte {
	isNegative := whole.Sign() < 0
	if isNegative {
		whole = new(big.Int).Not(whole)
	}
	data := whole.FillBytes(make([]byte, max(whole.BitLen()/8+1, min(size, mostDecimalBytes+1))))
	for i := 0; isNegative && i < len(data); i++ {
		data[i] = ^data[i]
	}
	return data
}
