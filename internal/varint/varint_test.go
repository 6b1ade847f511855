package varint_test

import (
	"encoding/binary"
	"math"
	"testing"

	"github.com/mullion/mullion/internal/varint"
)

func TestReadsWhatPackageBinaryWrites(t *testing.T) {
	for shift := range 64 {
		for _, n := range []int64{math.MaxInt64 >> shift, math.MinInt64 >> shift, 1 << shift} {
			encoded := binary.AppendVarint([]byte{0xff}, n)
			got, next := varint.Read(encoded, 1)
			if varint.Signed(got) != n || next != len(encoded) {
				t.Errorf("%d was read as %d, up to byte %d of %d", n, varint.Signed(got), next, len(encoded))
			}
		}
	}
}
