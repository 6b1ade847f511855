package combine

import (
	"encoding/binary"
	"math"
	"unsafe"

	"github.com/mullion/mullion/transforms/record"
)

// Codec stores an accumulator's fields or fills them in, so that one State
// method serves both ways and the two cannot disagree. What it stores outlives
// the process: a combiner whose fields change needs a new name.
type Codec struct {
	data    []byte
	reading bool
}

// Reading reports whether fields are being filled in. They start out zero.
func (c *Codec) Reading() bool { return c.reading }

// Int passes an integer.
func (c *Codec) Int(n *int64) {
	if !c.reading {
		c.data = binary.AppendVarint(c.data, *n)
		return
	}
	value, size := binary.Varint(c.data)
	*n, c.data = value, c.data[size:]
}

// Len passes the length of a list: it stores n, or returns the stored length.
func (c *Codec) Len(n int) int {
	length := int64(n)
	c.Int(&length)
	return int(length)
}

// Bool passes a flag.
func (c *Codec) Bool(b *bool) {
	n := 0
	if *b {
		n = 1
	}
	*b = c.Len(n) == 1
}

// Float passes a float exactly. Whole numbers take fewer bytes.
func (c *Codec) Float(f *float64) {
	const fraction = 1 // Whole numbers are stored doubled, so this is none of them.
	if !c.reading {
		if math.Abs(*f) < 1<<48 && float64(int64(*f)) == *f {
			c.data = binary.AppendVarint(c.data, 2*int64(*f))
		} else {
			c.data = binary.LittleEndian.AppendUint64(binary.AppendVarint(c.data, fraction), math.Float64bits(*f))
		}
		return
	}
	var n int64
	if c.Int(&n); n != fraction {
		*f = float64(n / 2)
		return
	}
	*f, c.data = math.Float64frombits(binary.LittleEndian.Uint64(c.data)), c.data[8:]
}

// Text passes a string, which may hold any bytes.
func (c *Codec) Text(s *string) {
	n := c.Len(len(*s))
	if c.reading {
		*s, c.data = unsafe.String(unsafe.SliceData(c.data), n), c.data[n:] // Stored state never changes.
	} else {
		c.data = append(c.data, *s...)
	}
}

// Value passes a value of any kind.
func (c *Codec) Value(v *record.Value) {
	if c.reading {
		*v, c.data = record.DecodeValue(c.data)
		c.data = c.data[1:]
	} else {
		c.data = append(v.Encode(c.data), 0) // The zero keeps what follows from being read as more text.
	}
}

// Binary passes a value that has its own encoding, such as a library's sketch.
// It panics if either function fails, since the state is then lost.
func (c *Codec) Binary(marshal func() ([]byte, error), unmarshal func([]byte) error) {
	var text string
	var err error
	if c.reading {
		c.Text(&text)
		err = unmarshal([]byte(text))
	} else {
		var data []byte
		data, err = marshal()
		text = string(data)
		c.Text(&text)
	}
	if err != nil {
		panic("an accumulator's state is unreadable: " + err.Error())
	}
}
