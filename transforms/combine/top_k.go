package combine

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strconv"

	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/transforms/record"
)

func checkK(k float64) error {
	if k < 1 || k > 10_000 || k != math.Trunc(k) {
		return errors.New("k must be a whole number from 1 to 10000")
	}
	return nil
}

// topK is exact, and independent of order, since every value is counted.
func (c *counts[N]) topK(k int) record.Value {
	list := append(make([]byte, 0, 128), '[')
	for i, item := range c.mostFrequent(k) {
		if i > 0 {
			list = append(list, ',')
		}
		list = append(list, `{"value":`...)
		list = item.value.AppendJSON(list)
		list = append(list, `,"count":`...)
		list = strconv.AppendInt(list, item.n, 10)
		list = append(list, '}')
	}
	return record.JSONValue(column.View(append(list, ']')))
}

type frequency struct {
	value record.Value
	n     int64
}

func byFrequency(a, b frequency) int {
	if a.n != b.n {
		return cmp.Compare(b.n, a.n)
	}
	return record.Compare(a.value, b.value)
}

// mostFrequent returns the k most frequent values, in order. Ties go to the smaller value.
func (c *counts[N]) mostFrequent(k int) []frequency {
	best := make([]frequency, 0, min(k, c.used))
	// texts holds the bytes that the values in best point into.
	texts := make([]byte, 0, 32*cap(best))
	c.each(func(encoded []byte, n int64) {
		if len(best) == k && n < best[k-1].n {
			return
		}
		start := len(texts)
		texts = append(texts, encoded...)
		value, _ := record.DecodeValue(texts[start:])
		item := frequency{value, n}
		at, _ := slices.BinarySearchFunc(best, item, byFrequency)
		if at == k {
			texts = texts[:start]
			return
		}
		best = slices.Insert(best[:min(len(best), k-1)], at, item)
	})
	return best
}
