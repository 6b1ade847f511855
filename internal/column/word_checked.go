//go:build !(amd64 || arm64) || race || checked

package column

import "encoding/binary"

// Word returns the eight bytes from data[i] on, with the first of them lowest.
func Word(data []byte, i int) uint64 { return binary.LittleEndian.Uint64(data[i : i+8]) }

// Byte returns data[i].
func Byte(data []byte, i int) byte { return data[:i+1][i] }
