package avro

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/mullion/mullion/internal/read"
	"github.com/mullion/mullion/internal/varint"
)

// Nulls and empty records take no bytes, so a few bytes can claim billions of them.
// Some data may hold freeValues values, and valuesPerByte more for each of its bytes.
const freeValues, valuesPerByte = 4096, 64

// deepest is how far a value that is nested too deep is still followed, to find where the next record begins.
const deepest = 100 * read.MaxNesting

var (
	errCutShort   = errors.New("the data ends too soon")
	errManyValues = fmt.Errorf("it claims more values than the limit of %d for each byte", valuesPerByte)
)

// cursor reads Avro's binary encoding. After an error, it returns zeros.
type cursor struct {
	data []byte
	at   int
	// err says why nothing more can be read, and path where.
	err  error
	path fieldPath
	// fault spoils the record being read, but not those after it.
	fault error
	depth int
	// valuesLeft is how many more values the data may hold.
	valuesLeft int64
}

func (c *cursor) reset(data []byte) {
	if c.err != nil {
		*c = cursor{}
	}
	c.data = data
	c.at = 0
	c.valuesLeft = freeValues + valuesPerByte*int64(len(data))
}

func (c *cursor) left() int { return len(c.data) - c.at }

func (c *cursor) fail(err error) {
	if c.err == nil {
		c.err = err
	}
	c.at = len(c.data)
}

// failure returns the error, with the field that it is in.
func (c *cursor) failure() error { return c.path.wrap(c.err) }

func (c *cursor) long() int64 {
	if at := uint(c.at); at < uint(len(c.data)) && c.data[at] < 0x80 {
		c.at++
		return varint.Signed(uint64(c.data[at]))
	}
	n, length := binary.Varint(c.data[c.at:])
	switch {
	case length == 0:
		c.fail(errCutShort)
	case length < 0:
		c.fail(errors.New("a number has more than 64 bits"))
	default:
		c.at += length
	}
	return n
}

func (c *cursor) int() int64 {
	n := c.long()
	if n != int64(int32(n)) {
		c.fail(fmt.Errorf("%d is too large for an int", n))
		return 0
	}
	return n
}

// index reads which of some branches or symbols a value has. It returns -1 after an error.
func (c *cursor) index(count int, what string) int {
	n := c.long()
	if uint64(n) >= uint64(count) {
		c.fail(fmt.Errorf("it has %s %d, but the schema has only %d, counted from 0", what, n, count))
	}
	if c.err != nil {
		return -1
	}
	return int(n)
}

func (c *cursor) boolean() bool {
	b := c.take(1)
	if len(b) == 1 && b[0] > 1 {
		c.fail(fmt.Errorf("a boolean is %d, and not 0 or 1", b[0]))
	}
	return len(b) == 1 && b[0] == 1
}

func (c *cursor) float() float32 {
	b := c.take(4)
	if len(b) == 4 {
		return math.Float32frombits(binary.LittleEndian.Uint32(b))
	}
	return 0
}

func (c *cursor) double() float64 {
	b := c.take(8)
	if len(b) == 8 {
		return math.Float64frombits(binary.LittleEndian.Uint64(b))
	}
	return 0
}

func (c *cursor) take(size int) []byte {
	if size > c.left() {
		c.fail(errCutShort)
		return nil
	}
	c.at += size
	return c.data[c.at-size : c.at]
}

// bytes reads a length, and then so many bytes.
func (c *cursor) bytes() []byte {
	if rest := c.data[c.at:]; len(rest) > 0 && smallNumber(rest[0]) < len(rest) {
		end := 1 + smallNumber(rest[0])
		c.at += end
		return rest[1:end]
	}
	length := c.long()
	if uint64(length) > uint64(c.left()) {
		c.fail(fmt.Errorf("its length is given as %d, where %d bytes are left", length, c.left()))
		return nil
	}
	return c.take(int(length))
}

// binary reads a fixed, or else bytes or a string.
func (c *cursor) binary(n *node) []byte {
	if n.kind == fixedKind {
		return c.take(n.size)
	}
	return c.bytes()
}

// spend reports whether the data may hold so many more values.
func (c *cursor) spend(values int64) bool {
	if uint64(values) > uint64(c.valuesLeft) {
		c.fail(errManyValues)
		return false
	}
	c.valuesLeft -= values
	return true
}

// blockCount reads the number of items in the next block of an array or a map. It is zero after the last.
func (c *cursor) blockCount() int64 {
	count := c.long()
	if count < 0 {
		count = -count
		c.long() // The block's size in bytes is of no use, since every item is checked.
	}
	if !c.spend(count) || c.err != nil {
		return 0
	}
	return count
}

// items yields the position of each item of an array or a map, for the caller to read it.
func (c *cursor) items(yield func(int) bool) {
	if !c.descend(0) {
		return
	}
	position := 0
	for count := c.blockCount(); count > 0; count = c.blockCount() {
		for range count {
			if !yield(position) {
				return
			}
			position++
		}
	}
	c.depth--
}

// descend enters a record of some fields, an array or a map. If it reports true, the caller must lower depth again.
func (c *cursor) descend(fields int) bool {
	c.depth++
	if c.depth > read.MaxNesting {
		c.fault = read.ErrTooDeep
	}
	if c.depth > deepest {
		c.fail(read.ErrTooDeep)
		return false
	}
	return c.spend(int64(fields))
}

// skipScalar checks a value as reading it would.
func (c *cursor) skipScalar(n *node) {
	switch n.kind {
	case booleanKind:
		c.boolean()
	case intKind:
		c.int()
	case longKind:
		c.long()
	case floatKind:
		c.take(4)
	case doubleKind:
		c.take(8)
	case stringKind, bytesKind, fixedKind:
		c.binary(n)
	case enumKind:
		c.index(len(n.symbols), "symbol")
	}
}
