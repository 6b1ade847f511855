// Package layout checks windows and does their arithmetic.
package layout

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/mullion/mullion/internal/length"
	"github.com/mullion/mullion/internal/mistake"
	"github.com/mullion/mullion/transforms/windows"
)

// Layout is a checked window. Sessions have a Gap; every other kind has a Grid.
type Layout struct {
	Type           string
	Gap, MaxLength int64
	Grid           *Grid
}

var (
	synonyms = map[string]string{
		"tumbling": windows.TypeFixed, "hopping": windows.TypeSliding, "sessions": windows.TypeSession,
	}
	settings = map[string]struct{ needs, takes []string }{
		windows.TypeFixed:      {[]string{"size"}, []string{"offset", "zone"}},
		windows.TypeSliding:    {[]string{"size", "every"}, []string{"offset", "zone"}},
		windows.TypeCumulative: {[]string{"size", "every"}, []string{"offset", "zone"}},
		windows.TypeSession:    {[]string{"gap"}, []string{"max_length"}},
		windows.TypeGlobal:     {},
	}
)

// Of checks w and works out its edges. The error lists every mistake.
func Of(w windows.Window) (Layout, error) {
	kind := strings.ToLower(w.Type)
	c := checker{kind: cmp.Or(synonyms[kind], kind)}
	if _, isKnown := settings[c.kind]; !isKnown {
		kinds := []string{
			windows.TypeFixed, windows.TypeSliding, windows.TypeSession, windows.TypeCumulative, windows.TypeGlobal,
		}
		c.found.Add("window.type", "%q is not a kind of window; %s", w.Type, mistake.Suggest(w.Type, kinds))
		return Layout{}, c.found.Err()
	}
	size := c.length("size", w.Size)
	every := c.length("every", w.Every)
	offset := c.length("offset", w.Offset)
	layout := Layout{Type: c.kind}
	layout.Gap = c.length("gap", w.Gap).Millis
	layout.MaxLength = c.length("max_length", w.MaxLength).Millis
	zone := c.zone(w.Zone)
	if len(c.found) == 0 && c.kind != windows.TypeSession {
		var err error
		layout.Grid, err = newGrid(c.kind, size, cmp.Or(every, size), offset.Millis, zone)
		c.found.Check("window.every", err)
	}
	return layout, c.found.Err()
}

// checker reads the settings of one kind of window.
type checker struct {
	kind  string
	found mistake.List
}

// given returns a setting's text, or none if the kind of window has no use for it.
func (c *checker) given(name, text string) string {
	isNeeded := slices.Contains(settings[c.kind].needs, name)
	switch {
	case text == "" && isNeeded:
		c.found.Add("window", "a %s window needs %s, such as %s: 5m", c.kind, name, name)
	case text != "" && !isNeeded && !slices.Contains(settings[c.kind].takes, name):
		c.found.Add("window."+name, "a %s window has no %s; remove it or change the type", c.kind, name)
		return ""
	}
	return text
}

func (c *checker) length(name string, d windows.Duration) length.Length {
	text := c.given(name, string(d))
	if text == "" {
		return length.Length{}
	}
	l, err := length.Parse(text)
	if err == nil && name != "size" && name != "every" { // Only those may be months.
		_, err = d.Millis()
	}
	if err == nil && name != "offset" && l.Count() <= 0 {
		err = errors.New("it must be longer than zero")
	}
	c.found.Check("window."+name, err)
	return l
}

func (c *checker) zone(name string) *time.Location {
	zone, err := windows.LoadZone(c.given("zone", name))
	c.found.Check("window.zone", err)
	return zone
}
