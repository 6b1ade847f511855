package timeformat

import (
	"fmt"
	"strings"
	"time"

	"github.com/itchyny/timefmt-go"

	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/internal/mistake"
	"github.com/mullion/mullion/internal/read/numeral"
	"github.com/mullion/mullion/transforms/record"
)

// pattern is what a strftime pattern says of its times.
type pattern struct {
	// isInstant says that they have an offset or a Z, or count from the epoch. hasName says that they name their zone.
	isInstant, hasName bool
	hasFraction        bool
}

// shorthands spells out the directives that stand for several.
var shorthands = strings.NewReplacer(
	"%%", "", "%c", "%a %b %e %H:%M:%S %Y", "%+", "%a %b %e %H:%M:%S %Z %Y", "%v", "%e-%b-%Y", "%r", "%I:%M:%S %p",
	"%F", "%Y-%m-%d", "%D", "%m/%d/%y", "%x", "%m/%d/%y", "%T", "%H:%M:%S", "%X", "%H:%M:%S", "%R", "%H:%M",
	"%:::z", "%z", "%::z", "%z", "%:z", "%z",
)

// newPattern refuses a pattern whose times timefmt would complete with values of its own, such as the year 1900.
func newPattern(format string) (pattern, error) {
	const known = "YyGgCmBbhAawuVUWedjkHlIPpMSsfZztn"
	directives := ""
	for _, rest := range strings.Split(shorthands.Replace(format), "%")[1:] {
		if rest == "" || !strings.Contains(known, rest[:1]) {
			return pattern{}, fmt.Errorf("%q has the unknown directive %%%.1s; "+
				"the usual ones are %%Y %%m %%d %%H %%M %%S %%f %%z", format, rest)
		}
		directives += rest[:1]
	}
	has := func(some string) bool { return strings.ContainsAny(directives, some) }
	var fault string
	switch {
	case !has("YyGgs"):
		fault = "has no year, and none is assumed; add %Y. If the date or the year is in another field, " +
			"join the two with time.fields"
	case has("de") && !has("mBbh"):
		fault = "has a day but no month; the month is %m or %b, and %M is the minute"
	case strings.Count(directives, "m") > 1 && !has("M"):
		fault = "has the month twice; the minute is %M"
	case has("Il") && !has("pP"):
		fault = "has a 12-hour clock but no AM or PM; add %p, or use %H"
	default:
		return pattern{isInstant: has("zs") || endsInZ(format), hasName: has("Z"), hasFraction: has("f")}, nil
	}
	return pattern{}, fmt.Errorf("%q %s", format, fault)
}

// endsInZ reports whether a plain Z, which stands for UTC, follows the last directive of a pattern.
func endsInZ(format string) bool {
	last := strings.LastIndexByte(format, '%')
	return strings.TrimLeft(format[min(last+2, len(format)):], " .0") == "Z"
}

func (c *Clock) parsePattern(written string) (record.Value, error) {
	text := written
	t, err := timefmt.ParseInLocation(text, c.format, time.UTC)
	if err != nil && c.pattern.hasFraction {
		var nanos time.Duration
		text, nanos = cutNanos(written)
		t, err = timefmt.ParseInLocation(text, c.format, time.UTC)
		t = t.Add(nanos)
	}
	switch {
	case err != nil || t.Day() <= 3 && c.writtenDay(text) > 28:
		return record.Value{}, fmt.Errorf("%s does not fit time.format %q", mistake.Quote(written), c.format)
	case c.pattern.isInstant:
		return record.TimeValue(t), nil
	case c.pattern.hasName:
		return c.inNamedZone(t, written)
	}
	return c.zone().instantOf(t), nil
}

// cutNanos takes from a fraction of a second the digits after the six that %f reads.
func cutNanos(text string) (shorter string, nanos time.Duration) {
	const microPlaces = 6
	padded := column.Pad([]byte(text))
	for mark := range len(text) {
		if text[mark] != '.' && text[mark] != ',' {
			continue
		}
		fraction := column.SpanOf(mark+1, numeral.SkipDigits(padded, mark+1))
		if fraction.Len() > microPlaces {
			shorter = text[:fraction.Start+microPlaces] + text[fraction.End:]
			return shorter, time.Duration(nanosOf(padded, int(fraction.Start), fraction.Len()) % 1000)
		}
	}
	return text, 0
}

var dayAsSeconds = strings.NewReplacer(
	"%d", "%S", "%e", "%S", "%F", "%Y-%m-%S", "%D", "%m/%S/%y", "%x", "%m/%S/%y", "%v", "%S-%b-%Y",
	"%c", "%a %b %S %H:%M:%M %Y", "%+", "%a %b %S %H:%M:%M %Z %Y",
	"%S", "%M", "%T", "%H:%M:%M", "%X", "%H:%M:%M", "%r", "%I:%M:%M %p",
)

// writtenDay returns the day of the month as text has it, since timefmt takes 31 February for 3 March.
func (c *Clock) writtenDay(text string) int {
	format := dayAsSeconds.Replace(c.format)
	if !strings.Contains(format, "%S") {
		return 0
	}
	t, _ := timefmt.ParseInLocation(text, format, time.UTC) // The zero time passes.
	return t.Second()
}
