package draft

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/mullion/mullion/internal/read"
)

// level is the sample's events, or the items of a list in them. Its view has only its own fields.
type level struct {
	*view
	outline *outline
	outer   *level
	hasTime bool
	// measured holds its quantities.
	measured []*field
}

func newLevel(v *view, o *outline, outer *level) *level {
	l := &level{view: v.withFields(sourcesOf(o, v.innermost())), outline: o, outer: outer}
	own := slices.DeleteFunc(slices.Clone(l.fields), func(f *field) bool { return f.Path == read.PublishedName })
	times := rankTimes(l.view, own)
	l.hasTime = len(times) > 0
	l.measured = chooseMeasured(withoutTimes(own, times), l.events)
	return l
}

// levels returns the sample's own level, and then those of its lists, each after the one that it is in.
func (s *Sample) levels() []*level {
	const mostLevels, deepest = 20, 5
	levels := []*level{newLevel(&view{batches: s.batches}, &s.outline, nil)}
	for i := 0; i < len(levels); i++ {
		outer := levels[i]
		for _, list := range outer.outline.lists {
			if len(levels) < mostLevels && len(outer.unnest) < deepest && !list.isKeyedValues() {
				levels = append(levels, outer.enter(list, s.outline.names()))
			}
		}
	}
	return levels
}

// enter returns the level of a list's items. Their name must not hide any of the event's own.
func (l *level) enter(items *listOutline, taken []string) *level {
	for _, list := range l.unnest {
		taken = append(taken, list.Name)
	}
	parent := l.innermost()
	list := &read.List{Name: itemName(items.path, taken), Path: pathIn(parent, items.path), Parent: parent}
	inner := &view{batches: l.batches, unnest: append(slices.Clone(l.unnest), list)}
	return newLevel(inner, &items.outline, l)
}

// isKeyedValues reports whether a list stands for a map, as GA4's event_params and OpenTelemetry's attributes do.
func (l *listOutline) isKeyedValues() bool {
	names := l.names()
	isOther := func(name string) bool { return !isAmong(strings.ToLower(name), "key value values type") }
	return slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, "key") }) &&
		!slices.ContainsFunc(names, isOther)
}

// itemName returns the singular of a list's name, if that is free.
func itemName(path string, taken []string) string {
	plural := snake(leaf(path))
	name := strings.TrimSuffix(plural, "s")
	if stem, found := strings.CutSuffix(plural, "ies"); found {
		name = stem + "y"
	}
	isAwkward := name == plural || strings.HasSuffix(plural, "ses") || len(name) < 3 || len(name) > 30
	if isAwkward || reference(name) != name || scalar(name) != name || slices.Contains(taken, name) {
		name = "item"
	}
	return freeName(name, taken)
}

func freeName(base string, taken []string) string {
	name := base
	for n := 2; slices.Contains(taken, name); n++ {
		name = base + "_" + strconv.Itoa(n)
	}
	return name
}

// chooseLevel returns the level that most likely holds the events. It is a guess if another could too.
func chooseLevel(levels []*level) (chosen *level, isGuess bool) {
	chosen = levels[0]
	hasTime := chosen.hasTime
	for {
		isPassedOver := func(l *level) bool { return !l.isInside(chosen) || !l.isBetterThan(chosen, hasTime) }
		better := slices.DeleteFunc(slices.Clone(levels), isPassedOver)
		if len(better) == 0 {
			return chosen, isGuess
		}
		chosen = slices.MinFunc(better, compareLevels)
		isRival := func(l *level) bool { return l.hasTime && !l.isWithin(chosen) }
		isGuess = isGuess || hasTime || !chosen.hasTime || slices.ContainsFunc(better, isRival)
		hasTime = hasTime || chosen.hasTime
	}
}

// compareLevels puts first those with a time, then the outermost, and then the one with the most items.
func compareLevels(a, b *level) int {
	switch {
	case a.hasTime && !b.hasTime:
		return -1
	case b.hasTime && !a.hasTime:
		return 1
	}
	return cmp.Or(len(a.unnest)-len(b.unnest), b.events-a.events)
}

func (l *level) isWithin(other *level) bool { return l == other || l.isInside(other) }

func (l *level) isInside(other *level) bool { return l.outer != nil && l.outer.isWithin(other) }

// isBetterThan reports whether a user would take these items for the events, and not what is around them.
func (l *level) isBetterThan(outer *level, outerSeesTime bool) bool {
	isMoney := func(f *field) bool { return f.named(moneyWords+" total") && !f.named("count") }
	mostHaveItems := 2*(l.emptied-outer.emptied) < outer.events
	switch {
	case l.events == 0:
		return false
	case l.hasTime && !outerSeesTime:
		return true
	case !mostHaveItems:
		return false
	case l.hasTime && outer.outer != nil: // Items with a time of their own are the events, as spans are.
		return !outer.hasTime
	case l.hasTime: // An order is an event, although its history has times.
		return outer.events == 1 || !slices.ContainsFunc(outer.measured, isMoney)
	}
	return len(outer.measured) == 0 && len(l.measured) > 0
}

// whole returns a view of the level's own fields, and then those around it.
func (l *level) whole() *view {
	if l.outer == nil {
		return l.view
	}
	var sources []read.Field
	for around := l; around != nil; around = around.outer {
		sources = append(sources, around.sources()...)
	}
	return l.withFields(sources)
}

// onlyRepeatsAmongItems reports whether a field from around the items, such as an order's id, is no key where it is.
func (l *level) onlyRepeatsAmongItems(key *field) bool {
	for around := l.outer; around != nil; around = around.outer {
		i := slices.IndexFunc(around.fields, func(f *field) bool { return f.Path == key.Path })
		if i >= 0 {
			return !around.fields[i].couldBeKey(around.events)
		}
	}
	return false
}
