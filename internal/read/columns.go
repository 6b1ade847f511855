package read

import (
	"cmp"
	"strings"

	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/internal/read/numeral"
	"github.com/mullion/mullion/transforms/record"
)

// Column converts a field of some events of the batch, which Scan found well formed. A value that
// cannot be converted is NULL, and has a fault. The faults last until the next call on r.
func (r *Reader) Column(field int, events []int32) (*column.Column, []Fault) {
	r.faults = r.faults[:0]
	out := &r.columns[field]
	if whole := r.wholeColumns[field]; whole != nil && whole.isCurrent {
		out.Take(&whole.values, r.rowsIn(nil, events))
	} else {
		r.convertColumn(field, events)
		r.keepIfWhole(field, events)
	}
	r.survey.noteColumn(field, out)
	return out, r.faults
}

func (r *Reader) convertColumn(field int, events []int32) {
	c := conversion{Reader: r, field: &r.fields[field], out: &r.columns[field], events: events}
	c.out.Reset(c.field.Kind, len(events))
	c.place = r.query.fieldPlaces[field]
	r.useMarkAt(c.place)
	if c.place != nil {
		t := &r.tables[c.place.table]
		c.tokens = t.tokens
		c.width = t.width
		c.slot = c.place.slot
		c.rows = r.rowsIn(c.field.List, events)
	} else {
		c.replaceTokens(c.joinParts)
	}
	if !c.holdsBinary() || !c.fromBinary() {
		c.fromText()
	}
	if c.field.TimeCheck != NoTimeCheck {
		c.checkTimes()
	}
}

func (c *conversion) fromText() {
	switch c.field.Kind {
	case record.String:
		c.texts()
	case record.Float:
		c.floats()
	case record.Int:
		c.ints()
	case record.Decimal:
		c.decimals()
	case record.Timestamp:
		c.times()
	case record.Bool:
		c.bools()
	default:
		c.values()
	}
}

// Value is Column for one event. Its text lasts until the next Scan.
func (r *Reader) Value(field int, event int32) (record.Value, error) {
	values, faults := r.Column(field, []int32{event})
	if len(faults) > 0 {
		return record.Value{}, faults[0].Err
	}
	return values.Value(0), nil
}

// conversion fills one column. Each of its loops takes the usual spelling, and leaves the others to convertOther.
type conversion struct {
	*Reader
	field *Field
	// place is nil for a field that has parts.
	place  *Place
	out    *column.Column
	events []int32
	// The token of each event is at slot, in its row of tokens.
	tokens      []token
	rows        []int32
	width, slot int
}

func (c *conversion) token(i int) token { return c.tokens[int(c.rows[i])*c.width+c.slot] }

// replaceTokens gives each event another token, for this conversion only.
func (c *conversion) replaceTokens(tokenOf func(i int) token) {
	c.copies = column.Resize(c.copies, len(c.events))
	for i := range c.copies {
		c.copies[i] = tokenOf(i)
	}
	c.Reader.rows = column.All(c.Reader.rows, len(c.events))
	c.tokens = c.copies
	c.rows = c.Reader.rows
	c.width = 1
	c.slot = 0
}

// joinParts returns the token of a field that has parts. It is NULL if any of them is.
func (c *conversion) joinParts(i int) token {
	var buffer [64]byte
	joined := buffer[:0]
	for number := range c.field.Parts {
		part := &c.field.Parts[number]
		place := c.query.placeOf(part)
		row := c.rowIn(part.List, c.events[i])
		t := *c.tables[place.table].at(int(row), place.slot)
		if number == 0 && len(c.field.Parts) > 1 && binaryTimes.has(t.kind) {
			t = c.addText(c.field.Clock.DateOf(t.instant()), asciiToken)
		}
		v, err := c.convert(t, part)
		if err != nil {
			return c.broken(fieldError(part.Path, err))
		}
		text := strings.TrimSpace(v.Text())
		if IsMissing(text) {
			return token{kind: nullToken}
		}
		joined = append(joined, ' ')
		joined = append(joined, text...)
	}
	return c.addText(column.View(joined[1:]), stringToken)
}

// gather fills in the text of each token of some kinds, and an empty one for the others.
// It returns the kinds that it met.
func (c *conversion) gather(texts []column.Span, kinds kindSet) (met kindSet) {
	tokens, width, slot := c.tokens, c.width, c.slot
	for i, row := range c.rows[:len(texts)] {
		t := &tokens[int(row)*width+slot]
		met |= 1 << (t.kind & 31)
		texts[i] = t.Span
	}
	for i := 0; met&^kinds != 0 && i < len(texts); i++ {
		if !kinds.has(c.token(i).kind) {
			texts[i] = column.Span{}
		}
	}
	return met
}

func (c *conversion) convertOther(i int) {
	if c.token(i).kind <= nullToken {
		c.out.Nulls[i] = true
	} else {
		c.out.Set(i, c.valueAt(i))
	}
}

func (c *conversion) valueAt(i int) record.Value {
	t := c.token(i)
	if t.kind == brokenToken { // Its error names its own place.
		c.fail(int(c.events[i]), c.errors[t.Start])
		return record.Value{}
	}
	c.useMarkOf(c.place, c.events[i])
	v, err := c.convert(t, c.field)
	if err != nil {
		c.fail(int(c.events[i]), fieldError(c.field.Path, err))
		return record.Value{}
	}
	return v
}

// texts makes a column that points into the batch.
func (c *conversion) texts() {
	const plain kindSet = 1<<asciiToken | 1<<boolToken
	c.out.ZeroFree = true
	met := c.gather(c.out.Spans, literals)
	for i := 0; met&^plain != 0 && i < len(c.events); i++ {
		t := c.token(i)
		switch {
		case t.kind <= nullToken:
			c.out.Nulls[i] = true
		case plain.has(t.kind):
		case t.kind == numberToken && numeral.SkipDigits(c.data, int(t.Start)) == int(t.End):
		case t.kind != numberToken && literals.has(t.kind) && isPlainASCII(c.data, t.Span):
		default:
			c.otherText(i, t)
		}
	}
	c.out.Data = c.data
}

func (c *conversion) otherText(i int, t token) {
	v := c.valueAt(i)
	c.out.Nulls[i] = v.IsNull()
	if !literals.has(t.kind) || v.Text() != t.In(c.data) {
		c.out.Spans[i] = c.addText(v.Text(), stringToken).Span
	}
	if strings.IndexByte(v.Text(), 0) >= 0 {
		c.out.ZeroFree = false
	}
}

// isPlainASCII reports whether a text, and a few bytes after it, are all from 1 to 127.
func isPlainASCII(data []byte, text column.Span) bool {
	var marks uint64
	for i := int(text.Start); i < int(text.End); i += 8 {
		word := column.Word(data, i)
		marks |= word | (word + repeated.minusOnes)
	}
	return marks&highs == 0
}

// shortNumbers reads the tokens of some kinds as numbers, where that is quick.
func (c *conversion) shortNumbers(kinds kindSet) []numeral.Short {
	mark := cmp.Or(c.query.DecimalMark, c.columnMark, '.')
	c.spans = column.Resize(c.spans, len(c.events))
	c.numbers = column.Resize(c.numbers, len(c.events))
	if c.looseRows != nil { // No one mark serves them all.
		kinds &= 1 << numberToken
	}
	met := c.gather(c.spans, kinds)
	if met&kinds == 1<<numberToken { // JSON has no other mark, and a JSON number no comma.
		mark = '.'
	}
	numeral.ParseShorts(c.numbers, c.spans, c.data, mark)
	return c.numbers
}

func (c *conversion) floats() {
	floats := c.out.Floats
	for i, n := range c.shortNumbers(literals) {
		if n.FitsFloat() {
			floats[i] = n.Float()
		} else {
			c.convertOther(i)
		}
	}
}

func (c *conversion) ints() {
	ints := c.out.Ints
	for i, n := range c.shortNumbers(literals) {
		if n.Places == numeral.NoMark {
			ints[i] = n.Digits
		} else {
			c.convertOther(i)
		}
	}
}

// decimals gives the column as many places as the batch needs.
func (c *conversion) decimals() {
	numbers := c.shortNumbers(literals)
	places := 0
	for _, n := range numbers {
		places = max(places, n.Places)
	}
	places = min(places, record.DecimalPlaces)
	c.out.Places = places
	for i, n := range numbers {
		ok := n.Places != numeral.OtherSpelling && n.Places <= places && c.out.Kind == record.Decimal
		if ok {
			c.out.Ints[i], ok = column.AddPlaces(n.Digits, places-max(n.Places, 0))
		}
		if !ok {
			c.convertOther(i)
		}
	}
}

func (c *conversion) times() {
	c.spans = column.Resize(c.spans, len(c.events))
	c.gather(c.spans, literals)
	times := c.field.Clock.Column(c.out)
	if !c.field.Clock.Counts() {
		for i := times.ReadTexts(c.spans, c.data, 0); i < len(c.events); i = times.ReadTexts(c.spans, c.data, i+1) {
			c.convertOther(i)
		}
		return
	}
	c.numbers = column.Resize(c.numbers, len(c.events))
	numeral.ParseShorts(c.numbers, c.spans, c.data, '.')
	for i := times.ReadCounts(c.numbers, 0); i < len(c.events); i = times.ReadCounts(c.numbers, i+1) {
		c.convertOther(i)
	}
}

// values makes a column whose values keep the type that they came in.
func (c *conversion) values() {
	for i, n := range c.shortNumbers(1 << numberToken) {
		if n.FitsFloat() {
			c.out.Values[i] = record.FloatValue(n.Float())
		} else {
			c.convertOther(i)
		}
	}
}

func (c *conversion) bools() {
	for i := range c.events {
		if t := c.token(i); t.kind == boolToken {
			c.out.Ints[i] = column.Bit(c.data[t.Start] == 't')
		} else {
			c.convertOther(i)
		}
	}
}
