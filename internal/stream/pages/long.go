package pages

import (
	"slices"
	"strconv"
)

// pieceBytes keeps a long value in pages of the usual size. Pebble takes minutes to report damage to a large one.
const pieceBytes = 32 << 10

// LongStore is a Store that can also tell whether a page exists, more cheaply than Get.
type LongStore interface {
	Store
	Has(name string) bool
}

// Long is a value of any length, kept in numbered pages of which all but the last are full.
type Long struct {
	Store LongStore
	Name  string
}

func (l Long) piece(number int) string { return l.Name + "/" + strconv.Itoa(number) }

// Get returns the value, or nil if there is none.
func (l Long) Get() (value []byte) {
	for number := 0; len(value) == number*pieceBytes; number++ {
		value = append(value, l.Store.Get(l.piece(number))...)
	}
	return value
}

// Append adds to a value that is length bytes long.
func (l Long) Append(length int, more []byte) {
	number := length / pieceBytes
	if used := length % pieceBytes; used > 0 && len(more) > 0 {
		n := min(len(more), pieceBytes-used)
		l.Store.Append(l.piece(number), more[:n])
		number++
		more = more[n:]
	}
	for piece := range slices.Chunk(more, pieceBytes) {
		l.Store.Put(l.piece(number), piece)
		number++
	}
}

// Put replaces the value.
func (l Long) Put(value []byte) {
	l.Append(0, value)
	l.deleteFrom((len(value) + pieceBytes - 1) / pieceBytes)
}

// Delete removes the value.
func (l Long) Delete() { l.deleteFrom(0) }

func (l Long) deleteFrom(first int) {
	for number := first; l.Store.Has(l.piece(number)); number++ {
		l.Store.Delete(l.piece(number))
	}
}
