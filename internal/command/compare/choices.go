package compare

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/layout"
	"github.com/mullion/mullion/internal/length"
	"github.com/mullion/mullion/internal/mistake"
	"github.com/mullion/mullion/transforms/spec"
	"github.com/mullion/mullion/transforms/windows"
)

// ParseWindow reads what windows.Window.String writes, such as "sliding 30s every 10s".
func ParseWindow(text string) (windows.Window, error) {
	kind, rest, _ := strings.Cut(strings.TrimSpace(text), " ")
	w := windows.Window{Type: strings.ToLower(kind)}
	settings := map[string]*string{
		"size": (*string)(&w.Size), "gap": (*string)(&w.Gap), "every": (*string)(&w.Every),
		"max_length": (*string)(&w.MaxLength), "offset": (*string)(&w.Offset), "zone": &w.Zone,
	}
	words := strings.Fields(rest)
	if len(words) > 0 && settings[words[0]] == nil {
		implied := "size"
		if strings.HasPrefix(w.Type, windows.TypeSession) {
			implied = "gap"
		}
		words = slices.Insert(words, 0, implied)
	}
	for pair := range slices.Chunk(words, 2) {
		name := pair[0]
		if settings[name] == nil {
			known := slices.Sorted(maps.Keys(settings))
			return w, fmt.Errorf("%q is not a setting of a window; %s", name, mistake.Suggest(name, known))
		}
		if len(pair) == 1 {
			return w, fmt.Errorf("%s needs a value after it", name)
		}
		*settings[name] = pair[1]
	}
	_, err := layout.Of(w)
	if found, ok := errors.AsType[spec.Mistakes](err); ok {
		return w, errors.New(found[0].Message)
	}
	return w, err
}

// scale returns the length of time that the job is about: its window's size or gap.
func (s *Sample) scale() int64 {
	first, last := s.span()
	switch s.plan.Layout.Type {
	case windows.TypeSession:
		return s.plan.Layout.Gap
	case windows.TypeGlobal:
		return roundUp(max((last-first)/20, length.Second))
	}
	if size, err := s.plan.Spec.Window.Size.Millis(); err == nil {
		return size
	}
	months := placeOnGrid(s.plan.Layout.Grid, first)
	return max(roundDown(months.end-months.start), 28*length.Day)
}

// alternatives returns a shorter, an equal and a longer fixed window, a sliding one, and sessions.
func (s *Sample) alternatives(gap int64) (choices []windows.Window) {
	size, zone := s.scale(), s.plan.Spec.Window.Zone
	step := roundDown(size / 4)
	for size%step != 0 {
		step = roundDown(step - 1)
	}
	for _, millis := range []int64{step, size, max(size, roundUp(4*size))} {
		choices = append(choices, windows.Window{Type: windows.TypeFixed, Size: duration(millis), Zone: zone})
	}
	sliding := windows.Window{Type: windows.TypeSliding, Size: duration(size), Every: duration(step), Zone: zone}
	choices = append(choices, sliding)
	if gap > 0 {
		choices = append(choices, windows.Window{Type: windows.TypeSession, Gap: duration(gap)})
	}
	return slices.DeleteFunc(choices, func(w windows.Window) bool {
		_, err := layout.Of(w) // An odd size may have no step that keeps the overlap within its limit.
		return err != nil
	})
}

// planFor returns the job with another window, and without the settings that the window cannot have.
func (s *Sample) planFor(w windows.Window) (*engine.Plan, error) {
	laidOut, err := layout.Of(w)
	if err != nil {
		return nil, err
	}
	a := s.plan.Spec
	a.Window = w
	if laidOut.Type == windows.TypeSession {
		a.Top = spec.Top{}
	}
	if laidOut.Type == windows.TypeSession || laidOut.Type == windows.TypeGlobal {
		a.Fill, a.FillLimit = "", 0
	}
	return engine.Compile(a, s.plan.Setting)
}
