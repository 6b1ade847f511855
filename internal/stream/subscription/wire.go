package subscription

import (
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"
)

// wireFields goes through the fields of one Protobuf message. If that is malformed, it stops and sets *err.
type wireFields struct {
	data []byte
	err  *error

	tag uint64
	// The current field's bytes go from start to end, unless it is a varint. The next field begins at end.
	start, end int
	varint     uint64
}

func (f *wireFields) next() bool {
	rest := f.data[f.end:]
	isShort := len(rest) >= 2 && rest[0]|rest[1] < 0x80 && int(rest[1]) <= len(rest)-2
	if !isShort || protowire.Type(rest[0]&7) != protowire.BytesType {
		return len(rest) > 0 && f.nextOfAnyKind(rest)
	}
	// Most fields are bytes, with a tag and a length of one byte each.
	f.tag = uint64(rest[0])
	f.start = f.end + 2
	f.end = f.start + int(rest[1])
	return true
}

func (f *wireFields) nextOfAnyKind(rest []byte) bool {
	var tagLength, length int
	var content []byte
	f.tag, tagLength = protowire.ConsumeVarint(rest)
	number, kind := protowire.DecodeTag(f.tag)
	switch {
	case tagLength < 0:
		length = tagLength
	case kind == protowire.BytesType:
		content, length = protowire.ConsumeBytes(rest[tagLength:])
	case kind == protowire.VarintType:
		f.varint, length = protowire.ConsumeVarint(rest[tagLength:])
	default:
		length = protowire.ConsumeFieldValue(number, kind, rest[tagLength:])
	}
	if length < 0 {
		*f.err = fmt.Errorf("the answer to a pull is malformed: %w", protowire.ParseError(length))
		return false
	}
	f.end += tagLength + length
	f.start = f.end - len(content)
	return true
}

func (f *wireFields) isBytes(number protowire.Number) bool {
	return f.tag == protowire.EncodeTag(number, protowire.BytesType)
}

func (f *wireFields) isVarint(number protowire.Number) bool {
	return f.tag == protowire.EncodeTag(number, protowire.VarintType)
}

func (f *wireFields) bytes() []byte { return f.data[f.start:f.end:f.end] }
