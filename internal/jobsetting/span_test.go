package jobsetting_test

import (
	"testing"
	"time"

	"github.com/mullion/mullion/internal/jobsetting"
	"github.com/mullion/mullion/transforms/spec"
	"github.com/mullion/mullion/transforms/windows"
)

func TestADayWhoseMidnightIsSkippedBeginsAtTheJump(t *testing.T) {
	a := spec.Aggregation{Window: windows.Window{Type: "fixed", Size: "1d", Zone: "America/Santiago"}}
	span, mistakes := jobsetting.Bounds{To: "2026-09-06"}.Span(a)
	jump := time.Date(2026, time.September, 6, 4, 0, 0, 0, time.UTC)
	if len(mistakes) > 0 || span.To != jump.UnixMilli() {
		t.Errorf("got %+v and %v, want the end at %d", span, mistakes, jump.UnixMilli())
	}
}

func TestAGlobalWindowRefusesASpanHoweverItIsSpelt(t *testing.T) {
	a := spec.Aggregation{Window: windows.Window{Type: "Global"}}
	if _, mistakes := (jobsetting.Bounds{From: "2026-09-06"}).Span(a); len(mistakes) != 1 {
		t.Errorf("got %v, want one mistake", mistakes)
	}
}
