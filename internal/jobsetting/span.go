package jobsetting

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/mistake"
	"github.com/mullion/mullion/internal/read/timeformat"
	"github.com/mullion/mullion/transforms/record"
	"github.com/mullion/mullion/transforms/spec"
	"github.com/mullion/mullion/transforms/windows"
)

// Bounds is the flags --from and --to, as they were written.
type Bounds struct{ From, To string }

// Span returns that of an aggregation, or nil if it has none.
func (flags Bounds) Span(a spec.Aggregation) (*engine.Span, mistake.List) {
	if flags.From == "" && flags.To == "" {
		return nil, nil
	}
	zone, err := windows.LoadZone(cmp.Or(a.Window.Zone, a.Time.Zone))
	if err != nil { // Compiling reports it.
		zone = time.UTC
	}
	var found mistake.List
	from, err := parseBound(flags.From, zone, -record.Forever)
	found.Check("--from", err)
	to, err := parseBound(flags.To, zone, record.Forever)
	found.Check("--to", err)
	switch {
	case len(found) > 0:
	case from >= to:
		found.Add("--from", "%s is not before --to %s; "+
			"--to is where the span ends, so a whole day ends on the next date", flags.From, flags.To)
	case strings.EqualFold(a.Window.Type, windows.TypeGlobal):
		found.Add(flags.FirstName(), "a global window lies within no span; "+
			"pick the events with where, or other aggregations with --only")
	default:
		return &engine.Span{From: from, To: to}, nil
	}
	return nil, found
}

func parseBound(text string, zone *time.Location, unset int64) (int64, error) {
	if text == "" {
		return unset, nil
	}
	clock, _ := timeformat.NewClock("", zone) // The default format cannot be refused.
	millis, err := clock.Parse(text)
	if err != nil {
		return 0, fmt.Errorf("%q is not a time; "+
			"write it as 2026-12-01, 2026-12-01T06:00 or 2026-12-01T06:00:00+01:00", text)
	}
	return millis, nil
}

// FirstName names the first flag that is set, if there is one.
func (flags Bounds) FirstName() string {
	switch {
	case flags.From != "":
		return "--from"
	case flags.To != "":
		return "--to"
	}
	return ""
}
