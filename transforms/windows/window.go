// Package windows describes the kinds of window and does their arithmetic.
//
// Windows are [start, end), aligned to the epoch, and exact to the millisecond.
package windows

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // Workers and Windows have no zone files.

	"github.com/mullion/mullion/internal/mistake"
)

// Window says how events are divided in time.
type Window struct {
	Type      string   `json:"type" enum:"fixed,tumbling,sliding,hopping,session,cumulative,global" required:"true" doc:"The kind of window. Tumbling means fixed, and hopping means sliding."`
	Size      Duration `json:"size,omitempty" doc:"Length of a fixed or sliding window, or the period after which a cumulative one starts again."`
	Every     Duration `json:"every,omitempty" doc:"How often a sliding window starts, or a cumulative one gives a row."`
	Gap       Duration `json:"gap,omitempty" doc:"The silence that ends a session. Events exactly one gap apart are in different sessions."`
	MaxLength Duration `json:"max_length,omitempty" doc:"Ends a session this long after its first event. The next event starts a new one."`
	Offset    Duration `json:"offset,omitempty" doc:"Moves the edges later, or earlier if negative: a 1d window with offset 6h starts at 06:00."`
	Zone      string   `json:"zone,omitempty" doc:"A zone such as Europe/Berlin, whose clock and calendar the edges follow. Weeks start on Monday."`
}

// The values of Window.Type.
const (
	TypeFixed      = "fixed"
	TypeSliding    = "sliding"
	TypeSession    = "session"
	TypeCumulative = "cumulative"
	TypeGlobal     = "global"
)

// MaxOverlap is the most windows that one event may be in.
const MaxOverlap = 100_000

// Fixed returns windows that follow each other with no overlap.
func Fixed(size time.Duration) Window { return Window{Type: TypeFixed, Size: Of(size)} }

// Sliding returns windows of one size that start at every multiple of every.
func Sliding(size, every time.Duration) Window {
	return Window{Type: TypeSliding, Size: Of(size), Every: Of(every)}
}

// Cumulative returns windows that share a start and grow in steps of every until they reach size.
func Cumulative(size, every time.Duration) Window {
	return Window{Type: TypeCumulative, Size: Of(size), Every: Of(every)}
}

// Sessions returns, for each key, runs of events that are less than gap apart.
func Sessions(gap time.Duration) Window { return Window{Type: TypeSession, Gap: Of(gap)} }

// Global returns the one window that holds every event.
func Global() Window { return Window{Type: TypeGlobal} }

// Layout is a checked Window. Sessions have a Gap; every other kind has a Grid.
type Layout struct {
	Type           string
	Gap, MaxLength int64
	Grid           *Grid
}

var (
	synonyms = map[string]string{"tumbling": TypeFixed, "hopping": TypeSliding, "sessions": TypeSession}
	settings = map[string]struct{ needs, takes []string }{
		TypeFixed:      {[]string{"size"}, []string{"offset", "zone"}},
		TypeSliding:    {[]string{"size", "every"}, []string{"offset", "zone"}},
		TypeCumulative: {[]string{"size", "every"}, []string{"offset", "zone"}},
		TypeSession:    {[]string{"gap"}, []string{"max_length"}},
		TypeGlobal:     {},
	}
)

// Layout checks w and works out its edges. The error lists every mistake.
func (w Window) Layout() (Layout, error) {
	var found mistake.List
	kind := strings.ToLower(w.Type)
	kind = cmp.Or(synonyms[kind], kind)
	allowed, known := settings[kind]
	if !known {
		kinds := []string{TypeFixed, TypeSliding, TypeSession, TypeCumulative, TypeGlobal}
		found.Add("window.type", "%q is not a kind of window; %s", w.Type, mistake.Suggest(w.Type, kinds))
		return Layout{}, found.Err()
	}
	given := func(name, text string) bool {
		needed := slices.Contains(allowed.needs, name)
		if text == "" && needed {
			found.Add("window", "a %s window needs %s, such as %s: 5m", kind, name, name)
		} else if text != "" && !needed && !slices.Contains(allowed.takes, name) {
			found.Add("window."+name, "a %s window has no %s; remove it or change the type", kind, name)
			return false
		}
		return text != ""
	}
	read := func(name string, d Duration) (l length) {
		if !given(name, string(d)) {
			return l
		}
		l, err := d.parse()
		if err == nil && name != "size" && name != "every" {
			_, err = d.Millis()
		}
		if err == nil && name != "offset" && l.months+l.millis <= 0 {
			err = errors.New("it must be longer than zero")
		}
		found.Check("window."+name, err)
		return l
	}
	size, every, offset := read("size", w.Size), read("every", w.Every), read("offset", w.Offset)
	layout := Layout{Type: kind, Gap: read("gap", w.Gap).millis, MaxLength: read("max_length", w.MaxLength).millis}
	zone := time.UTC
	if given("zone", w.Zone) {
		var err error
		zone, err = LoadZone(w.Zone)
		found.Check("window.zone", err)
	}
	if len(found) == 0 && kind != TypeSession {
		var err error
		layout.Grid, err = newGrid(kind, size, cmp.Or(every, size), offset.millis, zone)
		found.Check("window.every", err)
	}
	return layout, found.Err()
}

// LoadZone returns the named time zone, or UTC for the empty name.
func LoadZone(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(name)
	if err != nil || zone == time.Local { // "Local" would differ between a laptop and a worker.
		return time.UTC, fmt.Errorf("%q is not a time zone; use a name such as UTC, Europe/Berlin or America/New_York", name)
	}
	return zone, nil
}

// String describes w in the words that the compare command reads, such as "sliding 30s every 10s".
func (w Window) String() string {
	text := strings.TrimSpace(w.Type + " " + string(w.Size+w.Gap))
	for _, part := range [][2]string{{"every", string(w.Every)}, {"max_length", string(w.MaxLength)}, {"offset", string(w.Offset)}, {"zone", w.Zone}} {
		if part[1] != "" {
			text += " " + part[0] + " " + part[1]
		}
	}
	return text
}
