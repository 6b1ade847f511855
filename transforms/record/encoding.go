package record

import (
	"bytes"
	"encoding/binary"
	"strings"
	"unsafe"
)

const signBit = 1 << 63

// Encode appends v in a binary form whose bytes sort as values of its kind do
// (decimals sort as text). A run of encoded values is a group's key.
func (v Value) Encode(dst []byte) []byte {
	dst = append(dst, byte(v.kind))
	switch v.kind {
	case Null:
		return dst
	case Int, Timestamp, Bool:
		return binary.BigEndian.AppendUint64(dst, v.bits^signBit)
	case Float:
		return binary.BigEndian.AppendUint64(dst, v.bits^(uint64(int64(v.bits)>>63)|signBit))
	}
	text := v.text
	if strings.IndexByte(text, 0) >= 0 {
		text = strings.ReplaceAll(text, "\x00", "\x00\xff") // No kind is 0xff, so this is not an end.
	}
	return append(append(dst, text...), 0)
}

// DecodeValue reads a value that Encode wrote, and returns the bytes after it.
// The value's text points into src.
func DecodeValue(src []byte) (Value, []byte) {
	v, src := Value{kind: Kind(src[0])}, src[1:]
	switch v.kind {
	case Null:
		return v, src
	case Int, Timestamp, Bool:
		v.bits = binary.BigEndian.Uint64(src) ^ signBit
		return v, src[8:]
	case Float:
		bits := binary.BigEndian.Uint64(src)
		v.bits = bits ^ (uint64(int64(^bits)>>63) | signBit)
		return v, src[8:]
	}
	end, escaped := bytes.IndexByte(src, 0), false
	for end+1 < len(src) && src[end+1] == 0xff {
		end, escaped = end+2+bytes.IndexByte(src[end+2:], 0), true
	}
	v.text = unsafe.String(unsafe.SliceData(src), end)
	if escaped {
		v.text = strings.ReplaceAll(v.text, "\x00\xff", "\x00")
	}
	return v, src[end+1:]
}
