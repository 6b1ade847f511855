package protobuf

import (
	"encoding/base64"
	"fmt"
	"maps"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/mullion/mullion/internal/mistake"
)

// bareScalar writes a value without its tag. Quotes make no difference, since the events of a CSV have no types.
func (e *encoder) bareScalar(f *field) error {
	text, value, err := e.scalar()
	if err != nil {
		return err
	}
	var ok bool
	switch first := value[0]; {
	case first == 'n' && f.isNullValue:
		ok = e.number(f, "0")
	case first == 'n' || first == '{' || first == '[':
	case f.kind == protoreflect.BytesKind && !e.isEvent:
		ok = e.base64(text)
	case f.wire == protowire.BytesType:
		e.wire = protowire.AppendString(e.wire, text)
		ok = true
	default:
		ok = e.number(f, text)
	}
	switch {
	case ok:
		return nil
	case f.kind == protoreflect.EnumKind:
		names := slices.Sorted(maps.Values(f.enumNames))
		enum := string(f.descriptor.Enum().Name())
		return fmt.Errorf("%w; %s", isNot(value, "in "+enum), mistake.Suggest(text, names))
	}
	return isNot(value, "of the type "+f.kind.String())
}

func (e *encoder) base64(text string) (ok bool) {
	encoding := base64.RawStdEncoding
	if strings.ContainsAny(text, "-_") {
		encoding = base64.RawURLEncoding
	}
	data, err := encoding.DecodeString(strings.TrimRight(text, "="))
	e.wire = protowire.AppendBytes(e.wire, data)
	return err == nil
}

func (e *encoder) number(f *field, text string) (ok bool) {
	word, ok := parseWord(f, text)
	switch f.wire {
	case protowire.Fixed32Type:
		e.wire = protowire.AppendFixed32(e.wire, uint32(word))
	case protowire.Fixed64Type:
		e.wire = protowire.AppendFixed64(e.wire, word)
	default:
		e.wire = protowire.AppendVarint(e.wire, word)
	}
	return ok
}

// parseWord returns a number, flag or enum as the wire has it.
func parseWord(f *field, text string) (word uint64, ok bool) {
	switch f.kind {
	case protoreflect.DoubleKind:
		x, err := strconv.ParseFloat(text, 64)
		return math.Float64bits(x), err == nil
	case protoreflect.FloatKind:
		x, err := strconv.ParseFloat(text, 32)
		return uint64(math.Float32bits(float32(x))), err == nil
	case protoreflect.BoolKind:
		flag, err := strconv.ParseBool(text)
		return protowire.EncodeBool(flag), err == nil
	case protoreflect.EnumKind:
		if value := f.descriptor.Enum().Values().ByName(protoreflect.Name(text)); value != nil {
			return uint64(value.Number()), true
		}
		return parseSigned(text, 32)
	case protoreflect.Int32Kind, protoreflect.Sfixed32Kind:
		return parseSigned(text, 32)
	case protoreflect.Sint32Kind:
		word, ok = parseSigned(text, 32)
		return protowire.EncodeZigZag(int64(word)), ok
	case protoreflect.Sint64Kind:
		word, ok = parseSigned(text, 64)
		return protowire.EncodeZigZag(int64(word)), ok
	case protoreflect.Uint32Kind, protoreflect.Fixed32Kind:
		return parseUnsigned(text, 32)
	case protoreflect.Uint64Kind, protoreflect.Fixed64Kind:
		return parseUnsigned(text, 64)
	}
	return parseSigned(text, 64)
}

func parseSigned(text string, bits int) (word uint64, ok bool) {
	n, err := strconv.ParseInt(plainInteger(text), 10, bits)
	return uint64(n), err == nil
}

func parseUnsigned(text string, bits int) (word uint64, ok bool) {
	n, err := strconv.ParseUint(plainInteger(text), 10, bits)
	return n, err == nil
}

// plainInteger respells a whole number such as 7.0 or 1e3, and leaves any other text as it is.
func plainInteger(text string) string {
	const longest, precision = 100, 512
	if text != "-0" && !strings.ContainsAny(text, ".eE") || len(text) > longest {
		return text
	}
	x, _, err := big.ParseFloat(text, 10, precision, big.ToNearestEven)
	if err != nil || !x.IsInt() || x.MantExp(nil) > 64 {
		return text
	}
	n, _ := x.Int(nil)
	return n.String()
}
