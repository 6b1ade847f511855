package pages

import (
	"bytes"
	"testing"
)

func TestLongLeavesNoPieceBehind(t *testing.T) {
	store := Memory{}
	long := Long{Store: store, Name: "value"}
	puts := []struct{ length, pieces int }{{3*pieceBytes + 1, 4}, {2 * pieceBytes, 2}, {1, 1}, {0, 0}, {9, 1}}
	for i, c := range puts {
		value := bytes.Repeat([]byte{byte(i)}, c.length)
		long.Put(value)
		if !bytes.Equal(long.Get(), value) || len(store) != c.pieces {
			t.Errorf("%d bytes came back as %d, from %d pieces", c.length, len(long.Get()), len(store))
		}
	}
	long.Delete()
	if len(store) != 0 {
		t.Errorf("%d pieces are left", len(store))
	}
}
