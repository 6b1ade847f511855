package parallel_test

import (
	"slices"
	"testing"

	"github.com/mullion/mullion/internal/parallel"
)

func TestTurnsComeInOrderAlthoughSomeAreLeft(t *testing.T) {
	var queue parallel.Queue
	turns := make([]*parallel.Turn, 5000)
	for i := range turns {
		turns[i] = queue.Join(1)
	}
	var order []int
	parallel.Each(len(turns), func(i int) {
		defer turns[i].Leave()
		if i%5 != 0 {
			turns[i].Take(func() { order = append(order, i) })
		}
	})
	if len(order) != 4000 || !slices.IsSorted(order) {
		t.Errorf("%d turns were taken; in order: %t", len(order), slices.IsSorted(order))
	}
}

func TestAPanicReachesTheCaller(t *testing.T) {
	defer func() {
		if cause := recover(); cause != "broken" {
			t.Errorf("recovered %v", cause)
		}
	}()
	parallel.Each(10, func(i int) {
		if i == 7 {
			panic("broken")
		}
	})
}
