package column

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"

	"github.com/mullion/mullion/internal/memory"
)

const (
	// longKey is the length from which a Key cannot hold its bytes itself.
	longKey = 16
	// A Key's last byte holds its length, or longKey.
	lengthShift = 56
	longFlag    = longKey << lengthShift
)

// The seeds differ in each process, so that no input can be made to collide.
var (
	longSeed          = maphash.MakeSeed()
	lowSeed, highSeed = rand.Uint64(), rand.Uint64()
)

// Key is some encoded values, in the form that a hash table compares fastest. A short key is its
// bytes, and then its length. A long one is a hash, and a place in a KeyStore. The zero Key is of no values.
type Key struct{ low, high uint64 }

// IsShort reports whether the key needs no KeyStore.
func (k Key) IsShort() bool { return k.high < longFlag }

// IsZero reports whether the key is of no values.
func (k Key) IsZero() bool { return k.high == 0 }

func (k Key) length() uint64 { return k.high >> lengthShift }

// identity is the second word, without the place of a long key.
func (k Key) identity() uint64 { return min(k.high, longFlag) }

// Hash returns a hash whose upper half is the better one.
func (k Key) Hash() uint64 {
	high, low := bits.Mul64(k.low^lowSeed, k.identity()^highSeed)
	return (high ^ low) * 0x9e3779b97f4a7c15
}

// Resembles reports whether two keys may be equal. Two short keys that resemble each other are.
func (k Key) Resembles(other Key) bool { return k.low == other.low && k.identity() == other.identity() }

// IsSameShort returns 1 if two keys are short and equal, and otherwise 0. It takes no branch.
func (k Key) IsSameShort(other Key) int64 {
	return Bit((k.low^other.low)|(k.high^other.high)|k.high&longFlag == 0)
}

// KeyStore holds the bytes of long keys, each after its length.
type KeyStore []byte

const lengthBytes = 4

// Add returns the key of some encoded values, and keeps them if it is long.
func (s *KeyStore) Add(encoded []byte) Key {
	if len(encoded) < longKey {
		return shortKeyOf(encoded)
	}
	return s.keep(maphash.Bytes(longSeed, encoded), encoded)
}

// shortKeyOf gives a long key only its flag.
func shortKeyOf(encoded []byte) Key {
	var padded [longKey]byte
	length := copy(padded[:], encoded)
	padded[longKey-1] = byte(length)
	return Key{Word(padded[:], 0), Word(padded[:], 8)}
}

func (s *KeyStore) keep(hash uint64, encoded []byte) Key {
	key := Key{hash, longFlag | uint64(len(*s))}
	*s = memory.Grow(*s, lengthBytes+len(encoded))
	*s = binary.LittleEndian.AppendUint32(*s, uint32(len(encoded)))
	*s = append(*s, encoded...)
	return key
}

// Keep returns a copy, in this store, of a key from another.
func (s *KeyStore) Keep(from KeyStore, k Key) Key {
	if k.IsShort() {
		return k
	}
	return s.keep(k.low, from.long(k))
}

func (s KeyStore) long(k Key) []byte {
	entry := s[k.high-longFlag:]
	return entry[lengthBytes:][:binary.LittleEndian.Uint32(entry)]
}

// Touch reads a byte of a long key, to bring it into the cache.
func (s KeyStore) Touch(k Key) byte {
	if k.IsShort() {
		return 0
	}
	return s[k.high-longFlag] + s[k.high-longFlag+lengthBytes+longKey-1]
}

// SameBytes reports whether a long key of this store equals one of another.
func (s KeyStore) SameBytes(k Key, otherStore KeyStore, other Key) bool {
	return bytes.Equal(s.long(k), otherStore.long(other))
}

// AppendBytes appends the encoded values of a key of this store.
func (s KeyStore) AppendBytes(dst []byte, k Key) []byte {
	if !k.IsShort() {
		return append(dst, s.long(k)...)
	}
	end := len(dst) + int(k.length())
	dst = binary.LittleEndian.AppendUint64(dst, k.low)
	dst = binary.LittleEndian.AppendUint64(dst, k.high)
	return dst[:end]
}
