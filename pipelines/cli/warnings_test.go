package cli

import (
	"fmt"
	"testing"
	"time"
)

func TestARepeatedWarningPushesNoOtherOut(t *testing.T) {
	var w warnings
	w.add(time.Now(), `no event has the field "amuont"`)
	for n := range 100 {
		w.add(time.Now(), fmt.Sprintf("%d events were late", n))
	}
	if got := w.latest(); len(got) != 2 || got[0].Text != "99 events were late" {
		t.Errorf("got %v", got)
	}
	for letter := 'a'; letter <= 'z'; letter++ {
		w.add(time.Now(), string(letter))
	}
	if got := w.latest(); len(got) != 10 || got[0].Text != "z" {
		t.Errorf("of many kinds, got %v", got)
	}
}
